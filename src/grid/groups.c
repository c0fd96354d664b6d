#include "grid/groups.h"

#include "numeric/arithmetic.h"

#include <stdlib.h>

// Until the groups are numbered, a run holds the bits of its key.
static double key_of(const hy_group_run *run) { return hy_from_bits((uint64_t)run->group); }

void hy_groups_add(hy_groups *groups, double key, hy_arena *arena) {
    int64_t index = groups->length++;
    if (isnan(key)) return;
    hy_group_run *last = groups->runs.count ? &groups->runs.at[groups->runs.count - 1] : NULL;
    if (last && last->indices.end == index && key_of(last) == key)
        last->indices.end++;
    else
        HY_APPEND(arena, groups->runs, (hy_group_run){{index, index + 1}, (int64_t)hy_bits_of(key + 0.0)});
}

static int by_size(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

void hy_groups_finish(hy_groups *groups, hy_arena *arena) {
    double *keys = groups->keys = HY_NEW(arena, double, groups->runs.count);
    for (int n = 0; n < groups->runs.count; n++) keys[n] = key_of(&groups->runs.at[n]);
    qsort(keys, (size_t)groups->runs.count, sizeof *keys, by_size);
    for (int n = 0; n < groups->runs.count; n++)
        if (!n || keys[n] != keys[groups->count - 1]) keys[groups->count++] = keys[n];
    groups->spans = HY_NEW(arena, hy_range, groups->count);
    int64_t *sizes = hy_allocate((size_t)groups->count, sizeof *sizes);
    HY_EACH (run, groups->runs) {
        const double *key =
            bsearch(&(double){key_of(run)}, keys, (size_t)groups->count, sizeof *keys, by_size);
        run->group = key - keys;
        hy_range *span = &groups->spans[run->group];
        *span = (hy_range){span->end ? span->first : run->indices.first, run->indices.end};
        sizes[run->group] += hy_range_length(run->indices);
        groups->largest = HY_MAX(groups->largest, sizes[run->group]);
    }
    free(sizes);
}

hy_range hy_groups_span(const hy_groups *groups, hy_range some) {
    hy_range span = {groups->length, 0};
    for (const hy_range *own = groups->spans + some.first; own < groups->spans + some.end; own++)
        span = (hy_range){HY_MIN(span.first, own->first), HY_MAX(span.end, own->end)};
    return span;
}

// The first that ends beyond the index.
static int find_run(const hy_groups *groups, int64_t index) {
    int low = 0;
    for (int high = groups->runs.count; low < high;) {
        int middle = low + (high - low) / 2;
        if (groups->runs.at[middle].indices.end > index)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

bool hy_groups_next_run(const hy_groups *groups, hy_range some, hy_range indices, hy_group_run *run) {
    indices.first = HY_MAX(indices.first, run->indices.end);
    for (int n = find_run(groups, indices.first); n < groups->runs.count; n++) {
        *run = groups->runs.at[n];
        run->indices = hy_range_meet(run->indices, indices);
        if (!hy_range_length(run->indices)) break;
        if (run->group >= some.first && run->group < some.end) return true;
    }
    return false;
}

// A counting sort.
int hy_groups_list(const hy_groups *groups, hy_range some, hy_range indices, int32_t *list) {
    const hy_group_run *first = groups->runs.at + find_run(groups, indices.first), *end = first;
    hy_range met = {groups->count, 0};
    for (; end < groups->runs.at + groups->runs.count && end->indices.first < indices.end; end++)
        met = (hy_range){HY_MIN(met.first, end->group), HY_MAX(met.end, end->group + 1)};
    some = hy_range_meet(some, met);
    int32_t *next = hy_allocate((size_t)hy_range_length(some), sizeof *next), *entry = list;
    int count = 0;
    for (const hy_group_run *run = first; run < end; run++) {
        if (run->group < some.first || run->group >= some.end) continue;
        count += !next[run->group - some.first];
        next[run->group - some.first] += (int32_t)hy_range_length(hy_range_meet(run->indices, indices));
    }
    int32_t place = 2 * (count + 1);
    for (int64_t n = 0; n < hy_range_length(some); n++) {
        const int32_t size = next[n];
        if (!size) continue;
        *entry++ = (int32_t)(some.first + n);
        *entry++ = next[n] = place;
        place += size;
    }
    *entry++ = -1;
    *entry = place;
    for (const hy_group_run *run = first; run < end; run++) {
        if (run->group < some.first || run->group >= some.end) continue;
        const hy_range own = hy_range_meet(run->indices, indices);
        for (int64_t index = own.first; index < own.end; index++)
            list[next[run->group - some.first]++] = (int32_t)index;
    }
    free(next);
    return count;
}
