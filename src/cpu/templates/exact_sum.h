// Adds a buffer of float64 values to an exact total, at the speed of vectors.
//
// A running sum that starts far above all values keeps only their bits above its own last place, and
// keeps those exactly. What it drops is exact too, and is summed in the next round.
#pragma once

#include "base/fold.h"
#include "cpu/templates/lanes.h"

enum {
    HY_SUM_LANES = HY_VECTOR_BYTES / 8,
    HY_SUM_CHAINS = 4,
    HY_SUM_STEP = HY_SUM_LANES * HY_SUM_CHAINS,
    HY_SUM_HEADROOM = 12, // bits, for the sum of 1024 values
    HY_SUM_ROUNDS = 8,
};

typedef HY_VECTOR(double, HY_SUM_LANES) hy_doubles;
typedef HY_VECTOR(int64_t, HY_SUM_LANES) hy_double_bits;

// The exponent is in the upper half of a float64, and vectors have a maximum for halves.
HY_INLINE int hy_top_exponent(const double *values, int count) {
    typedef uint32_t __attribute__((may_alias)) half;
    enum { HALVES = 2 * HY_SUM_STEP };
    uint32_t top[HALVES] = {0}, all = 0;
    for (int n = 0; n < 2 * count; n += HALVES) {
#pragma omp simd
        for (int lane = 0; lane < HALVES; lane++) {
            uint32_t size = ((const half *)values)[n + lane] << 1;
            top[lane] = size > top[lane] ? size : top[lane];
        }
    }
    for (int lane = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__; lane < HALVES; lane += 2)
        all = top[lane] > all ? top[lane] : all;
    return (int)(all >> 21);
}

// False if nothing was dropped.
HY_INLINE bool hy_sum_round(hy_total *total, double *values, int count, int exponent) {
    const double start = hy_from_bits((uint64_t)(exponent + HY_SUM_HEADROOM) << 52 | (uint64_t)1 << 51);
    hy_doubles running[HY_SUM_CHAINS], kept = {0};
    hy_double_bits dropped = {0};
    for (int chain = 0; chain < HY_SUM_CHAINS; chain++) running[chain] = start + kept;
    for (int n = 0; n < count; n += HY_SUM_STEP)
        for (int chain = 0; chain < HY_SUM_CHAINS; chain++) {
            hy_doubles *value = (hy_doubles *)(values + n) + chain, sum = running[chain] + *value;
            *value -= sum - running[chain];
            dropped |= (hy_double_bits)*value;
            running[chain] = sum;
        }
    for (int chain = 0; chain < HY_SUM_CHAINS; chain++) kept += running[chain] - start;
    double sum = 0;
    uint64_t any = 0;
    for (int lane = 0; lane < HY_SUM_LANES; lane++) {
        sum += kept[lane];
        any |= (uint64_t)dropped[lane];
    }
    hy_total_add(total, sum);
    return any << 1 != 0;
}

// Overwrites the values, at most 1024, and zeros after them up to a multiple of HY_SUM_STEP.
static __attribute__((unused)) void hy_sum_exactly(hy_total *total, double *values, int count) {
    for (int round = 0; round < HY_SUM_ROUNDS && count >= HY_SUM_STEP; round++) {
        while (count % HY_SUM_STEP) values[count++] = 0;
        int exponent = hy_top_exponent(values, count);
        if (exponent + HY_SUM_HEADROOM >= 0x7FF) break;
        if (!hy_sum_round(total, values, count, exponent)) return;
    }
    for (int n = 0; n < count; n++) {
        if (isfinite(values[n]))
            hy_total_add(total, values[n]);
        else
            total->tally.value += values[n];
    }
}
