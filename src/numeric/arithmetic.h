// Operations that C lacks, defined once for constant folding, CPU kernels and GPU kernels.
// This header is C11 and CUDA C++ at once, and NVRTC has no system headers.
#pragma once

#ifdef __CUDACC_RTC__
typedef long long int64_t;
typedef unsigned long long uint64_t;
typedef int int32_t;
typedef unsigned uint32_t;
#else
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#endif

#ifdef __CUDACC__
#define HY_INLINE static __device__ __forceinline__
#define HY_RARE static __device__ __noinline__
#define HY_CONSTEXPR HY_INLINE constexpr
// As part of the code, a float64 would take two more instructions at each use.
#define HY_CONSTANT static __constant__
#define HY_TABLE static __device__ constexpr
#define HY_UNROLL _Pragma("unroll")
#else
#define HY_INLINE static inline __attribute__((always_inline, unused))
#define HY_RARE static __attribute__((noinline, unused))
#define HY_CONSTEXPR HY_INLINE
#define HY_CONSTANT static const __attribute__((unused))
#define HY_TABLE HY_CONSTANT
#define HY_UNROLL _Pragma("GCC unroll 32")
#endif

// One value on its way to a kernel or through the host's evaluator.
typedef union {
    double f64;
    float f32;
    uint64_t bits;
} hy_word;

HY_INLINE uint64_t hy_bits_of(double value) {
    hy_word word = {value};
    return word.bits;
}

HY_INLINE double hy_from_bits(uint64_t bits) {
    hy_word word;
    word.bits = bits;
    return word.f64;
}

#define HY_NAN hy_from_bits(0x7FF8000000000000)
#define HY_INFINITY hy_from_bits(0x7FF0000000000000)

// As NumPy's, with -0 below +0. The sign of a NaN differs between devices, so nothing may depend on it.
#if defined __CUDA_ARCH__ && __CUDA_ARCH__ >= 800
#define HY_DEFINE_EXTREME(name, ptx, beats, tie)                                                             \
    HY_INLINE float name##f(float a, float b) {                                                              \
        asm(#ptx ".NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));                                                 \
        return a;                                                                                            \
    }                                                                                                        \
    HY_INLINE double name(double a, double b) {                                                              \
        const double found = f##ptx(a, b);                                                                   \
        return __hiloint2double(a != a || b != b ? 0x7FF80000 : __double2hiint(found),                       \
                                __double2loint(found));                                                      \
    }
#else
#define HY_EXTREME(beats, tie) ((a != a) | (a beats b) | ((a == b) & (signbit(tie) != 0)) ? a : b)
#define HY_DEFINE_EXTREME(name, ptx, beats, tie)                                                             \
    HY_INLINE float name##f(float a, float b) { return HY_EXTREME(beats, tie); }                             \
    HY_INLINE double name(double a, double b) { return HY_EXTREME(beats, tie); }
#endif

HY_DEFINE_EXTREME(hy_maximum, max, >, b)
HY_DEFINE_EXTREME(hy_minimum, min, <, a)

// `f` is the suffix of C's functions for the type. Their fmod is slow, and only huge quotients need it: any
// other that rounds up to a whole number is 1 too large, and leaves an exact rest of the wrong sign.
#define HY_DEFINE_ARITHMETIC(real, f, huge)                                                                  \
    HY_RARE real hy_long_fmod##f(real a, real b) { return fmod##f(a, b); }                                   \
    HY_INLINE real hy_fmod##f(real a, real b) {                                                              \
        real size = fabs##f(b), quotient = floor##f(fabs##f(a) / size);                                      \
        real rest = fma##f(-quotient, size, fabs##f(a));                                                     \
        if (!(quotient < huge) || rest != rest) return hy_long_fmod##f(a, b);                                \
        return copysign##f(rest < 0 ? rest + size : rest, a);                                                \
    }                                                                                                        \
    HY_INLINE real hy_copysign##f(real a, real b) { return copysign##f(a, b != b ? 1 : b); }                 \
    HY_INLINE real hy_canonical##f(real a) { return a != a ? (real)HY_NAN : a; }                             \
    HY_INLINE real hy_modulo##f(real a, real b) {                                                            \
        real rest = hy_fmod##f(a, b);                                                                        \
        return rest == 0 ? copysign##f((real)0, b) : (b < 0) != (rest < 0) ? rest + b : rest;                \
    }                                                                                                        \
    HY_INLINE real hy_floor_divide##f(real a, real b) {                                                      \
        if (b == 0) return a / b;                                                                            \
        real rest = hy_fmod##f(a, b), quotient = (a - rest) / b;                                             \
        if (rest != 0 && (b < 0) != (rest < 0)) quotient -= 1;                                               \
        if (quotient == 0) return copysign##f((real)0, a / b);                                               \
        real whole = floor##f(quotient);                                                                     \
        return quotient - whole > (real)0.5 ? whole + 1 : whole;                                             \
    }

HY_DEFINE_ARITHMETIC(double, , 0x1p52)
HY_DEFINE_ARITHMETIC(float, f, 0x1p23F)

// Stirs a number into a hash, with SplitMix64's output function. Part of rand()'s fixed sequence.
HY_INLINE uint64_t hy_mix(uint64_t hash, uint64_t number) {
    uint64_t z = (hash ^ number) + 0x9E3779B97F4A7C15;
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9;
    z = (z ^ (z >> 27)) * 0x94D049BB133111EB;
    return z ^ (z >> 31);
}

HY_INLINE uint64_t hy_full_product(uint32_t a, uint32_t b) {
#ifdef __CUDA_ARCH__
    uint64_t product;
    asm("mul.wide.u32 %0, %1, %2;" : "=l"(product) : "r"(a), "r"(b)); // NVRTC would multiply all 64 bits
    return product;
#else
    return (uint64_t)a * b;
#endif
}

// 53 random bits as a number in [0, 1): the first or second half of a Philox4x32-10 block.
HY_INLINE double hy_uniform(uint64_t key, uint64_t tick, uint64_t cell, int half) {
    uint32_t w0 = (uint32_t)cell, w1 = (uint32_t)(cell >> 32), w2 = (uint32_t)tick,
             w3 = (uint32_t)(tick >> 32);
    uint32_t k0 = (uint32_t)key, k1 = (uint32_t)(key >> 32);
    for (int round = 0; round < 10; round++) {
        uint64_t p0 = hy_full_product(w0, 0xD2511F53), p1 = hy_full_product(w2, 0xCD9E8D57);
        w0 = (uint32_t)(p1 >> 32) ^ w1 ^ k0;
        w2 = (uint32_t)(p0 >> 32) ^ w3 ^ k1;
        w1 = (uint32_t)p1;
        w3 = (uint32_t)p0;
        k0 += 0x9E3779B9;
        k1 += 0xBB67AE85;
    }
    uint64_t bits = half ? (uint64_t)w2 << 32 | w3 : (uint64_t)w0 << 32 | w1;
    return (double)(int64_t)(bits >> 11) * 0x1p-53;
}
