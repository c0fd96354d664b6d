// Reductions as the kernels and the host both see them. All but a user's merge in any order to the
// same bits. Like arithmetic.h, this header is also compiled into every kernel.
#pragma once

#include "numeric/arithmetic.h"

// The front end rewrites every reduction into these. Each also counts the cells that it took.
typedef enum {
    HY_FOLD_COUNT,
    HY_FOLD_SUM,
    HY_FOLD_MEAN,
    HY_FOLD_MAX,
    HY_FOLD_ARGMAX,
    HY_FOLD_USER,
    HY_FOLD_KINDS
} hy_fold_kind;

#ifndef __CUDACC_RTC__
static const char *const hy_fold_names[HY_FOLD_KINDS] = {"count", "sum", "mean", "max", "argmax", "user"};
#endif

HY_INLINE bool hy_fold_adds(hy_fold_kind kind) { return kind == HY_FOLD_SUM || kind == HY_FOLD_MEAN; }

typedef struct {
    int64_t count;
    int64_t index; // of the maximum
    double value;  // the maximum; a user's accumulator; or the plain sum of a sum's infinities and NaNs
} hy_tally;

#define HY_NO_INDEX 0x7FFFFFFFFFFFFFFF

HY_INLINE hy_tally hy_tally_start(hy_fold_kind kind, double user_start) {
    bool seeks = kind == HY_FOLD_MAX || kind == HY_FOLD_ARGMAX;
    hy_tally tally = {0, HY_NO_INDEX, seeks ? -HY_INFINITY : kind == HY_FOLD_USER ? user_start : 0.0};
    return tally;
}

// Leaves a user's accumulator to the caller.
HY_INLINE void hy_tally_merge(hy_fold_kind kind, hy_tally *into, hy_tally from) {
    into->count += from.count;
    if (hy_fold_adds(kind)) into->value += from.value;
    if (kind == HY_FOLD_MAX) into->value = hy_maximum(into->value, from.value);
    if (kind == HY_FOLD_ARGMAX) {
        bool have_nan = into->value != into->value, got_nan = from.value != from.value;
        bool tie = from.value == into->value || (have_nan && got_nan);
        if (tie ? from.index < into->index : !have_nan && (got_nan || from.value > into->value)) {
            into->value = from.value;
            into->index = from.index;
        }
    }
}

// The result of any fold but a sum or a mean.
HY_INLINE double hy_tally_result(hy_fold_kind kind, hy_tally tally) {
    if (kind == HY_FOLD_COUNT) return (double)tally.count;
    if (kind == HY_FOLD_USER) return tally.value;
    return !tally.count ? HY_NAN : kind == HY_FOLD_ARGMAX ? (double)tally.index : tally.value;
}

// A finite float64 is +-mantissa * 2^(position - 1074).
typedef struct {
    uint64_t mantissa;
    int position;
    bool negative;
} hy_parts;

HY_INLINE hy_parts hy_parts_of(double value) {
    uint64_t bits = hy_bits_of(value), fraction = bits & 0xFFFFFFFFFFFFF;
    int exponent = (int)(bits >> 52 & 0x7FF);
    hy_parts parts = {exponent ? fraction | 0x10000000000000 : fraction, exponent ? exponent - 1 : 0,
                      bits >> 63 != 0};
    return parts;
}

// An exact sum is one wide integer, in units of 2^-1074. Limbs lie 32 bits apart but hold 64,
// so carries can wait for 2^30 additions.
enum { HY_LIMBS = 68 };

typedef struct {
    hy_tally tally;
    int64_t limb[HY_LIMBS];
} hy_total;

// The three 32-bit digits that a value adds to the limbs from `position / 32` up.
HY_INLINE uint32_t hy_parts_digit(hy_parts parts, int digit) {
    int shift = parts.position % 32;
    return (uint32_t)(digit == 0 ? parts.mantissa << shift
                                 : parts.mantissa >> (32 - shift) >> 32 * (digit - 1));
}

HY_INLINE void hy_total_add_parts(hy_total *total, hy_parts parts) {
    for (int digit = 0; digit < 3; digit++) {
        int64_t amount = hy_parts_digit(parts, digit);
        total->limb[parts.position / 32 + digit] += parts.negative ? -amount : amount;
    }
}

// Brings every limb but the last into [0, 2^32).
HY_INLINE void hy_total_carry(hy_total *total) {
    for (int n = 0; n + 1 < HY_LIMBS; n++) {
        total->limb[n + 1] += total->limb[n] >> 32;
        total->limb[n] &= 0xFFFFFFFF;
    }
}

// Along an axis there are too many sums for each to be that wide. One keeps the four highest 26-bit
// digits that any of its values has on a fixed grid: 78 bits or more below the largest. Digits never
// carry into each other, so what is dropped does not depend on the order.
enum { HY_DIGITS = 4, HY_DIGIT_BITS = 26 };

