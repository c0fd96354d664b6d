// Brings within a kernel's reach the cells that at() and interp() may ask for.
#pragma once

#include "array/excerpt.h"
#include "exec/sweep/engine.h"

typedef struct {
    int operand;
    // The first that will do:
    enum {
        HY_IN_BATCH,   // of a stream
        HY_IN_BINS,    // writes that may meet
        HY_IN_BLOCK,   // with the `halo`, if it is read
        HY_IN_REPLICA, // the whole array
        HY_IN_EXCERPT,
    } where;
    hy_halo_size halo;
    hy_excerpt excerpt;
    int64_t fetched_after;       // so many changes of the field; -1 for never
    int64_t fetches, *last_seen; // by rank, the last of the fetches in which it was near
    hy_ints wanting;             // the near ranks that need values in this one
    hy_box largest;              // of all ranks, at the start
} hy_footprint;

typedef struct {
    hy_engine *engine;
    const hy_sweep *sweep;
    const hy_partition *partition; // of its cells
    bool in_pipeline;              // then any rank may get any cell
    hy_footprint *at;
    int count;
} hy_footprints;

// These two are not collective.
void hy_footprints_prepare(hy_footprints *footprints,
                           hy_ghosts *ghosts); // the first four members must be set
void hy_footprints_fill_words(const hy_footprints *footprints, const hy_box *cells, hy_word *scalars);

// Before and after a sweep. Ghost cells come with its other halos.
void hy_footprints_fetch(const hy_footprints *footprints);
void hy_footprints_write_back(const hy_footprints *footprints);
