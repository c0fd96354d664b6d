#include "lower/solve/sketch.h"

#include "lower/graph/indexing.h"
#include "lower/graph/schedule.h"
#include "lower/graph/versions.h"

hy_graph *hy_sketch_start(hy_sketches *sketches, const hy_shape *shape, unsigned periodic) {
    hy_graph *g = hy_graph_new(sketches->b, sketches->b->arena, sketches->owner->name, sketches->at);
    g->shape = *shape;
    g->boundary = (hy_boundaries){shape->axes, .fits_stage = true};
    for (int axis = 0; axis < shape->axes; axis++)
        g->boundary.modes[axis][HY_LOW] = g->boundary.modes[axis][HY_HIGH] =
            periodic >> axis & 1 ? HY_BOUNDARY_PERIODIC : HY_BOUNDARY_CONSTANT;
    return g;
}

void hy_sketch_finish(hy_sketches *sketches, hy_graph *g) {
    const hy_routine routine = hy_schedule(g);
    HY_EACH (action, routine) HY_APPEND(sketches->b->arena, sketches->routine, *action);
}

int hy_sketches_add_stage(hy_sketches *sketches, hy_stage stage) {
    const hy_stage *owner = sketches->owner;
    stage.name = owner->name;
    stage.key = hy_arena_print(sketches->b->arena, "%s/%d", owner->key, ++sketches->stages);
    stage.top = owner->top;
    stage.hidden = stage.repeated = true;
    stage.runs_often = stage.kind != HY_STAGE_SOLVE || owner->runs_often;
    stage.in_tasks = owner->in_tasks;
    stage.only_in_tasks = owner->only_in_tasks;
    return hy_stage_add(sketches->b, stage);
}

// As a reduce, since the passes move work between loops, and these do not run in the order of a list.
int hy_sketches_to_stage(hy_sketches *sketches) {
    const hy_stage stage = {.kind = HY_STAGE_REDUCE, .body = sketches->routine};
    sketches->routine = (hy_routine){0};
    return hy_sketches_add_stage(sketches, stage);
}

int hy_new_slots(hy_sketches *sketches, int count) {
    return (sketches->b->program->slot_count += count) - count;
}

int hy_new_arrays(hy_sketches *sketches, hy_type type, const hy_shape *shape, int count) {
    for (int n = 0; n < count; n++)
        hy_array_add(sketches->b, (hy_array){sketches->owner->name, NULL, type, *shape, .hidden = true});
    return sketches->b->program->arrays.count - count;
}

// Cells.

hy_offsets hy_along(int axis, int cells) {
    hy_offsets by = {0};
    by.cells[axis] = cells;
    return by;
}

bool hy_is_centre(hy_offsets by) { return !by.cells[0] && !by.cells[1] && !by.cells[2]; }

hy_value hy_cell(hy_graph *g, int array) { return hy_neighbour(g, array, (hy_offsets){0}); }

// The value is bare, since a sketch chooses by itself which cells a fixed side skips.
hy_value hy_neighbour(hy_graph *g, int array, hy_offsets by) {
    const hy_access access = hy_access_at(g, by);
    return (hy_value){.node = hy_load(g, hy_version_current(g, array), &access).node};
}

hy_value hy_index_along(hy_graph *g, int axis) {
    const hy_op index = {HY_OP_INDEX, HY_F64, .id = axis, .whole_below = (double)g->shape.length[axis]};
    return (hy_value){.node = hy_code_add(&g->code, index), .weak = true};
}

hy_value hy_has_neighbour(hy_graph *g, int axis, int side) {
    hy_reach margin = {0};
    margin.cells[axis][side] = 1;
    return (hy_value){.node = hy_code_inside(&g->code, margin), .weak = true};
}

// As interp(), which needs no checks. `nearest` costs nothing along the axes whose indices stay within.
hy_value hy_element_at(hy_graph *g, int array, const hy_value *indices) {
    hy_element element = {g->at, hy_version_current(g, array), true};
    hy_boundaries *sides = &hy_state_of(g, array)->boundary;
    *sides = g->boundary;
    for (int axis = 0; axis < g->shape.axes; axis++) {
        element.index[axis] = indices[axis];
        if (sides->modes[axis][HY_LOW] != HY_BOUNDARY_PERIODIC)
            sides->modes[axis][HY_LOW] = sides->modes[axis][HY_HIGH] = HY_BOUNDARY_NEAREST;
    }
    return (hy_value){.node = hy_gather(g, &element).node};
}

