// Copies an input's coordinates to another file: a description, or the output.
#pragma once

#include "io/read/coordinates.h"

// Fills a new dataset at `path` with the values taken, and gives it their attributes. The caller closes it,
// and it is invalid if that failed.
hid_t hy_coordinates_copy(const hy_coordinates *coordinates, hid_t group, const char *path);
bool hy_coordinates_fill(const hy_coordinates *coordinates, hid_t copy); // one of their type and shape
// Those that mean the same in a copy. `decoded` leaves out how the values are stored.
bool hy_attributes_copy(hid_t from, hid_t to, bool decoded);
// Whether two datasets agree in all the attributes that a copy gets.
bool hy_coordinates_share_attributes(hid_t a, hid_t b);

// Gives a copy, which must have its dimensions, the bounds of the coordinates, unless it has some. They go in
// the group, under a name that is free.
bool hy_bounds_copy(const hy_coordinates *coordinates, hid_t group, hid_t copy);
// The same with other values, two for each cell.
bool hy_bounds_write(const hy_coordinates *coordinates, const double *values, hid_t group, hid_t copy);

bool hy_conventions_copy(hid_t dataset, hid_t to); // the attribute of its file, unless `to` has one
