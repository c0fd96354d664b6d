// Results along axes, in the formulas of the section that makes them. Within another reduction over as many
// axes, each element lies along the cells that went into it, as with `keepdims`. Elsewhere it is an array
// like any other. Which of the two holds is known only once the rest of the formula is.
#pragma once

#include "lower/graph/types.h"

// Leaves such results out of the value's shape, until hy_place_results.
static inline hy_value hy_unplaced(hy_value value) {
    if (value.reduced) value.shape = (hy_shape){0};
    return value;
}

// `cells` is the shape that the other arrays give a reduction; no axes outside one. True if the value then
// reads a result at the number of each cell's group.
bool hy_place_results(hy_graph *g, hy_span at, hy_value *value, const hy_shape *cells);

hy_value hy_load_along_cells(hy_graph *g, int version); // of such a result
