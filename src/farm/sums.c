#include "farm/sums.h"

#include "array/field.h"

#include <string.h>

// A hy_axis_tally, without what a sum does not need. Checkpoints hold these.
typedef struct hy_cell_sum {
    int64_t digit[HY_DIGITS];
    int32_t lowest;
    float special; // the sum of the infinities and NaNs
} cell_sum;

enum { MERGED_AT_ONCE = 1 << 18 };

static hy_axis_tally tally_of(const cell_sum *sum) {
    hy_axis_tally tally = {{.value = sum->special}, sum->lowest};
    memcpy(tally.digit, sum->digit, sizeof tally.digit);
    return tally;
}

static void merge(cell_sum *sum, hy_axis_tally other) {
    hy_axis_tally tally = tally_of(sum);
    hy_axis_tally_merge(HY_FOLD_SUM, &tally, other);
    memcpy(sum->digit, tally.digit, sizeof tally.digit);
    sum->lowest = (int32_t)tally.lowest;
    sum->special = (float)tally.tally.value;
}

static inline void add(cell_sum *sum, double value) {
    if (!isfinite(value)) sum->special += (float)value;
    if (!isfinite(value) || value == 0) return;
    hy_parts parts = hy_parts_of(value);
    int lowest = hy_digits_lowest(value);
    if (lowest > sum->lowest) merge(sum, (hy_axis_tally){.lowest = lowest});
    int shift = parts.position - sum->lowest * HY_DIGIT_BITS;
    unsigned __int128 bits = parts.mantissa;
    bits = shift < 0 ? bits >> HY_MIN(-shift, 64) : bits << shift;
#pragma GCC unroll 4
    for (int n = 0; n < HY_DIGITS; n++, bits >>= HY_DIGIT_BITS)
        sum->digit[n] += (parts.negative ? -1 : 1) * (int64_t)(bits & ((1 << HY_DIGIT_BITS) - 1));
}

static double result_of(const cell_sum *sum) { return hy_axis_tally_result(HY_FOLD_SUM, tally_of(sum)); }

static cell_sum *cells_of(const hy_farm_sum *sum) { return (cell_sum *)sum->memory; }

static int64_t bytes_of(const hy_box *box) { return hy_box_cells(box) * (int64_t)sizeof(cell_sum); }

void hy_sums_prepare(hy_farm_sums *sums, hy_group *group, const hy_farm *farm) {
    *sums = (hy_farm_sums){group};
    HY_EACH (item, farm->items) {
        if (!item->summed) continue;
        hy_shape shape = item->array >= 0 ? group->arrays.at[item->array].array->shape : (hy_shape){1, {1}};
        hy_partition partition = hy_partition_in_slabs(&shape, group->ranks.size);
        HY_APPEND(&group->process.arena, sums->list,
                  (hy_farm_sum){item, partition, hy_partition_block(&partition, group->ranks.rank)});
    }
    HY_EACH (sum, sums->list)
        hy_pool_reserve(group->outer->engine.arrays->pool, &sum->memory, bytes_of(&sum->block),
                        HY_MEMORY_PINNED);
}

void hy_sums_clear(const hy_farm_sums *sums) {
    HY_EACH (sum, sums->list)
        if (cells_of(sum)) memset(cells_of(sum), 0, (size_t)bytes_of(&sum->block));
}

typedef struct {
    cell_sum *next;
    int threads;
} cursor;

static void add_piece(void *context, const hy_array *array, const hy_box *piece, void *values) {
    cursor *at = context;
    const int64_t count = hy_box_cells(piece);
    const hy_type type = array->type;
    cell_sum *sums = at->next;
#pragma omp parallel for num_threads(at->threads) if (count > 1 << 16)
    for (int64_t n = 0; n < count; n++) add(&sums[n], hy_type_read(type, values, n));
    at->next += count;
}

