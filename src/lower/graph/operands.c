#include "lower/graph/operands.h"

#include "ir/order.h"
#include "lower/graph/extract.h"
#include "lower/graph/images.h"
#include "lower/graph/indexing.h"
#include "lower/graph/parameters.h"

#include <float.h>
#include <string.h>

static hy_sweep_kind kind_for(const hy_graph *g, const hy_outcome *outcome) {
    if (g->scan.given) return HY_SWEEP_SCAN;
    if (outcome->sliding) return HY_SWEEP_SLIDING;
    if (outcome->scatter) return HY_SWEEP_SCATTER;
    if (outcome->reduced_axes) return HY_SWEEP_AXIS;
    return outcome->region.box.axes ? HY_SWEEP_REGION : HY_SWEEP_PLAIN;
}

hy_assembly hy_assembly_start(hy_graph *g, const hy_outcome *outcome) {
    hy_sweep *sweep = HY_NEW(g->arena, hy_sweep, 1);
    *sweep = (hy_sweep){outcome->shape,
                        outcome->region.box.axes ? outcome->region.box
                                                 : hy_box_of_rows(&outcome->shape, outcome->rows),
                        outcome->reduced_axes,
                        g->outside.value.f64,
                        .code = {.arena = g->arena},
                        .by = outcome->by,
                        .region = outcome->region,
                        .scan = g->scan,
                        .scatter = outcome->scatter,
                        .sliding = outcome->sliding,
                        .kind = kind_for(g, outcome)};
    return (hy_assembly){g, sweep, outcome->streams,
                         .intervals = hy_intervals_over(&sweep->code, sweep->cells, NULL)};
}

static const hy_array *array_of(const hy_assembly *assembly, int array) {
    return assembly->g->b->program->arrays.at[array];
}

static int find_operand(const hy_assembly *assembly, const hy_operand *wanted) {
    hy_count_work(assembly->g->b, assembly->g->at, HY_WORK_PER_ITEM * assembly->sweep->operands.count);
    for (int n = 0; n < assembly->sweep->operands.count; n++) {
        const hy_operand *other = &assembly->sweep->operands.at[n];
        if (other->array == wanted->array && other->indexing == wanted->indexing &&
            other->by_group == wanted->by_group &&
            !memcmp(other->array_axis, wanted->array_axis, sizeof wanted->array_axis))
            return n;
    }
    return -1;
}

static _Noreturn void refuse_stream(const hy_assembly *assembly, const hy_array *array) {
    hy_reject(&assembly->g->b->reader, assembly->g->at,
              "the stream '%s' has the shape %s, so it does not have one task for each row of %s; "
              "to broadcast it, make it a [field]",
              array->name, hy_shape_spell(&array->shape).text, hy_shape_spell(&assembly->sweep->shape).text);
}

static int operand_for(hy_assembly *assembly, int array_id, const hy_access *access) {
    const hy_array *array = array_of(assembly, array_id);
    const hy_shape *shape = &assembly->sweep->shape;
    hy_operand operand = {.array = array_id, .array_axis = {-1, -1, -1, -1}};
    for (int own = 0; own < array->shape.axes; own++) {
        int axis = shape->axes + access->index[own].axis;
        if (axis >= 0 && array->shape.length[own] == shape->length[axis])
            operand.array_axis[axis] = (int8_t)own;
        if (access->index[own].axis != HY_GROUP_NUMBER) continue;
        operand.by_group = true;
        operand.group_axis = (int8_t)own;
    }
    int found = find_operand(assembly, &operand);
    if (found >= 0) return found;
    if (array->is_stream && operand.array_axis[0] != 0) refuse_stream(assembly, array);
    operand.whole = !array->is_stream && (assembly->streams || operand.array_axis[0] != 0);
    const hy_boundaries *boundaries = hy_boundaries_of(assembly->g, array_id);
    for (int axis = 0; axis < HY_MAX_AXES; axis++)
        for (int side = HY_LOW; side <= HY_HIGH; side++) {
            hy_boundary boundary = hy_boundary_at(boundaries, assembly->g->shape.axes, axis, side);
            operand.boundary[axis][side] = boundary == HY_BOUNDARY_ODD ? HY_BOUNDARY_REFLECT : boundary;
        }
    return HY_APPEND(assembly->g->arena, assembly->sweep->operands, operand);
}

