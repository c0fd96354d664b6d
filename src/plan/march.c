#include "plan/march.h"

#include "ir/effects.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_FOLDS = 8, MOST_VERSIONS = 160, MOST_OPERATIONS = 1500, LONGEST_AXIS = 1 << 30 };

typedef struct {
    int level, version;
    int offset[3];
} level_read;

typedef HY_LIST(level_read) level_reads;

// The use of the same array that says what its boundary is along an axis; itself if none has offsets there.
static const hy_operand *first_to_reach(const hy_march *march, const hy_operand *operand, int axis) {
    HY_EACH (sweep, march->sweeps)
        HY_EACH (other, (*sweep)->operands)
            if (other->array == operand->array && hy_reaches_along(other, axis)) return other;
    return operand;
}

static bool agrees_on_boundaries(const hy_march *march, const hy_operand *operand) {
    for (int axis = 0; axis < HY_MAX_AXES; axis++)
        if (!hy_boundaries_agree(operand, first_to_reach(march, operand, axis))) return false;
    return true;
}

static int find_array(hy_march *march, const hy_operand *operand, hy_arena *arena) {
    for (int n = 0; n < march->operands.count; n++)
        if (march->operands.at[n]->array == operand->array) return n;
    const hy_decomposition *decomposition = march->decomposition;
    hy_layout layout = hy_layout_of_operand(decomposition, &march->partition, operand);
    const hy_type type = decomposition->program->arrays.at[operand->array]->type;
    hy_march_array array = {type, hy_types[type].bytes,
                            hy_operand_is_whole(decomposition, &march->partition, operand)};
    for (int axis = HY_Z; axis <= HY_X; axis++) {
        int own = hy_march_axis(march, axis);
        if (own < 0) continue;
        array.stride[axis] = layout.stride[own];
        memcpy(array.boundary[axis], first_to_reach(march, operand, own)->boundary[own],
               sizeof array.boundary[axis]);
    }
    HY_APPEND(arena, march->operands, operand);
    return HY_APPEND(arena, march->arrays, array);
}

static bool refuse(hy_march *march, const char *obstacle) {
    march->obstacle = obstacle;
    return false;
}

// On a GPU, a read near a side that turns it back selects among the cells that may stand for it.
static int selects_of(const hy_sweep *sweep) {
    int selects = 0;
    HY_EACH (op, sweep->code.ops) {
        int choices = 1;
        for (int axis = 0; op->opcode == HY_OP_LOAD && axis < sweep->shape.axes; axis++) {
            int offset = hy_access_offset(&op->access, sweep->shape.axes, axis);
            if (hy_boundary_turns_back(sweep->operands.at[op->id].boundary[axis][offset > 0]))
                choices *= 1 + abs(offset);
        }
        selects += choices - 1;
    }
    return selects;
}

// Beyond a periodic side a march computes ghost cells, so all reads along an axis must agree on that.
// At the other sides it picks among the cells that it holds.
static bool can_march(hy_march *march) {
    int operations = 0;
    bool bounded[3] = {0};
    for (int s = 0; s < march->sweeps.count; s++) {
        const hy_sweep *sweep = march->sweeps.at[s];
        operations += sweep->code.ops.count + (march->is_gpu ? selects_of(sweep) : 0);
        // It might never end on a margin's garbage.
        if (hy_code_uses(&sweep->code, HY_OP_WHILE)) return refuse(march, "it has a loop with 'while'");
        HY_EACH (operand, sweep->operands)
            if (march->stage->round.count && !agrees_on_boundaries(march, operand))
                return refuse(march, "its stages disagree on the boundary of a field");
        // A fixed side skips cells even if the read that reached it was folded away.
        hy_reach skipped = hy_code_margin(&sweep->code);
        for (int axis = HY_Z; axis <= HY_X; axis++) {
            int own = hy_march_axis(march, axis);
            bounded[axis] |= own >= 0 && (skipped.cells[own][HY_LOW] || skipped.cells[own][HY_HIGH]);
        }
        for (int n = 0; n < sweep->operands.count; n++)
            for (int axis = HY_Z; axis <= HY_X; axis++)
                for (int side = HY_LOW, own = hy_march_axis(march, axis); own >= 0 && side <= HY_HIGH;
                     side++) {
                    int reach = (uint8_t)sweep->operands.at[n].reach.cells[own][side];
                    hy_boundary boundary = sweep->operands.at[n].boundary[own][side];
                    if (!reach) continue;
                    if (hy_boundary_turns_back(boundary) && reach >= march->length[axis])
                        return refuse(march, "an offset is as long as its axis");
                    *(boundary == HY_BOUNDARY_PERIODIC ? &march->periodic[axis] : &bounded[axis]) = true;
                }
    }
    for (int axis = HY_Z; axis <= HY_X; axis++)
        if (bounded[axis] && march->periodic[axis])
            return refuse(march, "its fields disagree on whether an axis is periodic");
    if (march->stage->shape.length[0] > LONGEST_AXIS || !hy_rows_are_narrow(&march->partition))
        return refuse(march, "an axis or a plane has over 2^30 cells");
    return operations <= MOST_OPERATIONS || refuse(march, "a step has over 1500 operations");
}

