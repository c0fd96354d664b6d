// Tilings and marches, as text. Each march is given its size, so the cost model has no say here.
#include "unit.h"

#include "lower/lower.h"
#include "plan/print.h"

static hy_arena arena;
static const hy_card cpu = {.is_gpu = false}, gpu = {.is_gpu = true};

static const hy_program *build(const char *config) {
    hy_error error = {0};
    hy_program_request request = {&(hy_options){.config = "job.ini"}, config, strlen(config)};
    const hy_program *program = hy_program_build(&request, &arena, &error);
    if (!program) fail_msg("%s", error.message);
    return program;
}

static const char *keep(hy_text *text) {
    const char *kept = hy_arena_string(&arena, text->data, text->length);
    hy_text_free(text);
    return kept;
}

// Of the first stage's only sweep.
static const char *tiling_of(const char *config, const hy_card *card) {
    const hy_program *program = build(config);
    const hy_routine *body = &program->stages.at[0]->body;
    assert_int_equal(body->count, 1);
    const hy_decomposition alone = {program, 1, 1};
    hy_tiling tiling = hy_tiling_of(&alone, body->at[0].sweeps.at[0], false, card, &arena);
    hy_text text = {0};
    hy_print_tiling(&text, program, &tiling);
    return keep(&text);
}

// Of the first stage.
static const char *march_of(const char *config, const hy_card *card, hy_march_size size) {
    const hy_program *program = build(config);
    const hy_decomposition alone = {program, 1, 1};
    hy_march march;
    if (hy_march_link_levels(&march, &alone, program->stages.at[0], card->is_gpu, size.depth, &arena))
        assert_true(hy_march_resize(&march, size));
    else
        march.size.depth = 0;
    hy_text text = {0};
    hy_print_march(&text, program, &march);
    return keep(&text);
}

static const char five_point[] = "[field u]\n"
                                 "shape = 40, 128\n"
                                 "type = float32\n"
                                 "[stencil s]\n"
                                 "boundary = fixed\n"
                                 "do = u = u[-1, 0] + u[1, 0] + u[0, -1] + u[0, 1]\n";

UNIT_TEST(a_sweep_is_flat_unless_something_tells_its_axes_apart) {
    assert_string_equal(tiling_of("[field u]\nshape = 4, 6\n[loop s]\ndo = u = 2 * u\n", &cpu),
                        "  sweep over (24), 1 at a time\n"
                        "    u goes into the buffer of u\n");
    assert_string_equal(tiling_of("[field u]\nshape = 4, 6\n[loop s]\ndo = u = j * u\n", &cpu),
                        "  sweep over (4, 6), 1 at a time\n"
                        "    u goes into the buffer of u\n");
}

UNIT_TEST(a_field_that_neighbours_read_goes_into_its_spare) {
    assert_string_equal(tiling_of(five_point, &cpu), "  sweep over (40, 128), 1 at a time\n"
                                                     "    u goes into the spare of u\n");
}

// Only the cell itself reads `before`, so the new `u` can overwrite it.
UNIT_TEST(a_copy_swaps_buffers) {
    const char *config = "[field u, before]\n"
                         "shape = 4, 6\n"
                         "[stencil s]\n"
                         "boundary = periodic\n"
                         "do =\n"
                         "  next = u[-1, 0] + u[1, 0] - before\n"
                         "  before = u\n"
                         "  u = next\n";
    assert_string_equal(tiling_of(config, &cpu), "  sweep over (4, 6), 1 at a time\n"
                                                 "    u goes into the buffer of before\n"
                                                 "    before inherits the buffer of u\n");
}

// A pack of 16 bytes holds four cells. It is queued over three planes, and lacks one cell on each side.
UNIT_TEST(a_walk_queues_its_own_column) {
    assert_contains(tiling_of(five_point, &gpu), " threads\n"
                                                 "    pencil of u: z -1 to 1, y 0, x 0 to 3\n"
                                                 "    pencil of u: z 0 to 0, y 0, x -1 to -1\n"
                                                 "    pencil of u: z 0 to 0, y 0, x 4 to 4\n"
                                                 "    u goes into the spare of u\n");
}

// A CPU's margins lie around the tile. A GPU's lie within the warp's 128 columns, in whole packs of four.
UNIT_TEST(each_step_lags_by_one_plane_and_needs_one_cell_less) {
    const char *tables = "    level of sweep 0, lag 1, z margin 2:2, x margin 2:2\n"
                         "    level of sweep 0, lag 2, z margin 1:1, x margin 1:1\n"
                         "    level of sweep 0, lag 3\n"
                         "    version of u, loaded, lag 0, 3 planes, z margin 3:3, x margin 3:3\n"
                         "    version of u, lag 1, 3 planes, z margin 2:2, x margin 2:2\n"
                         "    version of u, lag 2, 3 planes, z margin 1:1, x margin 1:1\n"
                         "    version of u, stored, lag 3, 1 plane\n";
    assert_string_equal(
        march_of(five_point, &cpu, (hy_march_size){.depth = 3, .width = 64, .height = 1}),
        hy_arena_print(&arena, "  march of depth 3, tile 1 x 64, lead 3, trail 3\n%s", tables));
    assert_string_equal(
        march_of(five_point, &gpu,
                 (hy_march_size){.depth = 3, .width = 4, .height = 1, .warps = 1, .ahead = 2}),
        hy_arena_print(&arena, "  march of depth 3, tile 1 x 120, lead 3, trail 3\n%s", tables));
}

