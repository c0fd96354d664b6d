#include "grid/partition.h"

#include <stdio.h>

hy_partition hy_partition_in_slabs(const hy_shape *shape, int ranks) {
    return (hy_partition){*shape, {ranks}};
}

static int blocks_along(const hy_partition *partition, int axis) {
    return HY_MAX(partition->blocks[axis], 1);
}

int hy_partition_ranks(const hy_partition *partition) {
    int ranks = 1;
    for (int axis = 0; axis < HY_MAX_AXES; axis++) ranks *= blocks_along(partition, axis);
    return ranks;
}

hy_phrase hy_partition_spell(const hy_partition *partition) {
    hy_phrase phrase = {"rows"};
    for (int axis = 0, used = 0; !hy_partition_is_slabs(partition) && axis < partition->shape.axes; axis++)
        used += snprintf(phrase.text + used, sizeof phrase.text - (size_t)used, "%s%d", axis ? ", " : "",
                         blocks_along(partition, axis));
    return phrase;
}

void hy_partition_place(hy_partition *partition, const int *by_node, hy_arena *arena) {
    const int ranks = hy_partition_ranks(partition);
    int *rank_at = HY_NEW(arena, int, ranks), *place_of = HY_NEW(arena, int, ranks);
    for (int place = 0; place < ranks; place++) {
        int node = 0, nodes = 1, local = 0, locals = 1;
        for (int axis = HY_MAX_AXES - 1, rest = place; axis >= 0; rest /= blocks_along(partition, axis--)) {
            int index = rest % blocks_along(partition, axis), together = HY_MAX(partition->on_node[axis], 1);
            node += index / together * nodes;
            local += index % together * locals;
            nodes *= blocks_along(partition, axis) / together;
            locals *= together;
        }
        rank_at[place] = by_node[node * locals + local];
        place_of[rank_at[place]] = place;
    }
    partition->rank_at = rank_at;
    partition->place_of = place_of;
}

// The first `longer` blocks along an axis have one grain more than the others.
typedef struct {
    int64_t grain, each, longer;
} shares;

static shares shares_along(const hy_partition *partition, int axis) {
    int64_t grain = axis && axis == partition->shape.axes - 1 && !partition->at_any_cell ? HY_LINE_GRAIN : 1;
    int64_t grains = hy_divide_up(partition->shape.length[axis], grain),
            blocks = blocks_along(partition, axis);
    return (shares){grain, grains / blocks, grains % blocks};
}

static int64_t first_cell(const hy_partition *partition, int axis, int64_t block) {
    shares s = shares_along(partition, axis);
    return HY_MIN((block * s.each + HY_MIN(block, s.longer)) * s.grain, partition->shape.length[axis]);
}

static hy_range cells_along(const hy_partition *partition, int axis, hy_range blocks) {
    return (hy_range){first_cell(partition, axis, blocks.first), first_cell(partition, axis, blocks.end)};
}

static hy_box block_at(const hy_partition *partition, int place) {
    hy_box block = {partition->shape.axes};
    for (int axis = block.axes - 1; axis >= 0; place /= blocks_along(partition, axis--)) {
        int64_t index = place % blocks_along(partition, axis);
        block.along[axis] = cells_along(partition, axis, (hy_range){index, index + 1});
    }
    return block;
}

static int rank_at(const hy_partition *partition, int64_t place) {
    return partition->rank_at ? partition->rank_at[place] : (int)place;
}

hy_box hy_partition_block(const hy_partition *partition, int rank) {
    return block_at(partition, partition->place_of ? partition->place_of[rank] : rank);
}

hy_shape hy_partition_largest(const hy_partition *partition) {
    hy_box first = block_at(partition, 0);
    return hy_box_shape(&first);
}

int hy_partition_owner(const hy_partition *partition, const hy_box *box) {
    int64_t place = 0;
    for (int axis = 0; axis < box->axes; axis++) {
        shares s = shares_along(partition, axis);
        int64_t grain = box->along[axis].first / s.grain;
        place = place * blocks_along(partition, axis) +
                (grain < s.longer * (s.each + 1) ? grain / (s.each + 1) : (grain - s.longer) / s.each);
    }
    return rank_at(partition, place);
}

static void search_part(const hy_partition *partition, hy_box blocks, hy_box bound, hy_part_visitor *visit,
                        void *context) {
    hy_box cells = {blocks.axes};
    int64_t place = 0;
    int longest = 0;
    for (int axis = 0; axis < blocks.axes; axis++) {
        cells.along[axis] = cells_along(partition, axis, blocks.along[axis]);
        place = place * blocks_along(partition, axis) + blocks.along[axis].first;
        if (hy_range_length(blocks.along[axis]) > hy_range_length(blocks.along[longest])) longest = axis;
    }
    const hy_range whole = blocks.along[longest];
    const bool is_one = hy_range_length(whole) == 1;
    if (hy_box_is_empty(&cells) || !visit(context, &cells, is_one ? rank_at(partition, place) : -1, &bound) ||
        is_one)
        return;
    const int64_t middle = whole.first + hy_range_length(whole) / 2;
    blocks.along[longest] = (hy_range){whole.first, middle};
    search_part(partition, blocks, bound, visit, context);
    blocks.along[longest] = (hy_range){middle, whole.end};
    search_part(partition, blocks, bound, visit, context);
}

void hy_partition_search(const hy_partition *partition, hy_box bound, hy_part_visitor *visit, void *context) {
    hy_box blocks = {partition->shape.axes};
    for (int axis = 0; axis < blocks.axes; axis++) blocks.along[axis].end = blocks_along(partition, axis);
    search_part(partition, blocks, bound, visit, context);
}

void hy_halo_widen(hy_halo_size *size, const hy_halo_size *other) {
    for (int axis = 0; axis < HY_MAX_AXES; axis++)
        size->depth[axis] = HY_MAX(size->depth[axis], other->depth[axis]);
    size->periodic |= other->periodic;
    size->corners |= other->corners;
}

bool hy_halo_is_none(const hy_halo_size *size) {
    return !size->depth[0] && !size->depth[1] && !size->depth[2] && !size->depth[3];
}

hy_box hy_block_with_halo(const hy_partition *partition, int rank, const hy_halo_size *size) {
    hy_box box = hy_box_grow(hy_partition_block(partition, rank), size->depth);
    for (int axis = 0; axis < box.axes; axis++)
        if (!(size->periodic >> axis & 1))
            box.along[axis] = hy_range_meet(box.along[axis], (hy_range){0, partition->shape.length[axis]});
    return box;
}
