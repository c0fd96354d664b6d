#include "lower/graph/versions.h"

#include "lower/graph/rewrite.h"

const hy_array *hy_version_array(const hy_graph *g, int version) {
    return g->b->program->arrays.at[g->versions.at[version].array];
}

int hy_version_add(hy_graph *g, hy_version version) {
    version.until = HY_FOREVER;
    return HY_APPEND(g->arena, g->versions, version);
}

int hy_version_current(hy_graph *g, int array) {
    hy_array_state *state = hy_state_of(g, array);
    if (!state->current)
        state->current = state->initial = hy_version_add(g, (hy_version){array, .phase = -1});
    return state->current;
}

int hy_hidden_array(hy_graph *g, hy_type type, hy_shape shape, bool is_stream) {
    return hy_array_add(g->b, (hy_array){g->name, NULL, type, shape, .is_stream = is_stream, .hidden = true});
}

// Sections never run at the same time, so they share these fields.
int hy_transient_array(hy_graph *g, hy_type type, hy_shape shape, bool is_stream) {
    hy_ints *shared = &g->b->transient_fields;
    int id = -1;
    for (int n = 0; n < shared->count && id < 0 && !is_stream; n++) {
        const hy_array *array = g->b->program->arrays.at[shared->at[n]];
        if (array->type == type && hy_shape_equal(&array->shape, &shape) &&
            !hy_state_of(g, shared->at[n])->taken)
            id = shared->at[n];
    }
    if (id < 0) {
        id = hy_hidden_array(g, type, shape, is_stream);
        g->b->program->arrays.at[id]->transient = true;
        if (!is_stream) HY_APPEND(g->b->arena, *shared, id);
    }
    hy_state_of(g, id)->taken = true;
    return id;
}

// A cell can use the value that it has just computed, but its neighbours' must come from memory.
int hy_load_phase(const hy_graph *g, const hy_op *load) {
    const hy_version *contents = &g->versions.at[load->id];
    // A scan works in place. So memory has the finished values behind it, and the old ones ahead.
    if (g->scan.given) return 0;
    bool own_cell = load->opcode == HY_OP_LOAD && !hy_access_is_shifted(&load->access);
    return HY_MAX(0, contents->phase + (!own_cell || !contents->value));
}

hy_boundary hy_side_of_version(hy_graph *g, int version, int axis, int side) {
    return hy_side_of(g, g->versions.at[version].array, axis, side);
}

hy_access hy_access_at(const hy_graph *g, hy_offsets by) {
    hy_access access = hy_access_own(g->shape.axes);
    for (int axis = 0; axis < HY_MIN(g->shape.axes, HY_MAX_AXES); axis++)
        access.index[axis].offset = (int8_t)by.cells[axis];
    return access;
}

hy_reach hy_fixed_reach(hy_graph *g, int version, const hy_access *access) {
    hy_reach reach = hy_access_reach(access, g->shape.axes);
    for (int axis = 0; axis < HY_MAX_AXES; axis++)
        for (int side = HY_LOW; side <= HY_HIGH; side++)
            if (reach.cells[axis][side] && hy_side_of_version(g, version, axis, side) != HY_BOUNDARY_FIXED)
                reach.cells[axis][side] = 0;
    return reach;
}

hy_value hy_load(hy_graph *g, int version, const hy_access *access) {
    const hy_array *array = hy_version_array(g, version);
    const hy_version *contents = &g->versions.at[version];
    hy_op load = {HY_OP_LOAD, array->type, .id = version,
                  .access = access ? *access : hy_access_own(array->shape.axes)};
    hy_value value = {
        .shape = array->shape, .streams = array->is_stream, .from_data = true, .reduced = contents->reduced};
    value.spectrum = array->spectrum;
    value.fixed = hy_fixed_reach(g, version, &load.access);
    value.positional = value.has_offsets = hy_access_is_shifted(&load.access);
    value.phase = hy_load_phase(g, &load);
    if (g->sequential) g->phase = HY_MAX(g->phase, value.phase);
    value.node = hy_code_add(&g->code, load);
    return value;
}

hy_outcome hy_store_outcome(const hy_graph *g, int version, int value) {
    const hy_array *array = hy_version_array(g, version);
    return (hy_outcome){HY_OUTCOME_STORE,  g->versions.at[version].phase,
                        array->shape,      {0, array->shape.length[0]},
                        array->is_stream,  .value = value,
                        .version = version};
}

// Whether memory of this type is sure to hold the value as it is. It looks only so many choices deep.
static bool is_held_as_it_is(const hy_graph *g, int node, hy_type type, int depth) {
    const hy_op *op = hy_code_op(&g->code, node);
    switch (op->opcode) {
    case HY_OP_CONSTANT:
        return hy_type_holds(type, op->value.f64) &&
               hy_bits_of(hy_type_round(type, op->value.f64)) == op->value.bits;
    case HY_OP_CAST: return hy_code_op(&g->code, op->operand[0])->type == HY_BOOL;
    case HY_OP_SELECT:
        return depth && is_held_as_it_is(g, op->operand[1], type, depth - 1) &&
               is_held_as_it_is(g, op->operand[2], type, depth - 1);
    case HY_OP_LOAD: return hy_version_array(g, op->id)->type == type && !hy_access_is_shifted(&op->access);
    default: return false;
    }
}

