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

// A box for each rank. What lies beyond a side comes from the other end of the axis.
typedef struct {
    const hy_box *boxes;
    // If given, only these want theirs. It may leave out other ranks whose boxes miss this rank's block.
    const hy_ints *ranks;
} hy_wanted;

// These are not collective. What lies in a rank's own block stays out of the exchange.
hy_box hy_wanted_by(hy_wanted wanted, int rank);
hy_exchange hy_exchange_plan(const hy_world *world, const hy_partition *partition, hy_wanted wanted,
                             hy_arena *arena);
void hy_exchange_add(hy_exchange *exchange, const hy_partition *partition, hy_wanted wanted); // more of them
void hy_exchange_reverse(hy_exchange *exchange); // then the cells go back to their owners

void hy_exchange_send(hy_exchange *exchange, int peer, const void *data, int64_t bytes);
void hy_exchange_receive(hy_exchange *exchange, int peer, void *data, int64_t bytes);

// Several may be under way, if all ranks begin them in the same order.
void hy_exchange_begin(hy_exchange *exchange);
void hy_exchange_end(hy_exchange *exchange);