// One plane for the offset along z, and one more for the row that another warp holds. The block has 16 x 64
// cells, and its margins lie only on the sides that are read.
UNIT_TEST(rows_of_other_warps_come_a_plane_late) {
    const char *config = "[field u]\n"
                         "shape = 20, 30, 70\n"
                         "[stencil s]\n"
                         "boundary = periodic\n"
                         "do = u = u[1, 1, 0] + u[-1, 0, -1]\n";
    assert_string_equal(
        march_of(config, &gpu, (hy_march_size){.depth = 2, .width = 2, .height = 2, .warps = 8, .ahead = 2}),
        "  march of depth 2, tile 14 x 62, lead 2, trail 4\n"
        "    level of sweep 0, lag 2, z margin 1:1, y margin 0:1, x margin 1:0\n"
        "    level of sweep 0, lag 4\n"
        "    version of u, loaded, lag 0, 4 planes, z margin 2:2, y margin 0:2, x margin 2:0\n"
        "    version of u, lag 2, 4 planes, z margin 1:1, y margin 0:1, x margin 1:0\n"
        "    version of u, stored, lag 4, 1 plane\n");
}

// One sweep looks ahead and the other back, so neither lags nor margins grow with the depth.
UNIT_TEST(opposite_offsets_of_two_sweeps_cancel) {
    const char *config = "[field e, h]\n"
                         "shape = 40, 64\n"
                         "[stencil s]\n"
                         "boundary = periodic\n"
                         "do =\n"
                         "  e = e + h[1, 0]\n"
                         "  h = h + e[-1, 0]\n";
    assert_string_equal(march_of(config, &cpu, (hy_march_size){.depth = 2, .width = 32, .height = 1}),
                        "  march of depth 2, tile 1 x 32, lead 0, trail 1\n"
                        "    level of sweep 0, lag 1, z margin 1:0\n"
                        "    level of sweep 1, lag 0, z margin 0:1\n"
                        "    level of sweep 0, lag 1, z margin 1:0\n"
                        "    level of sweep 1, lag 0\n"
                        "    version of e, loaded, lag 1, 1 plane, z margin 1:0\n"
                        "    version of h, loaded, lag 0, 1 plane, z margin 0:1\n"
                        "    version of e, lag 1, 1 plane, z margin 1:0\n"
                        "    version of h, lag 0, 1 plane, z margin 0:1\n"
                        "    version of e, stored, lag 1, 1 plane, z margin 1:0\n"
                        "    version of h, stored, lag 0, 1 plane\n");
}

// In the last row, a read two rows ahead lands two rows back.
UNIT_TEST(a_mirror_turns_a_read_around) {
    const char *config = "[field u]\n"
                         "shape = 40, 64\n"
                         "[stencil s]\n"
                         "boundary = mirror\n"
                         "do = u = u[2, 0]\n";
    assert_string_equal(march_of(config, &cpu, (hy_march_size){.depth = 1, .width = 32, .height = 1}),
                        "  march of depth 1, tile 1 x 32, lead 2, trail 2\n"
                        "    level of sweep 0, lag 2\n"
                        "    version of u, loaded, lag 0, 5 planes, z margin 2:2\n"
                        "    version of u, stored, lag 2, 1 plane\n");
}

UNIT_TEST(a_stencil_that_cannot_march_says_why) {
    const char *config = "[field u, v]\n"
                         "shape = 40, 64\n"
                         "[stencil s]\n"
                         "boundary = periodic\n"
                         "boundary.v = nearest\n"
                         "do = u = u[1, 0] + v[1, 0]\n";
    assert_string_equal(march_of(config, &cpu, (hy_march_size){.depth = 2, .width = 32, .height = 1}),
                        "  no march, since its fields disagree on whether an axis is periodic\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sweep_is_flat_unless_something_tells_its_axes_apart),
        cmocka_unit_test(a_field_that_neighbours_read_goes_into_its_spare),
        cmocka_unit_test(a_copy_swaps_buffers),
        cmocka_unit_test(a_walk_queues_its_own_column),
        cmocka_unit_test(each_step_lags_by_one_plane_and_needs_one_cell_less),
        cmocka_unit_test(rows_of_other_warps_come_a_plane_late),
        cmocka_unit_test(opposite_offsets_of_two_sweeps_cancel),
        cmocka_unit_test(a_mirror_turns_a_read_around),
        cmocka_unit_test(a_stencil_that_cannot_march_says_why),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    hy_arena_free(&arena);
    return failed;
}
