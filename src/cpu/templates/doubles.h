// Full vectors of float64, which sums are taken in whatever the formula's type.
#pragma once

#include "cpu/templates/lanes.h"

enum { HY_SUM_LANES = HY_VECTOR_BYTES / 8 };

typedef HY_VECTOR(double, HY_SUM_LANES) hy_doubles;
typedef HY_VECTOR(int64_t, HY_SUM_LANES) hy_double_bits;

#define HY_EACH_SUM_LANE for (int lane = 0; lane < HY_SUM_LANES; lane++)

HY_INLINE uint64_t hy_any_bits(hy_double_bits bits) {
    uint64_t any = 0;
    HY_EACH_SUM_LANE any |= (uint64_t)bits[lane];
    return any;
}

// Of the result of a comparison. Compilers do not find these instructions by themselves.
HY_INLINE bool hy_any_lane(hy_double_bits mask) {
#if defined __AVX512DQ__
    return __builtin_ia32_cvtq2mask512((HY_VECTOR(long long, 8))mask);
#elif HY_VECTOR_BYTES == 32
    return __builtin_ia32_movmskpd256((hy_doubles)mask);
#else
    return hy_any_bits(mask);
#endif
}

HY_INLINE hy_doubles hy_doubles_pick(hy_double_bits mask, hy_doubles a, hy_doubles b) {
    return (hy_doubles)((mask & (hy_double_bits)a) | (~mask & (hy_double_bits)b));
}

HY_INLINE hy_doubles hy_doubles_trunc(hy_doubles x) {
    double whole[HY_SUM_LANES];
    _Pragma("GCC unroll 1") HY_EACH_SUM_LANE whole[lane] = trunc(((double *)&x)[lane]);
    return *(hy_doubles *)whole;
}

// As modf, of finite values.
HY_INLINE hy_doubles hy_doubles_fraction(hy_doubles x, hy_doubles *whole) {
#if defined __AVX512DQ__
    hy_doubles fraction;
    __asm__("vreducepd $11, %1, %0" : "=v"(fraction) : "v"(x)); // the compilers' builtins differ
    *whole = x - fraction;
    return fraction;
#else
    *whole = hy_doubles_trunc(x);
    return x - *whole;
#endif
}

// In every lane.
HY_INLINE hy_doubles hy_doubles_total(hy_doubles x) {
    _Pragma("GCC unroll 3") for (int distance = HY_SUM_LANES / 2; distance; distance /= 2) {
        hy_doubles other;
        _Pragma("GCC unroll 8") HY_EACH_SUM_LANE other[lane] = x[lane ^ distance];
        x += other;
    }
    return x;
}

HY_INLINE hy_double_bits hy_bits_most(hy_double_bits a, hy_double_bits b) {
    int64_t most[HY_SUM_LANES];
    _Pragma("GCC unroll 1") HY_EACH_SUM_LANE most[lane] =
        hy_most(((int64_t *)&a)[lane], ((int64_t *)&b)[lane]);
    return *(hy_double_bits *)most;
}

// The same for each half of a lane.
HY_INLINE hy_double_bits hy_halves_most(hy_double_bits a, hy_double_bits b) {
    typedef int32_t __attribute__((may_alias)) half;
    half most[2 * HY_SUM_LANES];
    _Pragma("GCC unroll 1") for (int n = 0; n < 2 * HY_SUM_LANES; n++) most[n] =
        ((half *)&a)[n] > ((half *)&b)[n] ? ((half *)&a)[n] : ((half *)&b)[n];
    return *(hy_double_bits *)most;
}
