// Reads an input's coordinates as numbers.
#pragma once

#include "base/memory.h"
#include "io/read/coordinates.h"

// Decodes them by their attributes. Those along one axis get their bounds, and longitudes that
// wrap are counted from the west of the selection. False if they are not numbers, or cannot be read.
bool hy_axis_values_read(const hy_coordinates *coordinates, hy_arena *arena, hy_axis_values *read);

hy_dimension hy_dimension_of(const hy_subset *array, int array_axis);
