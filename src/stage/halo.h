// Brings halos up to date while the interior is computed.
#pragma once

#include "stage/state.h"

typedef struct hy_halo hy_halo;

// The halos that one kernel reads.
typedef struct {
    HY_LIST(hy_halo *) list;
    int depth; // the greatest
    // Rows to fetch beyond each depth. The kernel then also computes rows around the slab, as far as they
    // are `existing`, so that the next launches need no exchange. Set these before adding any.
    int surplus;
    hy_range existing;
} hy_halos;

// Not collective. The kernel reads the operand up to so many rows below and above its own.
void hy_halos_add(hy_run *run, hy_halos *halos, const hy_operand *operand, int below, int above,
                  bool periodic);

typedef void hy_rows_launch(hy_run *run, const void *context, hy_range rows, hy_queue queue);

// Launches over the rows of this rank: with `in_parts`, the interior first and the edges once their
// halos are there. Later work on the main queue follows all of it. Gives the rows computed on each side
// beyond `rows`.
int hy_halos_launch(hy_run *run, const hy_halos *halos, hy_range rows, bool in_parts, hy_rows_launch *launch,
                    const void *context);
