// Takes one batch of tasks through the device. Nothing here is collective.
#pragma once

#include "mpi/dealer.h"
#include "stage/lanes.h"

// With the loaded lanes in the slot's host buffer.
void hy_batch_start(hy_run *run, hy_ready_pass *pass, int slot, hy_range tasks);
bool hy_batch_is_done(hy_run *run, int slot);
// Each stored lane's values are then at its `result`. Adds the timings to the report.
void hy_batch_finish(hy_run *run, const hy_ready_pass *pass, int slot, hy_report *report);
