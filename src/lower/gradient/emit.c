#include "lower/gradient/emit.h"

#include "ir/derivative.h"
#include "lower/graph/images.h"
#include "lower/graph/schedule.h"
#include "lower/graph/versions.h"

#include <stdlib.h>
#include <string.h>

hy_emitter hy_emitter_for(hy_tape *tape, hy_cell_code *cell) {
    hy_builder *b = tape->d->b;
    hy_graph *g = hy_graph_new(b, b->arena, tape->d->symbol->name, tape->d->member->at);
    if (cell->sweep) g->shape = cell->sweep->shape;
    g->boundary = (hy_boundaries){1, {{HY_BOUNDARY_CONSTANT, HY_BOUNDARY_CONSTANT}}, .fits_stage = true};
    return (hy_emitter){tape, cell, g};
}

// Of an axis that counts back from -1.
static hy_boundary *sides_of(hy_emitter *e, int array, int axis) {
    hy_boundaries *own = &hy_state_of(e->g, array)->boundary;
    if (!own->count) {
        *own = (hy_boundaries){HY_MAX(e->g->shape.axes, hy_array_at(e->tape->d, array)->shape.axes),
                               .fits_stage = true};
        for (int n = 0; n < own->count; n++)
            own->modes[n][HY_LOW] = own->modes[n][HY_HIGH] = HY_BOUNDARY_CONSTANT;
    }
    return own->modes[own->count + axis];
}

// An operand with offsets along an axis keeps its boundary there.
static int emit_load(hy_emitter *e, int array, const hy_operand *operand, hy_access access, hy_offsets by) {
    const int axes = e->g->shape.axes;
    for (int axis = 0; axis < axes; axis++) {
        const int own = operand ? operand->array_axis[axis] : axis;
        if (own < 0) continue;
        access.index[own].offset = (int8_t)(access.index[own].offset + by.cells[axis]);
        if (!access.index[own].offset) continue;
        hy_boundary *sides = sides_of(e, array, axis - axes);
        for (int side = HY_LOW; side <= HY_HIGH; side++) {
            const hy_boundary boundary = operand && hy_reaches_along(operand, axis)
                                             ? operand->boundary[axis][side]
                                         : e->cell->wraps[axis] ? HY_BOUNDARY_PERIODIC
                                                                : sides[side];
            sides[side] = boundary == HY_BOUNDARY_FIXED ? HY_BOUNDARY_CONSTANT : boundary;
        }
    }
    return hy_load(e->g, hy_version_current(e->g, array), &access).node;
}

// Its indices must have been copied.
static int emit_place(hy_emitter *e, int place, int version, const int *copies) {
    hy_op op = *hy_code_op(&e->cell->code, place);
    op.id = version;
    op.operand[0] = copies[op.operand[0]];
    op.operand[1] = op.operand[1] ? emit_place(e, op.operand[1], version, copies) : 0;
    if (op.subscript.interpolates) {
        hy_boundary *sides = sides_of(e, e->g->versions.at[version].array,
                                      op.subscript.axis - hy_version_array(e->g, version)->shape.axes);
        sides[HY_LOW] = sides[HY_HIGH] = HY_BOUNDARY_PERIODIC;
    }
    return hy_code_add(&e->g->code, op);
}

static int emit_scalar(hy_emitter *e, hy_op op) {
    hy_code *code = &e->g->code;
    const bool is_step = op.id == HY_SLOT_STEP;
    if (!is_step) op.id = op.identity ? HY_VARIED_SLOT : hy_taped_slot(e->tape, op.id);
    const int read = hy_code_add(code, op);
    if (!is_step) return read;
    return hy_code_apply(
        code, HY_OP_SUBTRACT,
        hy_code_parameter(code, HY_F64, (hy_word){(double)e->tape->last_step}, hy_name_hash("(last step)")),
        read, 0);
}

static int emit_index(hy_emitter *e, hy_op index, int offset) {
    hy_code *code = &e->g->code;
    if (offset && e->cell->wraps[index.id])
        return hy_shifted_index(code, &e->g->shape, index.id, offset, HY_BOUNDARY_PERIODIC);
    const int own = hy_code_add(code, index);
    return offset ? hy_code_apply(code, HY_OP_ADD, own, hy_code_constant(code, HY_F64, offset), 0) : own;
}

