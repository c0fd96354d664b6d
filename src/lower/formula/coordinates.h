// coord(), position() and the calendar functions. But for position(), the host works out their values while
// it lowers, and keeps them in the `values` of a hidden float64 field. That field has the axes of the array,
// all but one of length 1, and a call is a load of it. So whatever needs the values on the host finds them
// behind the load.
#pragma once

#include "lower/formula/scope.h"

bool hy_is_coordinate_function(const char *name);
bool hy_is_part_of_date(const char *name); // month(), unlike months(), which numbers periods
void hy_offer_coordinate_functions(hy_guess *guess);

// The hidden field of a call. `array` is the call's first argument, or NULL if that is no array.
int hy_coordinate_field(hy_scope *s, const hy_formula *call, const hy_array *array);

// Gives the load of that field its type: coord() has that of its variable, and a part of a date is weak.
hy_value hy_coordinate_typed(hy_scope *s, const hy_formula *call, int field, hy_value load);

// The axis of an array that has the dimension of this name, or rejects the name.
int hy_require_axis(hy_builder *b, hy_span at, const hy_array *array, const char *name);

// If the text starts as 2001-03 does, it is a date and no difference. This then gives its start in the axis's
// units, or rejects it.
bool hy_read_date(hy_builder *b, hy_span text, const hy_axis_values *axis, double *time);

// A call with three arguments: `array` is as above, and `x` the last.
hy_value hy_position(hy_scope *s, const hy_formula *call, const hy_array *array, hy_value x);

// Before an interp() of the array. Its longitudes wrap if they go round the globe, unless the section has a
// `boundary` and does not look for them with position().
void hy_wrap_longitudes(hy_scope *s, hy_span at, int array);
