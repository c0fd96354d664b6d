// Counts NaN and infinity on a GPU. Only a warp that has found one adds to the counts.
#pragma once

#include "kernel/templates/finite.h"

constexpr int THREADS = 256, ITEMS = 8;

extern "C" __global__ void __launch_bounds__(THREADS)
    hy_entry_point(const __grid_constant__ hy_arguments arguments) {
    const int64_t stride = (int64_t)gridDim.x * THREADS, last = arguments.end - 1;
    uint64_t counts[HY_COUNTS] = {};
    for (int64_t cell = arguments.first + blockIdx.x * THREADS + threadIdx.x; cell <= last;
         cell += ITEMS * stride) {
        bool finite = true;
        for (int item = 0; item < ITEMS; item++)
            finite &= hy_is_finite(hy_value_at(&arguments, min(cell + item * stride, last)));
        for (int item = 0; item < ITEMS && !finite && cell + item * stride <= last; item++)
            hy_count_cell(&arguments, cell + item * stride, counts);
    }
    for (int n = 0; n < HY_COUNTS; n++) {
        unsigned long long count = counts[n];
        for (int lanes = 16; lanes; lanes /= 2) count += __shfl_down_sync(~0u, count, lanes);
        if (count && threadIdx.x % 32 == 0) atomicAdd((unsigned long long *)arguments.partials + n, count);
    }
}
