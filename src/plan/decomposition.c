#include "plan/decomposition.h"

#include "plan/footprint.h"
#include "plan/fusion.h"
#include "plan/traffic.h"

#include <stdlib.h>
#include <string.h>

typedef void sweep_visitor(void *context, const hy_sweep *sweep, double runs);

static bool runs_here(const hy_decomposing *request, int id) {
    return request->of_tasks ? request->of_tasks[id] : !request->program->stages.at[id]->only_in_tasks;
}

static void visit_routine(const hy_routine *routine, double runs, sweep_visitor *visit, void *context) {
    HY_EACH (action, *routine)
        if (action->kind == HY_ACTION_SWEEP) visit(context, action->sweeps.at[0], runs);
}

// Those over fields, with a guess of how often each runs.
static void visit_sweeps(const hy_decomposing *request, sweep_visitor *visit, void *context) {
    const hy_program *program = request->program;
    HY_EACH (array, program->arrays)
        if (!request->of_tasks) visit_routine(&(*array)->init, 1, visit, context);
    for (int id = 0; id < program->stages.count; id++) {
        const hy_stage *stage = program->stages.at[id];
        const hy_stepping *stepping = &stage->stepping;
        if (!runs_here(request, id)) continue;
        double rounds = stage->repeated ? 100 : 1,
               steps = hy_stage_takes_steps(stage) ? (double)stepping->steps : 1;
        double monitored = stepping->monitor_every ? steps / (double)stepping->monitor_every : 0;
        visit_routine(&stage->body, rounds * (steps - monitored), visit, context);
        visit_routine(&stepping->before, rounds * monitored, visit, context);
        visit_routine(&stepping->monitor, rounds * monitored, visit, context);
    }
}

// What the whole run does with the fields of one shape.
typedef struct {
    const hy_program *program;
    hy_shape shape;
    hy_traffic traffic;
    double bytes;     // of memory traffic, for each cell
    double tallies;   // bytes that all ranks must merge if the shape is in blocks, but not in slabs
    unsigned scanned; // a bit for each axis, along which ranks would wait for each other
} load;

static void add_load(void *context, const hy_sweep *sweep, double runs) {
    load *sum = context;
    if (!hy_shape_equal(&sweep->shape, &sum->shape)) return;
    hy_traffic exchange = hy_traffic_of_sweep(sum->program, sweep);
    hy_traffic_add(&sum->traffic, &exchange, runs);
    HY_EACH (operand, sweep->operands)
        sum->bytes += runs * (operand->read + operand->written) *
                      (double)hy_type_size(sum->program->arrays.at[operand->array]->type);
    if (sweep->scan.given) sum->scanned |= 1U << sweep->scan.axis;
    if (!sweep->reduced_axes || sweep->reduced_axes & 1) return;
    hy_lines lines = hy_lines_of(sweep);
    hy_shape outputs = hy_outputs_shape(&lines);
    sum->tallies += runs * (double)hy_shape_cells(&outputs) * sweep->folds.count * sizeof(hy_axis_tally);
}

static load load_of(const hy_decomposing *request, const hy_shape *shape) {
    load sum = {request->program, *shape};
    visit_sweeps(request, add_load, &sum);
    return sum;
}

typedef struct {
    const hy_card *card;
    int on_node;
    load load;
    hy_partition best;
    double best_time;
} search;

static double time_of(const search *s, const hy_partition *partition) {
    const int starting_a_line = 16; // cells
    hy_shape block = hy_partition_largest(partition);
    block.length[block.axes - 1] += starting_a_line;
    double merging =
        hy_partition_is_slabs(partition) ? 0 : s->load.tallies * log2(hy_partition_ranks(partition));
    return s->load.bytes * (double)hy_shape_cells(&block) + merging * hy_link_time(s->card, true) +
           hy_traffic_time(&s->load.traffic, partition, s->on_node, s->card);
}

// Tries every brick of `left` blocks that the axes from this one on allow.
static void search_bricks(search *s, hy_partition partition, int axis, int left) {
    if (axis >= HY_MIN(partition.shape.axes, HY_MAX_AXES)) {
        double time = left == 1 ? time_of(s, &partition) : HY_INFINITY;
        if (time < s->best_time) s->best = partition;
        s->best_time = fmin(time, s->best_time);
        return;
    }
    for (int count = 1; count <= left; count++) {
        partition.on_node[axis] = count;
        if (left % count == 0 && HY_MAX(partition.blocks[axis], 1) % count == 0)
            search_bricks(s, partition, axis + 1, left / count);
    }
}

