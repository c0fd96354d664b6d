// Where the cells of a box lie in memory, and plain copies between two such places.
#pragma once

#include "device/device.h"
#include "grid/layout.h"

// Where some cells of an array lie.
typedef struct {
    uintptr_t origin; // where cell 0 would be
    hy_layout layout;
    int64_t cell_bytes;
    bool on_host; // in the host's memory, which kernels may not reach
    bool is_list;
    const int64_t *places; // of a list, on the device, or NULL: its cell n is cell places[n] of the layout
} hy_view;

hy_view hy_view_at(const void *first, const hy_box *box, hy_layout layout, int64_t cell_bytes);
hy_view hy_view_dense(const void *values, const hy_box *box, int64_t cell_bytes); // in C order
hy_view hy_view_of_list(uintptr_t origin, const void *places, int64_t cell_bytes);
// The cells of `source`, under the numbers that `box` gives them.
hy_view hy_view_renumbered(hy_view view, const hy_box *source, const hy_box *box);

static inline hy_view hy_view_on_host(hy_view view) {
    view.on_host = true;
    return view;
}

static inline char *hy_view_address(const hy_view *view, const hy_box *box) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return (char *)(view->origin + (uintptr_t)(hy_layout_place(&view->layout, box) * view->cell_bytes));
}

bool hy_view_is_contiguous(const hy_view *view, const hy_box *box);

// In as few pitched copies as the layouts allow. With no device, the host copies at once. It takes no lists.
void hy_view_copy(hy_device *device, hy_queue queue, hy_view to, hy_view from, const hy_box *box);
