// Reads the arrays that come from the user's files.
#pragma once

#include "array/arrays.h"

// Not collective. The first opens the input if need be.
void hy_local_read(hy_local_array *local, const hy_box *box, void *values, hy_error *error);
void hy_local_close_input(hy_local_array *local);

void hy_field_read(hy_arrays *arrays, hy_local_array *field); // all of it
