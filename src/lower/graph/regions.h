// Statements that assign only some cells.
#pragma once

#include "lower/graph/types.h"

// A large region is a choice in every cell, which keeps the stage's sweeps together and lets its steps fuse.
// A small one gets sweeps of its own.
void hy_region_enter(hy_graph *g, const hy_region *region);
void hy_region_leave(hy_graph *g);

// Rejects a statement that reads so far towards fixed sides that none of its cells is left.
void hy_refuse_skipping_all(hy_graph *g, hy_span at, const hy_reach *fixed);

// Whether one cell of a region's sweep may read what another stores into this array.
bool hy_region_reads_own_stores(const hy_sweep *sweep, int array);
