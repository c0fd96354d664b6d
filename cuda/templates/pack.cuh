// Copies boxes on a GPU. Each thread block works on one of them.
#pragma once

#include "kernel/pack.h"

template <class Unit> HY_INLINE void copy_units(const hy_pack_item &item, uint64_t first) {
    const uint64_t in_line = item.length[3],
                   count = item.length[0] * item.length[1] * item.length[2] * in_line;
    Unit values[HY_PACK_WAYS], *targets[HY_PACK_WAYS];
    HY_UNROLL for (int way = 0; way < HY_PACK_WAYS; way++) {
        const uint64_t number = min(first + way * HY_PACK_THREADS, count - 1);
        const hy_pack_line line = hy_pack_find_line(&item, number / in_line);
        values[way] = __ldcg((const Unit *)line.from + number % in_line);
        targets[way] = (Unit *)line.to + number % in_line;
    }
    HY_UNROLL for (int way = 0; way < HY_PACK_WAYS; way++) if (first + way * HY_PACK_THREADS < count) *
        targets[way] = values[way];
}

extern "C" __global__ void __launch_bounds__(HY_PACK_THREADS)
    hy_entry_point(const __grid_constant__ hy_arguments arguments) {
    const hy_pack_item *item = (const hy_pack_item *)arguments.word;
    int64_t first_block = 0;
    while (blockIdx.x >= item->end_block) first_block = item++->end_block;
    const uint64_t first = (blockIdx.x - first_block) * HY_PACK_THREADS * HY_PACK_WAYS + threadIdx.x;
    if (item->unit == 16)
        copy_units<uint4>(*item, first);
    else if (item->unit == 8)
        copy_units<uint2>(*item, first);
    else
        copy_units<unsigned>(*item, first);
}
