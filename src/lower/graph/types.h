// Typed values, and the rules that give an operation its type and shape.
#pragma once

#include "lower/graph/graph.h"

// A name such as `k`, met before a reduction has fixed the number of axes.
typedef struct {
    int axes; // a shape with this many or more has a built-in of that name
    hy_span at;
} hy_axis_name;

// A node, and what is known of it beyond its operation. A list or a complex number has only its `compound`,
// and the functions of this folder do not take it: see lower/value.
typedef struct {
    int node;
    bool weak;       // it takes the type of the array that it meets
    bool streams;    // it reads a stream
    bool positional; // it has offsets or indices, which go by the stage's axes
    bool has_index;  // it reads i, j, k or l
    bool has_offsets;
    bool from_data;            // it reads an array, a result or a random number
    bool has_checks;           // of the indices of at()
    bool needs_kernel;         // the host cannot compute it, even if it is the same in every cell
    bool from_table;           // it is an entry of one, or its negative
    bool vanishes;             // it has a table's 0 as a factor
    int phase;                 // the first in which it can be computed
    int counter;               // the depth of the innermost loop whose counter it reads
    hy_shape shape;            // of the arrays that it reads, broadcast
    const hy_reduced *reduced; // one of the section's results along axes that it reads; see nested.h
    hy_reach fixed;            // how far it reads towards fixed sides
    hy_span varying;           // something in it that differs from cell to cell
    hy_axis_name index;        // taken as a built-in, so the shape must have its axis
    hy_axis_name not_index;    // taken as the user's name, so the shape must lack its axis
    const struct hy_compound *compound;
    const hy_spectrum *spectrum; // if it is one, or a formula of one
} hy_value;

typedef HY_LIST(hy_value) hy_values;

typedef struct {
    int64_t cells[HY_MAX_AXES]; // by the axes of the stage
} hy_offsets;

hy_value hy_value_number(hy_graph *g, double number);
hy_value hy_value_parameter(hy_graph *g, const char *name, double value);
hy_value hy_value_scalar(hy_graph *g, int slot, double whole_below);
hy_value hy_value_flat(hy_graph *g); // the cell's index in the flattened array

hy_type hy_value_type(const hy_graph *g, hy_value value);
hy_type hy_value_real_type(const hy_graph *g, hy_value value);     // a truth value counts as float64
int hy_value_as(hy_graph *g, hy_value value, hy_type type);        // gives a node
hy_value hy_value_cast(hy_graph *g, hy_value value, hy_type type); // no longer weak
// Adds what is known of `other` to `value`, all but its node and type.
void hy_value_merge(hy_graph *g, hy_span at, hy_value *value, hy_value other);

// Of truth nodes, where 0 stands for true.
int hy_both(hy_graph *g, int a, int b);

// These promote and broadcast their operands.
hy_value hy_operate(hy_graph *g, hy_span at, hy_opcode opcode, const hy_value *operands, int count);
hy_value hy_unary(hy_graph *g, hy_span at, hy_opcode opcode, hy_value a);
hy_value hy_binary(hy_graph *g, hy_span at, hy_opcode opcode, hy_value a, hy_value b);
hy_value hy_select(hy_graph *g, hy_span at, hy_value condition, hy_value a, hy_value b);