static int emit_inside(hy_emitter *e, hy_reach margin, hy_offsets by) {
    for (int axis = 0; axis < HY_MAX_AXES; axis++) {
        int8_t *cells = margin.cells[axis];
        if (e->cell->wraps[axis]) continue;
        cells[HY_LOW] = (int8_t)HY_MAX(0, cells[HY_LOW] - by.cells[axis]);
        cells[HY_HIGH] = (int8_t)HY_MAX(0, cells[HY_HIGH] + by.cells[axis]);
    }
    return hy_code_inside(&e->g->code, margin);
}

static int stored_in(const hy_cell_code *cell, int node) {
    return node < cell->stored.count ? cell->stored.at[node] : 0;
}

static int emit_op(hy_emitter *e, int node, hy_offsets by, const int *copies) {
    hy_op op = *hy_code_op(&e->cell->code, node);
    if (stored_in(e->cell, node))
        return emit_load(e, stored_in(e->cell, node), NULL, hy_access_own(e->g->shape.axes), by);
    switch (op.opcode) {
    case HY_OP_SCALAR: return emit_scalar(e, op);
    case HY_OP_INDEX: return emit_index(e, op, (int)by.cells[op.id]);
    case HY_OP_INSIDE: return emit_inside(e, op.margin, by);
    case HY_OP_PLACE: return node; // its reader makes it
    case HY_OP_LOAD: {
        const hy_cell_array *array = &e->cell->arrays.at[op.id];
        return emit_load(e, hy_taped_array(e->tape, array), &array->operand, op.access, by);
    }
    case HY_OP_GATHER:
        op.id = hy_version_current(e->g, hy_taped_array(e->tape, &e->cell->arrays.at[op.id]));
        op.operand[0] = emit_place(e, op.operand[0], op.id, copies);
        return hy_code_add(&e->g->code, op);
    default:
        for (int k = 0; k < HY_COUNT(op.operand); k++)
            op.operand[k] = op.operand[k] ? copies[op.operand[k]] : 0;
        return hy_code_add(&e->g->code, op);
    }
}

bool hy_can_shift(const hy_cell_code *cell, const hy_op *op, const int farthest[HY_MAX_AXES]) {
    if (op->opcode == HY_OP_FLAT || op->opcode == HY_OP_GATHER || hy_kind_of(op->opcode) == HY_KIND_LOOP)
        return false;
    const int axes = cell->sweep->shape.axes;
    for (int axis = 0; axis < axes; axis++) {
        if (!farthest[axis]) continue;
        if (op->opcode == HY_OP_INSIDE && cell->wraps[axis] &&
            (op->margin.cells[axis][HY_LOW] || op->margin.cells[axis][HY_HIGH]))
            return false;
        if (op->opcode != HY_OP_LOAD) continue;
        const hy_operand *operand = &cell->arrays.at[op->id].operand;
        if (abs(hy_access_offset(&op->access, axes, axis)) + farthest[axis] > HY_OFFSET_LIMIT ||
            (cell->wraps[axis] && hy_reaches_along(operand, axis) &&
             operand->boundary[axis][HY_LOW] != HY_BOUNDARY_PERIODIC))
            return false;
    }
    return true;
}

static int *copies_for(hy_emitter *e, hy_offsets by) {
    int n = 0;
    while (n < e->shifted.count && memcmp(&e->shifted.at[n].by, &by, sizeof by) != 0) n++;
    if (n == e->shifted.count) HY_APPEND(e->g->arena, e->shifted, (hy_shifted_cell){by});
    hy_entry_for(e->g->arena, &e->shifted.at[n].copies, e->cell->code.ops.count);
    return e->shifted.at[n].copies.at;
}

