// OUTPUT.ckpt: all that a run needs to go on, on any number of ranks and either device.
#pragma once

#include "stage/state.h"

// Replaces the last one only when it is whole.
void hy_checkpoint_write(hy_run *run);
// Loads the fields and the progress, and rolls OUTPUT.part back. Refuses a damaged or foreign one.
bool hy_checkpoint_read(hy_run *run);

int64_t hy_checkpoint_field_bytes(const hy_run *run); // not collective
