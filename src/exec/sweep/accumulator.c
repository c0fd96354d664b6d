#include "exec/sweep/accumulator.h"

#include <string.h>

static const int64_t widths[] = {[HY_AS_TOTALS] = sizeof(hy_total),
                                 [HY_AS_TALLIES] = sizeof(hy_axis_tally),
                                 [HY_AS_SUMS] = sizeof(hy_digit_sum)};

hy_accumulator hy_accumulator_of(hy_accumulator_kind kind, const hy_sweep *sweep, void *at, int64_t count) {
    return (hy_accumulator){kind, sweep->folds.at, sweep->folds.count, at, count};
}

hy_accumulator hy_accumulator_of_sums(hy_digit_sum *at, int64_t count) {
    static const hy_fold sum = {HY_FOLD_SUM};
    return (hy_accumulator){HY_AS_SUMS, &sum, 1, at, count};
}

int64_t hy_accumulator_bytes(const hy_accumulator *accumulator) {
    return accumulator->count * widths[accumulator->kind];
}

void hy_accumulator_clear(const hy_accumulator *accumulator) {
    if (accumulator->at) memset(accumulator->at, 0, (size_t)hy_accumulator_bytes(accumulator));
}

static void *item_of(const hy_accumulator *accumulator, int64_t number) {
    return (char *)accumulator->at + number * widths[accumulator->kind];
}

// The rules that kernels share leave two things to do: to start from zeros, and to merge a user's reducer.
static void begin_merge(const hy_fold *fold, hy_tally *into, const hy_tally *from) {
    if (!into->count) {
        *into = (hy_tally){0, from->index, hy_fold_adds(fold->kind) ? 0 : from->value};
    } else if (fold->reducer) {
        hy_word slots[] = {{into->value}, {from->value}};
        hy_code_run(&fold->reducer->merge, slots, slots);
        into->value = slots[0].f64;
    }
}

void hy_accumulator_merge(const hy_accumulator *accumulator, int64_t number, const void *other) {
    const hy_fold *fold = &accumulator->folds[number % accumulator->fold_count];
    void *own = item_of(accumulator, number);
    if (accumulator->kind == HY_AS_SUMS) {
        hy_digit_sum_merge(own, hy_digit_sum_tally(other));
    } else if (((const hy_tally *)other)->count) { // the other two begin with one
        begin_merge(fold, own, other);
        if (accumulator->kind == HY_AS_TOTALS)
            hy_total_merge(fold->kind, own, other);
        else
            hy_axis_tally_merge(fold->kind, own, *(const hy_axis_tally *)other);
    }
}

static void merge_all(const void *context, void *into, const void *from, int64_t bytes) {
    hy_accumulator piece = *(const hy_accumulator *)context;
    piece.at = into;
    const int64_t width = widths[piece.kind];
    for (int64_t n = 0; n < bytes / width; n++)
        hy_accumulator_merge(&piece, n, (const char *)from + n * width);
}

void hy_accumulator_combine(const hy_accumulator *accumulator, const hy_world *world) {
    const int64_t most = (1L << 18) * accumulator->fold_count;
    for (int64_t done = 0; done < accumulator->count; done += most)
        hy_world_combine(world, item_of(accumulator, done),
                         HY_MIN(most, accumulator->count - done) * widths[accumulator->kind], merge_all,
                         accumulator);
}

double hy_accumulator_result(const hy_accumulator *accumulator, int64_t number) {
    const hy_fold *fold = &accumulator->folds[number % accumulator->fold_count];
    const void *own = item_of(accumulator, number);
    if (accumulator->kind == HY_AS_SUMS) return hy_axis_tally_result(HY_FOLD_SUM, hy_digit_sum_tally(own));
    if (fold->reducer && !((const hy_tally *)own)->count) return fold->reducer->start;
    return accumulator->kind == HY_AS_TOTALS ? hy_total_result(fold->kind, own)
                                             : hy_axis_tally_result(fold->kind, *(const hy_axis_tally *)own);
}
