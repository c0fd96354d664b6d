// Looks for NaN and infinity in a block, for both back ends. Word 0 is the address of its first cell, and its
// strides follow. The box holds its lengths, and `partials` is the flag to raise.
#pragma once

#include "kernel/launch.h"

HY_INLINE bool hy_is_finite(const hy_arguments *arguments, int64_t cell) {
    hy_real value = ((const hy_real *)arguments->word[0].bits)[cell];
    return value - value == 0;
}

// True if it raised the flag.
HY_INLINE bool hy_report_unless_finite(const hy_arguments *arguments, int64_t cell) {
    if (hy_is_finite(arguments, cell)) return false;
    // Padding and ghost cells do not count.
    for (int axis = 0; axis < 4 && arguments->word[1 + axis].bits; axis++) {
        if (cell / (int64_t)arguments->word[1 + axis].bits >= arguments->box[axis].end) return false;
        cell %= (int64_t)arguments->word[1 + axis].bits;
    }
    *(int *)arguments->partials = 1;
    return true;
}
