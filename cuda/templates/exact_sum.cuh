// An exact sum on a GPU. Each thread holds three float64 terms, which catch each other's rounding
// errors. What they cannot hold goes into its block's wide integers in shared memory.
#pragma once

#include "cuda/templates/cell.cuh"
#include "kernel/templates/formula.h"
#include "numeric/fold.h"

// Code for each of many folds, or in each iteration of a march, is called, or it would take long to compile.
#if HY_FOLD_TOTAL > 4 || defined HY_DEPTH
#define HY_PER_FOLD __noinline__
#else
#define HY_PER_FOLD __forceinline__
#endif

// Shared memory has fast atomics only for 32 bits, so there is an integer for each sign and carries
// are made at once. Each lane has a column of its own where there is room, and so its own bank.
template <int COLUMNS> struct WideIntegers {
    uint32_t limb[2][HY_LIMBS][COLUMNS];

    void clear() {
        for (int n = threadIdx.x; n < 2 * HY_LIMBS * COLUMNS; n += HY_THREADS) (&limb[0][0][0])[n] = 0;
    }

    HY_PER_FOLD void add(double finite) {
        hy_parts parts = hy_parts_of(finite);
        uint32_t *at = &limb[parts.negative][parts.position / 32][threadIdx.x % COLUMNS];
        uint32_t carry = 0;
        HY_UNROLL for (int digit = 0; digit < 3; digit++, at += COLUMNS) {
            uint32_t amount = hy_parts_digit(parts, digit) + carry;
            carry = (amount < carry) + (atomicAdd(at, amount) > ~amount);
        }
        _Pragma("unroll 1") for (; carry; at += COLUMNS) carry = atomicAdd(at, 1) == ~0u;
    }

    int64_t signed_limb(int n) const {
        int64_t sum = 0;
        for (int column = 0; column < COLUMNS; column++) {
            int own = (column + n) % COLUMNS;
            sum += (int64_t)limb[0][n][own] - (int64_t)limb[1][n][own];
        }
        return sum;
    }
};

// A whole warp adds together, a few values a thread, so that it never diverges.
struct Terms {
    double term[3] = {};

    // Leaves in `values` what the terms lost, and is true if in any thread that is not all zeros.
    template <int COUNT> bool take(double (&values)[COUNT]) {
        int largest = 0;
        HY_UNROLL for (double value : values) largest = max(largest, __double2hiint(value) & 0x7FFFFFFF);
        if (__any_sync(ALL_LANES, largest >= (960 + 1023) << 20)) return true; // a term could overflow
        HY_UNROLL for (double &own : term) {
            bool lost = false;
            HY_UNROLL for (double &value : values) lost |= (value = absorb(own, value)) != 0;
            if (!__any_sync(ALL_LANES, lost)) return false;
        }
        return true;
    }
};