// Thinner blocks would be mostly padding and ghost cells.
static bool is_worth_cutting(const hy_shape *shape, int axis, int64_t blocks) {
    return blocks == 1 || shape->length[axis] >= blocks * (axis == shape->axes - 1 ? 16 : 4);
}

// Tries every way to share `left` ranks among the axes up to this one.
static void search_splits(search *s, hy_partition partition, int axis, int left) {
    if (!axis) {
        partition.blocks[0] = left;
        if (!hy_partition_is_slabs(&partition)) search_bricks(s, partition, 0, s->on_node);
        return;
    }
    for (int count = 1; count <= left && is_worth_cutting(&partition.shape, axis, count); count++) {
        partition.blocks[axis] = count > 1 ? count : 0;
        if (left % count == 0) search_splits(s, partition, axis - 1, left / count);
        if (s->load.scanned >> axis & 1) break;
    }
}

typedef HY_LIST(hy_shape) shapes;

static shapes shapes_of_fields(const hy_program *program, hy_arena *arena) {
    shapes all = {0};
    HY_EACH (array, program->arrays) {
        bool skipped = (*array)->is_stream || (*array)->shape.axes < 2;
        HY_EACH (shape, all) skipped |= hy_shape_equal(shape, &(*array)->shape);
        if (!skipped) HY_APPEND(arena, all, (*array)->shape);
    }
    return all;
}

// For the shape that takes longest. Other shapes follow it, so that the grids of a multigrid line up. Slabs
// have long lines and simple files, so they stay unless blocks are clearly better.
static hy_partition choose_split(const hy_decomposing *request, const shapes *all, int on_node) {
    const double clearly = 0.95;
    search longest = {0};
    HY_EACH (shape, *all) {
        search s = {request->card, on_node, load_of(request, shape),
                    hy_partition_in_slabs(shape, request->ranks)};
        s.best_time = clearly * time_of(&s, &s.best);
        if (s.best_time > longest.best_time) longest = s;
    }
    if (longest.best_time > 0)
        search_splits(&longest, longest.best, longest.best.shape.axes - 1, request->ranks);
    return longest.best;
}

// The prime factors go to the axes in turn, from the last.
static hy_partition cut_everywhere(const hy_shape *shape, int ranks) {
    hy_partition partition = {*shape};
    for (int axis = 0; axis < shape->axes; axis++) partition.blocks[axis] = 1;
    for (int factor = 2, axis = shape->axes - 1; ranks > 1; factor++)
        for (; ranks % factor == 0; ranks /= factor, axis = (axis ? axis : shape->axes) - 1)
            partition.blocks[axis] *= factor;
    return partition;
}

// Slabs, if the shape lacks an axis of the split or is too short along one.
static hy_partition cut_like(const hy_partition *model, bool is_given, const hy_shape *shape, int ranks) {
    bool fits = is_given ? shape->axes >= model->shape.axes : shape->axes == model->shape.axes;
    for (int axis = 1; fits && axis < model->shape.axes; axis++)
        fits = is_given ? shape->length[axis] >= model->blocks[axis]
                        : is_worth_cutting(shape, axis, HY_MAX(model->blocks[axis], 1));
    hy_partition partition = *model;
    partition.shape = *shape;
    return fits ? partition : hy_partition_in_slabs(shape, ranks);
}

static hy_partition given_split(const hy_split_choice *split) {
    hy_partition partition = {{split->axes}};
    for (int axis = 0; axis < split->axes; axis++)
        partition.blocks[axis] = !axis || split->ranks[axis] > 1 ? (int)split->ranks[axis] : 0;
    return partition;
}

// Nodes.

static int by_node(const void *a, const void *b, void *nodes) {
    int one = *(const int *)a, other = *(const int *)b, apart = ((int *)nodes)[one] - ((int *)nodes)[other];
    return apart ? apart : one - other;
}

static int *ranks_by_node(const int *nodes, int ranks) {
    int *sorted = hy_allocate((size_t)ranks, sizeof *sorted);
    for (int rank = 0; rank < ranks; rank++) sorted[rank] = rank;
    qsort_r(sorted, (size_t)ranks, sizeof *sorted, by_node, (void *)nodes);
    return sorted;
}

static int common_divisor(int a, int b) { return b ? common_divisor(b, a % b) : a; }

