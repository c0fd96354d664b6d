#include "move/view.h"

#include <string.h>

hy_view hy_view_at(const void *first, const hy_box *box, hy_layout layout, int64_t cell_bytes) {
    return (hy_view){(uintptr_t)first - (uintptr_t)(hy_layout_place(&layout, box) * cell_bytes), layout,
                     cell_bytes};
}

hy_view hy_view_dense(const void *values, const hy_box *box, int64_t cell_bytes) {
    hy_shape shape = hy_box_shape(box);
    return hy_view_at(values, box, hy_layout_dense(&shape), cell_bytes);
}

hy_view hy_view_of_list(uintptr_t origin, const void *places, int64_t cell_bytes) {
    return (hy_view){origin, {{1}}, cell_bytes, .is_list = true, places};
}

hy_view hy_view_renumbered(hy_view view, const hy_box *source, const hy_box *box) {
    const int64_t shift = hy_layout_place(&view.layout, source) - hy_layout_place(&view.layout, box);
    if (view.places)
        view.places += shift;
    else
        view.origin += (uintptr_t)(shift * view.cell_bytes);
    return view;
}

bool hy_view_is_contiguous(const hy_view *view, const hy_box *box) {
    return !view->places && hy_layout_span(&view->layout, box) == hy_box_cells(box);
}

typedef struct {
    int64_t length, to, from; // the strides are in bytes
} dimension;

static void copy_dimensions(hy_device *device, hy_queue queue, char *to, char *from, int64_t bytes,
                            const dimension *outer, int count) {
    if (!count && !device) {
        memcpy(to, from, (size_t)bytes);
    } else if (!count) {
        hy_device_copy(device, queue, to, from, bytes);
    } else if (device && count == 1 && HY_MAX(outer->to, outer->from) <= INT32_MAX) {
        device->copy(device, queue, (hy_copy){to, from, bytes, outer->length, outer->to, outer->from});
    } else {
        for (int64_t n = 0; n < outer->length; n++)
            copy_dimensions(device, queue, to + n * outer->to, from + n * outer->from, bytes, outer + 1,
                            count - 1);
    }
}

void hy_view_copy(hy_device *device, hy_queue queue, hy_view to, hy_view from, const hy_box *box) {
    if (hy_box_is_empty(box)) return;
    int64_t bytes = to.cell_bytes;
    dimension dimensions[HY_MAX_AXES];
    int count = 0;
    for (int axis = 0; axis < HY_MIN(box->axes, HY_MAX_AXES); axis++) {
        dimension own = {hy_range_length(box->along[axis]), to.layout.stride[axis] * bytes,
                         from.layout.stride[axis] * bytes};
        if (own.length == 1) continue;
        if (count && dimensions[count - 1].to == own.length * own.to &&
            dimensions[count - 1].from == own.length * own.from)
            own.length *= dimensions[--count].length;
        dimensions[count++] = own;
    }
    if (count && dimensions[count - 1].to == bytes && dimensions[count - 1].from == bytes)
        bytes *= dimensions[--count].length;
    copy_dimensions(device, queue, hy_view_address(&to, box), hy_view_address(&from, box), bytes, dimensions,
                    count);
}
