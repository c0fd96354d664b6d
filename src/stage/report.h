// What a finished run tells its user.
#pragma once

#include "stage/state.h"

void hy_report_results(const hy_run *run); // not collective
void hy_report_timings(hy_run *run);
