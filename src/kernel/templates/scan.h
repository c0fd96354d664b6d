// The lines of a scan, for both back ends. They are numbered in the C order of the other axes, within the
// launch's box along those that are cut.
#pragma once

#include "kernel/templates/sweep.h"

typedef struct {
    hy_type type;
    int low, high; // its reach along the axis
    bool read, written;
    bool only_behind; // all its reads are of values that the scan has stored
} hy_scan_operand;

HY_TABLE hy_scan_operand hy_scan_operands[] = {HY_SCAN_OPERANDS};

HY_INLINE void hy_find_scan_line(const hy_arguments *arguments, int64_t line, int64_t index[4]) {
    HY_UNROLL for (int axis = HY_AXES - 1; axis >= 0; axis--) {
        index[axis] = axis == HY_SCAN_AXIS
                          ? 0
                          : hy_launch_first(arguments, axis) + line % hy_launch_length(arguments, axis);
        line /= axis == HY_SCAN_AXIS ? 1 : hy_launch_length(arguments, axis);
    }
}

HY_INLINE int64_t hy_dot(const int64_t index[4], const int64_t stride[4]) {
    int64_t sum = 0;
    HY_UNROLL for (int axis = 0; axis < HY_AXES; axis++) sum += index[axis] * stride[axis];
    return sum;
}

#define HY_ALONG_SCAN(i, j, k, l) ((i) + (j) + (k) + (l)) // the other offsets are 0
