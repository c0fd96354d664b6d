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

#define HY_EACH_CHAIN _Pragma("GCC unroll 4") for (int chain = 0; chain < HY_SUM_CHAINS; chain++)

// The exponent is in the upper half of a float64, and vectors have a maximum for halves.
HY_INLINE int hy_top_exponent(const double *values, int count) {
    typedef uint32_t __attribute__((may_alias)) half;
    enum { HALVES = 2 * HY_SUM_LANES };
    uint32_t top[HALVES] = {0}, all = 0;
    for (const half *at = (const half *)values; at < (const half *)(values + count); at += 2 * HY_SUM_STEP) {
        _Pragma("GCC unroll 1") for (int lane = 0; lane < HALVES; lane++) {
            uint32_t greatest = 0;
            HY_EACH_CHAIN greatest =
                at[chain * HALVES + lane] << 1 > greatest ? at[chain * HALVES + lane] << 1 : greatest;
            top[lane] = greatest > top[lane] ? greatest : top[lane];
        }
    }
    for (int lane = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__; lane < HALVES; lane += 2)
        all = top[lane] > all ? top[lane] : all;
    return (int)(all >> 21);
}

// Memory to ask for during the first round, which would otherwise leave the bus idle.
typedef struct {
    const char *start;
    int cell_bytes;
} hy_upcoming;

// False if nothing was dropped.
HY_INLINE bool hy_sum_round(hy_total *total, double *values, int count, int exponent, hy_upcoming upcoming) {
    const double start = hy_from_bits((uint64_t)(exponent + HY_SUM_HEADROOM) << 52 | (uint64_t)1 << 51);
    hy_doubles running[HY_SUM_CHAINS], kept = {0};
    hy_double_bits dropped = {0};
    HY_EACH_CHAIN running[chain] = start + kept;
    for (int n = 0; n < count; n += HY_SUM_STEP) {
        HY_EACH_CHAIN {
            if (chain * HY_SUM_LANES % 8 == 0)
                __builtin_prefetch(upcoming.start + (n + chain * HY_SUM_LANES) * upcoming.cell_bytes, 0, 2);
            hy_doubles *value = (hy_doubles *)(values + n) + chain, sum = running[chain] + *value;
            hy_doubles rest = *value - (sum - running[chain]);
            *value = rest;
            dropped |= (hy_double_bits)rest;
            running[chain] = sum;
        }
    }
    HY_EACH_CHAIN kept += running[chain] - start;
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
static __attribute__((unused)) void hy_sum_exactly(hy_total *total, double *values, int count,
                                                   hy_upcoming upcoming) {
    for (int round = 0, exponent = 0; round < HY_SUM_ROUNDS && count >= HY_SUM_STEP; round++) {
        while (count % HY_SUM_STEP) values[count++] = 0;
        // What the first round dropped lies below its last place. After that there may be gaps to skip.
        exponent =
            round == 1 ? (int)hy_most(exponent + HY_SUM_HEADROOM - 53, 0) : hy_top_exponent(values, count);
        if (exponent + HY_SUM_HEADROOM >= 0x7FF) break;
        if (!hy_sum_round(total, values, count, exponent, upcoming)) return;
        upcoming.cell_bytes = 0;
    }
    for (int n = 0; n < count; n++) {
        if (isfinite(values[n]))
            hy_total_add(total, values[n]);
        else
            total->tally.value += values[n];
    }
}
