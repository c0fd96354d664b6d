// How one launch covers a box.
#pragma once

#include "grid/box.h"

enum { HY_MOST_FOLDING_BLOCKS = 8192 }; // each has a place for its tallies

typedef struct {
    hy_box cells;  // as the kernel counts them
    int64_t chunk; // the rows that one block walks, if it walks
    int64_t blocks;
    int columns; // of the threads of a block that walks
} hy_grid;
