// Quantiles of one line, on the host.
#pragma once

#include "ir/program.h"
#include "numeric/quantile.h"

void hy_keys_read(hy_type type, const void *values, int64_t count, int64_t stride, uint64_t *keys);

// From the keys of a quantile's neighbours, among `count` values and some NaNs.
double hy_quantile_between(const hy_quantile *quantile, hy_type type, const uint64_t keys[2], int64_t count,
                           int64_t nans);

// Puts each quantile of a line into `results`, `stride` apart. It reorders the keys.
void hy_quantiles_select(const hy_selection *selection, hy_type type, uint64_t *keys, int64_t count,
                         double *results, int64_t stride);