typedef struct {
    hy_tally tally;
    int64_t lowest; // the grid position of digit[0]
    int64_t digit[HY_DIGITS];
} hy_axis_tally;

// The grid position of digit[0] at which the highest digit holds this value's first bit.
HY_INLINE int hy_digits_lowest(double finite) {
    return (hy_parts_of(finite).position + 52) / HY_DIGIT_BITS - (HY_DIGITS - 1);
}

// The digit of a finite value at this position of the grid.
HY_INLINE int64_t hy_digit_at(hy_parts parts, int position) {
    int shift = position * HY_DIGIT_BITS - parts.position;
    uint64_t bits = shift >= 64 || shift <= -HY_DIGIT_BITS ? 0
                    : shift >= 0                           ? parts.mantissa >> shift
                                                           : parts.mantissa << -shift;
    int64_t digit = (int64_t)(bits & ((1 << HY_DIGIT_BITS) - 1));
    return parts.negative ? -digit : digit;
}

// The least biased exponent that does not fit those digits. Infinity and NaN never do.
HY_INLINE int hy_digits_exponent_limit(int lowest) {
    int limit = (lowest + HY_DIGITS) * HY_DIGIT_BITS - 51;
    return limit < 0x7FF ? limit : 0x7FF;
}

// The power of two that makes the highest digit a value's whole part.
HY_INLINE double hy_digits_scale(int lowest) {
    return hy_from_bits((uint64_t)(1023 + 1074 - (lowest + HY_DIGITS - 1) * HY_DIGIT_BITS) << 52);
}

HY_INLINE void hy_digits_raise(hy_axis_tally *sum, int64_t lowest) {
    for (int shifts = 0; sum->lowest + shifts < lowest && shifts < HY_DIGITS; shifts++) {
        for (int n = 0; n + 1 < HY_DIGITS; n++) sum->digit[n] = sum->digit[n + 1];
        sum->digit[HY_DIGITS - 1] = 0;
    }
    if (sum->lowest < lowest) sum->lowest = lowest;
}

HY_INLINE void hy_axis_tally_merge(hy_fold_kind kind, hy_axis_tally *into, hy_axis_tally from) {
    hy_tally_merge(kind, &into->tally, from.tally);
    if (!hy_fold_adds(kind)) return;
    hy_digits_raise(into, from.lowest);
    hy_digits_raise(&from, into->lowest);
    for (int n = 0; n < HY_DIGITS; n++) into->digit[n] += from.digit[n];
}

// What rounding a + b loses, if a is a multiple of b's last place (Dekker).
HY_INLINE double hy_sum_error(double a, double b) { return b - ((a + b) - a); }

// Such a sum, rounded to odd: its last bit says that it is inexact, so no later rounding takes it for a tie.
HY_INLINE double hy_odd_sum(double a, double b) {
    uint64_t sum = hy_bits_of(a + b), error = hy_bits_of(hy_sum_error(a, b));
    return hy_from_bits(error << 1 ? (sum - ((sum ^ error) >> 63)) | 1 : sum);
}

// (high + middle + fraction) * unit, or that over the count, rounded once. The first two are whole, and each
// part lies below the last digit of the one before. The unit is a power of two.
HY_INLINE double hy_digits_round(hy_fold_kind kind, double high, double middle, double fraction, double unit,
                                 double count) {
    double whole = high + middle, sum = whole + fraction;
    double lost = hy_sum_error(high, middle), lost_fraction = hy_sum_error(whole, fraction);
    if (kind == HY_FOLD_SUM) return (sum + hy_odd_sum(lost, lost_fraction)) * unit;
    // A first quotient is corrected by its remainder. It is scaled first, since it may be subnormal.
    double first = sum / count * unit, per_unit = hy_from_bits(2 * hy_bits_of(1) - hy_bits_of(unit));
    double remainder = hy_odd_sum(fma(-first * per_unit, count, sum) + lost, lost_fraction);
    return fma(remainder / count, unit, first);
}

HY_INLINE double hy_axis_tally_result(hy_fold_kind kind, hy_axis_tally sum) {
    if (!hy_fold_adds(kind)) return hy_tally_result(kind, sum.tally);
    if (sum.tally.value != 0) return sum.tally.value;
    const int64_t base = 1 << HY_DIGIT_BITS, *digit = sum.digit;
    for (int n = 0; n + 1 < HY_DIGITS; n++) {
        sum.digit[n + 1] += digit[n] / base;
        sum.digit[n] %= base;
    }
    return hy_digits_round(kind, (double)(digit[3] / base) * 0x1p52,
                           (double)(digit[3] % base * base + digit[2]),
                           (double)(digit[1] * base + digit[0]) * 0x1p-52,
                           ldexp(1.0, (int)(sum.lowest + 2) * HY_DIGIT_BITS - 1074), (double)sum.tally.count);
}
