// Moves all of an array between its blocks and a caller's memory, where the values lie densely in C order.
#pragma once

#include "array/arrays.h"

// These take an array's first part, and move all. With `whole`, every rank has the whole array; otherwise its
// block. A stream must lie in a file.
void hy_local_get(hy_arrays *arrays, hy_local_array *local, bool whole, void *values);
void hy_local_set(hy_device *device, hy_local_array *field, bool whole, const void *values); // not collective
// The same with values in the device's memory.
void hy_field_get_on_device(hy_arrays *arrays, const hy_local_array *field, bool whole, void *values);
void hy_field_set_on_device(hy_device *device, hy_local_array *field, bool whole, const void *values);
