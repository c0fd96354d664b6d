// All that a GPU's walking sweep knows of its loads. This header is also compiled into those kernels.
#pragma once

#include "numeric/type_list.h"

// Cells of one operand, at a fixed place beside the thread's own, in the planes from `low` to `high`. Each
// iteration of the walk loads the last plane, and keeps the others from the iterations before: a register
// queue.
typedef struct {
    int operand;
    hy_type type;
    int dy, dx, cells; // one cell, or an aligned pack
    int low, high;
    int first;  // among the thread's values of its type
    bool leads; // it is first to touch its operand's planes, so it has them prefetched
    bool alone; // no other thread reads these cells, so they need no room in the first cache
} hy_pencil;