static hy_value or_zero(hy_graph *g, hy_value value) { return hy_is_set(value) ? value : hy_number(g, 0); }

void hy_put(hy_graph *g, int array, hy_value value) {
    hy_store(g, array, (hy_value){.node = or_zero(g, value).node}, 0);
}

// Slots.

static hy_value fold(hy_graph *g, hy_fold_kind kind, hy_value value) {
    const hy_outcome outcome = {HY_OUTCOME_FOLD,
                                .shape = g->shape,
                                .rows = {0, g->shape.length[0]},
                                .value = hy_value_as(g, or_zero(g, value), HY_F64),
                                .mask = hy_code_constant(&g->code, HY_BOOL, 1),
                                .slot = g->b->program->slot_count++,
                                .fold = {kind, HY_F64}};
    HY_APPEND(g->arena, g->outcomes, outcome);
    return hy_slot(g, outcome.slot);
}

static hy_value sum_part(void *g, hy_value *part) { return fold(g, HY_FOLD_SUM, *part); }

hy_value hy_sum_of(hy_graph *g, hy_value value) {
    return hy_map_parts(g, g->at, or_zero(g, value), sum_part, g);
}

hy_value hy_max_of(hy_graph *g, hy_value value) { return fold(g, HY_FOLD_MAX, value); }

hy_value hy_slot(hy_graph *g, int slot) { return hy_value_scalar(g, slot, 0); }

void hy_set(hy_graph *g, int slot, hy_value value) {
    const hy_values parts = hy_parts_in(g, or_zero(g, value));
    HY_EACH (part, parts)
        HY_APPEND(g->arena, g->outcomes,
                  (hy_outcome){HY_OUTCOME_RESULT, .value = hy_value_as(g, *part, HY_F64), .slot = slot++});
}

// Arithmetic.

hy_value hy_number(hy_graph *g, double number) { return hy_value_number(g, number); }

hy_value hy_of_one(hy_graph *g, hy_opcode opcode, hy_value a) {
    return hy_apply_unary(g, g->at, opcode, or_zero(g, a));
}

hy_value hy_of_two(hy_graph *g, hy_opcode opcode, hy_value a, hy_value b) {
    a = or_zero(g, a);
    return hy_apply_binary(g, g->at, opcode, a, or_zero(g, b));
}

hy_value hy_against(hy_graph *g, hy_value a, hy_opcode opcode, double b) {
    return hy_of_two(g, opcode, a, hy_number(g, b));
}

hy_value hy_plus(hy_graph *g, hy_value a, hy_value b) {
    return !hy_is_set(a) ? b : !hy_is_set(b) ? a : hy_of_two(g, HY_OP_ADD, a, b);
}

hy_value hy_minus(hy_graph *g, hy_value a, hy_value b) {
    if (!hy_is_set(b)) return a;
    return hy_is_set(a) ? hy_of_two(g, HY_OP_SUBTRACT, a, b) : hy_of_one(g, HY_OP_NEGATE, b);
}

hy_value hy_times(hy_graph *g, hy_value a, hy_value b) {
    return hy_is_set(a) && hy_is_set(b) ? hy_of_two(g, HY_OP_MULTIPLY, a, b) : (hy_value){0};
}

hy_value hy_scaled(hy_graph *g, double factor, hy_value a) {
    return factor == 1 ? a : factor == 0 ? (hy_value){0} : hy_times(g, hy_number(g, factor), a);
}

hy_value hy_either(hy_graph *g, hy_value condition, hy_value a, hy_value b) {
    hy_value operands[] = {condition, or_zero(g, a), b};
    operands[2] = or_zero(g, b);
    return hy_apply(g, g->at, HY_OP_SELECT, operands, HY_COUNT(operands));
}

hy_value hy_only_if(hy_graph *g, hy_value condition, hy_value a) {
    return hy_is_set(a) ? hy_either(g, condition, a, (hy_value){0}) : a;
}

hy_value hy_ratio(hy_graph *g, hy_value a, hy_value b) {
    const hy_value quotient = hy_of_two(g, HY_OP_DIVIDE, a, b);
    return hy_only_if(g, hy_against(g, b, HY_OP_GREATER, 0), quotient);
}

hy_value hy_wide(hy_graph *g, hy_value a) { return hy_cast_parts(g, g->at, or_zero(g, a), HY_F64); }
