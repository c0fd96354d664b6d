// Reads at computed indices, and the checks of those, for both back ends.
#pragma once

#include "kernel/templates/formula.h"
#include "numeric/indexing.h"

#if HY_INDEXED
#ifdef __CUDACC_RTC__
#define HY_IN_EACH_LANE
#define HY_OF_LANE(value) (value)
#define HY_MEMORY(type, word) global<type>(word)
#define hy_claim(flag) (!*(volatile int *)(flag) && !atomicExch(flag, 1))
#else
#define HY_IN_EACH_LANE HY_EACH_LANE
#define HY_OF_LANE(value) (value)[lane]
#define HY_MEMORY(type, word) ((type *)(word).bits)
#define hy_claim(flag)                                                                                       \
    (!__atomic_load_n(flag, __ATOMIC_RELAXED) && !__atomic_exchange_n(flag, 1, __ATOMIC_RELAXED))
#endif

// A whole number below 2^52 as an integer. Anything else that a place may be gives one too large for any
// footprint, so one comparison keeps every access within the array.
HY_INLINE uint64_t hy_cell_number(double place) { return hy_bits_of(place + 0x1p52) - hy_bits_of(0x1p52); }

#ifdef __CUDACC_RTC__
// cell.cuh has those for places of 32 bits.
#define HY_DEFINE_GATHER(type, real)                                                                         \
    HY_INLINE hy_##type hy_gather_##type(const hy_word *footprint, hy_f64 place) {                           \
        const uint64_t number = hy_cell_number(place);                                                       \
        return number < footprint[HY_FOOTPRINT_SIZE].bits                                                    \
                   ? HY_MEMORY(real, footprint[HY_FOOTPRINT_ADDRESS])[number]                                \
                   : 0;                                                                                      \
    }
#else
// Whether the lanes' cells follow each other in the footprint.
HY_INLINE bool hy_is_one_run(const hy_word *footprint, hy_f64 place) {
    uint64_t first = hy_cell_number(place[0]), size = footprint[HY_FOOTPRINT_SIZE].bits;
    return first < size && first + HY_LANES <= size && !hy_any(place != hy_lanes_from((int64_t)first));
}

#define HY_DEFINE_GATHER(type, real)                                                                         \
    HY_INLINE hy_##type hy_gather_##type(const hy_word *footprint, hy_f64 place) {                           \
        const real *cells = HY_MEMORY(real, footprint[HY_FOOTPRINT_ADDRESS]);                                \
        if (hy_is_one_run(footprint, place)) return *(const hy_##type *)(cells + hy_cell_number(place[0]));  \
        hy_##type value = hy_##type##_of(0);                                                                 \
        HY_EACH_LANE {                                                                                       \
            uint64_t number = hy_cell_number(place[lane]);                                                   \
            if (number < footprint[HY_FOOTPRINT_SIZE].bits) value[lane] = cells[number];                     \
        }                                                                                                    \
        return value;                                                                                        \
    }
#endif

HY_DEFINE_GATHER(f32, float)
HY_DEFINE_GATHER(f64, double)

HY_INLINE void hy_check(const hy_word *words, int check, hy_f64 index, hy_truth bad) {
    HY_IN_EACH_LANE if (HY_OF_LANE(bad) && hy_claim(HY_MEMORY(int, words[HY_FAULT_CLAIM]))) {
        hy_fault fault = {(int64_t)words[HY_FAULT_SWEEP].bits, check, HY_OF_LANE(index),
                          words[HY_FAULT_STEP].f64, words[HY_FAULT_RUNS].f64};
        *HY_MEMORY(hy_fault, words[HY_FAULT_RECORD]) = fault;
    }
}
#endif