int hy_ranks_on_node(const int *nodes, int ranks) {
    int *sorted = ranks_by_node(nodes, ranks), together = ranks;
    for (int n = 1; n < ranks; n++)
        if (nodes[sorted[n]] != nodes[sorted[n - 1]]) together = common_divisor(together, n);
    free(sorted);
    return together;
}

// Shapes with the same blocks get the same ranks, so the one that takes longest decides on the brick.
static void place_blocks(hy_decomposition *decomposition, const hy_decomposing *request, hy_arena *arena) {
    int *sorted = ranks_by_node(request->nodes, request->ranks);
    HY_EACH (partition, decomposition->in_blocks) {
        if (partition->rank_at) continue;
        search longest = {0};
        HY_EACH (other, decomposition->in_blocks) {
            if (memcmp(other->blocks, partition->blocks, sizeof other->blocks) != 0) continue;
            search s = {request->card, decomposition->on_node, load_of(request, &other->shape),
                        .best_time = HY_INFINITY};
            search_bricks(&s, *other, 0, s.on_node);
            if (s.best_time >= longest.best_time) longest = s;
        }
        hy_partition_place(&longest.best, sorted, arena);
        HY_EACH (other, decomposition->in_blocks) {
            hy_shape shape = other->shape;
            if (!memcmp(other->blocks, longest.best.blocks, sizeof other->blocks)) *other = longest.best;
            other->shape = shape;
        }
    }
    free(sorted);
}

// Room. A kernel has its strides as constants, so all halos along the later axes must be known before any.

static void make_room(const hy_decomposition *decomposition, const hy_shape *shape,
                      const hy_halo_size *size) {
    HY_EACH (partition, decomposition->in_blocks)
        for (int axis = 1; axis < shape->axes && hy_shape_equal(&partition->shape, shape); axis++)
            partition->room[axis] = HY_MAX(partition->room[axis], size->depth[axis]);
}

static void make_room_for_sweep(void *context, const hy_sweep *sweep, double runs) {
    (void)runs;
    const hy_decomposition *decomposition = context;
    const hy_partition cells = hy_partition_of(decomposition, &sweep->shape);
    for (int n = 0; n < sweep->operands.count; n++) {
        const hy_operand *operand = &sweep->operands.at[n];
        hy_halo_size size = hy_halo_of_operand(&cells, sweep, n);
        if (operand->indexing ? hy_footprint_fits_halo(decomposition, sweep, n, &size)
                              : !hy_operand_is_whole(decomposition, &cells, operand))
            make_room(decomposition, &decomposition->program->arrays.at[operand->array]->shape, &size);
    }
}

// Any march that runs in the end is this one or shallower.
static void make_room_for_march(const hy_decomposition *decomposition, const hy_decomposing *request,
                                const hy_stage *stage) {
    hy_arena arena = {0};
    hy_march march = hy_fusion_choose(decomposition, stage, request->card, request->forced_fusion,
                                      hy_fusion_stretch(&stage->stepping), false, &arena);
    if (march.size.depth) {
        hy_halo_size size = hy_march_halo(&march, march.margin);
        make_room(decomposition, &stage->shape, &size);
    }
    hy_arena_free(&arena);
}

void hy_decompose(hy_decomposition *decomposition, const hy_decomposing *request, hy_arena *arena) {
    const hy_program *program = request->program;
    const hy_split_choice *split = &program->settings.split;
    const int ranks = request->ranks;
    *decomposition = (hy_decomposition){program, ranks, hy_ranks_on_node(request->nodes, ranks)};
    const bool is_given = hy_split_ranks(split) == ranks, cuts_all = request->cuts_all && !is_given;
    if (split->rows || (ranks == 1 && !cuts_all)) return;

    shapes all = shapes_of_fields(program, arena);
    hy_partition model = is_given ? given_split(split) : choose_split(request, &all, decomposition->on_node);
    HY_EACH (shape, all) {
        hy_partition partition =
            cuts_all ? cut_everywhere(shape, ranks) : cut_like(&model, is_given, shape, ranks);
        if (!hy_partition_is_slabs(&partition)) HY_APPEND(arena, decomposition->in_blocks, partition);
    }
    if (!decomposition->in_blocks.count) return;
    place_blocks(decomposition, request, arena);
    visit_sweeps(request, make_room_for_sweep, decomposition);
    for (int id = 0; id < program->stages.count; id++)
        if (runs_here(request, id) && program->stages.at[id]->kind == HY_STAGE_STENCIL)
            make_room_for_march(decomposition, request, program->stages.at[id]);
}
