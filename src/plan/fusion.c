// Times here are for one cell and one step, in units of the time that one byte of memory traffic takes.
#include "plan/fusion.h"

#include <stdlib.h>

enum {
    MOST_GPU_LEVELS = 16,
    MOST_CPU_LEVELS = 32,
    LONGEST_TURN = 1100, // instructions; longer ones outgrow a GPU's instruction cache, and compile slowly
};

bool hy_fusion_parse(const char *text, hy_march_size *wish, hy_error *error) {
    *wish = (hy_march_size){0};
    int *fields[] = {&wish->depth, &wish->width, &wish->height, &wish->warps,
                     &wish->ahead, &wish->chunk, &wish->blocks};
    const char *rest = text ? text : "";
    for (int n = 0; *rest; n++) {
        char *end;
        long value = strtol(rest, &end, 10);
        if (end == rest || n == HY_COUNT(fields) || value < 0 || value > 1 << 20)
            return hy_fail(error, HY_REFUSED, "HYAPP_FUSE must be a number of steps, not '%.100s'", text);
        *fields[n] = (int)value;
        rest = end + (*end == ',');
    }
    return true;
}

int64_t hy_fusion_tiles(const hy_march *march) {
    return hy_divide_up(march->length[HY_Y], march->tile[HY_Y]) *
           hy_divide_up(march->length[HY_X], march->tile[HY_X]);
}

// Neighbours compute those rows twice, so they stay a small share of a slab.
int hy_fusion_surplus(const hy_march *march, int ranks) {
    const int most_passes = 4, share = 128;
    int halo = HY_MAX(march->margin[HY_Z][HY_LOW], march->margin[HY_Z][HY_HIGH]);
    if (ranks == 1 || !halo) return 0;
    return halo * (int)HY_MIN(most_passes - 1, march->length[HY_Z] / ranks / share / halo);
}

// Each chunk walks some planes in vain, and the last wave of tiles leaves the device part idle.
static double planes_walked(const hy_march *march, int64_t rows, int64_t chunk, int resident) {
    double waves = (double)(hy_fusion_tiles(march) * hy_divide_up(rows, chunk)) / resident;
    double finish = march->is_gpu ? waves + 0.7 : ceil(waves);
    return fmax(finish, 1) * (double)(chunk + march->lead + march->trail + 4);
}

int64_t hy_fusion_chunk(const hy_march *march, int64_t rows, int resident) {
    if (march->size.chunk) return march->size.chunk;
    int64_t best = rows;
    double fewest = planes_walked(march, rows, best, resident);
    for (int64_t count = 2; count <= rows / 4 && count < 16L * resident; count += 1 + count / 32) {
        int64_t chunk = hy_divide_up(rows, count);
        double planes = planes_walked(march, rows, chunk, resident);
        if (planes >= fewest) continue;
        best = chunk;
        fewest = planes;
    }
    return best;
}

typedef struct {
    double operations[2]; // by type
    double loads, bytes;  // bytes of memory traffic, a sweep at a time
    bool loops;
} step_work;

static step_work work_of(const hy_march *march, const hy_program *program) {
    step_work work = {0};
    for (int s = 0; s < march->sweeps.count; s++) {
        const hy_sweep *sweep = march->sweeps.at[s];
        hy_type type = HY_F32;
        for (int n = 0; n < sweep->operands.count; n++) {
            const hy_operand *operand = &sweep->operands.at[n];
            hy_type own = program->arrays.at[operand->array]->type;
            work.bytes += (double)((operand->read + operand->written) * hy_type_size(own));
            type = HY_MAX(type, own);
        }
        work.operations[type] += hy_code_cost(&sweep->code);
        work.loops |= hy_code_uses(&sweep->code, HY_OP_LOOP);
        for (int n = 1; n < sweep->code.ops.count; n++)
            work.loads += sweep->code.ops.at[n].opcode == HY_OP_LOAD;
    }
    return work;
}

static double operation_time(const step_work *work, const hy_card *card, double overhead) {
    double f32 = work->operations[HY_F32], f64 = work->operations[HY_F64];
    return fmax((f32 + f64 + overhead) / card->operations_per_byte[HY_F32],
                f64 / card->operations_per_byte[HY_F64]);
}

// The two overlap, but never fully.
static double both(double memory, double arithmetic) {
    return pow(pow(memory, 4) + pow(arithmetic, 4), 0.25);
}

