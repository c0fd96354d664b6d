// One sweep, ready to launch.
#pragma once

#include "exec/sweep/bins.h"
#include "exec/sweep/folds.h"
#include "exec/sweep/footprints.h"
#include "exec/sweep/tallies.h"

typedef struct {
    hy_engine *engine;
    hy_tiling tiling;
    const hy_kernel *kernel;
    bool *replicas; // by operand: whether every rank needs all of it
    hy_ghosts ghosts;
    hy_folds folds;
    hy_tallies tallies;
    hy_footprints footprints;
    hy_bins bins;
    int checked; // its number among the sweeps that check indices, or 0
} hy_ready_sweep;

// Not collective.
void hy_sweep_prepare(hy_engine *engine, hy_ready_sweep *ready, const hy_sweep *sweep, const char *name,
                      bool in_pipeline);
void hy_sweep_launch(const hy_ready_sweep *ready, const hy_box *cells, hy_queue queue, int set);
void hy_sweep_note_writes(const hy_ready_sweep *ready);
uint64_t hy_operand_address(const hy_darray *darray, bool whole); // to read from
void hy_arguments_cover(hy_arguments *arguments, const hy_grid *grid);

void hy_sweep_fetch(const hy_ready_sweep *ready);        // its replicas and footprints
void hy_sweep_finish_folds(const hy_ready_sweep *ready); // once all launches are absorbed
void hy_sweep_run(hy_ready_sweep *ready);                // over fields
