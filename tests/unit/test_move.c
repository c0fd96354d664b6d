#include "unit.h"

#include "move/move.h"
#include "numeric/boundary.h"

enum { MOST_RANKS = 8 };

typedef struct {
    int ranks;
    hy_partition partition;
    hy_box wanted[MOST_RANKS];
    hy_move moves[MOST_RANKS];
} job;

static bool holds(const hy_box *box, const hy_box *cell) {
    hy_box both = hy_box_meet(box, cell);
    return !hy_box_is_empty(&both);
}

// What one rank sends to another is what that one expects, in the same order.
static void assert_ends_agree(const job *all, int from, int to) {
    const hy_routes *out = &all->moves[from].out, *in = &all->moves[to].in;
    for (int sent = 0, got = 0;; sent++, got++) {
        while (sent < out->count && out->at[sent].peer != to) sent++;
        while (got < in->count && in->at[got].peer != from) got++;
        assert_int_equal(sent == out->count, got == in->count);
        if (sent == out->count || got == in->count) return;
        assert_memory_equal(out->at[sent].from.along, in->at[got].from.along, sizeof in->at->from.along);
    }
}

static int deliveries(const job *all, const hy_routes *routes, const hy_box *cell) {
    int count = 0;
    HY_EACH (route, *routes) {
        if (!holds(&route->to, cell)) continue;
        hy_box source = *cell;
        for (int axis = 0; axis < cell->axes; axis++) {
            source.along[axis].first += route->from.along[axis].first - route->to.along[axis].first;
            assert_int_equal(source.along[axis].first,
                             hy_wrap(cell->along[axis].first, all->partition.shape.length[axis]));
        }
        assert_int_equal(route->peer, hy_partition_owner(&all->partition, &source));
        count++;
    }
    return count;
}

static void assert_wanted_cells_come_once(const job *all, int rank) {
    const hy_move *move = &all->moves[rank];
    int64_t expected = 0, delivered = 0;
    for (hy_box cell = {0}; hy_box_next_piece(&all->wanted[rank], 1, &cell); expected++)
        assert_int_equal(deliveries(all, &move->in, &cell) + deliveries(all, &move->own, &cell), 1);
    HY_EACH (route, move->in) delivered += hy_box_cells(&route->to);
    HY_EACH (route, move->own) delivered += hy_box_cells(&route->to);
    assert_int_equal(delivered, expected);
}

static void check(job *all) {
    hy_arena arena = {0};
    for (int rank = 0; rank < all->ranks; rank++) {
        all->moves[rank] = (hy_move){0};
        hy_move_add_boxes(&all->moves[rank], &all->partition, rank, (hy_wanted){all->wanted}, &arena);
    }
    for (int rank = 0; rank < all->ranks; rank++) {
        assert_wanted_cells_come_once(all, rank);
        for (int to = 0; to < all->ranks; to++) assert_ends_agree(all, rank, to);
    }
    hy_arena_free(&arena);
}

static void check_halos(int ranks, hy_partition partition, int depth) {
    hy_box whole = hy_box_of(&partition.shape);
    job all = {ranks, partition};
    int depths[HY_MAX_AXES];
    for (int axis = 0; axis < HY_MAX_AXES; axis++) depths[axis] = partition.blocks[axis] ? depth : 0;
    for (int rank = 0; rank < ranks; rank++)
        all.wanted[rank] = hy_box_grow(hy_partition_block(&partition, rank), depths);
    check(&all);
    for (int rank = 0; rank < ranks; rank++) all.wanted[rank] = hy_box_meet(&all.wanted[rank], &whole);
    check(&all);
}

// With ranks that have no rows, slabs thinner than the halo, and halos that wrap more than once.
UNIT_TEST(every_ghost_row_of_a_slab_comes_once_from_its_owner) {
    for (int ranks = 1; ranks <= 7; ranks++)
        for (int rows = 1; rows <= 15; rows++)
            for (int depth = 0; depth <= 9; depth++)
                check_halos(ranks, hy_partition_in_slabs(&(hy_shape){2, {rows, 2}}, ranks), depth);
}

UNIT_TEST(blocks_get_their_faces_edges_and_corners) {
    for (int depth = 1; depth <= 4; depth++) {
        check_halos(8, (hy_partition){{3, {5, 3, 6}}, {2, 2, 2}}, depth);
        check_halos(6, (hy_partition){{3, {2, 3, 7}}, {3, 0, 2}}, depth);
    }
}

UNIT_TEST(any_box_can_be_fetched) {
    job all = {6, {{2, {7, 9}}, {2, 3}}};
    for (uint64_t seed = 0, bits = 0; seed < 50; seed++) {
        for (int n = 0; n < 2 * all.ranks; n++) {
            bits = hy_mix(bits, seed);
            int64_t first = (int64_t)(bits % 16) - 4;
            all.wanted[n / 2].axes = 2;
            all.wanted[n / 2].along[n % 2] = (hy_range){first, first + (int64_t)(bits >> 8) % 11};
        }
        check(&all);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_ghost_row_of_a_slab_comes_once_from_its_owner),
                                       cmocka_unit_test(blocks_get_their_faces_edges_and_corners),
                                       cmocka_unit_test(any_box_can_be_fetched)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
