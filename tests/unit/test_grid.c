#include "unit.h"

#include "base/memory.h"
#include "grid/partition.h"

static void assert_even_cut(int64_t rows, int ranks) {
    hy_partition slabs = hy_partition_in_slabs(&(hy_shape){2, {rows, 3}}, ranks);
    int64_t next = 0, previous = INT64_MAX;
    for (int rank = 0; rank < ranks; rank++) {
        hy_box slab = hy_partition_block(&slabs, rank);
        hy_box last = hy_box_of_cell(&slabs.shape, 3 * slab.along[0].end - 1);
        int64_t length = hy_range_length(slab.along[0]);
        assert_int_equal(slab.along[0].first, next);
        assert_int_equal(hy_box_cells(&slab), 3 * length);
        assert_in_range(length, rows / ranks, HY_MIN(previous, rows / ranks + 1));
        if (length) assert_int_equal(hy_partition_owner(&slabs, &slab), rank);
        if (length) assert_int_equal(hy_partition_owner(&slabs, &last), rank);
        next = slab.along[0].end;
        previous = length;
    }
    assert_int_equal(next, rows);
}

UNIT_TEST(slabs_tile_the_rows_evenly_and_know_their_owners) {
    for (int ranks = 1; ranks <= 20; ranks++)
        for (int rows = 1; rows <= 50; rows++) assert_even_cut(rows, ranks);
}

// Ranks were dealt to the nodes in turn, so those of one node lie 6 apart.
UNIT_TEST(blocks_tile_the_shape_and_each_node_has_a_brick) {
    hy_partition partition = {{3, {7, 5, 43}}, {4, 2, 3}, {2, 2, 1}};
    int by_node[24];
    for (int n = 0; n < 24; n++) by_node[n] = n / 4 + n % 4 * 6;
    hy_arena arena = {0};
    hy_partition_place(&partition, by_node, &arena);
    int64_t cells = 0;
    for (int rank = 0; rank < 24; rank++) {
        hy_box block = hy_partition_block(&partition, rank), first = hy_partition_block(&partition, rank % 6);
        cells += hy_box_cells(&block);
        assert_int_equal(block.along[2].first % HY_LINE_GRAIN, 0);
        assert_int_equal(block.along[2].first, first.along[2].first);
        assert_int_equal(block.along[0].first / 4, first.along[0].first / 4);
    }
    assert_int_equal(cells, hy_shape_cells(&partition.shape));
    for (int64_t flat = 0; flat < cells; flat++) {
        hy_box cell = hy_box_of_cell(&partition.shape, flat);
        hy_box block = hy_partition_block(&partition, hy_partition_owner(&partition, &cell)),
               both = hy_box_meet(&block, &cell);
        assert_int_equal(hy_box_cells(&both), 1);
    }
    hy_arena_free(&arena);
}

UNIT_TEST(rows_may_pass_32_bits) { assert_even_cut(((int64_t)1 << 45) + 12345, 100003); }

static const hy_shape shape = {3, {4, 5, 6}};

// The flat indices of a box's cells, in C order.
static int list_cells(const hy_box *box, int64_t *flat) {
    int count = 0;
    for (int64_t i = box->along[0].first; i < box->along[0].end; i++)
        for (int64_t j = box->along[1].first; j < box->along[1].end; j++)
            for (int64_t k = box->along[2].first; k < box->along[2].end; k++)
                flat[count++] = (i * 5 + j) * 6 + k;
    return count;
}

static void assert_cut_in_order(hy_box box) {
    int64_t expected[300], got[300];
    int cells = list_cells(&box, expected), count = 0;
    for (hy_range run = {0}; hy_box_next_run(&box, &shape, &run);) {
        assert_true(!count || got[count - 1] + 1 < run.first); // or it could have been longer
        for (int64_t cell = run.first; cell < run.end; cell++) got[count++] = cell;
    }
    assert_int_equal(count, cells);
    assert_memory_equal(got, expected, (size_t)cells * sizeof *got);
    for (int most = 1; most <= cells + 1; most++) {
        count = 0;
        for (hy_box piece = {0}; hy_box_next_piece(&box, most, &piece);
             count += list_cells(&piece, got + count))
            assert_in_range(hy_box_cells(&piece), 1, most);
        assert_int_equal(count, cells);
        assert_memory_equal(got, expected, (size_t)cells * sizeof *got);
    }
}

UNIT_TEST(pieces_and_runs_cover_a_box_in_c_order) {
    assert_cut_in_order(hy_box_of(&shape));
    assert_cut_in_order(hy_box_of_rows(&shape, (hy_range){-2, 3}));
    assert_cut_in_order(hy_box_of_rows(&shape, (hy_range){2, 2}));
    assert_cut_in_order((hy_box){3, {{-2, 3}, {1, 4}, {0, 6}}});
    assert_cut_in_order((hy_box){3, {{1, 4}, {0, 5}, {2, 5}}});
    assert_cut_in_order(hy_box_of_cell(&shape, 77));
}

UNIT_TEST(a_box_less_its_interior_is_covered_once) {
    hy_box outer = hy_box_of(&shape), parts[2 * HY_MAX_AXES + 1] = {{3, {{1, 3}, {0, 4}, {2, 5}}}};
    int count = 1 + hy_box_subtract(&outer, &parts[0], parts + 1), covered[120] = {0};
    assert_int_equal(count, 6);
    for (int n = 0; n < count; n++) {
        int64_t flat[120];
        for (int cell = list_cells(&parts[n], flat) - 1; cell >= 0; cell--) covered[flat[cell]]++;
    }
    for (int cell = 0; cell < 120; cell++) assert_int_equal(covered[cell], 1);
}

typedef struct {
    hy_partition partition;
    int parts;
    bool found[4096];
} search;

static bool note_reached(void *context, const hy_box *cells, int rank, hy_box *wanted) {
    search *s = context;
    s->parts++;
    bool reached = hy_box_reaches(wanted, cells, &s->partition.shape);
    if (reached && rank >= 0) s->found[rank] = true;
    return reached;
}

// Around the block in a corner, which has most of them beyond the sides.
UNIT_TEST(a_search_finds_the_neighbours_among_4096_blocks_in_few_visits) {
    search s = {{{3, {100, 90, 333}}, {16, 16, 16}}};
    hy_box wanted = hy_box_grow(hy_partition_block(&s.partition, 0), (int[HY_MAX_AXES]){2, 2, 2});
    hy_partition_search(&s.partition, wanted, note_reached, &s);
    for (int rank = 0; rank < 4096; rank++)
        assert_int_equal(s.found[rank],
                         (rank / 256 + 1) % 16 < 3 && (rank / 16 + 1) % 16 < 3 && (rank + 1) % 16 < 3);
    assert_in_range(s.parts, 27, 250);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(slabs_tile_the_rows_evenly_and_know_their_owners),
        cmocka_unit_test(blocks_tile_the_shape_and_each_node_has_a_brick),
        cmocka_unit_test(rows_may_pass_32_bits),
        cmocka_unit_test(a_search_finds_the_neighbours_among_4096_blocks_in_few_visits),
        cmocka_unit_test(pieces_and_runs_cover_a_box_in_c_order),
        cmocka_unit_test(a_box_less_its_interior_is_covered_once)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
