// A dear value with an offset is computed once, into a hidden field, and its neighbours read it there.
//
// Within the grid, a neighbour has computed the very same value. Beyond it none has, so each side must be
// periodic, or its cells skipped. For other sides, a very dear value is computed on a padded grid, from
// padded copies of its arrays.
#pragma once

#include "lower/graph/rewrite.h"

// Whether the values beyond the side are those of some cells, as they are.
static inline bool hy_copies_cells(hy_boundary boundary) {
    return boundary == HY_BOUNDARY_PERIODIC || hy_boundary_turns_back(boundary);
}

// The node's operation; but for a part that is handed over already, a load.
hy_op hy_op_to_shift(const hy_rewrite *r, int node);

// `shifted` is what is known of the rewrite's value at those offsets. Gives the node that reads it, or 0.
int hy_hand_over(hy_rewrite *r, hy_span at, hy_offsets by, hy_value *shifted);
// Of a version that hands over. No node if its value must be computed again.
hy_value hy_read_handed_over(hy_graph *g, hy_span at, int version, hy_offsets by);