// Adds a read, and those that stand in for it at a boundary.
static void add_read(const hy_march *march, level_reads *reads, level_read read, int axis, hy_arena *arena) {
    if (axis > HY_X) {
        HY_APPEND(arena, *reads, read);
        return;
    }
    add_read(march, reads, read, axis + 1, arena);
    hy_boundary boundary =
        march->arrays.at[march->versions.at[read.version].array].boundary[axis][read.offset[axis] > 0];
    int offset = read.offset[axis];
    if (!offset || !hy_boundary_turns_back(boundary)) return;
    // Those of the cells nearest to the side and furthest from it span the others.
    for (int distance = 0; distance < abs(offset); distance += HY_MAX(1, abs(offset) - 1)) {
        read.offset[axis] = hy_boundary_offset(boundary, offset, distance, march->length[axis]);
        add_read(march, reads, read, axis + 1, arena);
    }
}

static int newest_version(hy_march *march, int array, hy_arena *arena) {
    for (int n = march->versions.count - 1; n >= 0; n--)
        if (march->versions.at[n].array == array) return n;
    return HY_APPEND(arena, march->versions, (hy_march_version){array, .loaded = true});
}

// Rows of other warps arrive through shared memory, one plane late.
static int least_age(const hy_march *march, const level_read *read) {
    return march->is_gpu && read->offset[HY_Y];
}

static bool arguments_change(const hy_march *march, const hy_sweep *sweep) {
    if (!march->stage->round.count) return hy_code_reads_scalar(&sweep->arguments, HY_SLOT_STEP);
    return hy_code_reads_scalar(&sweep->arguments, HY_SLOT_RUNS) ||
           hy_code_reads_scalar(&sweep->arguments, march->stage->round_slot);
}

static void add_level(hy_march *march, int s, level_reads *reads, hy_arena *arena) {
    const hy_sweep *sweep = march->sweeps.at[s];
    hy_march_level level = {s, .links = march->links.count, .scalars = march->words};
    if (march->levels.count < march->sweeps.count || arguments_change(march, sweep))
        march->words += sweep->argument_count;
    else
        level.scalars = march->levels.at[s].scalars;
    for (int n = 0; n < sweep->operands.count; n++) {
        int array = find_array(march, &sweep->operands.at[n], arena);
        int version = sweep->operands.at[n].read ? newest_version(march, array, arena) : -1;
        HY_APPEND(arena, march->links, (hy_march_link){version, -1});
    }
    int first_read = reads->count;
    for (int n = 1; n < sweep->code.ops.count; n++) {
        const hy_op *op = hy_code_op(&sweep->code, n);
        if (op->opcode != HY_OP_LOAD) continue;
        level_read read = {march->levels.count, march->links.at[level.links + op->id].read};
        for (int axis = HY_Z; axis <= HY_X; axis++)
            read.offset[axis] =
                hy_march_axis(march, axis) < 0
                    ? 0
                    : hy_access_offset(&op->access, sweep->shape.axes, hy_march_axis(march, axis));
        add_read(march, reads, read, HY_Z, arena);
    }
    for (const level_read *read = reads->at + first_read; read < reads->at + reads->count; read++)
        level.lag = HY_MAX(level.lag, march->versions.at[read->version].lag + read->offset[HY_Z] +
                                          least_age(march, read));
    for (int n = 0; n < sweep->operands.count; n++) {
        if (!sweep->operands.at[n].written) continue;
        hy_march_version version = {find_array(march, &sweep->operands.at[n], arena), .lag = level.lag};
        march->links.at[level.links + n].write = HY_APPEND(arena, march->versions, version);
    }
    HY_APPEND(arena, march->levels, level);
}

