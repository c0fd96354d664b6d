// The dimensions of a formula's value, which are those of the arrays that it reads.
#pragma once

#include "lower/formula/scope.h"

#define HY_WHENCE_DIMENSIONS                                                                                 \
    "dimensions come from an array's file, its 'shape', or the array that it is 'like'"

// For each axis of the shape, the first array that says most about it. Some may have no origin.
hy_source hy_dimensions_in(hy_scope *s, const hy_shape *shape, const hy_ints *nodes);

// The names that the axes of a shape answer to. An axis may have several.
typedef struct {
    const char *name;
    int axis;
} hy_named_axis;
typedef HY_LIST(hy_named_axis) hy_named_axes;

hy_named_axes hy_named_axes_in(hy_scope *s, const hy_shape *shape,
                               const hy_ints *nodes); // in any of those arrays
// Counts it from 0, or rejects it. `user` runs over the shape, and is "sum()" or "this [scan]".
int hy_find_axis(hy_builder *b, hy_given_axis given, const hy_shape *shape, const hy_named_axes *names,
                 const char *user);

// Whether the formula is a name without a sign. `+n` says that a parameter is meant.
static inline bool hy_is_bare_name(const hy_formula *formula) {
    return formula->kind == HY_FORMULA_NAME && hy_span_text(formula->at)[-1] != '+';
}

// The origin of a result of these lines: a copy, or NULL if nothing is known of its axes.
const hy_source *hy_origin_of_result(hy_scope *s, const hy_source *cells, const hy_lines *lines,
                                     const hy_shape *result);
const hy_source *hy_origin_of_value(hy_scope *s, hy_value value);

// The units of a plain array, or of a reduction of one that has kept them; or NULL.
const char *hy_units_of(const hy_scope *s, hy_value value);
