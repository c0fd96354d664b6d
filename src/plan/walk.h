// Plans a single sweep with offsets on a GPU. Each thread walks along axis 0 with a few cells of a line,
// keeps its own column in registers, and finds its other neighbours in the cache. So no thread idles in a
// margin, and none waits at a barrier.
#pragma once

#include "plan/card.h"
#include "plan/launch_grid.h"
#include "plan/layout.h"
#include "plan/pencil_tables.h"

typedef struct {
    int width;         // cells of a thread; 0 if the sweep does not walk
    int columns, rows; // threads of a block
    bool narrows;      // a launch over short lines has fewer columns, and more rows
    int chunk;         // the most planes that a block walks
    int filling;       // planes that a chunk loads before its first iteration
    bool in_patches;   // or else all tiles go through axis 0 together
    int ahead;         // planes that are prefetched
    bool evicts;       // what no other thread reads leaves the caches first, so that neighbours' cells stay
    int blocks;        // that share a multiprocessor, which caps their registers
    HY_LIST(hy_pencil) pencils; // in the order of their first use
    hy_ints reads;              // for each load and each of a thread's cells, which of its values that is
    hy_ints loaded_by;          // for each load, how many pencils are loaded by then
    int values[HY_ARRAY_TYPES]; // of a thread
} hy_walk;

hy_walk hy_walk_of(const hy_program *program, const hy_sweep *sweep, const hy_partition *partition,
                   const hy_card *card, hy_arena *arena);
hy_grid hy_walk_grid(const hy_walk *walk, const hy_sweep *sweep, const hy_box *cells, int resident);
