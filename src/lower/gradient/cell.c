#include "lower/gradient/cell.h"

#include "ir/derivative.h"

#include <string.h>

hy_cell_code *hy_cell_over(hy_differentiation *d, const hy_shape *shape) {
    hy_sweep *sweep = HY_NEW(d->b->arena, hy_sweep, 1);
    *sweep = (hy_sweep){*shape, hy_box_of(shape)};
    hy_cell_code *cell = HY_NEW(d->b->arena, hy_cell_code, 1);
    *cell = (hy_cell_code){shape->axes ? sweep : NULL, {.arena = d->b->arena}};
    return cell;
}

int hy_cell_variable(const hy_differentiation *d, const hy_cell_code *cell, int node) {
    const hy_op *op = hy_code_op(&cell->code, node);
    if (op->opcode == HY_OP_SCALAR)
        return op->id >= 0 && d->arrays + op->id < d->variables ? d->arrays + op->id : -1;
    if (op->opcode != HY_OP_LOAD && op->opcode != HY_OP_GATHER) return -1;
    const hy_cell_array *array = &cell->arrays.at[op->id];
    return array->role == HY_ADJOINT_ARRAY ? -1 : array->operand.array;
}

// What a loop leaves is taken to depend on all that it assigns.
bool hy_cell_passes_change(const hy_cell_code *cell, int node, int operand) {
    const hy_op *op = hy_code_op(&cell->code, node);
    if (hy_kind_of(op->opcode) == HY_KIND_LOOP) return op->operand[operand] && op->opcode != HY_OP_LOOP;
    return hy_passes_change(&cell->code, node, operand);
}

int hy_cell_number(hy_cell_code *cell, double value) { return hy_code_constant(&cell->code, HY_F64, value); }

int hy_cell_apply(hy_cell_code *cell, hy_opcode opcode, int a, int b) {
    return hy_code_apply(&cell->code, opcode, a, b, 0);
}

int hy_cell_both(hy_cell_code *cell, int a, int b) {
    return a && b ? hy_cell_apply(cell, HY_OP_AND, a, b) : a + b;
}

int hy_cell_where(hy_cell_code *cell, int condition, int value) {
    if (!condition || !value) return value;
    const int zero = hy_code_constant(&cell->code, hy_cell_type(cell, value), 0);
    return hy_code_apply(&cell->code, HY_OP_SELECT, condition, value, zero);
}

int hy_cell_index(hy_cell_code *cell, int axis) {
    return hy_code_add(&cell->code, (hy_op){HY_OP_INDEX, HY_F64, .id = axis, .whole_below = HY_CELL_LIMIT});
}

int hy_cell_slot(hy_cell_code *cell, int slot) {
    return hy_code_add(&cell->code, (hy_op){HY_OP_SCALAR, HY_F64, .id = slot});
}

int hy_cell_place(hy_cell_code *cell, int axis, int index, int before) {
    return hy_code_add(&cell->code,
                       (hy_op){HY_OP_PLACE, HY_F64, {index, before}, .subscript = {(int16_t)axis}});
}

static int add_array(hy_cell_code *cell, hy_operand operand) {
    for (int n = 0; n < cell->arrays.count; n++) {
        const hy_cell_array *known = &cell->arrays.at[n];
        if (known->role == HY_ADJOINT_ARRAY && known->operand.array == operand.array &&
            !memcmp(known->operand.array_axis, operand.array_axis, sizeof operand.array_axis))
            return n;
    }
    return HY_APPEND(cell->code.arena, cell->arrays, (hy_cell_array){operand, HY_ADJOINT_ARRAY});
}

int hy_cell_load(hy_differentiation *d, hy_cell_code *cell, int array, const int8_t *array_axis, int axis,
                 int offset) {
    const int axes = cell->sweep->shape.axes;
    const hy_array *own = hy_array_at(d, array);
    hy_operand operand = {array, {-1, -1, -1, -1}};
    hy_op load = {HY_OP_LOAD, hy_type_computed(own->type), .access = hy_access_own(own->shape.axes)};
    for (int each = 0; each < axes; each++) {
        const int own_axis = array_axis ? array_axis[each] : each;
        operand.array_axis[each] = (int8_t)own_axis;
        if (own_axis >= 0)
            load.access.index[own_axis] =
                (hy_index){(int8_t)(each - axes), (int8_t)(each == axis ? offset : 0)};
    }
    load.id = add_array(cell, operand);
    return hy_code_add(&cell->code, load);
}

int hy_cell_gather(hy_differentiation *d, hy_cell_code *cell, int array, int place) {
    const int id = add_array(cell, (hy_operand){array, {-1, -1, -1, -1}});
    return hy_code_add(
        &cell->code, (hy_op){HY_OP_GATHER, hy_type_computed(hy_array_at(d, array)->type), {place}, .id = id});
}

int hy_cell_group(hy_differentiation *d, hy_cell_code *cell) {
    const hy_grouping *by = &cell->sweep->by;
    HY_EACH (op, cell->code.ops)
        if (op->opcode == HY_OP_LOAD && cell->arrays.at[op->id].role == HY_ADJOINT_ARRAY &&
            hy_array_at(d, cell->arrays.at[op->id].operand.array)->values)
            return (int)(op - cell->code.ops.at);
    double *numbers = HY_NEW(d->b->arena, double, by->groups->length);
    for (int64_t index = 0; index < by->groups->length; index++) numbers[index] = -1;
    HY_EACH (run, by->groups->runs)
        for (int64_t index = run->indices.first; index < run->indices.end; index++)
            numbers[index] = (double)run->group;
    const int array = hy_lasting_array(d, "groups", d->b->program->arrays.count, HY_F64,
                                       (hy_shape){1, {by->groups->length}});
    hy_array_at(d, array)->values = numbers;
    int8_t array_axis[HY_MAX_AXES] = {-1, -1, -1, -1};
    array_axis[by->axis] = 0;
    return hy_cell_load(d, cell, array, array_axis, 0, 0);
}

int hy_cell_read_result(hy_differentiation *d, hy_cell_code *cell, int array) {
    const hy_lines lines = hy_lines_of(cell->sweep);
    int8_t array_axis[HY_MAX_AXES] = {-1, -1, -1, -1};
    int place = 0;
    for (int axis = 0, own = 0; axis < lines.shape.axes; axis++) {
        if (!hy_result_has_axis(&lines, &hy_array_at(d, array)->shape, axis)) continue;
        const bool is_reduced = lines.reduced_axes >> axis & 1;
        if (!is_reduced) array_axis[axis] = (int8_t)own;
        if (lines.by.groups)
            place = hy_cell_place(
                cell, own,
                axis == lines.by.axis
                    ? hy_cell_apply(cell, HY_OP_MAXIMUM, hy_cell_group(d, cell), hy_cell_number(cell, 0))
                : is_reduced ? hy_cell_number(cell, 0)
                             : hy_cell_index(cell, axis),
                place);
        own++;
    }
    return place ? hy_cell_gather(d, cell, array, place) : hy_cell_load(d, cell, array, array_axis, 0, 0);
}
