// Folds over all cells: a thread's tallies, merged within its block and then by the last block to end.
#pragma once

#include "cuda/templates/exact_sum.cuh"
#include "kernel/templates/folds.h"
#include "numeric/quantile.h"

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
__device__ unsigned blocks_done;

// Blocks merge their tallies by atomics where those can. Else each leaves its own for the last block.
__device__ unsigned long long grid_counts[HY_FOLD_TOTAL], grid_values[HY_FOLD_TOTAL]; // a maximum as a key
__device__ hy_tally block_tallies[HY_FOLD_TOTAL][HY_MOST_RESIDENT];

// For all folds at once: with both ways in one kernel, NVRTC 13.0 never ends.
constexpr bool merge_by_atomics() {
    for (int n = 0; n < HY_FOLD_TOTAL; n++)
        if (hy_folds[n].kind == HY_FOLD_ARGMAX || hy_folds[n].kind == HY_FOLD_USER) return false;
    return true;
}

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

HY_INLINE void post_tally(int fold, hy_tally tally) {
    if constexpr (!merge_by_atomics()) {
        block_tallies[fold][blockIdx.x] = tally;
    } else if (tally.count) {
        atomicAdd(&grid_counts[fold], tally.count);
        if (hy_folds[fold].kind == HY_FOLD_MAX) atomicMax(&grid_values[fold], hy_key_of(tally.value));
        if (hy_fold_adds(hy_folds[fold].kind) && tally.value != 0)
            atomicAdd((double *)&grid_values[fold], tally.value);
    }
}

// The whole last block calls this, and thread 0 gets the grid's tally.
HY_INLINE hy_tally collect_tallies(int fold) {
    hy_tally tally = hy_fold_start(fold);
    if constexpr (!merge_by_atomics()) {
        for (int block = threadIdx.x; block < gridDim.x; block += HY_THREADS) {
            const hy_tally *other = &block_tallies[fold][block];
            merge(fold, tally, {__ldcg(&other->count), __ldcg(&other->index), __ldcg(&other->value)});
        }
        tally = merge_block(fold, tally);
    } else if (threadIdx.x == 0) {
        tally.count = atomicExch(&grid_counts[fold], 0);
        const uint64_t value = atomicExch(&grid_values[fold], 0);
        if (tally.count)
            tally.value =
                hy_folds[fold].kind == HY_FOLD_MAX ? hy_value_of_key(value, false) : hy_from_bits(value);
    }
    return tally;
}

struct Folds {
    hy_tally tally[HY_FOLD_TOTAL];
    Terms terms[HY_FOLD_TOTAL];
    double waiting[HY_FOLD_TOTAL][MOST_ITEMS];
    // Narrower than in a tally, where that will do.
    int taken[HY_FOLD_TOTAL] = {};
    float greatest[HY_FOLD_TOTAL];

    static constexpr bool is_narrow_max(int fold) {
        return hy_folds[fold].kind == HY_FOLD_MAX && hy_folds[fold].narrow;
    }

    Folds() {
        HY_EACH_FOLD(fold) tally[fold] = hy_fold_start(fold), greatest[fold] = -HY_INFINITY;
        for (int sum = 0; sum < SUMS; sum++) block_limbs[sum].clear();
        __syncthreads();
    }

    template <int FOLD, int COUNT> void add(double (&values)[COUNT]) {
        if (!terms[FOLD].take(values)) return;
        HY_UNROLL for (double left : values) {
            if (!isfinite(left)) tally[FOLD].value += left;
            block_limbs[sums_before(FOLD)].add(isfinite(left) ? left : 0);
        }
    }

    // The plain sum of a few float32 values is mostly exact. It is if rounding up and down give the same.
    template <int FOLD, int COUNT> void add_narrow(double (&values)[COUNT]) {
        double up[] = {values[0]}, down = values[0];
        HY_UNROLL for (int n = 1; n < COUNT; n++) {
            up[0] = __dadd_ru(up[0], values[n]);
            down = __dadd_rd(down, values[n]);
        }
        const bool is_exact = __all_sync(ALL_LANES, up[0] == down);
#ifdef HY_DEPTH // a march has this code for each step, so it must be short
        _Pragma("unroll 1") for (int left = is_exact ? 1 : COUNT; left; left--) {
            if (!is_exact) {
                up[0] = values[0];
                HY_UNROLL for (int n = 1; n < COUNT; n++) values[n - 1] = values[n];
            }
            add<FOLD>(up);
        }
#else
        is_exact ? add<FOLD>(up) : add<FOLD>(values);
#endif
    }

    // A sum waits for the last of a thread's cells.
    template <int FOLD, int ITEMS> void take(int item, double value, bool selected, int64_t flat) {
        if constexpr (is_narrow_max(FOLD)) {
            taken[FOLD] |= selected; // a maximum only asks whether it has any
            if (selected) greatest[FOLD] = hy_maximumf(greatest[FOLD], value);
        } else if constexpr (sums_before(FOLD + 1) == sums_before(FOLD)) {
            if (selected) hy_fold_take(FOLD, &tally[FOLD], value, flat);
        } else {
            auto &values = (double(&)[ITEMS])waiting[FOLD];
            taken[FOLD] += selected;
            values[item] = hy_folds[FOLD].narrow ? (selected ? float(value) : 0.0f) : selected ? value : 0;
            if (item < ITEMS - 1) return;
            if constexpr (hy_folds[FOLD].narrow && ITEMS > 2)
                add_narrow<FOLD>(values);
            else
                add<FOLD>(values);
        }
    }

    void finish(hy_total *totals) {
        HY_EACH_FOLD(fold) {
            HY_UNROLL for (double term : terms[fold].term) if (term != 0) block_limbs[sums_before(fold)].add(
                term);
            tally[fold].count += taken[fold];
            if (is_narrow_max(fold)) tally[fold].value = greatest[fold];
            const hy_tally block = merge_block(fold, tally[fold]);
            if (threadIdx.x == 0) post_tally(fold, block);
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
            const hy_tally all = collect_tallies(fold);
            if (threadIdx.x == 0) totals[fold].tally = all;
            for (int n = threadIdx.x; hy_fold_adds(hy_folds[fold].kind) && n < HY_LIMBS; n += HY_THREADS)
                totals[fold].limb[n] = atomicExch(&grid_limbs[sums_before(fold)][n], 0);
        }
    }
};
#else
constexpr int SUMS = 0;

struct Folds {
    void finish(hy_total *) {}
};
#endif
