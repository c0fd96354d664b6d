// Gives each rank its device.
#pragma once

#include "config/options.h"
#include "device/process.h"

// With `only_planning`, a GPU that is asked for need not be there.
bool hy_process_open(hy_process *process, hy_device_choice choice, bool only_planning);
void hy_process_close(hy_process *process); // frees its device and its arena
