// The fused steps of a stencil, or rounds of a repeat, ready to launch.
#pragma once

#include "array/replica.h"
#include "exec/sweep/folds.h"

typedef struct {
    hy_march plan; // of depth 0 if there is none
    const hy_kernel *kernel;
    hy_ghosts ghosts;
    hy_replica **replicas; // by array; NULL where it reads the rank's own block
    hy_folds folds;        // of the monitor, for each of its steps
} hy_ready_march;

// A march for most steps, and a shallower one for those that are left before each monitor or snapshot.
typedef struct {
    hy_ready_march full, rest;
} hy_marches;

// Not collective.
void hy_marches_prepare(hy_runtime *runtime, hy_marches *marches, const hy_stage *stage);
// If a kernel ran out of registers, requests another, and is true.
bool hy_marches_back_off(hy_runtime *runtime, hy_marches *marches, const hy_stage *stage);

// The one for at most so many steps; NULL if none is so shallow.
const hy_ready_march *hy_march_for(const hy_marches *marches, int64_t most);
void hy_march_run(hy_runtime *runtime, const hy_ready_march *ready, int64_t step); // from that step on
// Computes the arguments of one of the sweeps, in a step that counts from the pass's first.
typedef void hy_argument_filler(const void *context, int step, int sweep, hy_word *words);
void hy_march_run_with(hy_runtime *runtime, const hy_ready_march *ready, hy_argument_filler *fill,
                       const void *context);
void hy_march_undo(hy_runtime *runtime,
                   const hy_ready_march *ready); // its last run, whose input is still there