// Loading a plane no sooner than it is needed keeps fewer of them.
static void delay_loads(hy_march *march, const level_reads *reads) {
    for (int n = 0; n < march->versions.count; n++)
        if (march->versions.at[n].loaded) march->versions.at[n].lag = INT32_MAX;
    HY_EACH (read, *reads) {
        hy_march_version *version = &march->versions.at[read->version];
        int latest = march->levels.at[read->level].lag - read->offset[HY_Z] - least_age(march, read);
        if (version->loaded) version->lag = HY_MIN(version->lag, latest);
    }
}

static void note_read(hy_march *march, const level_read *read) {
    const hy_march_level *level = &march->levels.at[read->level];
    hy_march_version *version = &march->versions.at[read->version];
    int age = level->lag - read->offset[HY_Z] - version->lag;
    version->ages = HY_MAX(version->ages, age + 1);
    version->corners |= read->offset[HY_Y] && read->offset[HY_X];
    for (int axis = HY_Z; axis <= HY_X; axis++) {
        int offset = read->offset[axis], *margin = version->margin[axis], *spread = version->spread[axis];
        margin[HY_LOW] = HY_MAX(margin[HY_LOW], level->margin[axis][HY_LOW] - offset);
        margin[HY_HIGH] = HY_MAX(margin[HY_HIGH], level->margin[axis][HY_HIGH] + offset);
        march->reach[axis] = HY_MAX(march->reach[axis], abs(offset));
        if (!offset) continue;
        bool first = !spread[HY_LOW] && !spread[HY_HIGH];
        version->spread_age[axis] = first ? age : HY_MIN(version->spread_age[axis], age);
        version->spread_until[axis] = HY_MAX(version->spread_until[axis], age);
        spread[offset > 0] = HY_MAX(spread[offset > 0], abs(offset));
    }
}

static void widen(int margin[3][2], int other[3][2]) {
    for (int axis = HY_Z; axis <= HY_X; axis++)
        for (int side = HY_LOW; side <= HY_HIGH; side++)
            margin[axis][side] = HY_MAX(margin[axis][side], other[axis][side]);
}

// Last level first, since each must cover what the later ones read.
static void find_margins(hy_march *march, const level_reads *reads) {
    int read = reads->count - 1;
    for (int n = march->levels.count - 1; n >= 0; n--) {
        hy_march_level *level = &march->levels.at[n];
        for (int k = 0; k < march->sweeps.at[level->sweep]->operands.count; k++) {
            int written = march->links.at[level->links + k].write;
            if (written >= 0) widen(level->margin, march->versions.at[written].margin);
        }
        for (; read >= 0 && reads->at[read].level == n; read--) note_read(march, &reads->at[read]);
    }
    for (int n = 0; n < march->versions.count; n++) {
        hy_march_version *version = &march->versions.at[n];
        version->ages = HY_MAX(version->ages, 1);
        widen(march->margin, version->margin);
        march->lead = HY_MAX(march->lead, version->margin[HY_Z][HY_LOW] - version->lag);
        if (version->stored) march->trail = HY_MAX(march->trail, version->lag);
    }
}

// A step cannot begin before the monitor of the last has ended if it reads that monitor's results.
static bool reads_monitor(const hy_sweep *sweep, const hy_stepping *stepping) {
    HY_EACH (result, stepping->monitored)
        if (hy_code_reads_scalar(&sweep->arguments, result->slot)) return true;
    return false;
}

static bool accept(hy_march *march, const hy_sweep *sweep, hy_arena *arena) {
    if (hy_sweep_is_indexed(sweep) || sweep->lookups.count || sweep->is_cached)
        return refuse(march, "it has at() or interp()");
    if (sweep->kind != HY_SWEEP_PLAIN) return refuse(march, "it has a small region");
    HY_APPEND(arena, march->sweeps, sweep);
    return true;
}

