// A sliding window on a GPU. A thread takes one stretch of a line.
#pragma once

#include "cuda/templates/digit_sums.cuh"
#include "kernel/templates/slide_lines.h"

constexpr int HY_SLIDE_STEPS = HY_SLIDE_KIND <= HY_SLIDE_MEAN ? 4 : 1;

typedef double hy_doubles;
typedef bool hy_double_bits;

#define hy_doubles_of(value) ((double)(value))
#define hy_doubles_pick(mask, a, b) ((mask) ? (a) : (b))
#define hy_doubles_abs fabs
#define hy_doubles_trunc trunc
#define hy_any_lane(mask) (mask)
#define HY_EACH_LINE
#define HY_OF_LINE(x) x
#define HY_APART_FROM_LOOP __noinline__

struct hy_lines {
    const hy_arguments *arguments;
    hy_stretch own;
    int64_t strides[2]; // along the axis, of the values and the weights
};

HY_INLINE double hy_shifts_of(const hy_lines *lines) { return (double)lines->own.shift; }

HY_INLINE double hy_load(const hy_lines *lines, bool of_weights, int64_t index, bool *exists) {
    const int64_t place =
        hy_place_along(lines->arguments, index + lines->own.shift) * lines->strides[of_weights];
    *exists = hy_is_held(lines->arguments, index + lines->own.shift);
    if (of_weights) return *exists ? __ldg(lines->own.weights + place) : 0;
    return *exists ? __ldg(lines->own.values + place) : 0;
}

HY_INLINE void hy_store(const hy_lines *lines, int64_t index, double result) {
    index += lines->own.shift;
    if (index < hy_cells_along(lines->arguments, HY_SLIDE_AXIS).end)
        __stcs(lines->own.results + index * hy_operands[HY_RESULTS].stride[HY_SLIDE_AXIS], result);
}

#include "kernel/templates/sliding.h"

__noinline__ double mean_of_two(double sum, double rest, int count) {
    return hy_digits_round(HY_FOLD_MEAN, sum, 0, rest, 1, count);
}

// Unless the sizes of float32 values lie very far apart, two float64 hold their sum exactly, and digits would
// drop nothing of it.
struct PlainSum {
    static constexpr int STEPS = 16;
    double sum = 0, rest = 0;
    int numbers = 0, cells = 0; // the others are NaN
    int high = 0;               // as in Sizes, of all that have entered
    unsigned low = ~0u;
    int divisor = 1;
    double inverse = 1;

    // Whether any `length` of the values so far, with these, have an exact sum.
    bool admits(const float (&values)[STEPS], int length) {
        HY_UNROLL for (int n = 0; n < STEPS; n++) {
            high = __float_as_int(fmaxf(__int_as_float(high), fabsf(values[n])));
            low = min(low, 2 * __float_as_uint(values[n]) - 1);
        }
        return high < 0x7F800000 && (high >> 23) - int(low >> 24) + (32 - __clz(length)) <= 78 - 24;
    }

    void exchange(float leaving, float entering) {
        const double lost = absorb(sum, leaving == leaving ? -leaving : 0.0f) + rest;
        const double all_lost = lost + absorb(sum, entering == entering ? entering : 0.0f);
        rest = absorb(sum, all_lost);
        numbers += (entering == entering) - (leaving == leaving);
    }

    // A quotient of one float64 by a count lies far from a tie, so one correction rounds it as a division
    // would.
    double result() {
        const int count = HY_SKIPS_NAN ? numbers : cells;
        if (HY_SLIDE_KIND == HY_SLIDE_SUM) return numbers == count ? sum : HY_NAN;
        if (count != divisor) divisor = count, inverse = 1.0 / max(count, 1);
        if (rest != 0 && numbers == count) return mean_of_two(sum, rest, count);
        const double first = sum * inverse, mean = fma(fma(-first, count, sum), inverse, first);
        return numbers == count && count ? mean : HY_NAN;
    }
};

// Steps count from the first whose value enters, so the first result comes with step `length - 1`.
struct PlainLine {
    const float *values; // at step 0
    double *results;
    int64_t stride;
    int length, steps, most_steps; // of any line
    int first_held, end_held;      // the steps whose values exist
};