// The values that live from one turn to the next, and the room that ptxas wants beside them.
static int registers_of(const hy_march *march) {
    const hy_march_size *size = &march->size;
    int words = 0, passing = 0;
    for (int n = 0; n < march->versions.count; n++) {
        const hy_march_version *version = &march->versions.at[n];
        int columns = version->spread[HY_X][HY_LOW] + version->spread[HY_X][HY_HIGH];
        int rows = version->spread[HY_Y][HY_LOW] + version->spread[HY_Y][HY_HIGH];
        int cells = size->width * size->height * (version->ages - 1);
        cells += columns * size->height * (version->spread_until[HY_X] - version->spread_age[HY_X]);
        cells += rows * (size->width + (version->corners ? columns : 0)) *
                 (version->spread_until[HY_Y] - version->spread_age[HY_Y]);
        int own = march->arrays.at[version->array].bytes / 4;
        words += own * cells;
        passing = HY_MAX(passing, own * (columns * size->height + rows * size->width));
    }
    return words + HY_MIN(words / 2, 60) + passing + march->arrays.count * size->height + 24;
}

// Each quarter of a multiprocessor holds up to four warps of 128 registers. 0 if no block fits.
static int blocks_that_fit(const hy_march *march, const hy_card *card) {
    int warps = 4 * HY_MIN(4, 512 / (int)hy_round_up(registers_of(march), 8));
    int64_t by_memory = card->fast_bytes * 7 / 10 / HY_MAX(march->fast_bytes, 1); // the rest is the L1 cache
    return warps < 8 ? 0 : (int)HY_MIN(warps / march->size.warps, by_memory);
}

static double time_on_gpu(const hy_march *march, const step_work *work, const hy_card *card) {
    const hy_march_size *size = &march->size;
    double own_cells = size->width * size->height,
           cells = (double)(march->length[HY_Y] * march->length[HY_X]);
    double turn = (work->operations[HY_F32] + work->operations[HY_F64]) * own_cells * size->depth;
    if (!blocks_that_fit(march, card) || (turn > LONGEST_TURN && own_cells * size->depth > 1))
        return HY_INFINITY;
    double spread = (double)(hy_fusion_tiles(march) * march->padded[HY_Y] * march->padded[HY_X]) / cells;
    double bytes = 0, moves = 0, in_flight = 0;
    for (int n = 0; n < march->versions.count; n++) {
        const hy_march_version *version = &march->versions.at[n];
        double own = march->arrays.at[version->array].bytes;
        // The cache catches most of the margins, which two tiles read.
        bytes += own * (version->stored + version->loaded * (2 + spread) / 3);
        moves +=
            own / 4 * (version->spread[HY_X][HY_LOW] + version->spread[HY_X][HY_HIGH]) * 1.5 / size->width;
        moves += own / 4 * (version->spread[HY_Y][HY_LOW] + version->spread[HY_Y][HY_HIGH]) * 4 /
                 size->height / size->width;
        moves += (version->stored + version->loaded) * (4.0 / size->width + 8 / own_cells);
        in_flight += version->loaded * own * own_cells * (size->ahead - 1);
    }
    // Waits are hidden by other warps, and by loads under way.
    int warps = blocks_that_fit(march, card) * size->warps;
    double memory = bytes / size->depth * (1.04 + 60 / (warps * in_flight + 1));
    if (size->warps > 1) memory *= 1 + 2.0 / (warps * size->depth); // short turns, with a barrier each
    return both(memory, (1 + 2.6 / warps) * spread * operation_time(work, card, moves / size->depth));
}

static double time_on_cpu(const hy_march *march, const step_work *work, const hy_card *card) {
    double cells = 0, bytes = 0;
    for (int n = 0; n < march->levels.count; n++) {
        const int *down = march->levels.at[n].margin[HY_Y], *across = march->levels.at[n].margin[HY_X];
        int64_t rows = HY_MIN(march->tile[HY_Y] + down[HY_LOW] + down[HY_HIGH], march->length[HY_Y]);
        int64_t starting_a_line = 48;
        cells += (double)(rows * (march->tile[HY_X] + across[HY_LOW] + across[HY_HIGH] + starting_a_line));
    }
    double spread = cells / march->levels.count * (double)hy_fusion_tiles(march) /
                    (double)(march->length[HY_Y] * march->length[HY_X]);
    for (int n = 0; n < march->versions.count; n++) {
        const hy_march_version *version = &march->versions.at[n];
        bytes += march->arrays.at[version->array].bytes * (version->stored + version->loaded * spread);
    }
    return bytes / march->size.depth + spread * operation_time(work, card, 0);
}

