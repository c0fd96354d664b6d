// Counts NaN and infinity on a CPU. Only a stretch that has one is gone through cell by cell.
#pragma once

#include "kernel/templates/finite.h"

enum { HY_STRETCH = 256 };

const int64_t hy_scratch_bytes = 0;

void hy_entry_point(const hy_arguments *arguments, int worker, int workers, void *scratch) {
    int64_t cells = arguments->end - arguments->first,
            end = arguments->first + cells * (worker + 1) / workers;
    uint64_t counts[HY_COUNTS] = {0};
    for (int64_t first = arguments->first + cells * worker / workers; first < end; first += HY_STRETCH) {
        int64_t stop = first + HY_STRETCH < end ? first + HY_STRETCH : end;
        int found = 0;
#pragma omp simd reduction(| : found)
        for (int64_t cell = first; cell < stop; cell++) found |= !hy_is_finite(hy_value_at(arguments, cell));
        for (int64_t cell = first; found && cell < stop; cell++) hy_count_cell(arguments, cell, counts);
    }
    for (int n = 0; n < HY_COUNTS; n++)
        __atomic_fetch_add((uint64_t *)arguments->partials + n, counts[n], __ATOMIC_RELAXED);
}
