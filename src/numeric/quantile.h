// Quantiles as the host and the kernels both see them. Values are held as keys: integers in the same order,
// with -0 below +0. A float32's key has its bits in the upper half.
#pragma once

#include "numeric/arithmetic.h"

#define HY_NAN_KEY 0xFFFFFFFFFFFFFFFF
#define HY_KEY_SIGN 0x8000000000000000

HY_INLINE uint64_t hy_key_of_bits(uint64_t bits, bool is_nan) {
    return (bits ^ ((uint64_t)((int64_t)bits >> 63) | HY_KEY_SIGN)) | -(uint64_t)is_nan;
}

HY_INLINE uint64_t hy_key_of(double value) { return hy_key_of_bits(hy_bits_of(value), value != value); }

typedef union {
    float value;
    uint32_t bits;
} hy_narrow_word;

HY_INLINE uint64_t hy_key_of_narrow(float value) {
    hy_narrow_word word = {value};
    return value != value ? HY_NAN_KEY : hy_key_of_bits((uint64_t)word.bits << 32, false) >> 32 << 32;
}

HY_INLINE double hy_value_of_key(uint64_t key, bool narrow) {
    uint64_t bits = key & HY_KEY_SIGN ? key ^ HY_KEY_SIGN : ~key;
    hy_narrow_word word;
    word.bits = (uint32_t)(bits >> 32);
    return narrow ? word.value : hy_from_bits(bits);
}

// The places in sorted order of the two values that a quantile lies between.
typedef struct {
    int64_t rank[2];
    double weight; // of the second
} hy_neighbours;

// Of 1 or more values.
HY_INLINE hy_neighbours hy_neighbours_of(double fraction, int64_t count) {
    double place = (double)(count - 1) * fraction;
    int64_t below = (int64_t)place;
    hy_neighbours found = {{below, below + (below + 1 < count)}, place - (double)below};
    return found;
}

// These round as NumPy's median and its linear quantile do. Beside an infinity, its formula may give NaN.
HY_INLINE double hy_between(double a, double b, double weight, bool is_median) {
    if (weight == 0) return a;
    if (is_median || isinf(a) || isinf(b)) return (a + b) / 2;
    return weight < 0.5 ? a + (b - a) * weight : b - (b - a) * (1 - weight);
}
