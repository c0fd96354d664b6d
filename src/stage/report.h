// What a run tells its user. Only hy_report_timings is collective.
#pragma once

#include "stage/state.h"

void hy_report_plan(const hy_run *run); // --check

// Of the top-level stage: a bar on a terminal, and otherwise a line now and then.
void hy_report_tasks(hy_run *run, int64_t done, int64_t all);
void hy_report_steps(hy_run *run);

void hy_report_timings(hy_run *run);
void hy_report_results(const hy_run *run);
