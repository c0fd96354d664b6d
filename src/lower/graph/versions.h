// Loads and stores, and the phases that keep whole-array statements in order.
#pragma once

#include "lower/graph/types.h"

// Each gives the id of an array that the user cannot name. The values of a transient one never outlive a
// step, a batch or a run of a reduce.
int hy_hidden_array(hy_graph *g, hy_type type, hy_shape shape, bool is_stream);
int hy_transient_array(hy_graph *g, hy_type type, hy_shape shape, bool is_stream);

const hy_array *hy_version_array(const hy_graph *g, int version);
int hy_version_add(hy_graph *g, hy_version version);
int hy_version_current(hy_graph *g, int array);
int hy_version_kept(hy_graph *g, int version); // of a hidden copy, made as the version is replaced
// What old() reads: a field as the step, or the round, began.
int hy_version_before_step(hy_graph *g, int array);
int hy_version_before_round(hy_graph *g, int array);

hy_boundary hy_side_of_version(hy_graph *g, int version, int axis, int side); // see hy_side_of
hy_access hy_access_at(const hy_graph *g, hy_offsets by); // of an array with all the stage's axes
hy_reach hy_fixed_reach(hy_graph *g, int version, const hy_access *access); // towards its fixed sides
hy_value hy_load(hy_graph *g, int version, const hy_access *access);        // NULL for the cell's own element
int hy_load_phase(const hy_graph *g, const hy_op *load); // the first in which it, or a gather, can run
void hy_store(hy_graph *g, int array, hy_value value, int phase);
hy_outcome hy_store_outcome(const hy_graph *g, int version, int value);
