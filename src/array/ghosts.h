// Brings a kernel's ghost cells up to date while the interior is computed.
#pragma once

#include "array/halo.h"

// All the halos of a run. Kernels that read the same ghost cells share one.
typedef struct {
    hy_arrays *arrays;
    HY_LIST(hy_halo *) all;
    hy_event *before, *after;
} hy_halos;

// The halos that one kernel reads.
typedef struct {
    hy_partition partition; // of the cells that it computes
    hy_shape grain;         // its interior begins and ends at multiples of these, from a block's first cell
    bool in_parts; // it may be launched for the interior first, and for the edges once the halos are there
    // Rows to fetch beyond each depth. The kernel then also computes rows around its slab, as far as they
    // are `existing`, so that the next launches need no exchange.
    int extra_depth;
    hy_range existing;
    HY_LIST(hy_halo *) list;
    hy_halo_size size;               // the greatest, without the extra depth
    int64_t waiting[HY_MAX_AXES][2]; // cells at each side of the block whose computed indices may leave it
} hy_ghosts;

hy_ghosts hy_ghosts_of(const hy_partition *partition, hy_shape grain, bool in_parts);

// These are not collective. The kernel reads so far beyond the cells that it computes.
void hy_ghosts_add(hy_halos *halos, hy_ghosts *ghosts, int array, hy_halo_size size);
// Keeps the interior within a box around the middle of the rank's block for which the test holds.
typedef bool hy_box_test(const void *context, const hy_box *cells);
void hy_ghosts_limit_interior(hy_ghosts *ghosts, int rank, hy_box_test *test, const void *context);
// Those of a rank's cells that are computed while its halos travel. It may be empty.
hy_box hy_ghosts_interior(const hy_ghosts *ghosts, const hy_box *cells, int rank);

typedef struct {
    void (*call)(const void *context, const hy_box *cells, hy_queue queue);
    const void *context;
} hy_box_launch;

// Launches over these cells of this rank. Moves that wait in the mover travel with the halos. Later work on
// the main queue follows all of it. Gives the rows computed beyond them.
int hy_ghosts_launch(hy_halos *halos, const hy_ghosts *ghosts, hy_box cells, hy_box_launch launch);
