// Values that are made of several nodes. A list holds lists of one shape, or entries. An entry is a real
// value, or a complex one, whose two parts are real values. So the graph knows only real numbers.
#pragma once

#include "lower/graph/types.h"

enum { HY_ENTRY_LIMIT = 4096, HY_LIST_DEPTH_LIMIT = 8 };

// It never changes once it is made.
typedef struct hy_compound {
    int depth;      // of lists within each other; 0 for a complex number
    int entries;    // in all
    bool imaginary; // of a complex number: its real part is a multiple of 0
    int count;
    hy_value items[];
} hy_compound;

static inline bool hy_is_set(hy_value value) { return value.node || value.compound; }
static inline bool hy_is_list(hy_value value) { return value.compound && value.compound->depth; }
static inline bool hy_is_complex(hy_value value) { return value.compound && !value.compound->depth; }
static inline int hy_entry_count(hy_value value) { return value.compound ? value.compound->entries : 1; }

// Rejects items of different shapes, and a list past the limits.
hy_value hy_list_of(hy_graph *g, hy_span at, const hy_value *items, int count);
void hy_check_entries(hy_graph *g, hy_span at, double entries);
// The parts get one type, and each gets what is known of the other.
hy_value hy_complex(hy_graph *g, hy_span at, hy_value real, hy_value imaginary);
hy_value hy_imaginary(hy_graph *g, hy_span at, hy_value zero, hy_value imaginary);

bool hy_same_list_shape(hy_value a, hy_value b);
bool hy_holds_complex(hy_value value);
bool hy_is_known(const hy_graph *g, hy_value value); // before the run, in all its parts
hy_phrase hy_spell_form(hy_value value);             // "a list of 3 x 2", "a complex number" or "one number"

hy_value hy_entry_at(hy_value value, int entry); // counted in C order; a value that is no list is all of them
hy_values hy_parts_in(hy_graph *g, hy_value value); // in that order, with two for a complex entry
// A value of the model's form, whose parts are taken off the front of `parts`.
hy_value hy_join_like(hy_graph *g, hy_span at, hy_value model, const hy_value **parts);
// No node, but what is known of all the parts together.
hy_value hy_value_summary(hy_graph *g, hy_span at, hy_value value);

// Calls `make` for each entry, with one from each operand. An operand that is no list goes with every entry.
// `make` may overwrite those that it is given.
typedef hy_value hy_entry_maker(void *context, hy_value *entries);
hy_value hy_map_entries(hy_graph *g, hy_span at, const hy_value *operands, int count, hy_entry_maker *make,
                        void *context);
// Calls `make` for each real value in one operand.
hy_value hy_map_parts(hy_graph *g, hy_span at, hy_value value, hy_entry_maker *make, void *context);