// For words that the executor fills in. Gives the first.
static int reserve_arguments(hy_assembly *assembly, int count) {
    int first = assembly->arguments.count, zero = hy_code_constant(&assembly->g->code, HY_F64, 0);
    for (int n = 0; n < count; n++) HY_APPEND(assembly->g->arena, assembly->arguments, zero);
    return first;
}

int hy_indexed_operand_for(hy_assembly *assembly, int array_id, hy_indexing indexing) {
    const hy_array *array = array_of(assembly, array_id);
    hy_operand operand = {
        array_id, {-1, -1, -1, -1}, .read = true, indexing == HY_SCATTERED, .indexing = indexing};
    int found = find_operand(assembly, &operand);
    if (found >= 0) return found;
    if (array->is_stream && array->shape.length[0] != assembly->sweep->shape.length[0])
        refuse_stream(assembly, array);
    operand.footprint =
        reserve_arguments(assembly, indexing == HY_SCATTERED ? HY_BINS_WORDS : HY_FOOTPRINT_WORDS);
    return HY_APPEND(assembly->g->arena, assembly->sweep->operands, operand);
}

// `has_outside` says that beyond a constant side the read has given the section's `outside`.
static int with_boundaries(hy_assembly *assembly, int read, int array, const hy_access *access,
                           bool has_outside) {
    hy_graph *g = assembly->g;
    if (!hy_access_is_shifted(access)) return read;
    hy_boundary sides[HY_MAX_AXES][2];
    for (int axis = 0; axis < g->shape.axes; axis++)
        for (int side = HY_LOW; side <= HY_HIGH; side++) sides[axis][side] = hy_side_of(g, array, axis, side);
    const hy_op outside = hy_outside_of(g, array);
    return hy_value_image(&assembly->sweep->code, read, access, &assembly->sweep->shape,
                          (const hy_boundary(*)[2])sides,
                          has_outside && !hy_state_of(g, array)->outside.opcode ? NULL : &outside);
}

int hy_assemble_load(hy_assembly *assembly, int array, hy_access access) {
    hy_sweep *sweep = assembly->sweep;
    hy_op load = {HY_OP_LOAD, array_of(assembly, array)->type, .id = operand_for(assembly, array, &access)};
    // Offsets along axes that the array lacks do not move the read.
    memcpy(load.access.index, access.index,
           (size_t)array_of(assembly, array)->shape.axes * sizeof *access.index);
    hy_operand *operand = &sweep->operands.at[load.id];
    hy_reach reach = hy_access_reach(&load.access, sweep->shape.axes);
    operand->read = true;
    hy_reach_widen(&operand->reach, &reach);
    return with_boundaries(assembly, hy_code_add(&sweep->code, load), array, &access,
                           !memcmp(&access, &load.access, sizeof access));
}

int hy_assemble_index(hy_assembly *assembly, hy_op index) {
    hy_sweep *sweep = assembly->sweep;
    int offset = hy_access_offset(&index.access, sweep->shape.axes, index.id);
    return hy_shifted_index(&sweep->code, &sweep->shape, index.id, offset,
                            hy_side_of(assembly->g, (int)index.value.bits, index.id, offset > 0));
}

int hy_assemble_gather(hy_assembly *assembly, hy_op gather, int array) {
    hy_sweep *sweep = assembly->sweep;
    int operand = hy_indexed_operand_for(assembly, array, HY_GATHERED);
    hy_op read = {HY_OP_GATHER,
                  gather.type,
                  {gather.operand[0]},
                  .id = operand,
                  {.bits = (uint64_t)sweep->operands.at[operand].footprint}};
    return with_boundaries(assembly, hy_code_add(&sweep->code, read), array, &gather.access, false);
}

void hy_assemble_store(hy_assembly *assembly, int array, int value) {
    hy_sweep *sweep = assembly->sweep;
    hy_type type = array_of(assembly, array)->type;
    hy_access access = hy_access_own(sweep->shape.axes);
    int operand = operand_for(assembly, array, &access), stored = hy_code_cast(&sweep->code, value, type);
    sweep->operands.at[operand].written = true;
    hy_code_add(&sweep->code, (hy_op){HY_OP_STORE, type, {stored}, .id = operand});
}

