// The one walk over a formula's syntax tree. It inlines the user's functions, and hands every other part its
// operands already lowered.
#pragma once

#include "lower/formula/loads.h"

hy_value hy_lower_any(hy_scope *s, const hy_formula *formula);                // it may be a list, or complex
hy_value hy_lower(hy_scope *s, const hy_formula *formula);                    // one real value, or rejects it
int hy_lower_whole(hy_scope *s, const hy_formula *formula, const char *what); // see hy_known_whole
hy_values hy_lower_right_side(hy_scope *s, const hy_statement *assignment);   // one value for each target
// Without a name unless the formula is an array's name, or is made of those by braces and old().
hy_array_ref hy_lower_array(hy_scope *s, const hy_formula *formula);
hy_subscripts hy_lower_subscripts(hy_scope *s, const hy_formula *first);
// Numbers and the names of dimensions, alone or in lists, and also through the arguments of functions.
hy_given_axes hy_lower_axes(hy_scope *s, const hy_formula *formula);
// The arguments of a reduction, or a `where`. In a [reduce], offsets in them give the graph their shape.
void hy_lower_over_cells(hy_scope *s, const hy_formula *first, int count, hy_value *values);
hy_value hy_inline(hy_scope *s, const hy_formula *body, const hy_argument *arguments);

// For formulas of numbers and parameters.
double hy_evaluate_number(hy_builder *b, const hy_formula *formula);
hy_numbers hy_evaluate_any(hy_builder *b, const hy_formula *formula);
hy_slice_part hy_evaluate_slice(hy_builder *b, const hy_slice_formula *part);
