// One sweep on a CPU, with any folds over all of its cells. Each worker fills in totals of its own.
#pragma once

#include "cpu/templates/exact_sum.h"
#include "cpu/templates/segment.h"

const int64_t hy_scratch_bytes = sizeof(hy_folded);

// Puts `neutral` in place of the values that were not selected, and counts the others.
HY_INLINE int64_t hy_keep_selected(int fold, hy_folded *folded, int count, double neutral) {
    if (!hy_folds[fold].masked) return count;
    int64_t selected = 0;
    for (int n = 0; n < count; n++) {
        selected -= folded->taken[fold][n];
        folded->value[fold][n] = folded->taken[fold][n] ? folded->value[fold][n] : neutral;
    }
    return selected;
}

// As integers with the bits of negative values flipped, floats are in order, with -0 below +0.
HY_INLINE double hy_greatest(const double *values, int count) {
    int64_t greatest = INT64_MIN, nan = 0;
    for (int n = 0; n < count; n++) {
        int64_t bits = (int64_t)hy_bits_of(values[n]), key = bits < 0 ? bits ^ INT64_MAX : bits;
        greatest = key > greatest ? key : greatest;
        nan |= values[n] != values[n];
    }
    return nan ? HY_NAN : hy_from_bits((uint64_t)(greatest < 0 ? greatest ^ INT64_MAX : greatest));
}

HY_INLINE void hy_fold_segment(int fold, hy_total *total, hy_folded *folded, int count, int64_t flat,
                               hy_upcoming upcoming) {
    hy_fold_kind kind = hy_folds[fold].kind;
    double *values = folded->value[fold];
    hy_tally tally = hy_fold_start(fold);
    tally.count = hy_keep_selected(fold, folded, count, tally.value);
    if (hy_fold_adds(kind)) hy_sum_exactly(total, values, count, upcoming);
    if (kind == HY_FOLD_MAX || kind == HY_FOLD_ARGMAX) tally.value = hy_greatest(values, count);
    bool cannot_win = kind == HY_FOLD_ARGMAX && tally.value < total->tally.value;
    if ((kind != HY_FOLD_ARGMAX && kind != HY_FOLD_USER) || cannot_win) {
        hy_tally_merge(kind, &total->tally, tally);
        return;
    }
    for (int n = 0; n < count; n++)
        if (!hy_folds[fold].masked || folded->taken[fold][n])
            hy_fold_take(fold, &total->tally, values[n], flat + n);
}

// Of the first operand.
HY_INLINE hy_upcoming hy_next_cells(const hy_arguments *arguments, const hy_cells *at) {
    int bytes = hy_operands[0].stride[HY_LAST] ? hy_operands[0].bytes : 0;
    int64_t place = hy_place(at, 0, (int[4]){0}, 0) + at->end;
    return (hy_upcoming){(const char *)arguments->word[0].bits + place * bytes, bytes};
}

void hy_kernel(const hy_arguments *arguments, int worker, int workers, void *scratch) {
    int64_t first = HY_AXES == 1 ? arguments->first : 0,
            end = HY_AXES == 1 ? arguments->end : hy_length[HY_LAST];
    int64_t lines =
        HY_AXES == 1 ? 1 : (arguments->end - arguments->first) * (hy_dense_stride[0] / hy_length[HY_LAST]);
    int64_t segments = (end - first + HY_SEGMENT - 1) / HY_SEGMENT, items = lines * segments;
    hy_total totals[HY_FOLD_TOTAL + 1];
    HY_EACH_FOLD(fold) totals[fold] = (hy_total){hy_fold_start(fold)};

    // Heavy cells may differ in cost, so workers take turns; light ones are read faster in one piece.
    bool in_turns = HY_HEAVY && !HY_FOLD_TOTAL;
    int64_t item = in_turns ? worker : items * worker / workers,
            last = in_turns ? items : items * (worker + 1) / workers;
    for (; item < last; item += in_turns ? workers : 1) {
        hy_cells at = {.first = first + item % segments * HY_SEGMENT};
        at.end = hy_least(end, at.first + HY_SEGMENT);
        int64_t line = item / segments;
        HY_UNROLL for (int axis = HY_LAST - 1; axis > 0; axis--) {
            at.index[axis] = line % hy_length[axis];
            line /= hy_length[axis];
        }
        at.index[0] = arguments->first + line;
        at.index[HY_LAST] = at.first;
        hy_segment(arguments->word, at, scratch);
        HY_EACH_FOLD(fold) {
            hy_fold_segment(fold, &totals[fold], scratch, (int)(at.end - at.first), hy_flat(&at),
                            hy_next_cells(arguments, &at));
            if (item % 65536 == 0) hy_total_carry(&totals[fold]);
        }
    }
    HY_EACH_FOLD(fold)((hy_total *)arguments->partials)[worker * HY_FOLD_TOTAL + fold] = totals[fold];
}
