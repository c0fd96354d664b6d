#include "exec/sweep/footprints.h"

#include "array/field.h"
#include "plan/footprint.h"
#include "plan/layout.h"

#include <string.h>

static const hy_operand *operand_of(const hy_footprints *footprints, const hy_footprint *footprint) {
    return &footprints->sweep->operands.at[footprint->operand];
}

typedef struct {
    const hy_footprints *all;
    hy_footprint *footprint;
    int with_whole; // ranks whose box is the whole array
} finding;

// For the slots as they are now.
static void find_near(finding *found, hy_box held, hy_footprint_visitor *visit) {
    const hy_footprints *all = found->all;
    hy_word scalars[HY_WORDS];
    hy_code_run(&all->sweep->arguments, all->engine->slots, scalars);
    hy_footprint_find_near((hy_footprint_search){all->engine->program, all->sweep, found->footprint->operand,
                                                 scalars, *all->partition, all->in_pipeline,
                                                 all->engine->process->world->rank, held, visit, found});
}

static void measure_box(void *context, int rank, const hy_box *cells, const hy_box *box) {
    (void)rank, (void)cells;
    finding *found = context;
    hy_footprint *footprint = found->footprint;
    found->with_whole += hy_box_cells(box) == hy_shape_cells(&footprint->excerpt.field->array->shape);
    if (hy_box_cells(box) > hy_box_cells(&footprint->largest)) footprint->largest = *box;
}

static bool fits_in_blocks(const hy_footprints *footprints, hy_footprint *footprint) {
    if (footprints->in_pipeline) return hy_field_is_whole(footprint->excerpt.field); // it exchanges no halos
    return hy_footprint_fits_halo(&footprints->engine->arrays->decomposition, footprints->sweep,
                                  footprint->operand, &footprint->halo);
}

// A small array that never changes, such as a wavelet, travels once in place of a piece at each step.
static bool needs_replica(const hy_footprints *footprints, const hy_footprint *footprint, bool whole) {
    const int64_t small_bytes = 4 << 20;
    const hy_array *array = footprint->excerpt.field->array;
    int64_t bytes = hy_shape_cells(&array->shape) * hy_type_size(array->type);
    return !operand_of(footprints, footprint)->written &&
           (whole || (!array->assigned && bytes <= small_bytes));
}

static void place(const hy_footprints *footprints, hy_footprint *footprint, hy_ghosts *ghosts) {
    hy_engine *engine = footprints->engine;
    const hy_operand *operand = operand_of(footprints, footprint);
    hy_excerpt *excerpt = &footprint->excerpt;
    if (excerpt->field->array->is_stream ||
        (operand->written && footprints->sweep->scatter >= HY_SCATTER_COUNT)) {
        footprint->where = operand->written ? HY_IN_BINS : HY_IN_BATCH;
        return;
    }
    if (fits_in_blocks(footprints, footprint)) {
        footprint->where = HY_IN_BLOCK;
        hy_ghosts_add(&engine->halos, ghosts, operand->array, footprint->halo);
        return;
    }
    const hy_shape *shape = &excerpt->field->array->shape;
    const hy_world *world = engine->process->world;
    finding found = {footprints, footprint};
    footprint->largest = (hy_box){shape->axes};
    find_near(&found, hy_box_of(shape), measure_box);
    footprint->where =
        needs_replica(footprints, footprint, found.with_whole == world->size) ? HY_IN_REPLICA : HY_IN_EXCERPT;
    excerpt->field->has_replica |= footprint->where == HY_IN_REPLICA;
    if (footprint->where == HY_IN_REPLICA) return;
    footprint->last_seen = HY_NEW(&engine->process->arena, int64_t, world->size);
    excerpt->boxes = HY_NEW(&engine->process->arena, hy_box, world->size);
    excerpt->boxes[world->rank].axes = shape->axes;
    excerpt->capacity = hy_excerpt_bytes(excerpt, &footprint->largest);
    hy_pool_reserve(engine->arrays->pool, &excerpt->memory, excerpt->capacity, HY_MEMORY_PLAIN);
}

void hy_footprints_prepare(hy_footprints *footprints, hy_ghosts *ghosts) {
    hy_engine *engine = footprints->engine;
    const hy_sweep *sweep = footprints->sweep;
    if (!hy_sweep_is_indexed(sweep)) return;
    footprints->at = HY_NEW(&engine->process->arena, hy_footprint, sweep->operands.count);
    for (int n = 0; n < sweep->operands.count; n++) {
        if (!sweep->operands.at[n].indexing) continue;
        hy_footprint *footprint = &footprints->at[footprints->count++];
        *footprint = (hy_footprint){
            n, .excerpt = {engine->arrays, &engine->arrays->at[sweep->operands.at[n].array]}, -1};
        place(footprints, footprint, ghosts);
    }
}