// Gives the number of results that plain sums would do for. The values of the next steps are on their way
// while these are added.
__noinline__ int slide_plainly(PlainLine line) {
    constexpr int STEPS = PlainSum::STEPS;
    constexpr int64_t RESULT_STRIDE = hy_operands[HY_RESULTS].stride[HY_SLIDE_AXIS];
    const int64_t span = line.length * line.stride;
    struct Values {
        float entering[STEPS], leaving[STEPS];
    };
    auto is_held = [&](int step, bool inner) {
        return inner || (step >= line.first_held && step < line.end_held);
    };
    auto load = [&](int step, bool inner) __attribute__((always_inline)) {
        Values own;
        HY_UNROLL for (int n = 0; n < STEPS; n++, line.values += line.stride) {
            own.entering[n] = is_held(step + n, inner) ? __ldg(line.values) : (float)HY_NAN;
            own.leaving[n] =
                is_held(step + n - line.length, inner) ? __ldcs(line.values - span) : (float)HY_NAN;
        }
        return own;
    };
    PlainSum sum;
    Values next = load(0, false);
    auto take_steps = [&](int step, bool inner) __attribute__((always_inline)) {
        const Values own = next;
        if (!DigitSums::all_lanes(sum.admits(own.entering, line.length))) return false;
        next = load(step + STEPS, inner);
        HY_UNROLL for (int n = 0; n < STEPS; n++, line.results += RESULT_STRIDE) {
            sum.exchange(own.leaving[n], own.entering[n]);
            sum.cells += is_held(step + n, inner) - is_held(step + n - line.length, inner);
            if (inner || (step + n >= line.length - 1 && step + n < line.steps))
                __stcs(line.results, sum.result());
        }
        return true;
    };
    int done = 0;
    _Pragma("unroll 1") for (int step = 0; step < line.most_steps; step += STEPS) {
        __syncthreads(); // memory is faster if a block's warps take a row together
        if (done < step || step >= line.steps) continue;
        const bool inner = step - line.length >= line.first_held && step + 2 * STEPS <= line.end_held;
        if (inner ? take_steps(step, true) : take_steps(step, false)) done += STEPS;
    }
    return max(done - (line.length - 1), 0);
}

HY_INLINE PlainLine plain_line_of(const hy_lines &lines) {
    const hy_arguments *arguments = lines.arguments;
    const hy_launch_range window = hy_window_of(arguments);
    const int64_t length = window.end - window.first, first = hy_first_step(arguments) + lines.own.shift,
                  end = min(first + arguments->chunk, hy_cells_along(arguments, HY_SLIDE_AXIS).end),
                  steps = end - first + length - 1, entering = first + window.first;
    return {(const float *)lines.own.values + entering * lines.strides[0],
            lines.own.results + (first - (length - 1)) * hy_operands[HY_RESULTS].stride[HY_SLIDE_AXIS],
            lines.strides[0],
            int(length),
            int(steps),
            int(arguments->chunk + length - 1),
            int(max(-entering, 0LL)),
            int(min(hy_length[HY_SLIDE_AXIS] - entering, steps))};
}

extern "C" __global__ void __launch_bounds__(HY_THREADS, 2)
    hy_entry_point(const __grid_constant__ hy_arguments arguments) {
    const int64_t number = (int64_t)blockIdx.x * HY_THREADS + threadIdx.x;
    if (number >= arguments.pieces) return;
    const hy_lines lines = {
        &arguments,
        hy_stretch_at(&arguments, number),
        {hy_stride_of(&arguments, false, HY_SLIDE_AXIS), hy_stride_of(&arguments, true, HY_SLIDE_AXIS)}};
    hy_slide *kept = (hy_slide *)arguments.partials + number;
    int64_t index = hy_first_step(&arguments);
    if (HY_ADDS && sizeof(hy_slid) == 4 && !HY_IN_RING && hy_length[HY_SLIDE_AXIS] < 1 << 29)
        index += slide_plainly(plain_line_of(lines));
    if (index >= hy_end_of_steps(&arguments)) return;
    hy_slide slide = hy_launch_continues(&arguments) ? *kept : hy_slide_start(&lines, index);
    _Pragma("unroll 1") for (; index < hy_end_of_steps(&arguments); index += HY_SLIDE_STEPS)
        hy_slide_on(&lines, &slide, index);
    if (arguments.partials) *kept = slide;
}
