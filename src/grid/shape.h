// What every layer says about an array: its type and its shape.
#pragma once

#include "base/text.h"
#include "numeric/types.h"

#include <stdint.h>

enum { HY_MAX_AXES = 4 };

// C order. No axes is a scalar.
typedef struct {
    int axes;
    int64_t length[HY_MAX_AXES];
} hy_shape;

int64_t hy_shape_cells(const hy_shape *shape);
int64_t hy_shape_row_cells(const hy_shape *shape); // of one index along axis 0
bool hy_shape_equal(const hy_shape *a, const hy_shape *b);
// Widens `shape` as NumPy broadcasts it with `other`. False, with no change, if they do not match.
bool hy_shape_broadcast(hy_shape *shape, const hy_shape *other);
bool hy_shape_broadcasts_to(const hy_shape *shape, const hy_shape *whole);
hy_phrase hy_shape_spell(const hy_shape *shape); // "(20, 2)"

// The half-open range [first, end).
typedef struct {
    int64_t first, end;
} hy_range;

static inline int64_t hy_range_length(hy_range range) {
    return range.end > range.first ? range.end - range.first : 0;
}

static inline hy_range hy_range_meet(hy_range a, hy_range b) {
    return (hy_range){a.first > b.first ? a.first : b.first, a.end < b.end ? a.end : b.end};
}

static inline int64_t hy_divide_up(int64_t a, int64_t b) { return (a + b - 1) / b; }
// The size of each of the fewest even parts that are no larger than `most`.
static inline int64_t hy_even_share(int64_t count, int64_t most) {
    return hy_divide_up(count, hy_divide_up(count, most));
}
static inline int64_t hy_round_up(int64_t a, int64_t multiple) {
    return hy_divide_up(a, multiple) * multiple;
}
