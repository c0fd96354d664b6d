// How one launch covers a box.
#pragma once

#include "grid/box.h"

enum { HY_MOST_FOLDING_BLOCKS = 8192 }; // each has a place for its tallies

typedef struct {
    int64_t down, across;
} hy_tiles;

typedef struct {
    hy_box cells;  // as the kernel counts them
    int64_t chunk; // the rows that one block walks, if it walks
    int64_t blocks;
    int columns;    // of the threads of a block that walks
    int64_t pieces; // of a walk, its tiles times its chunks, which the blocks take in turn
    hy_tiles patch; // of a walk, the tiles that go through axis 0 together
} hy_grid;
