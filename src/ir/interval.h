// Interval arithmetic: what values can an operation have, over a box of cells?
#pragma once

#include "grid/box.h"
#include "ir/code.h"

// Rounding never reverses an order, so bounds that are rounded as the kernel rounds hold exactly.
typedef struct {
    double low, high;
    bool whole;     // no fraction
    bool maybe_nan; // besides those
} hy_interval;

// Of the first operations of some code, which may grow meanwhile.
typedef struct {
    const hy_code *code;
    hy_box cells;
    const hy_word *scalars; // as a kernel gets them; NULL if they are not known
    HY_LIST(hy_interval) known;
} hy_intervals;

static inline hy_intervals hy_intervals_over(const hy_code *code, hy_box cells, const hy_word *scalars) {
    return (hy_intervals){code, cells, scalars};
}

hy_interval hy_interval_of(hy_intervals *intervals, int value, hy_arena *arena);

static inline bool hy_interval_lies_in(hy_interval interval, double low, double high) {
    return !interval.maybe_nan && interval.low >= low && interval.high <= high;
}
