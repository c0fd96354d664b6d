#include "grid/layout.h"

#include <string.h>

enum { PADDED_FROM = 64, PADDED_TO = 8, LONG_LINE = 256, CACHE_LINE_CELLS = 32 };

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

// Packs are read whole.
int hy_layout_room(const hy_partition *partition, int axis) {
    return (int)hy_round_up(partition->room[axis], axis == partition->shape.axes - 1 ? HY_LINE_GRAIN : 1);
}

// The ghost cells before a line lie in the padding of the line before it, so that its own cells start
// aligned.
hy_layout hy_layout_of_blocks(const hy_partition *partition) {
    hy_shape held = hy_partition_largest(partition);
    const int last = held.axes - 1;
    for (int axis = 1; axis <= last; axis++) held.length[axis] += 2L * hy_layout_room(partition, axis);
    if (!last || !partition->blocks[last]) return hy_layout_padded(&held);
    return layout_with_pitch(
        &held, hy_round_up(held.length[last], held.length[last] < LONG_LINE ? PADDED_TO : CACHE_LINE_CELLS));
}

int64_t hy_layout_place(const hy_layout *layout, const hy_box *box) {
    int64_t place = 0;
    for (int axis = 0; axis < box->axes; axis++) place += box->along[axis].first * layout->stride[axis];
    return place;
}

int64_t hy_layout_span(const hy_layout *layout, const hy_box *box) {
    int64_t span = 1;
    for (int axis = 0; axis < box->axes; axis++)
        span += (hy_range_length(box->along[axis]) - 1) * layout->stride[axis];
    return hy_box_is_empty(box) ? 0 : span;
}

bool hy_layout_equal(const hy_layout *a, const hy_layout *b) { return !memcmp(a, b, sizeof *a); }
