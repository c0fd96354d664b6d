// Messages between ranks that travel together.
#pragma once

#include "base/memory.h"
#include "mpi/world.h"

typedef struct {
    int peer;
    char *data;
    int64_t bytes;
} hy_message;

typedef HY_LIST(hy_message) hy_messages;

typedef struct {
    const hy_world *world;
    hy_arena *arena;
    hy_messages out, in; // both ends list the messages between them in the same order
    struct hy_pending *requests;
} hy_exchange;

// Only the ranks that these name take part.
hy_exchange hy_exchange_empty(const hy_world *world, hy_arena *arena);
void hy_exchange_send(hy_exchange *exchange, int peer, const void *data, int64_t bytes);
void hy_exchange_receive(hy_exchange *exchange, int peer, void *data, int64_t bytes);
// Several may be under way, if all ranks begin them in the same order.
void hy_exchange_begin(hy_exchange *exchange);
void hy_exchange_end(hy_exchange *exchange);

// Collective. Sends at most one message of 64-bit words to each rank, which does not expect it. Gives those
// that have come, in the order of their senders.
hy_messages hy_exchange_unexpected(const hy_world *world, const hy_messages *out, hy_arena *arena);

// Collective. Rank r has the bytes of `all` from offsets[r] to offsets[r + 1], and gets the others.
void hy_exchange_all(const hy_world *world, char *all, const int *offsets);
