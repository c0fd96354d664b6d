// Formulas that vary along one axis, as coordinates do, worked out on the host.
#pragma once

#include "lower/graph/types.h"

// The field behind a load, if the host has its values along one axis; or NULL.
const hy_array *hy_host_field(const hy_graph *g, const hy_op *op);

// A bit for each axis of the shape that an operation varies along by itself.
unsigned hy_axes_of(const hy_graph *g, const hy_op *op, const hy_shape *shape);

// The last of these nodes, at an index of their one axis. `words` has a place for each node of the graph up
// to that.
double hy_host_value(const hy_graph *g, const hy_ints *nodes, const hy_shape *shape, int64_t index,
                     hy_word *words);
