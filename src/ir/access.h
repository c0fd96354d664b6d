// An access says which element of an array a cell reads: one index expression for each axis of the array.
#pragma once

#include "grid/box.h"

// The cell's own index along `axis`, plus `offset`. The axis counts back from -1, as in NumPy, since that is
// how shapes line up before a reduction has fixed their number.
typedef struct {
    int8_t axis, offset;
} hy_index;

// In place of an axis: the number of the cell's group, in a reduction with `by`.
enum { HY_GROUP_NUMBER = INT8_MIN };

// Those past the array's last axis are zeros.
typedef struct {
    hy_index index[HY_MAX_AXES];
} hy_access;

hy_access hy_access_own(int axes); // the cell's own element

// These count the axes of the space that the cell lies in.
int hy_access_offset(const hy_access *access, int space_axes, int axis);
hy_reach hy_access_reach(const hy_access *access, int space_axes);

bool hy_access_is_shifted(const hy_access *access);
