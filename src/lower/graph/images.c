#include "lower/graph/images.h"

#include <stdlib.h>

static int number(hy_code *code, int64_t value) { return hy_code_constant(code, HY_F64, (double)value); }

static int with_number(hy_code *code, hy_opcode opcode, int a, int64_t b) {
    return hy_code_apply(code, opcode, a, number(code, b), 0);
}

int hy_odd_image(hy_code *code, int index, int64_t length) {
    return with_number(code, HY_OP_GREATER_EQUAL, with_number(code, HY_OP_MODULO, index, 2 * length), length);
}

static bool turns_back(hy_boundary boundary, int64_t length) {
    return boundary == HY_BOUNDARY_REFLECT || boundary == HY_BOUNDARY_ODD ||
           (boundary == HY_BOUNDARY_MIRROR && length > 1);
}

static int image_beyond(hy_code *code, int index, bool near, int64_t length, hy_boundary boundary, int side) {
    bool mirrors = boundary == HY_BOUNDARY_MIRROR;
    // The image of x is that of 0, less x.
    boundary = mirrors ? boundary : HY_BOUNDARY_REFLECT;
    int turn = number(code, hy_boundary_image(boundary, !near || side == HY_HIGH, 0, length));
    if (near) return hy_code_apply(code, HY_OP_SUBTRACT, turn, index, 0);
    int folded = with_number(code, HY_OP_MODULO, index, 2 * (length - mirrors));
    return hy_code_apply(code, HY_OP_MINIMUM, folded, hy_code_apply(code, HY_OP_SUBTRACT, turn, folded, 0),
                         0);
}

int hy_index_image(hy_code *code, int index, hy_interval interval, int64_t length,
                   const hy_boundary sides[2]) {
    int image = index;
    if (interval.low < 0 && !turns_back(sides[HY_LOW], length))
        image = with_number(code, HY_OP_MAXIMUM, image, 0);
    else if (interval.low < 0)
        image = hy_code_apply(
            code, HY_OP_SELECT, with_number(code, HY_OP_LESS, index, 0),
            image_beyond(code, index, interval.low > (double)-length, length, sides[HY_LOW], HY_LOW), image);
    if (interval.high >= (double)length && !turns_back(sides[HY_HIGH], length))
        image = with_number(code, HY_OP_MINIMUM, image, length - 1);
    else if (interval.high >= (double)length)
        image = hy_code_apply(code, HY_OP_SELECT, with_number(code, HY_OP_GREATER_EQUAL, index, length),
                              image_beyond(code, index, interval.high < (double)(2 * length - 1), length,
                                           sides[HY_HIGH], HY_HIGH),
                              image);
    return image;
}

int hy_shifted_index(hy_code *code, const hy_shape *shape, int axis, int offset, hy_boundary boundary) {
    int64_t length = shape->length[axis];
    int own = hy_code_add(code, (hy_op){HY_OP_INDEX, HY_F64, .id = axis, .whole_below = (double)length}),
        moved = with_number(code, HY_OP_ADD, own, offset);
    if (boundary == HY_BOUNDARY_PERIODIC) return with_number(code, HY_OP_MODULO, moved, length);
    int image = hy_index_image(code, moved, (hy_interval){offset, (double)(length - 1 + offset)}, length,
                               (hy_boundary[]){boundary, boundary});
    // This changes no value, but lets interval arithmetic see that the image lies in the array.
    return with_number(code, HY_OP_MINIMUM, with_number(code, HY_OP_MAXIMUM, image, 0), length - 1);
}

int hy_value_image(hy_code *code, int read, const hy_access *access, const hy_shape *shape,
                   const hy_boundary sides[HY_MAX_AXES][2], const hy_op *outside) {
    hy_reach constant = {0};
    int value = read;
    for (int axis = 0; axis < shape->axes; axis++) {
        int offset = hy_access_offset(access, shape->axes, axis), side = offset > 0;
        if (sides[axis][side] == HY_BOUNDARY_CONSTANT) constant.cells[axis][side] = (int8_t)abs(offset);
        if (sides[axis][side] != HY_BOUNDARY_ODD || !offset) continue;
        hy_reach margin = {0};
        margin.cells[axis][side] = (int8_t)abs(offset);
        int even = hy_code_inside(code, margin);
        if (abs(offset) > shape->length[axis]) {
            int index = hy_code_add(code, (hy_op){HY_OP_INDEX, HY_F64, .id = axis});
            even = hy_code_apply(
                code, HY_OP_NOT,
                hy_odd_image(code, with_number(code, HY_OP_ADD, index, offset), shape->length[axis]), 0, 0);
        }
        value =
            hy_code_apply(code, HY_OP_SELECT, even, value, hy_code_apply(code, HY_OP_NEGATE, value, 0, 0));
    }
    if (hy_reach_is_none(&constant) || (!outside && value == read)) return value;
    int beyond =
        outside ? hy_code_cast(code, hy_code_add(code, *outside), hy_code_op(code, read)->type) : read;
    return hy_code_apply(code, HY_OP_SELECT, hy_code_inside(code, constant), value, beyond);
}
