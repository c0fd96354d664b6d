// A list of actions, ready to run.
#pragma once

#include "exec/pipeline.h"
#include "quantile/on_device.h"

typedef struct {
    hy_runtime *runtime;
    const hy_routine *routine;
    union hy_ready_action {
        hy_ready_sweep sweep;
        hy_pipeline pipeline;
        hy_device_selection on_device;
    } * actions;
} hy_ready_routine;

// Not collective. A field's init has no `sets` and no `stage`.
void hy_routine_prepare(hy_runtime *runtime, hy_buffer_sets *sets, hy_ready_routine *ready,
                        const hy_routine *routine, const hy_stage *stage, const char *name);
// Of a stencil's step. Whatever comes after it but another such step must first settle the sweeps.
void hy_routine_let_sweeps_trail(const hy_ready_routine *ready);

void hy_routine_run(const hy_ready_routine *ready);
// As the whole work of a stage: it starts where its progress says, and may stop for a checkpoint.
void hy_routine_run_supervised(const hy_ready_routine *ready, const hy_supervision *supervision);
