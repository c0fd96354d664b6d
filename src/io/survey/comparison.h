// Whether an axis of one array means the same as an axis of another.
#pragma once

#include "grid/source.h"

typedef struct {
    enum { HY_AXES_AGREE, HY_AXES_DIFFER_IN_NAME, HY_AXES_DIFFER_IN_COORDINATES } verdict;
    char names[2][240];    // of the dimensions
    char how[400];         // says where the coordinates differ
    bool second_says_more; // it has coordinates or a name, and the first has not
} hy_axes_comparison;

// Coordinates decide if both have them, over the indices that both have. Otherwise names do, if both have
// them.
hy_axes_comparison hy_axes_compare(hy_axis_origin first, hy_axis_origin second);
