// The progress of the top-level stage: a bar on a terminal, and otherwise a line now and then.
// Nothing here is collective.
#pragma once

#include "stage/state.h"

void hy_meter_show_tasks(hy_run *run, int64_t done, int64_t all);
void hy_meter_show_steps(hy_run *run);
