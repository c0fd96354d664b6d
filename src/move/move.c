#include "move/move.h"

#include "numeric/boundary.h"

// The cells of one rank's block that another wants.
typedef struct {
    hy_move *move;
    hy_arena *arena;
    const hy_shape *shape;
    int own, owner, reader;
    hy_box block, wanted;
} pairing;

// Meets the wanted box with each periodic image of the block, an axis at a time.
static void add_images(const pairing *p, int axis, hy_route route) {
    if (axis >= HY_MIN(route.to.axes, HY_MAX_AXES)) {
        hy_routes *routes = p->owner == p->reader ? &p->move->own
                            : p->owner == p->own  ? &p->move->out
                                                  : &p->move->in;
        route.peer = p->owner == p->own ? p->reader : p->owner;
        HY_APPEND(p->arena, *routes, route);
        return;
    }
    const hy_range block = p->block.along[axis], wanted = p->wanted.along[axis];
    const int64_t length = p->shape->length[axis];
    for (int64_t shift = wanted.first - hy_wrap(wanted.first, length); shift < wanted.end; shift += length) {
        const hy_range image = hy_range_meet(wanted, (hy_range){block.first + shift, block.end + shift});
        route.to.along[axis] = image;
        route.from.along[axis] = (hy_range){image.first - shift, image.end - shift};
        if (hy_range_length(image)) add_images(p, axis + 1, route);
    }
}

static void add_routes(const pairing *p) { add_images(p, 0, (hy_route){.from = p->block, p->block}); }

static bool add_owner(void *incoming, const hy_box *cells, int rank, hy_box *wanted) {
    pairing *p = incoming;
    if (!hy_box_reaches(wanted, cells, p->shape)) return false;
    p->owner = rank;
    p->block = *cells;
    if (rank >= 0) add_routes(p);
    return true;
}

void hy_move_add_boxes(hy_move *move, const hy_partition *partition, int rank, hy_wanted wanted,
                       hy_arena *arena) {
    pairing in = {move, arena, &partition->shape, rank, .reader = rank},
            out = {move, arena, &partition->shape, rank, rank, .block = hy_partition_block(partition, rank)};
    for (int n = 0; n < (wanted.ranks ? wanted.ranks->count : hy_partition_ranks(partition)); n++) {
        out.reader = wanted.ranks ? wanted.ranks->at[n] : n;
        in.wanted = out.wanted = wanted.boxes[out.reader];
        if (hy_box_is_empty(&out.wanted)) continue;
        if (out.reader == rank)
            hy_partition_search(partition, in.wanted, add_owner, &in);
        else
            add_routes(&out);
    }
}

void hy_move_reverse(hy_move *move) {
    *move = (hy_move){move->cell_bytes, move->is_list, move->in, move->out, move->own};
    hy_routes *lists[] = {&move->out, &move->in, &move->own};
    for (int n = 0; n < HY_COUNT(lists); n++)
        HY_EACH (route, *lists[n])
            *route = (hy_route){route->peer, route->to, route->from, route->is_stretch};
}

void hy_move_clear(hy_move *move) { move->out.count = move->in.count = move->own.count = 0; }
