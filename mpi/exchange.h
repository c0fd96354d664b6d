// Fetches a box of an array for each rank, from whichever ranks own its cells.
#pragma once

#include "base/memory.h"
#include "grid/partition.h"
#include "mpi/world.h"

// Cells that travel together.
typedef struct {
    int peer;
    hy_box box;    // as this rank numbers them
    hy_box source; // as their owner does
    // The message, which the caller places before the exchange begins:
    char *data;
    int64_t bytes;
} hy_parcel;

typedef HY_LIST(hy_parcel) hy_parcels;

typedef struct {
    const hy_world *world;
    hy_arena *arena;
    hy_parcels out, in; // both ends list the parcels between them in the same order
    hy_parcels own;     // from this rank's block to its own ghost cells, which the caller copies
    struct hy_requests *requests;
} hy_exchange;

hy_exchange hy_exchange_empty(const hy_world *world, hy_arena *arena); // not collective

// Not collective. `wanted` has a box for each rank. What lies in the rank's own block stays out of the
// exchange, and what lies beyond a side comes from the other end of the axis.
hy_exchange hy_exchange_plan(const hy_world *world, const hy_partition *partition, const hy_box *wanted,
                             hy_arena *arena);
void hy_exchange_add(hy_exchange *exchange, const hy_partition *partition,
                     const hy_box *wanted);      // more of them
void hy_exchange_reverse(hy_exchange *exchange); // then the cells go back to their owners

// Several may be under way, if all ranks begin them in the same order.
void hy_exchange_begin(hy_exchange *exchange);
void hy_exchange_end(hy_exchange *exchange);
