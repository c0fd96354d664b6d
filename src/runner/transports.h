// Finds out by self-tests how halos can travel between the ranks' devices.
#pragma once

#include "device/process.h"
#include "ir/program.h"

bool hy_transports_choose(hy_process *process, hy_transport_choice choice);
void hy_transports_close(hy_process *process); // before the device
