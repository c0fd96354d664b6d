// Asks the owners for just the cells that a sweep's lookups list.
#pragma once

#include "exec/sweep/engine.h"
#include "move/cell_list.h"

typedef struct {
    const hy_lookup *lookup;
    hy_cell_list list;
    int64_t routed_after, fetched_after; // so many changes of its places, and of its field; -1 for never
} hy_ready_lookup;

typedef HY_LIST(hy_ready_lookup) hy_lookups;

hy_lookups hy_lookups_prepare(hy_engine *engine, const hy_sweep *sweep); // not collective
// Routes those whose places have changed, and adds to an exchange those whose values have.
void hy_lookups_fetch(hy_engine *engine, const hy_lookups *lookups, hy_mover *mover);
