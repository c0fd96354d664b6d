// Code that applies the boundary rules, where a kernel's template does not.
#pragma once

#include "ir/interval.h"
#include "ir/program.h"

// Whether an `odd` boundary changes the sign at this index beyond a side.
int hy_odd_image(hy_code *code, int index, int64_t length);

// The index within the array that stands for one in the interval, on an axis that is not periodic.
int hy_index_image(hy_code *code, int index, hy_interval interval, int64_t length,
                   const hy_boundary sides[2]);

// The same for the cell's own index plus an offset, whatever the boundary.
int hy_shifted_index(hy_code *code, const hy_shape *shape, int axis, int offset, hy_boundary boundary);

// A value that was read at these offsets, as the user's boundaries give it. The read has taken `reflect` for
// `odd`. Beyond a constant side it has given the right value, unless `outside` is not NULL.
int hy_value_image(hy_code *code, int read, const hy_access *access, const hy_shape *shape,
                   const hy_boundary sides[HY_MAX_AXES][2], const hy_op *outside);
