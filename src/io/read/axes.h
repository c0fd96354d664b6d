// The axes of an input, after slicing.
#pragma once

#include "base/memory.h"
#include "grid/source.h"

void hy_axes_describe(const hy_source *source, hy_dimension dimensions[HY_MAX_AXES]);
// The coordinates of an axis, or its auxiliary time.
bool hy_axes_read(const hy_source *source, int axis, bool auxiliary, hy_arena *arena, hy_axis_values *read,
                  hy_error *error);
