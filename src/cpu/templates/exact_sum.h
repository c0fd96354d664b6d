// Adds float64 values to an exact total, at the speed of vectors.
//
// A running sum that starts far above all values keeps only their bits above its own last place, and
// keeps those exactly. What it drops is exact too, and goes to a running sum that starts lower.
#pragma once

#include "cpu/templates/doubles.h"
#include "numeric/fold.h"

enum {
    HY_SUM_CHAINS = HY_LANES / HY_SUM_LANES, // a vector of float32 fills two
    HY_SUM_HEADROOM = 12,                    // bits, for the sum of 1024 values
    HY_SUM_STAGE_BITS = 53 - HY_SUM_HEADROOM,
    HY_SUM_TRIES = 4,
};

// One or two running sums, for values whose exponent is guessed.
typedef struct {
    double start[2];
    hy_doubles running[2][HY_SUM_CHAINS];
    hy_double_bits strayed; // the bits in which the first has differed from its start
    hy_double_bits dropped;
} hy_sieve;

#define HY_EACH_CHAIN _Pragma("GCC unroll 2") for (int chain = 0; chain < HY_SUM_CHAINS; chain++)
#define HY_EACH_STAGE(stages) _Pragma("GCC unroll 2") for (int stage = 0; stage < (stages); stage++)

HY_INLINE hy_sieve hy_sieve_for(int exponent) {
    hy_sieve sieve = {0};
    HY_EACH_STAGE(2) {
        int64_t own = hy_most(exponent - stage * HY_SUM_STAGE_BITS, 0) + HY_SUM_HEADROOM;
        sieve.start[stage] = hy_from_bits((uint64_t)own << 52 | (uint64_t)1 << 51);
        HY_EACH_CHAIN sieve.running[stage][chain] += sieve.start[stage];
    }
    return sieve;
}

// Takes HY_LANES values. With `rests`, puts there what it drops.
HY_INLINE void hy_sieve_take(hy_sieve *sieve, int stages, const double *values, double *rests) {
    HY_EACH_CHAIN {
        hy_doubles rest = ((const hy_doubles *)values)[chain];
        HY_EACH_STAGE(stages) {
            hy_doubles before = sieve->running[stage][chain];
            sieve->running[stage][chain] += rest;
            rest -= sieve->running[stage][chain] - before;
        }
        sieve->strayed |= (hy_double_bits)sieve->running[0][chain] ^ (int64_t)hy_bits_of(sieve->start[0]);
        sieve->dropped |= (hy_double_bits)rest;
        if (rests) ((hy_doubles *)rests)[chain] = rest;
    }
}

// If the first sum never left its power of two, the guess was high enough.
HY_INLINE bool hy_sieve_kept_all(const hy_sieve *sieve) {
    return !(hy_any_bits(sieve->strayed) >> 52) && !(hy_any_bits(sieve->dropped) << 1);
}

// Lanes are added up as whole numbers of last places, which is exact however far each has come.
HY_INLINE void hy_sieve_empty(const hy_sieve *sieve, int stages, hy_total *total) {
    HY_EACH_STAGE(stages) {
        hy_double_bits lanes = {0};
        HY_EACH_CHAIN lanes +=
            (hy_double_bits)sieve->running[stage][chain] - (int64_t)hy_bits_of(sieve->start[stage]);
        int64_t places = 0;
        for (int lane = 0; lane < HY_SUM_LANES; lane++) places += lanes[lane];
        hy_parts parts = {(uint64_t)(places < 0 ? -places : places),
                          hy_parts_of(sieve->start[stage]).position, places < 0};
        hy_total_add_parts(total, parts);
    }
}

static __attribute__((unused)) int hy_top_exponent(const double *values, int count) {
    uint32_t top = 0;
#pragma omp simd reduction(max : top)
    for (int n = 0; n < count; n++) {
        uint32_t size = (uint32_t)(hy_bits_of(values[n]) >> 31);
        top = size > top ? size : top;
    }
    return (int)(top >> 21);
}

// For when the guess was wrong. Overwrites the values, at most 1024, and zeros after them up to a whole
// vector. Gives a better guess.
static __attribute__((unused)) int hy_sum_exactly(hy_total *total, double *values, int count) {
    int guess = 0;
    while (count % HY_LANES) values[count++] = 0;
    for (int tries = 0; tries < HY_SUM_TRIES; tries++) {
        int exponent = hy_top_exponent(values, count);
        if (exponent + HY_SUM_HEADROOM >= 0x7FF) break;
        if (!tries) guess = exponent;
        hy_sieve sieve = hy_sieve_for(exponent);
        for (int n = 0; n < count; n += HY_LANES) hy_sieve_take(&sieve, 2, values + n, values + n);
        hy_sieve_empty(&sieve, 2, total);
        if (hy_sieve_kept_all(&sieve)) return guess;
    }
    for (int n = 0; n < count; n++) {
        if (isfinite(values[n]))
            hy_total_add_parts(total, hy_parts_of(values[n]));
        else
            total->tally.value += values[n];
    }
    return guess;
}
