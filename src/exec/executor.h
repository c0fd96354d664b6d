// Runs a program's stages.
#pragma once

#include "exec/finite.h"
#include "exec/stage.h"

typedef struct {
    hy_runtime runtime;
    hy_stages stages;
    hy_ready_routine *inits; // by array
    hy_finite_watch watch;
} hy_executor;

static inline hy_executor hy_executor_of(const hy_program *program, hy_arrays *arrays, hy_kernels *kernels) {
    return (hy_executor){{arrays->process, program, arrays, kernels}};
}

void hy_executor_open(hy_executor *executor); // shares out the fields, and opens the arrays
// Requests every kernel and reserves all buffers. The pauses must have their hooks.
void hy_executor_prepare(hy_executor *executor);
bool hy_executor_build(hy_executor *executor); // the kernels

void hy_executor_start_fields(hy_executor *executor); // gives them their first values
void hy_executor_run(hy_executor *executor, int id);  // a stage, as a top-level one
