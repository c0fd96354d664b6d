// A list of actions, ready to run.
#pragma once

#include "stage/pass.h"

typedef struct hy_ready_routine {
    const hy_routine *routine;
    union hy_ready_action {
        hy_ready_sweep sweep;
        hy_ready_pass pass;
    } * actions;
} hy_ready_routine;

// Not collective. `stage` is NULL for a field's init.
void hy_routine_prepare(hy_run *run, hy_ready_routine *ready, const hy_routine *routine,
                        const hy_stage *stage, const char *name);

void hy_routine_run(hy_run *run, const hy_ready_routine *ready);
// As the whole work of a stage: it starts where `progress` says, and may stop for a checkpoint.
void hy_routine_run_as(hy_run *run, const hy_ready_routine *ready, const hy_stage *stage,
                       hy_progress *progress);
