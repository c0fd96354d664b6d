#include "mpi/exchange.h"

#include "mpi/communicator.h"
#include "numeric/boundary.h"

struct hy_requests {
    HY_LIST(MPI_Request) list;
};

typedef struct {
    hy_exchange *exchange;
    const hy_shape *shape;
    int from, to;
    hy_box block, wanted;
} route;

static void add_parcel(const route *r, hy_box box, hy_box source, bool wraps) {
    hy_exchange *exchange = r->exchange;
    if (r->to != exchange->world->rank)
        HY_APPEND(exchange->arena, exchange->out, (hy_parcel){r->to, source, source});
    else if (r->from != r->to)
        HY_APPEND(exchange->arena, exchange->in, (hy_parcel){r->from, box, source});
    else if (wraps)
        HY_APPEND(exchange->arena, exchange->own, (hy_parcel){r->from, box, source});
}

// Meets the wanted box with each periodic image of the block, an axis at a time.
static void add_images(const route *r, int axis, hy_box box, hy_box source, bool wraps) {
    if (axis >= HY_MIN(box.axes, HY_MAX_AXES)) {
        add_parcel(r, box, source, wraps);
        return;
    }
    hy_range block = r->block.along[axis], wanted = r->wanted.along[axis];
    int64_t length = r->shape->length[axis];
    for (int64_t shift = wanted.first - hy_wrap(wanted.first, length); shift < wanted.end; shift += length) {
        box.along[axis] = hy_range_meet(wanted, (hy_range){block.first + shift, block.end + shift});
        source.along[axis] = (hy_range){box.along[axis].first - shift, box.along[axis].end - shift};
        if (hy_range_length(box.along[axis])) add_images(r, axis + 1, box, source, wraps || shift);
    }
}

static bool add_owner(void *incoming, const hy_box *cells, int rank, hy_box *wanted) {
    route *r = incoming;
    if (!hy_box_reaches(wanted, cells, r->shape)) return false;
    r->from = rank;
    r->block = *cells;
    if (rank >= 0) add_images(r, 0, r->block, r->block, false);
    return true;
}

hy_box hy_wanted_by(hy_wanted wanted, int rank) {
    bool wants = !wanted.ranks;
    for (int n = 0; !wants && n < wanted.ranks->count; n++) wants = wanted.ranks->at[n] == rank;
    return wants ? wanted.boxes[rank] : (hy_box){wanted.boxes[rank].axes};
}

hy_exchange hy_exchange_empty(const hy_world *world, hy_arena *arena) {
    return (hy_exchange){world, arena, .requests = HY_NEW(arena, struct hy_requests, 1)};
}

void hy_exchange_add(hy_exchange *exchange, const hy_partition *partition, hy_wanted wanted) {
    const int own = exchange->world->rank;
    route in = {exchange, &partition->shape, .to = own, .wanted = hy_wanted_by(wanted, own)};
    hy_partition_search(partition, in.wanted, add_owner, &in);

    route out = {exchange, &partition->shape, own, .block = hy_partition_block(partition, own)};
    for (int n = 0; n < (wanted.ranks ? wanted.ranks->count : exchange->world->size); n++) {
        out.to = wanted.ranks ? wanted.ranks->at[n] : n;
        out.wanted = wanted.boxes[out.to];
        if (out.to != own && !hy_box_is_empty(&out.wanted)) add_images(&out, 0, out.block, out.block, false);
    }
}

hy_exchange hy_exchange_plan(const hy_world *world, const hy_partition *partition, hy_wanted wanted,
                             hy_arena *arena) {
    hy_exchange exchange = hy_exchange_empty(world, arena);
    hy_exchange_add(&exchange, partition, wanted);
    return exchange;
}

void hy_exchange_reverse(hy_exchange *exchange) {
    hy_parcels out = exchange->in;
    exchange->in = exchange->out;
    exchange->out = out;
}

static MPI_Request *next_request(hy_exchange *exchange) {
    int added = HY_APPEND(exchange->arena, exchange->requests->list, MPI_REQUEST_NULL);
    return &exchange->requests->list.at[added];
}

void hy_exchange_begin(hy_exchange *exchange) {
    MPI_Comm ranks = hy_mpi_of(exchange->world);
    HY_EACH (parcel, exchange->in)
        for (int64_t done = 0; done < parcel->bytes; done += HY_LONGEST_MESSAGE)
            MPI_Irecv(parcel->data + done, hy_piece(parcel->bytes, done), MPI_BYTE, parcel->peer, HY_TAG_HALO,
                      ranks, next_request(exchange));
    HY_EACH (parcel, exchange->out)
        for (int64_t done = 0; done < parcel->bytes; done += HY_LONGEST_MESSAGE)
            MPI_Isend(parcel->data + done, hy_piece(parcel->bytes, done), MPI_BYTE, parcel->peer, HY_TAG_HALO,
                      ranks, next_request(exchange));
}

void hy_exchange_end(hy_exchange *exchange) {
    struct hy_requests *requests = exchange->requests;
    if (requests->list.count) MPI_Waitall(requests->list.count, requests->list.at, MPI_STATUSES_IGNORE);
    requests->list.count = 0;
}

void hy_exchange_send(hy_exchange *exchange, int peer, const void *data, int64_t bytes) {
    HY_APPEND(exchange->arena, exchange->out, (hy_parcel){peer, .data = (void *)data, bytes});
}

void hy_exchange_receive(hy_exchange *exchange, int peer, void *data, int64_t bytes) {
    HY_APPEND(exchange->arena, exchange->in, (hy_parcel){peer, .data = data, bytes});
}
