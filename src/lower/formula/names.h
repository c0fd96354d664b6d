// The value of a name that is no array: an argument, a local, a parameter, a result or a built-in.
#pragma once

#include "lower/formula/scope.h"
#include "lower/value/lists.h"

hy_value hy_read_name(hy_scope *s, const hy_formula *formula); // or rejects it

hy_local *hy_find_function_local(const hy_scope *s, const char *name); // or NULL; it hides all but counters
const hy_argument *hy_find_argument(const hy_scope *s, const char *name); // or a counter; or NULL
// The argument that the formula names, if a name or a list was written for it; or NULL.
const hy_argument *hy_passed_argument(const hy_scope *s, const hy_formula *formula);
static inline bool hy_holds_dimensions(const hy_argument *argument) {
    return argument && !argument->array.name && !hy_is_set(argument->value);
}
bool hy_names_a_number(const hy_scope *s, const char *name); // a parameter, an argument, a counter or a local
// Whether the formula is a name that means nothing but a dimension here, or a list that has one.
bool hy_names_dimensions(const hy_scope *s, const hy_formula *formula);
// Rejects a name of the user's that is also built in here. `meaning` says what the user's is: "a result".
void hy_refuse_double_meaning(hy_scope *s, const hy_formula *formula, const char *meaning);

// Locals: the names that statements assign, other than arrays.
hy_local *hy_declare_local(hy_scope *s, const char *name, hy_span at); // or finds it
void hy_assign_local(hy_scope *s, const hy_formula *name, hy_value value);
void hy_end_region_locals(hy_scope *s);
