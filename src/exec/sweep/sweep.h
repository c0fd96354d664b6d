// One sweep, ready to launch.
#pragma once

#include "exec/sweep/bins.h"
#include "exec/sweep/folds.h"
#include "exec/sweep/footprints.h"
#include "exec/sweep/lookups.h"
#include "exec/sweep/tallies.h"
#include "ir/effects.h"

typedef struct hy_ready_sweep {
    hy_runtime *runtime;
    hy_tiling tiling;
    const hy_kernel *kernel;
    hy_replica **replicas; // by operand; NULL where it reads the rank's own block
    hy_ghosts ghosts;
    hy_folds folds;
    hy_tallies tallies;
    hy_footprints footprints;
    hy_lookups lookups;
    hy_bins bins;
    hy_dependencies dependencies; // if it is cached
    int checked;                  // its number among the sweeps that check indices, or 0
    // If it trails:
    hy_mover *mover;
    int series;        // the most steps whose cells travel together
    int pending_steps; // that it has yet to compute, from `first_pending` on
    double first_pending;
    bool has_sent;
} hy_ready_sweep;

// Not collective.
void hy_sweep_prepare(hy_runtime *runtime, hy_ready_sweep *ready, const hy_sweep *sweep, const char *name,
                      bool in_pipeline);
void hy_sweep_launch(const hy_ready_sweep *ready, const hy_box *cells, hy_queue queue, int set);
void hy_sweep_note_writes(const hy_ready_sweep *ready);
void hy_arguments_cover(hy_arguments *arguments, const hy_grid *grid);

void hy_sweep_fetch(const hy_ready_sweep *ready);        // of a pipeline: its replicas and excerpts
void hy_sweep_finish_folds(const hy_ready_sweep *ready); // once all launches are absorbed
void hy_sweep_run(hy_ready_sweep *ready);                // over fields

// A sweep that trails only packs the cells that it needs from other ranks, and is launched at a later run, or
// when it is settled. So they travel while the next step is computed. Trying is not collective, and all ranks
// do alike. `others` is what the rest of the step does.
bool hy_sweep_fetches_cells(const hy_ready_sweep *ready); // as excerpts or by lookups
void hy_sweep_try_to_trail(hy_ready_sweep *ready, const hy_effect_list *others);
void hy_sweeps_settle(hy_runtime *runtime);
