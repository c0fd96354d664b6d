#include "numeric/total.h"

#include <string.h>

void hy_total_merge(hy_fold_kind kind, hy_total *into, const hy_total *from) {
    hy_tally_merge(kind, &into->tally, from->tally);
    if (!hy_fold_adds(kind)) return;
    for (int n = 0; n < HY_LIMBS; n++) into->limb[n] += from->limb[n];
    hy_total_carry(into);
}

// Long division, a bit at a time, until the quotient has a float64's digits and one to round by.
static double divide_and_round(const hy_total *positive, uint64_t divisor) {
    int top = HY_LIMBS - 1;
    while (top > 0 && !positive->limb[top]) top--;
    uint64_t quotient = 0, rest = 0;
    int position = 32 * (top + 1); // of the last bit taken, in units of 2^-1074
    while (position >= 0 && quotient >> 53 == 0) {
        position--;
        rest = 2 * rest + (position < 0 ? 0 : (uint64_t)positive->limb[position / 32] >> position % 32 & 1);
        quotient = 2 * quotient + (rest >= divisor);
        if (rest >= divisor) rest -= divisor;
    }
    bool inexact = rest != 0;
    if (position > 0) inexact |= (positive->limb[position / 32] & (((int64_t)1 << position % 32) - 1)) != 0;
    for (int n = 0; n < position / 32; n++) inexact |= positive->limb[n] != 0;
    bool up = quotient & 1 && (inexact || quotient & 2);
    return ldexp((double)((quotient >> 1) + up), position + 1 - 1074);
}

double hy_total_result(hy_fold_kind kind, const hy_total *total) {
    if (!hy_fold_adds(kind)) return hy_tally_result(kind, total->tally);
    if (total->tally.value != 0) return total->tally.value;
    uint64_t divisor = kind == HY_FOLD_MEAN ? (uint64_t)total->tally.count : 1;
    if (!divisor) return HY_NAN;

    hy_total size = *total;
    hy_total_carry(&size);
    bool negative = size.limb[HY_LIMBS - 1] < 0;
    for (int n = 0; negative && n < HY_LIMBS; n++) size.limb[n] = -size.limb[n];
    hy_total_carry(&size);
    double rounded = divide_and_round(&size, divisor);
    return negative ? -rounded : rounded;
}

hy_axis_tally hy_digit_sum_tally(const hy_digit_sum *sum) {
    hy_axis_tally tally = {{.value = sum->special}, sum->lowest};
    memcpy(tally.digit, sum->digit, sizeof tally.digit);
    return tally;
}

void hy_digit_sum_merge(hy_digit_sum *sum, hy_axis_tally other) {
    hy_axis_tally tally = hy_digit_sum_tally(sum);
    hy_axis_tally_merge(HY_FOLD_SUM, &tally, other);
    memcpy(sum->digit, tally.digit, sizeof tally.digit);
    sum->lowest = (int32_t)tally.lowest;
    sum->special = (float)tally.tally.value;
}