static int apply(hy_assembly *assembly, hy_opcode opcode, int a, int b) {
    return hy_code_apply(&assembly->sweep->code, opcode, a, b, 0);
}

static int number(hy_assembly *assembly, double value) {
    return hy_code_constant(&assembly->sweep->code, HY_F64, value);
}

static int number_like(hy_assembly *assembly, int model, double value) {
    return hy_code_constant(&assembly->sweep->code, hy_code_op(&assembly->sweep->code, model)->type, value);
}

static int argument(hy_assembly *assembly, int id) {
    return hy_code_add(&assembly->sweep->code, (hy_op){HY_OP_SCALAR, HY_F64, .id = id});
}

// The truth node of an index that is no cell, or 0 if interval arithmetic rules that out. With `any_finite`,
// of one that is not finite.
static int is_no_cell(hy_assembly *assembly, int index, double low, double high, bool any_finite) {
    hy_interval interval = hy_interval_of(&assembly->intervals, index, assembly->g->arena);
    const hy_type type = hy_code_op(&assembly->sweep->code, index)->type;
    // A float32 cannot hold the ends of int32, so it is compared as a float64.
    if (hy_type_round(type, high) != high) index = hy_code_cast(&assembly->sweep->code, index, HY_F64);
    int tests[3], count = 0;
    if (!interval.whole && !any_finite)
        tests[count++] = apply(assembly, HY_OP_EQUAL, apply(assembly, HY_OP_FLOOR, index, 0), index);
    if (interval.low < low)
        tests[count++] = apply(assembly, HY_OP_GREATER_EQUAL, index, number_like(assembly, index, low));
    if (interval.high > high || (interval.maybe_nan && !count))
        tests[count++] = apply(assembly, HY_OP_LESS_EQUAL, index, number_like(assembly, index, high));
    if (!count) return 0;
    int good = tests[--count];
    while (count) good = apply(assembly, HY_OP_AND, good, tests[--count]);
    return apply(assembly, HY_OP_NOT, good, 0);
}

// The same for a position more than a cell outside. NaN is nowhere.
static int is_far_outside(hy_assembly *assembly, int position, double length) {
    hy_interval interval = hy_interval_of(&assembly->intervals, position, assembly->g->arena);
    int below = interval.low < -1 ? apply(assembly, HY_OP_LESS, position, number(assembly, -1)) : 0;
    int above =
        interval.high > length ? apply(assembly, HY_OP_GREATER, position, number(assembly, length)) : 0;
    return below && above ? apply(assembly, HY_OP_OR, below, above) : below + above;
}

int hy_fault_words(hy_assembly *assembly) {
    if (!assembly->has_fault_words)
        assembly->sweep->fault_argument = reserve_arguments(assembly, HY_FAULT_WORDS);
    assembly->has_fault_words = true;
    return assembly->sweep->fault_argument;
}

int hy_assemble_fit(hy_assembly *assembly, hy_op fit) {
    const hy_type_traits *type = &hy_types[array_of(assembly, fit.id)->type];
    const int bad = is_no_cell(assembly, fit.operand[0], type->least, type->greatest, false);
    if (!bad) return fit.operand[0];
    fit.operand[1] = apply(assembly, HY_OP_AND, fit.operand[1], bad);
    fit.value.bits = (uint64_t)hy_fault_words(assembly);
    return hy_code_add(&assembly->sweep->code, fit);
}

int hy_assemble_check(hy_assembly *assembly, hy_op check, int array) {
    const hy_subscript subscript = check.subscript;
    const int index = check.operand[0];
    double length = (double)array_of(assembly, array)->shape.length[subscript.axis];
    int bad = !subscript.interpolates
                  ? is_no_cell(assembly, index, subscript.wraps ? -length : 0, length - 1, false)
              : subscript.wraps ? is_no_cell(assembly, index, -DBL_MAX, DBL_MAX, true)
                                : is_far_outside(assembly, index, length);
    if (!bad) return index;
    check.operand[1] = apply(assembly, HY_OP_AND, check.operand[1], bad);
    check.id = array;
    check.value.bits = (uint64_t)hy_fault_words(assembly);
    return hy_code_add(&assembly->sweep->code, check);
}

