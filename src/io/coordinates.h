// The dimensions of an input: their names and coordinates, as NetCDF-4 and h5py store them.
#pragma once

#include "io/slice.h"

typedef struct {
    char name[240];    // empty if it has none
    hid_t coordinates; // a dataset of one axis, or invalid; the caller closes it
    hy_stride taken;   // the indices that the slice keeps
} hy_dimension;

hy_dimension hy_dimension_find(hid_t dataset, const hy_selection *selection, int result_axis);

// A hash of the coordinates taken and of the attributes that give them meaning, never 0.
// It is 0 if there are none, or they cannot be read.
uint64_t hy_dimension_fingerprint(const hy_dimension *dimension);

// Fills a dataset of the same type with the coordinates taken, and gives it their attributes.
bool hy_dimension_copy(const hy_dimension *dimension, hid_t copy);
