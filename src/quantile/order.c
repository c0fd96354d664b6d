#include "quantile/order.h"

void hy_keys_read(hy_type type, const void *values, int64_t count, int64_t stride, uint64_t *keys) {
    const float *narrow = values;
    const double *wide = values;
    if (type == HY_F32)
        for (int64_t n = 0; n < count; n++) keys[n] = hy_key_of_narrow(narrow[n * stride]);
    else
        for (int64_t n = 0; n < count; n++) keys[n] = hy_key_of(wide[n * stride]);
}

double hy_quantile_between(const hy_quantile *quantile, hy_type type, const uint64_t keys[2], int64_t count,
                           int64_t nans) {
    if (!count || (nans && !quantile->skips_nan)) return HY_NAN;
    return hy_between(hy_value_of_key(keys[0], type == HY_F32), hy_value_of_key(keys[1], type == HY_F32),
                      hy_neighbours_of(quantile->fraction, count).weight, quantile->is_median);
}

// Moves the keys below the bound to the front, and counts them. It has no branch to mispredict.
static int64_t partition(uint64_t *keys, int64_t count, uint64_t bound) {
    int64_t below = 0;
    for (int64_t n = 0; n < count; n++) {
        uint64_t key = keys[n];
        keys[n] = keys[below];
        keys[below] = key;
        below += key < bound;
    }
    return below;
}

// The middle one of three, from scattered places, so that no usual order of the values is slow.
static uint64_t choose_pivot(const uint64_t *keys, int64_t count, uint64_t *random) {
    uint64_t drawn[3];
    for (int n = 0; n < 3; n++) {
        *random = *random * 6364136223846793005 + 1442695040888963407;
        drawn[n] = keys[(*random >> 32) * (uint64_t)count >> 32];
    }
    return HY_MAX(HY_MIN(drawn[0], drawn[1]), HY_MIN(HY_MAX(drawn[0], drawn[1]), drawn[2]));
}

// Quickselect: puts the key of this rank in its place, with none greater before it and none less after it.
static void select_rank(uint64_t *keys, int64_t count, int64_t rank) {
    for (uint64_t random = 0; count > 1;) {
        uint64_t pivot = choose_pivot(keys, count, &random);
        int64_t below = partition(keys, count, pivot);
        if (rank < below) {
            count = below;
            continue;
        }
        if (!below) below = partition(keys, count, pivot + 1); // the least key, as often as it occurs
        if (rank < below) return;
        keys += below;
        count -= below;
        rank -= below;
    }
}

static uint64_t least_of(const uint64_t *keys, int64_t count) {
    uint64_t least = HY_NAN_KEY;
    for (int64_t n = 0; n < count; n++) least = HY_MIN(least, keys[n]);
    return least;
}

static int64_t drop_nans(uint64_t *keys, int64_t count) {
    int64_t kept = 0;
    for (int64_t n = 0; n < count; n++) {
        uint64_t key = keys[kept] = keys[n];
        kept += key != HY_NAN_KEY;
    }
    return kept;
}

void hy_quantiles_select(const hy_selection *selection, hy_type type, uint64_t *keys, int64_t count,
                         double *results, int64_t stride) {
    int64_t kept = drop_nans(keys, count);
    for (int n = 0; n < selection->quantiles.count; n++) {
        const hy_quantile *quantile = &selection->quantiles.at[n];
        uint64_t found[2] = {0};
        if (kept) {
            hy_neighbours around = hy_neighbours_of(quantile->fraction, kept);
            select_rank(keys, kept, around.rank[0]);
            found[0] = keys[around.rank[0]];
            found[1] = least_of(keys + around.rank[1], kept - around.rank[1]);
        }
        results[n * stride] = hy_quantile_between(quantile, type, found, kept, count - kept);
    }
}
