#include "exec/sweep/footprints.h"

#include "array/field.h"
#include "plan/footprint.h"
#include "plan/layout.h"

#include <string.h>

static const hy_operand *operand_of(const hy_footprints *footprints, const hy_footprint *footprint) {
    return &footprints->sweep->operands.at[footprint->operand];
}

static hy_box cells_of(const hy_footprints *footprints, int rank) {
    const hy_sweep *sweep = footprints->sweep;
    hy_box block = hy_partition_block(footprints->partition, rank);
    return footprints->in_pipeline ? sweep->cells : hy_box_meet(&sweep->cells, &block);
}

// For the slots as they are now. True if a box has changed.
static bool find_boxes(const hy_footprints *footprints, const hy_footprint *footprint) {
    const hy_engine *engine = footprints->engine;
    hy_word scalars[HY_WORDS];
    hy_code_run(&footprints->sweep->arguments, engine->slots, scalars);
    bool changed = false;
    for (int rank = 0; rank < engine->process->world->size; rank++) {
        hy_box cells = cells_of(footprints, rank), *held = &footprint->excerpt.boxes[rank];
        hy_box box = hy_footprint_of(engine->program, footprints->sweep, footprint->operand, &cells, scalars);
        changed |= memcmp(box.along, held->along, sizeof box.along) != 0;
        *held = box;
    }
    return changed;
}

static bool fits_in_blocks(const hy_footprints *footprints, hy_footprint *footprint) {
    if (footprints->in_pipeline) return hy_field_is_whole(footprint->excerpt.field); // it exchanges no halos
    return hy_footprint_fits_halo(&footprints->engine->arrays->decomposition, footprints->sweep,
                                  footprint->operand, &footprint->halo);
}

// A small array that never changes, such as a wavelet, travels once in place of a piece at each step.
static bool needs_replica(const hy_footprints *footprints, const hy_footprint *footprint) {
    const int64_t small_bytes = 4 << 20;
    const hy_array *array = footprint->excerpt.field->array;
    int64_t bytes = hy_shape_cells(&array->shape) * hy_type_size(array->type);
    bool whole = true;
    for (int rank = 0; rank < footprints->engine->process->world->size; rank++)
        whole &= hy_excerpt_bytes(&footprint->excerpt, rank) == bytes;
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
    excerpt->boxes = HY_NEW(&engine->process->arena, hy_box, engine->process->world->size);
    find_boxes(footprints, footprint);
    footprint->where = needs_replica(footprints, footprint) ? HY_IN_REPLICA : HY_IN_EXCERPT;
    excerpt->field->has_replica |= footprint->where == HY_IN_REPLICA;
    if (footprint->where == HY_IN_REPLICA) return;
    for (int rank = 0; rank < engine->process->world->size; rank++)
        excerpt->capacity = HY_MAX(excerpt->capacity, hy_excerpt_bytes(excerpt, rank));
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
static bool overwrites_all(const hy_footprints *footprints, const hy_footprint *footprint) {
    const hy_sweep *sweep = footprints->sweep;
    bool all = operand_of(footprints, footprint)->written && sweep->scatter == HY_SCATTER_ASSIGN &&
               !hy_code_uses(&sweep->code, HY_OP_INSIDE);
    for (int rank = 0; all && rank < footprints->engine->process->world->size; rank++) {
        hy_box cells = cells_of(footprints, rank);
        all = hy_box_cells(&cells) == hy_box_cells(&footprint->excerpt.boxes[rank]);
    }
    return all;
}

void hy_footprints_fetch(const hy_footprints *footprints) {
    HY_EACH (footprint, *footprints) {
        hy_darray *field = footprint->excerpt.field;
        if (footprint->where == HY_IN_REPLICA) hy_field_replicate(footprints->engine->arrays, field);
        if (footprint->where != HY_IN_EXCERPT) continue;
        if (find_boxes(footprints, footprint) || footprint->fetched_after != field->changes)
            hy_excerpt_fetch(&footprint->excerpt, !overwrites_all(footprints, footprint));
        footprint->fetched_after = field->changes;
    }
}

void hy_footprints_write_back(const hy_footprints *footprints) {
    HY_EACH (footprint, *footprints)
        if (footprint->where == HY_IN_EXCERPT && operand_of(footprints, footprint)->written)
            hy_excerpt_write_back(&footprint->excerpt);
}
