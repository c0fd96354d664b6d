// The program while it is built, and the limits on a config as a whole.
#pragma once

#include "ir/program.h"

// Bounds the time and memory that any config can take to lower. Work is counted in operations.
enum { HY_WORK_LIMIT = 1000000 };
#define HY_WORK_PER_ITEM (1.0 / 64) // of looking at one item of a list

// No array has this many cells, so indices and their sums are exact in float64.
#define HY_CELL_LIMIT 0x1p50

typedef struct hy_builder {
    hy_reader reader;
    hy_arena *arena;
    hy_program *program;
    hy_ints transient_fields;
    hy_names host_fields; // by key, the ids of those whose values the host has worked out
    double work;
    int loop_steps;              // of the loops that the host has run
    const char *changed_meaning; // for the program

    // The rest is for the layers above the graph.
    const struct hy_program_request *request;
    hy_read_axis *read_axis; // the request's, with its context
    void *read_context;
    const struct hy_transform_calls *transforms;
    hy_names symbols, functions;
    hy_names dimensions;            // of [dimension] sections
    hy_names periods;               // by the key of a field such as months(a): the dimension that it makes
    HY_LIST(const char *) meanings; // of keys that count by their values, and that the program does not keep
    HY_LIST(struct hy_symbol *) arrays, stages; // those that sections declare, by id
    hy_names waiting;                     // by the name of a result to come: the arrays that are `like` it
    const struct hy_variation *variation; // NULL unless a gradient is taken by a parameter
    hy_arena scratch;                     // of the constant being evaluated
    int depth;                            // of the `like`s or repeats being followed
} hy_builder;

// Each gives the new id.
int hy_array_add(hy_builder *b, hy_array array);
int hy_stage_add(hy_builder *b, hy_stage stage);
// A hidden field of `values` that must last. All that ask for the same name, numbers and shape share it.
int hy_field_of_values(hy_builder *b, const char *name, hy_array field);

void hy_count_work(hy_builder *b, hy_span at, double work); // rejects the config past the limit
// Marks a formula whose values may differ from those of 0.3.0, whose stopped runs then must not go on.
void hy_note_change(hy_builder *b, hy_span at, const char *change);
bool hy_exceeds_cell_limit(const hy_shape *shape);
