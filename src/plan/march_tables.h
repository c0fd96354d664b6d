// A march takes a tile through several steps in one pass along axis 0. Each sweep of each step is a
// level, which trails the levels before it by a few planes. These tables are all that a march kernel
// knows of that. This header is also compiled into those kernels.
#pragma once

#include "numeric/boundary.h"

enum { HY_Z, HY_Y, HY_X }; // a field of two axes has one cell along y

// An array that the march touches.
typedef struct {
    int bytes;
    bool whole; // every rank has all of it, and no ghost cells
    int64_t stride[3];
    hy_boundary boundary[3][2];
} hy_march_array;

// An array's values between two stores. When the march is at plane t, the newest plane of them is t - lag.
typedef struct {
    int array;
    bool loaded, stored; // it comes from memory; it goes there
    int lag;
    int ages;         // planes kept
    int margin[3][2]; // cells needed around the tile
    // On a GPU, threads swap the cells at their borders once, when a plane reaches this age:
    int spread[3][2];
    int spread_age[3];
    int spread_until[3]; // the age at which borders are last read
    bool corners;        // some read is off both the thread's rows and its columns
    int offset;          // of its ring or its borders, in bytes
} hy_march_version;

typedef struct {
    int sweep;
    int lag;
    int links;   // its first link; one follows for each operand of the sweep
    int scalars; // its first word
    int margin[3][2];
} hy_march_level;

// Versions; -1 for none.
typedef struct {
    int read, write;
} hy_march_link;

// A tile that has only `columns` left to store would idle most of a GPU's lanes. So each warp lies across
// several such tiles, one above the other, and each of those gets this many lanes.
HY_CONSTEXPR int hy_march_lanes(int columns, int margins, int width) {
    return (columns + margins + width - 1) / width;
}

// The thread blocks for so many cells along y and x.
HY_CONSTEXPR int64_t hy_march_blocks(int64_t rows, int64_t columns, int tile_rows, int tile_columns,
                                     int width) {
    const int64_t down = (rows + tile_rows - 1) / tile_rows, before = (columns - 1) / tile_columns;
    const int stack =
        32 / hy_march_lanes((int)(columns - before * tile_columns), 32 * width - tile_columns, width);
    return before * down + (down + stack - 1) / stack;
}