static bool list_round(hy_march *march, hy_arena *arena) {
    if (march->stage->stepping.monitor_every == 1) return refuse(march, "every round is monitored");
    HY_EACH (own, march->stage->round)
        if (!accept(march, own->sweep, arena)) return false;
    return true;
}

// If every step is monitored, the march takes the monitor's folds along.
static bool list_sweeps(hy_march *march, hy_arena *arena) {
    const hy_stepping *stepping = &march->stage->stepping;
    bool monitored = stepping->monitor_every == 1;
    const hy_routine *step = monitored ? &stepping->monitor : &march->stage->body;
    if (monitored && !march->is_gpu) return refuse(march, "every step is monitored");
    HY_EACH (action, *step) {
        if (action->kind == HY_ACTION_SCALARS) continue;
        const hy_sweep *sweep = action->kind == HY_ACTION_SWEEP ? action->sweeps.at[0] : NULL;
        const bool follows_folds = hy_march_folds(march);
        if (sweep && !accept(march, sweep, arena)) return false;
        if (!sweep || march->sweeps.count > march->stage->body.count || follows_folds ||
            !hy_shape_equal(&sweep->shape, &march->stage->shape))
            return refuse(march, "every step is monitored, in a pass of its own");
        if (monitored && reads_monitor(sweep, stepping))
            return refuse(march, "every step reads the monitor of the one before");
    }
    if (monitored && !hy_march_folds(march)) return refuse(march, "every step is monitored");
    return hy_march_folds(march) * march->size.depth <= MOST_FOLDS ||
           refuse(march, "its monitor has too many reductions");
}

// A monitored step reads the one before it through old().
static bool reads_before_writing(const hy_routine *routine, int array) {
    hy_arena scratch = {0};
    const hy_effects effects = hy_effects_of_routine(routine, &scratch);
    const bool reads = hy_effect_on(&effects.arrays, array).reads_first;
    hy_arena_free(&scratch);
    return reads;
}

// A field that no step reads before it writes it, and that nothing else looks at, never needs to reach
// memory.
static bool must_be_stored(const hy_march *march, const hy_program *program, int array) {
    int id = march->operands.at[array]->array;
    const hy_array *own = program->arrays.at[id];
    if (own->transient) return false;
    HY_EACH (version, march->versions)
        if (version->array == array && version->loaded) return true;
    return own->save || own->in_snapshots || own->picture ||
           reads_before_writing(&march->stage->stepping.before, id) ||
           reads_before_writing(&march->stage->stepping.monitor, id) ||
           hy_is_read_outside(program, id, march->stage);
}

bool hy_march_link_levels(hy_march *march, const hy_decomposition *decomposition, const hy_stage *stage,
                          bool is_gpu, int depth, hy_arena *arena) {
    *march = (hy_march){stage, decomposition, hy_partition_of(decomposition, &stage->shape), is_gpu, {depth}};
    if (stage->shape.axes < 2 && !is_gpu) return refuse(march, "it has only one axis");
    hy_shape block = hy_partition_largest(&march->partition);
    for (int axis = HY_Z; axis <= HY_X; axis++) {
        int own = hy_march_axis(march, axis);
        march->length[axis] = own < 0 ? 1 : stage->shape.length[own];
        march->block[axis] = own < 0 ? 1 : block.length[own];
    }
    if (!(stage->round.count ? list_round : list_sweeps)(march, arena)) return false;
    if (!can_march(march)) return false;

    level_reads reads = {0};
    for (int level = 0; level < depth * march->sweeps.count; level++) {
        add_level(march, level % march->sweeps.count, &reads, arena);
        if (march->versions.count > MOST_VERSIONS) return refuse(march, "it has too many fields");
    }
    for (int array = 0; array < march->arrays.count; array++) {
        int newest = newest_version(march, array, arena);
        march->versions.at[newest].stored =
            !march->versions.at[newest].loaded && must_be_stored(march, decomposition->program, array);
    }
    for (int n = 0; n < march->levels.count; n++) march->levels.at[n].scalars += 2 * march->arrays.count;
    march->words += 2 * march->arrays.count;
    delay_loads(march, &reads);
    find_margins(march, &reads);
    return march->words <= HY_WORDS_PER_SWEEP || refuse(march, "it has too many fields and parameters");
}