// The footprint may begin anywhere along the axis, and go on around its end.
static int wrap_into_footprint(hy_assembly *assembly, int index, double length, int first, bool from_above) {
    hy_code *code = &assembly->sweep->code;
    int period = number(assembly, length), wrapped = index;
    if (from_above) {
        int lowered = apply(assembly, HY_OP_SUBTRACT, index, period);
        wrapped = hy_code_apply(code, HY_OP_SELECT, apply(assembly, HY_OP_GREATER_EQUAL, lowered, first),
                                lowered, index);
    }
    int raised = apply(assembly, HY_OP_ADD, index, period);
    return hy_code_apply(code, HY_OP_SELECT, apply(assembly, HY_OP_LESS, index, first), raised, wrapped);
}

// In a sweep, a PLACE has the index whose interval says what the sweep reaches, and the place that it gives.
int hy_assemble_place(hy_assembly *assembly, hy_op place, int array, hy_indexing indexing) {
    hy_graph *g = assembly->g;
    const hy_shape *shape = &array_of(assembly, array)->shape;
    int axis = place.subscript.axis, index = place.operand[0], held = index;
    place.id = hy_indexed_operand_for(assembly, array, indexing);
    int words = assembly->sweep->operands.at[place.id].footprint;
    double length = (double)shape->length[axis];
    hy_interval interval = hy_interval_of(&assembly->intervals, index, g->arena);
    hy_boundary sides[2] = {HY_BOUNDARY_PERIODIC, HY_BOUNDARY_PERIODIC};
    for (int side = HY_LOW; side <= HY_HIGH && place.subscript.interpolates; side++)
        sides[side] = hy_interp_boundary(g, array, axis, side);

    bool counts_from_end = place.subscript.wraps;
    place.subscript.wraps = false;
    if (sides[HY_LOW] != HY_BOUNDARY_PERIODIC) {
        index = held = hy_index_image(&assembly->sweep->code, index, interval, shape->length[axis], sides);
    } else if (place.subscript.interpolates ? interval.low < 0 || interval.high >= length
                                            : interval.low < 0 && counts_from_end) {
        if (place.subscript.interpolates && (interval.low < -length || interval.high >= 2 * length))
            held = apply(assembly, HY_OP_MODULO, index, number(assembly, length));
        held = wrap_into_footprint(assembly, held, length,
                                   argument(assembly, words + HY_FOOTPRINT_FIRSTS + axis),
                                   place.subscript.interpolates);
        place.subscript.wraps = true;
    }
    if (axis < shape->axes - 1)
        held = apply(assembly, HY_OP_MULTIPLY, held, argument(assembly, words + HY_FOOTPRINT_STRIDES + axis));
    int so_far = axis ? place.operand[1] : argument(assembly, words + HY_FOOTPRINT_ORIGIN);
    place.operand[0] = index;
    place.operand[1] = apply(assembly, HY_OP_ADD, so_far, held);
    return hy_code_add(&assembly->sweep->code, place);
}

void hy_assembly_finish(hy_assembly *assembly) {
    hy_graph *g = assembly->g;
    hy_sweep *sweep = assembly->sweep;
    sweep->argument_count = assembly->arguments.count;
    sweep->arguments =
        hy_extract_scalars(g, &sweep->shape, assembly->arguments.at, NULL, assembly->arguments.count);
    hy_count_work(g->b, g->at, 2 * (sweep->code.ops.count + sweep->arguments.ops.count));
    if (hy_sweep_words(sweep) > HY_WORDS_PER_SWEEP)
        hy_reject(&g->b->reader, g->at,
                  "one pass here needs %d arrays and %d values computed from results, past the limit of "
                  "%d with arrays counted twice; split the stage",
                  sweep->operands.count, sweep->argument_count, HY_WORDS_PER_SWEEP);
    if (g->has_lists) hy_code_order_by_outcomes(&sweep->code);
    HY_EACH (op, sweep->code.ops)
        if (hy_op_is_varied(op)) op->opcode = HY_OP_PARAMETER; // an `outside`
    hy_parameters_to_arguments(sweep, g->outside.opcode == HY_OP_PARAMETER || hy_op_is_varied(&g->outside));
}
