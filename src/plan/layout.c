#include "plan/layout.h"

hy_partition hy_partition_of(const hy_decomposition *decomposition, const hy_shape *shape) {
    HY_EACH (partition, decomposition->in_blocks)
        if (hy_shape_equal(&partition->shape, shape)) return *partition;
    return hy_partition_in_slabs(shape, decomposition->ranks);
}

hy_phrase hy_decomposition_spell(const hy_decomposition *decomposition) {
    hy_partition largest = {0};
    HY_EACH (partition, decomposition->in_blocks)
        if (hy_shape_cells(&partition->shape) >= hy_shape_cells(&largest.shape)) largest = *partition;
    return hy_partition_spell(&largest);
}

hy_partition hy_partition_of_array(const hy_decomposition *decomposition, const hy_array *array) {
    return array->is_stream ? hy_partition_in_slabs(&array->shape, decomposition->ranks)
                            : hy_partition_of(decomposition, &array->shape);
}

hy_layout hy_layout_of(const hy_array *array) {
    return array->is_stream ? hy_layout_dense(&array->shape) : hy_layout_padded(&array->shape);
}

hy_layout hy_layout_held(const hy_partition *partition, const hy_array *array) {
    return hy_partition_is_slabs(partition) ? hy_layout_of(array) : hy_layout_of_blocks(partition);
}

bool hy_rows_are_narrow(const hy_partition *partition) {
    const hy_shape *shape = &partition->shape;
    int64_t pitch = shape->axes == 3 && partition->blocks[2] ? hy_layout_of_blocks(partition).stride[1] : 0;
    return HY_MAX(hy_shape_row_cells(shape), shape->length[1] * pitch) < 1 << 30;
}

bool hy_operand_is_whole(const hy_decomposition *decomposition, const hy_partition *cells,
                         const hy_operand *operand) {
    if (operand->whole || operand->indexing) return operand->whole;
    hy_partition own =
        hy_partition_of_array(decomposition, decomposition->program->arrays.at[operand->array]);
    if (hy_partition_is_slabs(cells) && hy_partition_is_slabs(&own)) return false;
    bool lines_up = hy_shape_equal(&own.shape, &cells->shape);
    for (int axis = 0; axis < cells->shape.axes; axis++) lines_up &= operand->array_axis[axis] == axis;
    return !lines_up;
}

hy_layout hy_layout_of_operand(const hy_decomposition *decomposition, const hy_partition *cells,
                               const hy_operand *operand) {
    const hy_array *array = decomposition->program->arrays.at[operand->array];
    hy_layout own = hy_operand_is_whole(decomposition, cells, operand) ? hy_layout_of(array)
                                                                       : hy_layout_held(cells, array);
    hy_layout seen = {0};
    for (int axis = 0; axis < HY_MAX_AXES; axis++)
        if (operand->array_axis[axis] >= 0) seen.stride[axis] = own.stride[operand->array_axis[axis]];
    return seen;
}

hy_halo_size hy_halo_of_operand(const hy_partition *cells, const hy_sweep *sweep, int operand) {
    const hy_operand *own = &sweep->operands.at[operand];
    hy_halo_size size = {0};
    for (int axis = 0; axis < sweep->shape.axes; axis++) {
        if (!cells->blocks[axis]) continue;
        size.depth[axis] = HY_MAX(own->reach.cells[axis][HY_LOW], own->reach.cells[axis][HY_HIGH]);
        if (size.depth[axis] && own->boundary[axis][HY_LOW] == HY_BOUNDARY_PERIODIC)
            size.periodic |= 1U << axis;
    }
    HY_EACH (op, sweep->code.ops) {
        int shifted = 0;
        for (int axis = 0; op->opcode == HY_OP_LOAD && op->id == operand && axis < sweep->shape.axes; axis++)
            shifted += cells->blocks[axis] && hy_access_offset(&op->access, sweep->shape.axes, axis);
        size.corners |= shifted > 1;
    }
    return size;
}

hy_layout hy_layout_of_result(const hy_program *program, const hy_sweep *sweep) {
    const hy_array *result = program->arrays.at[sweep->folds.at[0].result];
    hy_layout own = hy_layout_of(result), seen = {0};
    hy_lines lines = hy_lines_of(sweep);
    for (int axis = 0, next = 0; axis < sweep->shape.axes; axis++) {
        if (!(sweep->reduced_axes >> axis & 1)) seen.stride[axis] = own.stride[next];
        next += hy_result_has_axis(&lines, &result->shape, axis);
    }
    return seen;
}

int64_t hy_row_bytes(const hy_array *array) {
    return hy_layout_of(array).stride[0] * hy_type_size(array->type);
}

int64_t hy_padded_cells(const hy_array *array) {
    return hy_layout_of(array).stride[0] * array->shape.length[0];
}
