// Reads the arrays that come from the user's files.
#pragma once

#include "array/arrays.h"

// Not collective. The first opens the input if need be.
void hy_darray_read(hy_darray *darray, const hy_box *box, void *values, hy_error *error);
void hy_darray_close_input(hy_darray *darray);

void hy_field_read(hy_arrays *arrays, hy_darray *field); // all of it
