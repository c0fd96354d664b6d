// Offsets on any value: its formula, evaluated for another cell.
// Offsets add up before the boundary applies, so a graph keeps their sums until it is split: in the access of
// a LOAD, also for the axes that its array lacks, and in that of a GATHER whose indices follow the cell's
// own. Within such an at(), an INDEX has the same access, and as its value the array whose boundary it takes.
#pragma once

#include "lower/graph/types.h"

// Moves an access. `name` is that of the array in messages.
void hy_shift_access(hy_graph *g, hy_span at, const char *name, int version, hy_access *access,
                     hy_offsets by);

// No node if the value reads a variable of a loop that has not ended.
hy_value hy_shift(hy_graph *g, hy_span at, hy_value value, hy_offsets by);
