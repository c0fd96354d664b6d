// A sum along an axis on a GPU: the digits of numeric/fold.h, held in float64, where splitting a value takes
// a few additions. They are exact for 2^27 values.
#pragma once

#include "cuda/templates/cell.cuh"
#include "kernel/templates/formula.h"
#include "numeric/fold.h"

// Of some values. As bits, sizes are in order. NVRTC 13.0 never ends on a range-based loop over the floats.
struct Exponents {
    int largest, least; // biased as a float64's; zeros do not count for the second

    template <int COUNT> Exponents(const double (&values)[COUNT]) {
        unsigned high = 0, low = ~0u;
        HY_UNROLL for (int way = 0; way < COUNT; way++) {
            double value = values[way];
            const unsigned size = 2u * __double2hiint(value);
            high = max(high, size);
            low = min(low, size - !__double2loint(value));
        }
        largest = high >> 21, least = low >> 21;
    }

    template <int COUNT> Exponents(const float (&values)[COUNT]) {
        float high = 0;
        unsigned low = ~0u;
        HY_UNROLL for (int way = 0; way < COUNT; way++) {
            float value = values[way];
            high = hy_maximumf(high, fabsf(value));
            low = min(low, 2 * __float_as_uint(value) - 1);
        }
        largest = __double2hiint(high) >> 20 & 0x7FF, least = (low >> 24) + 1023 - 127;
    }
};

struct DigitSums {
    double digit[HY_DIGITS] = {}; // all in units of the highest
    int lowest = 0;

    static double unit_of(int n) {
        return hy_from_bits(uint64_t(1023 - (HY_DIGITS - 1 - n) * HY_DIGIT_BITS) << 52);
    }

    // Infinities and NaNs go to `special`.
    template <class Real, int COUNT> void make_room(Real (&values)[COUNT], double &special) {
        int needed = 0;
        HY_UNROLL for (int way = 0; way < COUNT; way++) {
            Real &value = values[way];
            if (!isfinite(value)) special += value, value = 0;
            needed = max(needed, hy_digits_lowest(value));
        }
        _Pragma("unroll 1") for (int shifts = min(needed - lowest, HY_DIGITS); shifts > 0; shifts--)
            HY_UNROLL for (int n = 0; n < HY_DIGITS; n++) digit[n] =
                n + 1 < HY_DIGITS ? digit[n + 1] * 0x1p-26 : 0;
        lowest = max(lowest, needed);
    }

    // For values whose plain sum is exact, and within the two highest digits. Rounding towards zero in a sum
    // whose last place is 1 takes their whole parts.
    template <int COUNT> void split_sum(const float (&values)[COUNT], double scale) {
        constexpr double start = 0x1.8p52;
        double wholes = start, sum = 0;
        HY_UNROLL for (int way = 0; way < COUNT; way++) {
            float value = values[way];
            wholes = value < 0 ? __fma_ru(value, scale, wholes) : __fma_rd(value, scale, wholes);
            sum += value;
        }
        digit[3] += wholes - start;
        digit[2] += fma(sum, scale, start - wholes);
    }

    // With `CUTS`, there may be bits below the lowest digit.
    template <bool CUTS, class Real, int COUNT> void split_each(const Real (&values)[COUNT], double scale) {
        HY_UNROLL for (int way = 0; way < COUNT; way++) {
            double value = values[way];
            double rest = value * scale;
            HY_UNROLL for (int n = HY_DIGITS - 1; n >= 0; n--) {
                const double large = copysign(0x1p52 * unit_of(n), value);
                const double part = n || CUTS ? __dadd_rz(rest, large) - large : rest;
                digit[n] += part;
                rest -= part;
            }
        }
    }

    template <class Real, int COUNT> void take(Real (&values)[COUNT], double &special) {
        static_assert(COUNT <= 16 && HY_DIGIT_BITS == 26);
        const Exponents exponents(values);
        if (exponents.largest >= hy_digits_exponent_limit(lowest)) make_room(values, special);
        const double scale = hy_digits_scale(lowest);
        const int bottom = lowest * HY_DIGIT_BITS - 51; // the exponent of the lowest digit's last bit
        if constexpr (sizeof(Real) == 4) {
            const int last_bit = exponents.least - 23, first_bit = exponents.largest + 4; // of their sum
            if (last_bit >= bottom + 2 * HY_DIGIT_BITS && first_bit - last_bit < 53)
                split_sum(values, scale);
            else
                split_each<true>(values, scale);
        } else if (exponents.least - 52 >= bottom) {
            split_each<false>(values, scale);
        } else {
            split_each<true>(values, scale);
        }
    }

    void put_into(hy_axis_tally &tally) const {
        tally.lowest = lowest;
        HY_UNROLL for (int n = 0; n < HY_DIGITS; n++) tally.digit[n] = int64_t(digit[n] / unit_of(n));
    }
};
