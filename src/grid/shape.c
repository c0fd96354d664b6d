#include "grid/shape.h"

#include "base/memory.h"

#include <inttypes.h>
#include <stdio.h>

int64_t hy_shape_cells(const hy_shape *shape) {
    return shape->axes ? shape->length[0] * hy_shape_row_cells(shape) : 1;
}

int64_t hy_shape_row_cells(const hy_shape *shape) {
    int64_t cells = 1;
    for (int axis = 1; axis < shape->axes; axis++) cells *= shape->length[axis];
    return cells;
}

bool hy_shape_equal(const hy_shape *a, const hy_shape *b) {
    bool equal = a->axes == b->axes;
    for (int axis = 0; equal && axis < a->axes; axis++) equal = a->length[axis] == b->length[axis];
    return equal;
}

bool hy_shape_broadcast(hy_shape *shape, const hy_shape *other) {
    hy_shape both = {.axes = HY_MAX(shape->axes, other->axes)};
    for (int back = 1; back <= both.axes; back++) {
        int64_t a = back <= shape->axes ? shape->length[shape->axes - back] : 1;
        int64_t b = back <= other->axes ? other->length[other->axes - back] : 1;
        if (a != b && a != 1 && b != 1) return false;
        both.length[both.axes - back] = a == 1 ? b : a;
    }
    *shape = both;
    return true;
}

bool hy_shape_broadcasts_to(const hy_shape *shape, const hy_shape *whole) {
    hy_shape both = *whole;
    return hy_shape_broadcast(&both, shape) && hy_shape_equal(&both, whole);
}

hy_phrase hy_shape_spell(const hy_shape *shape) {
    hy_phrase phrase = {"("};
    size_t used = 1;
    for (int axis = 0; axis < shape->axes; axis++)
        used += (size_t)snprintf(phrase.text + used, sizeof phrase.text - used, "%s%" PRId64,
                                 axis ? ", " : "", shape->length[axis]);
    phrase.text[used] = ')';
    return phrase;
}
