// Takes what kernels have folded over all cells, through launches and ranks, to results.
#pragma once

#include "array/partials.h"
#include "exec/sweep/accumulator.h"
#include "exec/sweep/runtime.h"

typedef struct {
    hy_runtime *runtime;
    const hy_sweep *sweep;
    int count;      // the sweep's folds, once for each step that a launch takes; 0 if they run along an axis
    int copies;     // totals that one launch may fill in, for each fold
    char *partials; // those of each set of buffers, pinned
    hy_accumulator totals; // this rank's so far
} hy_folds;

// These are not collective.
void hy_folds_prepare(hy_runtime *runtime, hy_folds *folds, const hy_sweep *sweep, int steps);
void hy_folds_begin(const hy_folds *folds);
void *hy_folds_partials(const hy_folds *folds, int set);
void hy_folds_absorb(const hy_folds *folds, int set); // once the launch has ended

void hy_folds_combine(const hy_folds *folds); // over the ranks
void hy_folds_assign(const hy_folds *folds,
                     int step); // not collective; then sets the slots of that step's results

// For a checkpoint: appends all ranks' folds so far, and on rank 0 takes them from there again.
void hy_folds_save(const hy_folds *folds, hy_partials *saved);
void hy_folds_restore(const hy_folds *folds, hy_partials *saved);
