// The box of an array that a sweep's computed indices can reach.
#pragma once

#include "plan/layout.h"

// From these of the sweep's cells. `scalars` are a launch's; with NULL, the box holds for any launch.
// Along an axis that wraps, it may go on beyond a side, but is never longer than the axis.
hy_box hy_footprint_of(const hy_program *program, const hy_sweep *sweep, int operand, const hy_box *cells,
                       const hy_word *scalars);

typedef void hy_footprint_visitor(void *context, int rank, const hy_box *cells, const hy_box *box);

// Asks for the boxes of a launch on many ranks, without working out those of all.
typedef struct {
    const hy_program *program;
    const hy_sweep *sweep;
    int operand;
    const hy_word *scalars;
    hy_partition partition; // of the sweep's cells
    bool any_cell;          // may go to any rank, as in a pipeline
    int rank;               // that asks
    hy_box held;            // by that one, of the array
    hy_footprint_visitor *visit;
    void *context;
} hy_footprint_search;

// Visits the asking rank if it has a block, and those whose boxes reach what it holds. All ranks find the
// same box for any one.
void hy_footprint_find_near(hy_footprint_search search);

bool hy_is_small(const hy_array *array); // enough for every rank to keep all of it
// A small array that never changes, such as a wavelet, travels once in place of a piece at each step.
bool hy_is_worth_replicating(const hy_array *array);

// Whether every rank's box for any launch goes so little beyond its block that a halo serves, and which.
bool hy_footprint_fits_halo(const hy_decomposition *decomposition, const hy_sweep *sweep, int operand,
                            hy_halo_size *halo);
