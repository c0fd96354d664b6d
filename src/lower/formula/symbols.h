// What a config declares. Parameters, arrays, results and stages share one namespace; functions have another.
#pragma once

#include "lower/value/tables.h"
#include "syntax/parser.h"

typedef struct hy_symbol {
    enum { HY_SYMBOL_PARAMETER, HY_SYMBOL_ARRAY, HY_SYMBOL_RESULT, HY_SYMBOL_STAGE } kind;
    const char *name;
    hy_span at;
    int id; // of an array or a stage; the slot of a result
    const hy_section *section;
    int position;                                         // of the section, in the file
    enum { HY_UNVISITED, HY_VISITING, HY_VISITED } state; // in the pass that works out this kind of symbol

    // Of a parameter:
    double value;
    hy_numbers numbers; // in its place, if it is a list or complex

    // Of a result, be it a scalar or an array:
    bool saved, saved_in_tasks; // by any stage that assigns it
    hy_components components;

    // Of an array:
    bool only_tasks_assign;  // so by default it is not saved after all
    const hy_entry *awaited; // the `like` that leaves it without a shape, since it names nothing yet
    int assigner_position;   // of the first section to assign it
    int initial_copy;        // a hidden array that keeps its initial values, or 0

    // Of a stage:
    const hy_statement *statements;
    const char *repeat;                           // the name of the first repeat that lists it
    int last_top;                                 // the top-level stage that it was last seen in
    const struct hy_solve_adjoint *solve_adjoint; // of a solve in a gradient
} hy_symbol;

struct hy_scope;

// An entry of [functions], or a [reducer].
typedef struct {
    HY_LIST(const char *) arguments;
    const hy_statement *body;
    // Lowers the statements before its `return`, and gives that. Statements hold formulas and formulas call
    // functions, so one of the two must reach the other through a pointer.
    const hy_statement *(*lower_statements)(struct hy_scope *s, const hy_statement *first);
    const hy_reducer *reducer;
    const hy_formula *post; // of a reducer; or NULL
    bool inlining;          // its body is being lowered
} hy_function;

hy_symbol *hy_symbol_declare(hy_builder *b, hy_span name, hy_symbol symbol);
hy_function *hy_function_declare(hy_builder *b, hy_span name);
const char *hy_symbol_describe(const hy_builder *b, const hy_symbol *symbol); // "a parameter"

hy_symbol *hy_find_array(hy_builder *b, hy_span at, const char *name); // or rejects the name
hy_symbol *hy_target_array(hy_builder *b, const hy_formula *target);   // of an assignment or a write; or NULL
hy_array *hy_array_of(hy_builder *b, const hy_symbol *symbol);         // rejects one that has no shape yet

// Calls `visit` for each array that the statements assign or write to, in regions too.
typedef void hy_target_visitor(void *context, const hy_statement *statement, hy_span at, hy_symbol *array);
void hy_visit_targets(hy_builder *b, const hy_statement *first, hy_target_visitor *visit, void *context);

// The same for each array that the formulas name, but for those that at() and interp() pick from.
typedef void hy_array_visitor(void *context, const hy_array *array);
void hy_visit_aligned_arrays(hy_builder *b, const hy_formula *first, hy_array_visitor *visit, void *context);

void hy_descend(hy_builder *b, hy_span at); // adds 1 to the builder's depth, or rejects it past the limit
