// A sketch is the graph of one sweep, or of some arithmetic on slots. All its loads see the arrays as they
// were before it, so they come before its stores. In this folder's arithmetic, a value that is not set is 0.
#pragma once

#include "lower/graph/shift.h"
#include "lower/value/operators.h"

// Gathers the sketches of a solve into hidden stages.
typedef struct {
    hy_builder *b;
    hy_stage *owner;
    hy_span at;
    hy_routine routine; // the sketches that no stage has yet
    int stages;         // made so far
} hy_sketches;

// `periodic` has a bit for each axis that wraps. Along the others, loads find 0 beyond the array.
hy_graph *hy_sketch_start(hy_sketches *sketches, const hy_shape *shape, unsigned periodic);
void hy_sketch_finish(hy_sketches *sketches, hy_graph *g);
int hy_sketches_to_stage(hy_sketches *sketches);                  // takes the routine; gives the stage's id
int hy_sketches_add_stage(hy_sketches *sketches, hy_stage stage); // fills in what all hidden stages share

int hy_new_slots(hy_sketches *sketches, int count);                                       // gives the first
int hy_new_arrays(hy_sketches *sketches, hy_type type, const hy_shape *shape, int count); // the same

hy_offsets hy_along(int axis, int cells);
bool hy_is_centre(hy_offsets by);

hy_value hy_cell(hy_graph *g, int array);
hy_value hy_neighbour(hy_graph *g, int array, hy_offsets by);
hy_value hy_index_along(hy_graph *g, int axis);
hy_value hy_has_neighbour(hy_graph *g, int axis, int side); // within the array
// At whole indices, which wrap or else stop at the sides.
hy_value hy_element_at(hy_graph *g, int array, const hy_value *indices);
void hy_put(hy_graph *g, int array, hy_value value);

// Each gives a value for hy_set. A sum may be complex.
hy_value hy_sum_of(hy_graph *g, hy_value value);
hy_value hy_max_of(hy_graph *g, hy_value value);
hy_value hy_slot(hy_graph *g, int slot);
void hy_set(hy_graph *g, int slot, hy_value value); // as the sketch ends; a complex value takes two slots

hy_value hy_number(hy_graph *g, double number);
hy_value hy_plus(hy_graph *g, hy_value a, hy_value b);
hy_value hy_minus(hy_graph *g, hy_value a, hy_value b);
hy_value hy_times(hy_graph *g, hy_value a, hy_value b);
hy_value hy_scaled(hy_graph *g, double factor, hy_value a);
hy_value hy_ratio(hy_graph *g, hy_value a, hy_value b); // a / b, or 0 unless b is positive
hy_value hy_of_one(hy_graph *g, hy_opcode opcode, hy_value a);
hy_value hy_of_two(hy_graph *g, hy_opcode opcode, hy_value a, hy_value b);
hy_value hy_against(hy_graph *g, hy_value a, hy_opcode opcode, double b);
hy_value hy_either(hy_graph *g, hy_value condition, hy_value a, hy_value b);
hy_value hy_only_if(hy_graph *g, hy_value condition, hy_value a);
hy_value hy_wide(hy_graph *g, hy_value a); // in float64
