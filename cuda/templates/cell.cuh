// On a GPU a formula's values are those of one cell.
#pragma once

#include "numeric/templates/scalars.h"

typedef float hy_f32;
typedef double hy_f64;
typedef bool hy_truth;
typedef uint64_t hy_bits;

#define hy_f32_of(value) ((float)(value))
#define hy_f64_of(value) ((double)(value))
#define hy_truth_of(value) ((value) != 0)
#define hy_f32_in(word) (word).f32
#define hy_f64_in(word) (word).f64
#define hy_truth_in(word) ((word).bits != 0)
#define hy_bits_in(word) (word).bits
#define hy_any(truth) (truth)

#define HY_FIRST(value) (value)
#define HY_TRUTH(truth) (truth)
#define HY_NOT(truth) !(truth)
#define HY_SELECT(type, truth, a, b) ((truth) ? (a) : (b))
#define HY_CAST(to, from, value) (hy_##to)(value)

#define HY_PICK(function) function
#define HY_UNIFORM(key, tick, cell, half) hy_uniform(key, tick, (int64_t)(cell), half)

// Many calls of long functions, all inlined, would take minutes to compile.
#if HY_LONG_CALLS > 24
#define HY_APART(type, function, operands)                                                                   \
    template <class... Operands> __noinline__ hy_##type apart_##function(Operands... values) {               \
        return function(values...);                                                                          \
    }
HY_CALLS(HY_APART, HY_APART)
#define HY_CALL(function) apart_##function
#else
#define HY_CALL(function) function
#endif

constexpr unsigned ALL_LANES = ~0u;

template <bool FIRST, class A, class B> struct Choose { using type = A; };
template <class A, class B> struct Choose<false, A, B> { using type = B; };
template <bool FIRST, class A, class B> using Either = typename Choose<FIRST, A, B>::type;

template <int N> struct Number { static constexpr int value = N; };

template <int END, int FIRST = 0, class Body> HY_INLINE void count_up(Body body) {
    if constexpr (END - FIRST == 1) body(Number<FIRST>{});
    if constexpr (END - FIRST > 1) {
        count_up<(FIRST + END) / 2, FIRST>(body);
        count_up<END, (FIRST + END) / 2>(body);
    }
}

// Cells that are moved as one.
template <class T, int COUNT> struct alignas(sizeof(T) * COUNT < 16 ? sizeof(T) * COUNT : 16) Pack {
    T cell[COUNT];
};

template <class T> HY_INLINE T outside_value(const hy_word *words) {
    return sizeof(T) == 4 ? (T)HY_OUTSIDE_f32(words) : (T)HY_OUTSIDE_f64(words);
}

// Without the promise, every access would ask whether the address is in shared memory.
template <class T> HY_INLINE T *global(hy_word address) {
    return (T *)__cvta_global_to_generic(address.bits);
}

// Into the second cache, which holds no registers meanwhile.
HY_INLINE void prefetch_into_cache(uint64_t address) {
    asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}
