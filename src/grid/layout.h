// Where the cells of a shape lie in memory.
#pragma once

#include "grid/partition.h"

typedef struct {
    int64_t stride[HY_MAX_AXES]; // in cells
} hy_layout;

hy_layout hy_layout_dense(const hy_shape *shape);
hy_layout hy_layout_padded(const hy_shape *shape); // long lines start aligned, whatever their length
// All blocks have the layout of the largest with its ghost cells, so that all ranks run the same kernels.
hy_layout hy_layout_of_blocks(const hy_partition *partition);
int hy_layout_room(const hy_partition *partition, int axis); // cells before a block's first, with any padding
int64_t hy_layout_place(const hy_layout *layout, const hy_box *box); // of its first cell
int64_t hy_layout_span(const hy_layout *layout, const hy_box *box);  // from its first cell to past its last
bool hy_layout_equal(const hy_layout *a, const hy_layout *b);
