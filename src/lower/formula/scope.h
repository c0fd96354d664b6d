// Where a formula stands, and the names that it sees besides the symbols.
#pragma once

#include "lower/formula/symbols.h"
#include "lower/graph/types.h"

typedef enum {
    HY_IN_CONSTANT,
    HY_IN_INIT,
    HY_IN_STATEMENTS,
    HY_IN_WHERE,
    HY_IN_REDUCTIONS,
    HY_IN_UNTIL
} hy_context;

// One real array that a formula reads.
typedef struct {
    int version;
    const char *name;
} hy_array_use;

// The arrays that a formula names, before any offsets: one of the user's, some of its components, or a list.
typedef struct hy_array_ref {
    const char *name;         // NULL if the formula is no array
    int array;                // of its first part
    hy_components components; // those that are left after picks
    bool is_old;
    const struct hy_array_ref *items; // in place of all those, if it is written in braces
    int count;
} hy_array_ref;

// What an argument's name stands for while a function is inlined: an array, or else a value. It has neither
// if it names dimensions.
typedef struct hy_argument {
    const char *name;
    hy_value value;
    hy_array_ref array;
    const struct hy_argument *next;
    const hy_formula *written; // in the call, if that is a name or a list; else NULL
    const struct hy_frame *caller;
} hy_argument;

typedef struct {
    const char *name;
    hy_span at;
    hy_value value; // no node while it is unassigned
    bool read, is_counter;
    int last_loop;  // the number of the latest loop that assigns it
    bool in_region; // it was made in one, and ends with it
} hy_local;

// The locals of a section, or of one call of a function.
typedef struct {
    hy_names by_name;
    HY_LIST(hy_local *) all;
} hy_locals;

// The names that only the innermost function sees.
typedef struct hy_frame {
    const hy_argument *arguments;
    hy_locals *locals;           // NULL outside the entries of [functions]
    const hy_argument *counters; // of the `for`s within the formula
    int calls;                   // how many deep it is
} hy_frame;

typedef struct hy_loop {
    struct hy_loop *outer;
    int depth;
    bool has_while, must_unroll, unrolling;
} hy_loop;

// One item of an `axis`. A parameter's name has both a name and a number.
typedef struct {
    hy_span at;
    const char *name; // or NULL
    bool has_number;
    int64_t number;
} hy_given_axis;
typedef HY_LIST(hy_given_axis) hy_given_axes;

// The keys of a [reduce].
typedef struct {
    hy_value where;
    const hy_entry *offset_key, *stride_key, *count_key, *axis_key;
    int64_t offset, stride, count;
    hy_given_axes axes;
    bool keepdims;
    const hy_entry *by_key; // it is also the `axis_key` if there is no other
    hy_value by;
    const char *by_name;             // of the groups' dimension
    const hy_made_dimension *groups; // if `by` gives labels
    const hy_entry *weight_key, *window_key;
    hy_value weight;
    int64_t window[2]; // its first and last offset
} hy_reduce_keys;

typedef struct {
    int node;
    const char *units;
} hy_node_units;

typedef struct hy_scope {
    hy_builder *b;
    hy_graph *graph;
    hy_context context;
    hy_stage *stage;      // or NULL
    const hy_symbol *own; // the array whose init this is
    hy_reduce_keys keys;
    HY_LIST(hy_lines) groupings;       // of `by`, for each shape met so far
    HY_LIST(hy_node_units) kept_units; // of reductions

    hy_locals locals; // among reductions, the results assigned so far
    hy_frame frame;
    int comprehensions;    // the `for`s around the formula, also in its callers
    hy_names tables;       // the values of those that have been read
    int untaken;           // branches around the formula that are known not to be taken
    int depth;             // in the syntax tree, with functions inlined
    hy_loop *loop;         // the innermost
    int loops;             // begun so far
    bool has_writes;       // to at() or interp(), whose statements have shapes of their own
    bool in_write;         // the shape of such a statement is being found
    bool in_right_side;    // of a line: results along axes are placed when a reduction or the line ends
    bool finds_longitudes; // position() has been called along some

    // Of a [reduce], whose graph has a shape only where there are offsets:
    bool finds_shape;       // offsets are left out for now
    hy_span offsets_at;     // the latest of those
    hy_shape shifted_shape; // of the value that they stood on
    hy_shape offsets_shape; // the latest that the graph has had

    int step;           // a node; 0 where there is no `step`
    hy_span step_read;  // where the statements first read `step`
    int random_counter; // a node: the hash of step, runs and loop counters; 0 where rand() cannot stand
    int random_calls;   // so far
} hy_scope;

// Transforms hold formulas and stand in formulas, so the builder leads to lower/spectra/calls.h.
typedef struct hy_transform_calls {
    bool (*lower)(hy_scope *s, const hy_formula *call, hy_value *value);
    bool (*are_in)(hy_builder *b, const hy_statement *first);
} hy_transform_calls;

// How the parameters that gradients are taken by reach formulas: see lower/gradient/varied.h.
typedef struct hy_variation {
    hy_value (*read)(hy_scope *s, hy_span at, const hy_symbol *parameter, hy_value known);
    hy_op (*outside)(hy_scope *s, const hy_entry *entry, int node); // for a formula that has read one
} hy_variation;

#define hy_reject_in(scope, ...) hy_reject(&(scope)->b->reader, __VA_ARGS__)

static inline hy_locals *hy_own_locals(hy_scope *s) { return s->frame.locals ? s->frame.locals : &s->locals; }
void hy_refuse_unread_locals(hy_scope *s, const hy_locals *locals);

// The node of a whole number that is known before the run. If it depends on the counter of a loop that is not
// unrolled yet, this marks that loop to be unrolled and gives the number 0. `what` names it in messages.
int hy_known_whole(hy_scope *s, hy_span at, hy_value value, const char *what);
int64_t hy_whole_number(hy_scope *s, hy_span at, hy_value value, const char *what); // that node's
int64_t hy_require_whole(hy_builder *b, hy_span at, const char *what, double value);
static inline bool hy_is_unrolling(const hy_scope *s) {
    return s->comprehensions || (s->loop && s->loop->unrolling);
}
bool hy_is_failed_try(const hy_loop *loop); // it, or one around it, is about to be lowered again, unrolled

hy_value hy_require_real(hy_scope *s, hy_span at, hy_value value); // rejects a list or a complex number

// Each starts a new graph.
hy_scope hy_scope_start(hy_builder *b, hy_arena *arena, hy_context context, const char *name, hy_span at);
hy_scope hy_stage_scope(hy_builder *b, const hy_symbol *symbol, hy_context context);

// Goes on to a stage's monitor, in the same graph, so that its folds can join the step's last sweep.
void hy_scope_enter_monitor(hy_scope *s);
