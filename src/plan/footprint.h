// The box of an array that a sweep's computed indices can reach.
#pragma once

#include "plan/layout.h"

// From these of the sweep's cells. `scalars` are a launch's; with NULL, the box holds for any launch.
// Along an axis that wraps, it may go on beyond a side, but is never longer than the axis.
hy_box hy_footprint_of(const hy_program *program, const hy_sweep *sweep, int operand, const hy_box *cells,
                       const hy_word *scalars);

// Whether every rank's box for any launch goes so little beyond its block that a halo serves, and which.
bool hy_footprint_fits_halo(const hy_decomposition *decomposition, const hy_sweep *sweep, int operand,
                            hy_halo_size *halo);
