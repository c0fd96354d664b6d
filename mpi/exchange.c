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

static void add_route(hy_exchange *exchange, const hy_partition *partition, int from, int to,
                      const hy_box *wanted) {
    if (hy_box_is_empty(wanted)) return;
    route r = {exchange, &partition->shape, from, to, hy_partition_block(partition, from), *wanted};
    add_images(&r, 0, r.block, r.block, false);
}

hy_exchange hy_exchange_empty(const hy_world *world, hy_arena *arena) {
    return (hy_exchange){world, arena, .requests = HY_NEW(arena, struct hy_requests, 1)};
}

void hy_exchange_add(hy_exchange *exchange, const hy_partition *partition, const hy_box *wanted) {
    const hy_world *world = exchange->world;
    for (int other = 0; other < world->size; other++) {
        add_route(exchange, partition, other, world->rank, &wanted[world->rank]);
        if (other != world->rank) add_route(exchange, partition, world->rank, other, &wanted[other]);
    }
}

hy_exchange hy_exchange_plan(const hy_world *world, const hy_partition *partition, const hy_box *wanted,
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
