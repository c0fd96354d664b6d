// Copies the nodes that are needed out of a graph, into code of their own.
#pragma once

#include "lower/graph/graph.h"

// `copy` has an entry for each node: nonzero once the node is needed, and then its number in the new code.
void hy_mark_operands(const hy_op *op, int *copy);
int *hy_mark_needed(const hy_graph *g, int node);    // by node, up to that one; free it
hy_ints hy_nodes_under(const hy_graph *g, int node); // it and all that it needs, in order
int hy_copy_op(hy_code *code, hy_op op, const int *copy, const hy_shape *shape);

// Host code that stores the nodes into these slots; into 0, 1, ... if `slots` is NULL.
hy_code hy_extract_scalars(hy_graph *g, const hy_shape *shape, const int *nodes, const int *slots, int count);
