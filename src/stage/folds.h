// Takes what kernels have folded, over launches and ranks, to results.
#pragma once

#include "plan/tiling.h"
#include "stage/state.h"

typedef struct {
    const hy_tiling *tiling;
    int copies;       // totals that one launch may fill in, for each fold
    char *partials;   // those of each slot, pinned
    hy_total *totals; // this rank's so far
} hy_folds;

// These are not collective.
void hy_folds_prepare(hy_run *run, hy_folds *folds, const hy_tiling *tiling);
void hy_folds_begin(hy_run *run, const hy_folds *folds);
void *hy_folds_partials(const hy_run *run, const hy_folds *folds, int slot);
void hy_folds_absorb(const hy_run *run, const hy_folds *folds, int slot); // once the launch has ended

void hy_folds_finish(hy_run *run, const hy_folds *folds);

// For a checkpoint: puts all ranks' folds so far into run->carried, and takes them from there again.
void hy_folds_save(hy_run *run, const hy_folds *folds);
void hy_folds_restore(hy_run *run, const hy_folds *folds);
