// The host's end of sums that do not depend on their order.
#pragma once

#include "numeric/fold.h"

// Adds the limbs and merges the tallies. Leaves a user's accumulator to the caller.
void hy_total_merge(hy_fold_kind kind, hy_total *into, const hy_total *from);

// A sum or a mean is rounded once, to nearest even.
double hy_total_result(hy_fold_kind kind, const hy_total *total);

// A hy_axis_tally without what a sum does not need. Checkpoints hold these.
typedef struct {
    int64_t digit[HY_DIGITS];
    int32_t lowest;
    float special; // the sum of the infinities and NaNs
} hy_digit_sum;

hy_axis_tally hy_digit_sum_tally(const hy_digit_sum *sum);
void hy_digit_sum_merge(hy_digit_sum *sum, hy_axis_tally other);

static inline void hy_digit_sum_add(hy_digit_sum *sum, double value) {
    if (!isfinite(value)) sum->special += (float)value;
    if (!isfinite(value) || value == 0) return;
    const int lowest = hy_digits_lowest(value);
    if (lowest > sum->lowest) hy_digit_sum_merge(sum, (hy_axis_tally){.lowest = lowest});
    HY_UNROLL for (int n = 0; n < HY_DIGITS; n++) sum->digit[n] +=
        hy_digit_at(hy_parts_of(value), sum->lowest + n);
}
