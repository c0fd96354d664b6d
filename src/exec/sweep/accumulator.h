// Partial results on the host, which merge in any order: those of folds, over all cells or along axes, and a
// farm's sums.
#pragma once

#include "ir/program.h"
#include "mpi/world.h"
#include "numeric/total.h"

// How wide each is. The more there are, the narrower they must be.
typedef enum {
    HY_AS_TOTALS,  // hy_total
    HY_AS_TALLIES, // hy_axis_tally
    HY_AS_SUMS,    // hy_digit_sum
} hy_accumulator_kind;

typedef struct {
    hy_accumulator_kind kind;
    const hy_fold *folds; // that the results belong to, in turn
    int fold_count;
    void *at;
    int64_t count;
} hy_accumulator;

// The results lie in the caller's memory.
hy_accumulator hy_accumulator_of(hy_accumulator_kind kind, const hy_sweep *sweep, void *at, int64_t count);
hy_accumulator hy_accumulator_of_sums(hy_digit_sum *at, int64_t count);

int64_t hy_accumulator_bytes(const hy_accumulator *accumulator);
void hy_accumulator_clear(const hy_accumulator *accumulator);
void hy_accumulator_merge(const hy_accumulator *accumulator, int64_t number,
                          const void *other); // one of its kind
void hy_accumulator_combine(const hy_accumulator *accumulator,
                            const hy_world *world); // collective; all get the result
double hy_accumulator_result(const hy_accumulator *accumulator, int64_t number);
