// Launches a scan. Along an axis that is cut, each rank hands its last cells on to the next.
#pragma once

#include "exec/sweep/runtime.h"
#include "plan/tiling.h"

// For a rank that has cells, once its ghost cells hold the old values. `arguments` has its words.
void hy_scan_launch(const hy_runtime *runtime, const hy_tiling *tiling, const hy_kernel *kernel,
                    const hy_box *cells, hy_arguments *arguments);
