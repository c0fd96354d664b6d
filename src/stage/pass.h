// A pass takes every task of some streams through its sweeps, on whichever rank is free.
#pragma once

#include "stage/batch.h"

// With `stage`, it is that stage's own work: it keeps its progress there, and may stop for a checkpoint.
void hy_pass_run(hy_run *run, hy_ready_pass *pass, const hy_stage *stage, hy_progress *progress);
