// Folds over all cells: a thread's tallies, merged within its block and then by the last block to end.
#pragma once

#include "cuda/templates/exact_sum.cuh"
#include "kernel/templates/folds.h"

#if HY_FOLD_TOTAL
constexpr int sums_before(int fold) {
    int sums = 0;
    for (int n = 0; n < fold; n++)
        sums += hy_folds[n].kind == HY_FOLD_SUM || hy_folds[n].kind == HY_FOLD_MEAN;
    return sums;
}

constexpr int MOST_ITEMS = 16, SUMS = sums_before(HY_FOLD_TOTAL), WARPS = HY_THREADS / 32;
constexpr int COLUMNS = HY_THREADS < 128 || SUMS > 4 ? 2 : SUMS > 1 ? 8 : 32;

// A kernel's launches never overlap, and each leaves these as it found them.
__device__ unsigned long long grid_limbs[SUMS + 1][HY_LIMBS];
__device__ hy_tally block_tallies[HY_FOLD_TOTAL][HY_MOST_RESIDENT];
__device__ unsigned blocks_done;

__shared__ WideIntegers<COLUMNS> block_limbs[SUMS ? SUMS : 1];

HY_INLINE void merge(int fold, hy_tally &into, hy_tally from) {
    hy_fold_merge_user(fold, &into, from);
    hy_tally_merge(hy_folds[fold].kind, &into, from);
}

// Thread 0 gets the block's.
HY_PER_FOLD hy_tally merge_block(int fold, hy_tally tally) {
    __shared__ hy_tally warps[WARPS];
    for (int distance = 1; distance < 32; distance *= 2)
        merge(fold, tally,
              {__shfl_down_sync(ALL_LANES, tally.count, distance),
               __shfl_down_sync(ALL_LANES, tally.index, distance),
               __shfl_down_sync(ALL_LANES, tally.value, distance)});
    __syncthreads();
    if (threadIdx.x % 32 == 0) warps[threadIdx.x / 32] = tally;
    __syncthreads();
    for (int warp = 1; threadIdx.x == 0 && warp < WARPS; warp++) merge(fold, tally, warps[warp]);
    return tally;
}

struct Folds {
    hy_tally tally[HY_FOLD_TOTAL];
    Terms terms[HY_FOLD_TOTAL];
    double waiting[HY_FOLD_TOTAL][MOST_ITEMS];
    int taken[HY_FOLD_TOTAL];

    Folds() {
        HY_EACH_FOLD(fold) tally[fold] = hy_fold_start(fold);
        for (int sum = 0; sum < SUMS; sum++) block_limbs[sum].clear();
        __syncthreads();
    }

    // A sum waits for the last of a thread's cells.
    template <int FOLD, int ITEMS> void take(int item, double value, bool selected, int64_t flat) {
        constexpr int sum = sums_before(FOLD);
        if constexpr (sums_before(FOLD + 1) == sum) {
            if (selected) hy_fold_take(FOLD, &tally[FOLD], value, flat);
            return;
        }
        auto &values = (double(&)[ITEMS])waiting[FOLD];
        taken[FOLD] = (item ? taken[FOLD] : 0) + selected;
        values[item] = selected ? value : 0;
        if (item < ITEMS - 1) return;
        tally[FOLD].count += taken[FOLD];
        if (!terms[FOLD].take(values)) return;
        HY_UNROLL for (double left : values) {
            if (!isfinite(left)) tally[FOLD].value += left;
            block_limbs[sum].add(isfinite(left) ? left : 0);
        }
    }

    void finish(hy_total *totals) {
        HY_EACH_FOLD(fold) {
            HY_UNROLL for (double term : terms[fold].term) if (term != 0) block_limbs[sums_before(fold)].add(
                term);
            hy_tally block = merge_block(fold, tally[fold]);
            if (threadIdx.x == 0) block_tallies[fold][blockIdx.x] = block;
        }
        for (int n = threadIdx.x; n < SUMS * HY_LIMBS; n += HY_THREADS)
            if (int64_t limb = block_limbs[n / HY_LIMBS].signed_limb(n % HY_LIMBS))
                atomicAdd(&grid_limbs[0][0] + n, limb);
        __threadfence();
        __syncthreads();
        if (!__syncthreads_or(threadIdx.x == 0 && atomicInc(&blocks_done, gridDim.x - 1) == gridDim.x - 1))
            return;

        __threadfence();
        HY_EACH_FOLD(fold) {
            hy_tally all = hy_fold_start(fold);
            for (int block = threadIdx.x; block < gridDim.x; block += HY_THREADS) {
                const hy_tally *other = &block_tallies[fold][block];
                merge(fold, all, {__ldcg(&other->count), __ldcg(&other->index), __ldcg(&other->value)});
            }
            all = merge_block(fold, all);
            if (threadIdx.x == 0) totals[fold].tally = all;
            for (int n = threadIdx.x; hy_fold_adds(hy_folds[fold].kind) && n < HY_LIMBS; n += HY_THREADS)
                totals[fold].limb[n] = atomicExch(&grid_limbs[sums_before(fold)][n], 0);
        }
    }
};
#else
struct Folds {
    void finish(hy_total *) {}
};
#endif