int hy_emit_shifted(hy_emitter *e, int node, hy_offsets by) {
    enum { NEEDED = -1 };
    if (!node) return 0;
    int *copies = copies_for(e, by), first = node, count = 0;
    if (copies[node]) return copies[node];
    copies[node] = NEEDED;
    for (int n = node; n >= first; n--)
        for (int k = 0; k < 3 && copies[n] == NEEDED && !stored_in(e->cell, n); k++) {
            const int operand = hy_code_op(&e->cell->code, n)->operand[k];
            if (!operand || copies[operand]) continue;
            copies[operand] = NEEDED;
            first = HY_MIN(first, operand);
        }
    for (int n = first; n <= node; n++) {
        if (copies[n] != NEEDED) continue;
        copies[n] = emit_op(e, n, by, copies);
        count++;
    }
    hy_count_work(e->g->b, e->g->at, count / 4.0);
    return copies[node];
}

int hy_emit(hy_emitter *e, int node) { return hy_emit_shifted(e, node, (hy_offsets){0}); }

static int as_type(hy_emitter *e, int value, hy_type type) {
    return value ? hy_code_cast(&e->g->code, value, type) : hy_code_constant(&e->g->code, type, 0);
}

static hy_type type_of(const hy_emitter *e, int value) {
    return value ? hy_code_op(&e->g->code, value)->type : HY_F32;
}

int hy_emit_sum(hy_emitter *e, int a, int b) {
    if (!a || !b) return a + b;
    const hy_type type = hy_type_promote(type_of(e, a), type_of(e, b));
    const int first = as_type(e, a, type);
    return hy_change_sum(&e->g->code, first, as_type(e, b, type));
}

static int emit_mask(hy_emitter *e, int mask) {
    return mask ? hy_emit(e, mask) : hy_code_constant(&e->g->code, HY_BOOL, 1);
}

void hy_emit_store(hy_emitter *e, int array, int value) {
    hy_graph *g = e->g;
    const int version = hy_version_add(g, (hy_version){array});
    hy_outcome outcome =
        hy_store_outcome(g, version, as_type(e, value, hy_array_at(e->tape->d, array)->type));
    outcome.region = g->region;
    HY_APPEND(g->arena, g->outcomes, outcome);
}

void hy_emit_fold(hy_emitter *e, hy_fold_kind kind, int value, int mask, unsigned axes, hy_grouping by,
                  int result) {
    hy_graph *g = e->g;
    hy_outcome outcome = {HY_OUTCOME_FOLD,
                          .shape = g->shape,
                          {0, g->shape.length[0]},
                          .reduced_axes = axes,
                          .value = as_type(e, value, type_of(e, value)),
                          .fold = {kind, type_of(e, value)},
                          .by = by};
    outcome.mask = emit_mask(e, mask);
    if (axes)
        outcome.version = hy_version_add(g, (hy_version){result});
    else
        outcome.slot = result;
    HY_APPEND(g->arena, g->outcomes, outcome);
}

void hy_emit_scatter(hy_emitter *e, hy_scatter_kind kind, int array, int value, int place, int mask) {
    hy_graph *g = e->g;
    hy_outcome outcome = {HY_OUTCOME_SCATTER,
                          .shape = g->shape,
                          {0, g->shape.length[0]},
                          .value = as_type(e, value, HY_F64),
                          .scatter = kind};
    outcome.mask = emit_mask(e, mask);
    outcome.version = hy_version_add(g, (hy_version){array});
    hy_emit(e, place);
    outcome.place = emit_place(e, place, outcome.version, copies_for(e, (hy_offsets){0}));
    HY_APPEND(g->arena, g->outcomes, outcome);
}

void hy_emit_result(hy_emitter *e, int slot, int value) {
    const hy_outcome outcome = {HY_OUTCOME_RESULT, .value = as_type(e, value, HY_F64), .slot = slot};
    HY_APPEND(e->g->arena, e->g->outcomes, outcome);
}

void hy_emit_finish(hy_emitter *e, hy_routine *routine) {
    if (!e->g->outcomes.count) return;
    const hy_routine actions = hy_schedule(e->g);
    HY_EACH (action, actions) HY_APPEND(e->g->arena, *routine, *action);
}

bool hy_reads_at_offsets(const hy_emitter *e) {
    HY_EACH (op, e->g->code.ops)
        if (op->opcode == HY_OP_LOAD && hy_access_is_shifted(&op->access)) return true;
    return false;
}