void hy_sums_add_task(const hy_farm_sums *sums) {
    hy_group *group = sums->group;
    HY_EACH (sum, sums->list) {
        if (sum->item->array >= 0)
            hy_field_drain(&group->arrays, &group->arrays.at[sum->item->array], NULL,
                           (hy_pieces){add_piece, &(cursor){cells_of(sum), group->process.threads}});
        else if (cells_of(sum))
            add(cells_of(sum), group->executor.engine.slots[sum->item->slot].f64);
    }
}

static void merge_cells(const void *context, void *into, const void *from, int64_t bytes) {
    (void)context;
    for (int64_t n = 0; n < bytes / (int64_t)sizeof(cell_sum); n++)
        merge((cell_sum *)into + n, tally_of((const cell_sum *)from + n));
}

// Then every group has the totals of all.
static void merge_groups(const hy_farm_sums *sums) {
    HY_EACH (sum, sums->list)
        for (int64_t done = 0, all = hy_box_cells(&sum->block); done < all; done += MERGED_AT_ONCE)
            hy_world_combine(&sums->group->peers, cells_of(sum) + done,
                             HY_MIN(all - done, MERGED_AT_ONCE) * (int64_t)sizeof(cell_sum), merge_cells,
                             NULL);
}

int64_t hy_sums_saved_bytes(const hy_farm_sums *sums) {
    int64_t cells = 0;
    HY_EACH (sum, sums->list) cells += hy_shape_cells(&sum->partition.shape);
    return cells * (int64_t)sizeof(cell_sum);
}

// The blocks are slabs, so they follow each other.
void hy_sums_save(const hy_farm_sums *sums, hy_text *saved) {
    const hy_world *ranks = &sums->group->ranks;
    merge_groups(sums);
    if (sums->group->number) {
        hy_sums_clear(sums);
        return;
    }
    HY_EACH (sum, sums->list) {
        if (ranks->rank) {
            hy_world_send(ranks, 0, cells_of(sum), bytes_of(&sum->block));
            continue;
        }
        hy_text_append(saved, cells_of(sum), (size_t)bytes_of(&sum->block));
        for (int owner = 1; owner < ranks->size; owner++) {
            hy_box block = hy_partition_block(&sum->partition, owner);
            hy_text part = hy_text_of_zeros((size_t)bytes_of(&block));
            hy_world_receive(ranks, owner, part.data, bytes_of(&block));
            hy_text_append(saved, part.data, part.length);
            hy_text_free(&part);
        }
    }
}

void hy_sums_restore(const hy_farm_sums *sums, const char *saved) {
    const hy_world *ranks = &sums->group->ranks;
    if (sums->group->number) return;
    HY_EACH (sum, sums->list) {
        if (ranks->rank) hy_world_receive(ranks, 0, cells_of(sum), bytes_of(&sum->block));
        for (int owner = 0; !ranks->rank && owner < ranks->size; owner++) {
            hy_box block = hy_partition_block(&sum->partition, owner);
            if (owner)
                hy_world_send(ranks, owner, saved, bytes_of(&block));
            else
                memcpy(cells_of(sum), saved, (size_t)bytes_of(&block));
            saved += bytes_of(&block);
        }
    }
}

static void assign_piece(void *context, const hy_array *array, const hy_box *piece, void *values) {
    cursor *at = context;
    const int64_t count = hy_box_cells(piece);
#pragma omp parallel for num_threads(at->threads) if (count > 1 << 16)
    for (int64_t n = 0; n < count; n++) hy_type_write(array->type, values, n, result_of(&at->next[n]));
    at->next += count;
}

void hy_sums_assign(const hy_farm_sums *sums) {
    hy_group *group = sums->group;
    merge_groups(sums);
    HY_EACH (sum, sums->list) {
        if (sum->item->array >= 0) {
            hy_field_fill(&group->arrays, &group->arrays.at[sum->item->array],
                          (hy_pieces){assign_piece, &(cursor){cells_of(sum), group->process.threads}});
            hy_group_copy_out(group, sum->item->array);
            continue;
        }
        hy_word *slot = &group->outer->engine.slots[sum->item->slot];
        if (cells_of(sum)) slot->f64 = result_of(cells_of(sum));
        hy_world_broadcast(&group->ranks, 0, slot, sizeof *slot);
    }
}