static void fill_words(hy_word *words, hy_view view, const hy_box *box) {
    words[HY_FOOTPRINT_ADDRESS].bits = (uintptr_t)hy_view_address(&view, box);
    words[HY_FOOTPRINT_SIZE].bits = (uint64_t)hy_layout_span(&view.layout, box);
    words[HY_FOOTPRINT_ORIGIN].f64 = (double)-hy_layout_place(&view.layout, box);
    for (int axis = 0; axis < box->axes; axis++) {
        words[HY_FOOTPRINT_STRIDES + axis].f64 = (double)view.layout.stride[axis];
        words[HY_FOOTPRINT_FIRSTS + axis].f64 = (double)box->along[axis].first;
    }
}

void hy_footprints_fill_words(const hy_footprints *footprints, const hy_box *cells, hy_word *scalars) {
    const int rank = footprints->engine->process->world->rank;
    HY_EACH (footprint, *footprints) {
        const hy_darray *field = footprint->excerpt.field;
        hy_box box = hy_box_of(&field->array->shape);
        hy_view view = hy_darray_view(field);
        switch (footprint->where) {
        case HY_IN_BATCH: box.along[0] = cells->along[0]; break;
        case HY_IN_BLOCK: box = hy_block_with_halo(&field->partition, rank, &footprint->halo); break;
        case HY_IN_BINS:
        case HY_IN_REPLICA:
            view = hy_view_at(field->replica, &box, hy_layout_of(field->array), view.cell_bytes);
            break;
        case HY_IN_EXCERPT:
            box = footprint->excerpt.boxes[rank];
            view = hy_view_dense(footprint->excerpt.memory, &box, view.cell_bytes);
        }
        fill_words(scalars + operand_of(footprints, footprint)->footprint, view, &box);
    }
}

// Plain writes never meet, so as many as a box has cells leave none of it as it was.
static bool overwrites_all(const finding *found, const hy_box *cells, const hy_box *box) {
    const hy_sweep *sweep = found->all->sweep;
    return operand_of(found->all, found->footprint)->written && sweep->scatter == HY_SCATTER_ASSIGN &&
           hy_box_cells(cells) == hy_box_cells(box) && !hy_code_uses(&sweep->code, HY_OP_INSIDE);
}

// A rank and the owners of its box come to the same answer, since they have all seen that box before or it is
// new.
static void note_box(void *context, int rank, const hy_box *cells, const hy_box *box) {
    const finding *found = context;
    hy_footprint *footprint = found->footprint;
    hy_excerpt *excerpt = &footprint->excerpt;
    hy_arena *arena = &found->all->engine->process->arena;
    const bool has_values = footprint->fetched_after == excerpt->field->changes &&
                            footprint->last_seen[rank] == footprint->fetches - 1 &&
                            !memcmp(box->along, excerpt->boxes[rank].along, sizeof box->along);
    if (!has_values && !hy_box_is_empty(box) && !overwrites_all(found, cells, box))
        HY_APPEND(arena, footprint->wanting, rank);
    HY_APPEND(arena, excerpt->near, rank);
    excerpt->boxes[rank] = *box;
    footprint->last_seen[rank] = footprint->fetches;
}

void hy_footprints_fetch(const hy_footprints *footprints) {
    HY_EACH (footprint, *footprints) {
        hy_darray *field = footprint->excerpt.field;
        if (footprint->where == HY_IN_REPLICA) hy_field_replicate(footprints->engine->arrays, field);
        if (footprint->where != HY_IN_EXCERPT) continue;
        footprint->fetches++;
        footprint->wanting.count = footprint->excerpt.near.count = 0;
        find_near(&(finding){footprints, footprint}, field->block, note_box);
        hy_excerpt_fetch(&footprint->excerpt, &footprint->wanting);
        footprint->fetched_after = field->changes;
    }
}

void hy_footprints_write_back(const hy_footprints *footprints) {
    HY_EACH (footprint, *footprints)
        if (footprint->where == HY_IN_EXCERPT && operand_of(footprints, footprint)->written)
            hy_excerpt_write_back(&footprint->excerpt);
}