static bool allows(int wish, int value) { return !wish || wish == value; }

typedef struct {
    const hy_card *card;
    hy_march_size wish;
    step_work work;
    hy_march_size best;
    double best_time;
} search;

static void consider(search *s, hy_march *march, hy_march_size size, double thickness) {
    if (!hy_march_resize(march, size) ||
        (march->fast_bytes > s->card->fast_bytes && (march->is_gpu || !s->wish.width)))
        return;
    double time =
        march->is_gpu ? time_on_gpu(march, &s->work, s->card) : time_on_cpu(march, &s->work, s->card);
    time *= 1 + (march->lead + march->trail) / thickness;
    if (s->wish.width) time = fmin(time, 1e300);
    if (time >= s->best_time) return;
    s->best = march->size;
    if (march->is_gpu)
        s->best.blocks = s->wish.blocks ? s->wish.blocks : HY_MAX(1, blocks_that_fit(march, s->card));
    s->best_time = time;
}

static void search_sizes(search *s, hy_march *march, int ranks) {
    const hy_march_size *wish = &s->wish;
    bool solid = march->stage->shape.axes == 3;
    double thickness =
        fmin(ceil((double)march->length[HY_Z] / ranks), march->is_gpu ? (solid ? 100 : 180) : 2048);
    if (!march->is_gpu) {
        for (int64_t width = 2048; width >= 64; width /= 2)
            for (int64_t height = solid ? 128 : 1; height >= 1; height = height * 3 / 4) {
                // Tiles of one size, which share the field evenly.
                int64_t columns = hy_divide_up(march->length[HY_X], hy_divide_up(march->length[HY_X], width));
                int64_t rows = hy_divide_up(march->length[HY_Y], hy_divide_up(march->length[HY_Y], height));
                hy_march_size size = {.width = wish->width ? wish->width : (int)columns,
                                      .height = wish->height && solid ? wish->height : (int)rows,
                                      .chunk = wish->chunk};
                consider(s, march, size, thickness);
            }
        return;
    }
    for (int width = 1; width <= HY_MAX(4, wish->width); width *= 2)
        for (int height = 1; height <= (solid ? HY_MAX(4, wish->height) : 1); height++)
            for (int warps = solid ? 4 : 1; warps <= (solid ? 16 : 1); warps += 4)
                for (int ahead = 2; ahead <= 8; ahead *= 2)
                    if (allows(wish->width, width) && allows(wish->ahead, ahead) &&
                        (!solid || (allows(wish->height, height) && allows(wish->warps, warps))))
                        consider(s, march, (hy_march_size){0, width, height, warps, ahead, wish->chunk},
                                 thickness);
}

// Compiling a march takes seconds.
static bool is_worth_compiling(const hy_stage *stage) {
    double steps = (double)stage->stepping.steps * (stage->repeated ? 100 : 1);
    return (double)hy_shape_cells(&stage->shape) * steps >= 0x1p25;
}

hy_march hy_fusion_choose(const hy_program *program, const hy_stage *stage, const hy_card *card, int ranks,
                          hy_march_size wish, int64_t most_steps, bool exactly, hy_arena *arena) {
    hy_march march = {0};
    if (!stage->body.count || (wish.depth == 1 && !wish.width) || (!wish.depth && !is_worth_compiling(stage)))
        return march;
    search s = {card, wish, .best_time = HY_INFINITY};
    int deepest = (int)HY_MIN(
        most_steps, wish.depth
                        ? HY_MIN(wish.depth, 64)
                        : HY_MAX(1, (card->is_gpu ? MOST_GPU_LEVELS : MOST_CPU_LEVELS) / stage->body.count));
    for (int depth = deepest; depth >= (exactly ? HY_MAX(deepest, 1) : 1) && !(wish.depth && s.best.depth);
         depth--) {
        hy_arena scratch = {0};
        if (hy_march_link_levels(&march, program, stage, card->is_gpu, depth, &scratch)) {
            s.work = work_of(&march, program);
            search_sizes(&s, &march, ranks);
        }
        hy_arena_free(&scratch);
    }
    // A single sweep finds each neighbour anew.
    double unfused =
        1.1 * both(s.work.bytes, operation_time(&s.work, card, card->is_gpu ? 8 * s.work.loads : 0));
    if (!s.best.depth || (!wish.depth && (s.work.loops || s.best_time > unfused))) return (hy_march){0};
    hy_march_link_levels(&march, program, stage, card->is_gpu, s.best.depth, arena);
    hy_march_resize(&march, s.best);
    return march;
}
