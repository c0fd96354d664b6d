// Copies boxes of cells between any two places in memory.
#pragma once

#include "device/device.h"
#include "grid/layout.h"

// Where some cells of an array lie.
typedef struct {
    uintptr_t origin; // where cell 0 would be
    hy_layout layout;
    int64_t cell_bytes;
} hy_view;

hy_view hy_view_at(const void *first, const hy_box *box, hy_layout layout, int64_t cell_bytes);
hy_view hy_view_dense(const void *values, const hy_box *box, int64_t cell_bytes); // in C order
// The cells of `source`, under the numbers that `box` gives them.
hy_view hy_view_renumbered(hy_view view, const hy_box *source, const hy_box *box);

static inline char *hy_view_address(const hy_view *view, const hy_box *box) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return (char *)(view->origin + (uintptr_t)(hy_layout_place(&view->layout, box) * view->cell_bytes));
}

// On the main queue, in as few pitched copies as the layouts allow. With no device, the host copies at once.
void hy_view_copy(hy_device *device, hy_view to, hy_view from, const hy_box *box);