static int64_t size_for_gpu(hy_march *march, const hy_march_version *version) {
    const hy_march_size *size = &march->size;
    int rows = HY_MIN(size->height, version->spread[HY_Y][HY_LOW] + version->spread[HY_Y][HY_HIGH]);
    // One set of borders is written while the other is read.
    rows = 2 * rows + (version->loaded ? size->ahead * size->height : 0);
    return march->padded[HY_X] * rows * size->warps;
}

bool hy_march_resize(hy_march *march, hy_march_size size) {
    size.depth = march->size.depth;
    march->size = size;
    const int *across = march->margin[HY_X], *down = march->margin[HY_Y];
    if (march->is_gpu) {
        const int widest_load = 16; // bytes
        march->pack = 1;
        HY_EACH (array, march->arrays)
            march->pack = HY_MAX(march->pack, HY_MIN(size.width, widest_load / array->bytes));
        if (march->stage->shape.axes == 1) march->pack = 1; // a slab may start at any cell
        march->padded[HY_X] = 32 * (int64_t)size.width;
        march->padded[HY_Y] = (int64_t)size.warps * size.height;
        march->tile[HY_X] = march->padded[HY_X] - hy_round_up(across[HY_LOW], march->pack) -
                            hy_round_up(across[HY_HIGH], march->pack);
        march->tile[HY_Y] = march->padded[HY_Y] - down[HY_LOW] - down[HY_HIGH];
    } else {
        // Whole vectors are computed, and their reads reach further still.
        march->pack = 16;
        int64_t border = hy_round_up(HY_MAX(across[HY_LOW], across[HY_HIGH]), march->pack) +
                         hy_round_up(march->reach[HY_X], march->pack);
        march->tile[HY_X] = hy_round_up(size.width, march->pack);
        march->tile[HY_Y] = size.height;
        march->padded[HY_X] = march->tile[HY_X] + 2 * border;
        march->padded[HY_Y] = size.height + 2 * (int64_t)HY_MAX(down[HY_LOW], down[HY_HIGH]);
    }
    march->fast_bytes = 0;
    for (int n = 0; n < march->versions.count; n++) {
        hy_march_version *version = &march->versions.at[n];
        int64_t cells = march->is_gpu ? size_for_gpu(march, version)
                                      : version->ages * march->padded[HY_Y] * march->padded[HY_X];
        version->offset = (int)march->fast_bytes;
        march->fast_bytes += cells * march->arrays.at[version->array].bytes;
    }
    return march->tile[HY_X] > 0 && march->tile[HY_Y] > 0 && march->fast_bytes <= INT32_MAX;
}

double hy_march_cells(const hy_march *march) {
    return (double)march->block[HY_Z] * (double)march->block[HY_Y] * (double)march->block[HY_X];
}

int64_t hy_march_tiles_in(const hy_march *march, int64_t rows, int64_t columns) {
    const int64_t down = hy_divide_up(rows, march->tile[HY_Y]);
    if (!march->is_gpu) return down * hy_divide_up(columns, march->tile[HY_X]);
    return hy_march_blocks(hy_march_columns_of((int)columns, (int)march->tile[HY_X], march->size.width),
                           down);
}

int64_t hy_march_tiles(const hy_march *march) {
    return hy_march_tiles_in(march, march->block[HY_Y], march->block[HY_X]);
}

hy_halo_size hy_march_halo(const hy_march *march, const int margin[3][2]) {
    hy_halo_size size = {.corners = !hy_partition_is_slabs(&march->partition)};
    for (int axis = HY_Z; axis <= HY_X; axis++) {
        int own = hy_march_axis(march, axis);
        if (own < 0 || !march->partition.blocks[own]) continue;
        size.depth[own] = HY_MAX(margin[axis][HY_LOW], margin[axis][HY_HIGH]);
        size.periodic |= (unsigned)march->periodic[axis] << own;
    }
    return size;
}

hy_shape hy_march_grain(const hy_march *march) {
    hy_shape grain = {march->stage->shape.axes, {1, march->is_gpu ? march->tile[HY_Y] : 1}};
    if (grain.axes > 1) grain.length[grain.axes - 1] = march->is_gpu ? march->tile[HY_X] : 2L * march->pack;
    return grain;
}