// The value as an array of a small type will hold it, so that what reads it without a trip through memory
// gets the same. It is rounded or checked in its own type, since a cast would round it once more.
static int narrowed(hy_graph *g, int array, hy_value value, int assigned) {
    const hy_type type = g->b->program->arrays.at[array]->type, own = hy_value_real_type(g, value);
    int node = hy_value_as(g, value, own);
    if (is_held_as_it_is(g, node, type, 8)) return hy_code_cast(&g->code, node, type);
    if (type == HY_F16) return hy_code_cast(&g->code, hy_code_apply(&g->code, HY_OP_HALF, node, 0, 0), type);
    const int counts = g->region.box.axes ? hy_both(g, assigned, g->within) : assigned;
    node = hy_code_add(&g->code, (hy_op){HY_OP_FIT,
                                         own,
                                         {node, counts ? counts : hy_code_constant(&g->code, HY_BOOL, 1)},
                                         .id = array});
    // Adding 0 turns -0 into 0.
    return hy_code_apply(&g->code, HY_OP_ADD, hy_code_cast(&g->code, node, type),
                         hy_code_constant(&g->code, type, 0), 0);
}

void hy_store(hy_graph *g, int array, hy_value value, int phase) {
    if (g->region.box.axes && hy_box_is_empty(&g->region.box)) return;
    hy_array *target = g->b->program->arrays.at[array];
    int previous = hy_version_current(g, array), node = hy_value_as(g, value, target->type);
    // A version that only a region's sweep has completed must reach memory, in case a copy of it is wanted.
    if (g->region.box.axes && g->versions.at[previous].phase == phase) phase = ++g->phase;
    int assigned = hy_reach_is_none(&value.fixed) ? 0 : hy_code_inside(&g->code, value.fixed);
    if (!g->region.box.axes) assigned = hy_both(g, assigned, g->within);
    if (hy_type_is_small(target->type)) node = narrowed(g, array, value, assigned);
    if (assigned)
        node = hy_code_apply(&g->code, HY_OP_SELECT, assigned, hy_guard_checks(g, value, node, assigned),
                             hy_load(g, previous, NULL).node);

    hy_array_state *state = hy_state_of(g, array);
    g->versions.at[previous].until = phase;
    state->current = hy_version_add(g, (hy_version){array, phase, .value = g->sequential ? node : 0});
    if (value.reduced && hy_shape_equal(&value.reduced->result, &target->shape))
        g->versions.at[state->current].reduced = value.reduced;
    // Streams go straight from a kernel to the file, which holds only one kind of NaN.
    if (target->is_stream && g->sequential) node = hy_code_apply(&g->code, HY_OP_CANONICAL, node, 0, 0);
    hy_outcome outcome = hy_store_outcome(g, state->current, node);
    outcome.region = g->region;
    HY_APPEND(g->arena, g->outcomes, outcome);
}

int hy_version_kept(hy_graph *g, int version) {
    hy_version original = g->versions.at[version];
    if (original.kept) return original.kept;
    const hy_array *array = hy_version_array(g, version);
    int copy = hy_transient_array(g, array->type, array->shape, array->is_stream);
    hy_state_of(g, copy)->boundary = hy_state_of(g, original.array)->boundary;
    hy_state_of(g, copy)->outside = hy_state_of(g, original.array)->outside;
    // The sweep that replaces the array copies it, unless the readers are done in that same sweep.
    int value = hy_load(g, version, NULL).node,
        kept = hy_version_add(g, (hy_version){copy, original.until, .value = value});
    hy_outcome outcome = hy_store_outcome(g, kept, value);
    outcome.if_loaded = outcome.keeps = true;
    HY_APPEND(g->arena, g->outcomes, outcome);
    return g->versions.at[version].kept = kept;
}

int hy_version_before_step(hy_graph *g, int array) {
    int current = hy_version_current(g, array), initial = hy_state_of(g, array)->initial;
    return current == initial ? current : hy_version_kept(g, initial);
}

// The repeat fills the copy, in a routine of its own.
int hy_version_before_round(hy_graph *g, int array) {
    hy_array_state *state = hy_state_of(g, array);
    if (state->old) return state->old;
    const hy_array *original = g->b->program->arrays.at[array];
    int copy = hy_hidden_array(g, original->type, original->shape, false);
    g->b->program->arrays.at[copy]->key = hy_arena_print(g->b->arena, "%s/old/%s", g->name, original->key);
    return state->old = hy_version_current(g, copy);
}
