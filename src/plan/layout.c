#include "plan/layout.h"

#include <string.h>

enum { PADDED_FROM = 64, PADDED_TO = 8 };

static hy_layout layout_with_pitch(const hy_shape *shape, int64_t pitch) {
    hy_layout layout = {0};
    int64_t stride = 1;
    for (int axis = shape->axes - 1; axis >= 0; axis--) {
        layout.stride[axis] = stride;
        stride *= axis == shape->axes - 1 ? pitch : shape->length[axis];
    }
    return layout;
}

hy_layout hy_layout_dense(const hy_shape *shape) {
    return layout_with_pitch(shape, shape->length[shape->axes - 1]);
}

hy_layout hy_layout_padded(const hy_shape *shape) {
    int64_t line = shape->length[shape->axes - 1];
    return layout_with_pitch(shape, line < PADDED_FROM ? line : hy_round_up(line, PADDED_TO));
}

hy_layout hy_layout_of(const hy_array *array) {
    return array->is_stream ? hy_layout_dense(&array->shape) : hy_layout_padded(&array->shape);
}

hy_layout hy_layout_of_operand(const hy_program *program, const hy_operand *operand) {
    hy_layout own = hy_layout_of(program->arrays.at[operand->array]), seen = {0};
    for (int axis = 0; axis < HY_MAX_AXES; axis++)
        if (operand->array_axis[axis] >= 0) seen.stride[axis] = own.stride[operand->array_axis[axis]];
    return seen;
}

bool hy_layout_equal(const hy_layout *a, const hy_layout *b) { return !memcmp(a, b, sizeof *a); }

int64_t hy_row_bytes(const hy_array *array) {
    return hy_layout_of(array).stride[0] * hy_type_size(array->type);
}

bool hy_operand_needs_spare(const hy_operand *operand) {
    return operand->written && !hy_reach_is_none(&operand->reach);
}
