#include "mpi/exchange.h"

#include "mpi/communicator.h"

#include <stdlib.h>

struct hy_pending {
    HY_LIST(MPI_Request) list;
};

hy_exchange hy_exchange_empty(const hy_world *world, hy_arena *arena) {
    return (hy_exchange){world, arena, .requests = HY_NEW(arena, struct hy_pending, 1)};
}

void hy_exchange_send(hy_exchange *exchange, int peer, const void *data, int64_t bytes) {
    HY_APPEND(exchange->arena, exchange->out, (hy_message){peer, (char *)data, bytes});
}

void hy_exchange_receive(hy_exchange *exchange, int peer, void *data, int64_t bytes) {
    HY_APPEND(exchange->arena, exchange->in, (hy_message){peer, data, bytes});
}

static MPI_Request *next_request(hy_exchange *exchange) {
    int added = HY_APPEND(exchange->arena, exchange->requests->list, MPI_REQUEST_NULL);
    return &exchange->requests->list.at[added];
}

void hy_exchange_begin(hy_exchange *exchange) {
    MPI_Comm ranks = hy_mpi_of(exchange->world);
    HY_EACH (message, exchange->in)
        for (int64_t done = 0; done < message->bytes; done += HY_LONGEST_MESSAGE)
            MPI_Irecv(message->data + done, hy_next_message_bytes(message->bytes, done), MPI_BYTE,
                      message->peer, HY_TAG_HALO, ranks, next_request(exchange));
    HY_EACH (message, exchange->out)
        for (int64_t done = 0; done < message->bytes; done += HY_LONGEST_MESSAGE)
            MPI_Isend(message->data + done, hy_next_message_bytes(message->bytes, done), MPI_BYTE,
                      message->peer, HY_TAG_HALO, ranks, next_request(exchange));
}

void hy_exchange_end(hy_exchange *exchange) {
    struct hy_pending *requests = exchange->requests;
    if (requests->list.count) MPI_Waitall(requests->list.count, requests->list.at, MPI_STATUSES_IGNORE);
    requests->list.count = 0;
}

static void receive_any(MPI_Comm ranks, int tag, hy_messages *in, hy_arena *arena) {
    int found, words;
    MPI_Status status;
    MPI_Iprobe(MPI_ANY_SOURCE, tag, ranks, &found, &status);
    if (!found) return;
    MPI_Get_count(&status, MPI_INT64_T, &words);
    int64_t *data = HY_NEW(arena, int64_t, words);
    MPI_Recv(data, words, MPI_INT64_T, status.MPI_SOURCE, tag, ranks, MPI_STATUS_IGNORE);
    HY_APPEND(arena, *in, (hy_message){status.MPI_SOURCE, (char *)data, words * (int64_t)sizeof *data});
}

static int by_peer(const void *a, const void *b) {
    return ((const hy_message *)a)->peer - ((const hy_message *)b)->peer;
}

// The NBX protocol: a rank enters a barrier once its own messages have been taken, and listens until all
// have. So its work does not grow with the number of ranks.
hy_messages hy_exchange_unexpected(const hy_world *world, const hy_messages *out, hy_arena *arena) {
    MPI_Comm ranks = hy_mpi_of(world);
    // A rank may begin the next round while another still listens in this one.
    const int tag = HY_TAG_UNEXPECTED + (int)(world->communicator->unexpected_rounds++ % 2);
    MPI_Request *sends = HY_NEW(arena, MPI_Request, out->count + 1), *barrier = sends + out->count;
    for (int n = 0; n < out->count; n++)
        MPI_Issend(out->at[n].data, (int)(out->at[n].bytes / (int64_t)sizeof(int64_t)), MPI_INT64_T,
                   out->at[n].peer, tag, ranks, &sends[n]);
    hy_messages in = {0};
    for (int sent = 0; !sent; MPI_Testall(out->count, sends, &sent, MPI_STATUSES_IGNORE))
        receive_any(ranks, tag, &in, arena);
    MPI_Ibarrier(ranks, barrier);
    for (int done = 0; !done; MPI_Test(barrier, &done, MPI_STATUS_IGNORE))
        receive_any(ranks, tag, &in, arena);
    if (in.count) qsort(in.at, (size_t)in.count, sizeof *in.at, by_peer);
    return in;
}

void hy_exchange_all(const hy_world *world, char *all, const int *offsets) {
    int *counts = hy_allocate((size_t)world->size, sizeof *counts);
    for (int rank = 0; rank < world->size; rank++) counts[rank] = offsets[rank + 1] - offsets[rank];
    MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_BYTE, all, counts, offsets, MPI_BYTE, hy_mpi_of(world));
    free(counts);
}
