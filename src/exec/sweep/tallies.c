#include "exec/sweep/tallies.h"

#include "array/field.h"
#include "exec/sweep/folds.h"
#include "plan/layout.h"

#include <stdlib.h>
#include <string.h>

static const hy_sweep *sweep_of(const hy_tallies *tallies) { return tallies->tiling->sweep; }

// Of one output, with all its folds and parts.
static int64_t bytes_of_one(const hy_tallies *tallies) {
    return (int64_t)sweep_of(tallies)->folds.count * tallies->tiling->parts * (int64_t)sizeof(hy_axis_tally);
}

static int64_t outputs_in_staging(const hy_tallies *tallies) {
    return HY_MAX(1, HY_STAGING_BYTES / bytes_of_one(tallies));
}

static int64_t outputs_in_window(const hy_tallies *tallies) { return hy_box_cells(&tallies->window.outputs); }

// Each window is a pass over the streams, so the windows of large rows grow with them. A checkpoint counts
// windows, so their size depends on neither the ranks nor the device.
static int64_t room_over_streams(const hy_tallies *tallies) {
    int64_t bytes = hy_window_bytes(tallies->engine, HY_MAX(HY_WINDOW_BYTES, 4 * tallies->tiling->outputs));
    return HY_MAX(1, bytes / (sweep_of(tallies)->folds.count * (int64_t)sizeof(hy_axis_tally)));
}

static void move_to(hy_tallies *tallies, int64_t window) {
    const hy_sweep *sweep = sweep_of(tallies);
    tallies->window = hy_window_at(&tallies->windows, window);
    hy_shape shape = hy_outputs_shape(&tallies->windows.lines);
    hy_box outputs = tallies->window.outputs;
    if (sweep->by.groups) {
        shape.length[sweep->by.axis] = 1;
        outputs.along[sweep->by.axis] = (hy_range){0, 1};
    }
    tallies->outputs = (hy_range){0};
    hy_box_next_run(&outputs, &shape, &tallies->outputs);
}

hy_tallies hy_tallies_prepare(hy_engine *engine, const hy_tiling *tiling, bool over_streams) {
    const hy_sweep *sweep = tiling->sweep;
    bool is_split = over_streams || sweep->by.groups || tiling->parts > 1 ||
                    engine->process->world->size > 1 || engine->arrays->decomposition.in_blocks.count;
    hy_tallies tallies = {engine,
                          tiling,
                          tiling->carries && is_split,
                          .windows = {hy_lines_of(sweep), .count = 1},
                          {.cells = sweep->cells},
                          {0, tiling->outputs}};
    if (!tallies.needed) return tallies;
    tallies.room = over_streams ? room_over_streams(&tallies) : outputs_in_staging(&tallies);
    tallies.windows = hy_windows_of(&tallies.windows.lines, tallies.room);
    move_to(&tallies, 0);
    engine->tally_bytes = HY_MAX(engine->tally_bytes, outputs_in_window(&tallies) * bytes_of_one(&tallies));
    return tallies;
}

void hy_tallies_begin(hy_tallies *tallies, int64_t window) {
    if (!tallies->needed) return;
    hy_device *device = tallies->engine->process->device;
    move_to(tallies, window);
    device->clear(device, HY_QUEUE_MAIN, tallies->engine->tallies,
                  outputs_in_window(tallies) * bytes_of_one(tallies));
}

// Launching.

typedef struct {
    const hy_tallies *tallies;
    const hy_kernel *kernel;
    hy_queue queue;
    hy_arguments *arguments;
    hy_range outputs;
    int64_t group; // that the arguments are set for
} launcher;

// An operand that has a value for each group is broadcast along their axis, from that group's place.
static void choose_group(launcher *l, int64_t group) {
    const hy_sweep *sweep = sweep_of(l->tallies);
    hy_word *address = l->arguments->word;
    for (int n = 0; n < sweep->operands.count; n++, address += 2) {
        const hy_operand *operand = &sweep->operands.at[n];
        if (!operand->by_group) continue;
        const hy_array *array = l->tallies->engine->program->arrays.at[operand->array];
        int64_t stride = hy_layout_of(array).stride[operand->group_axis];
        address->bits += (uint64_t)((group - l->group) * stride * hy_type_size(array->type));
    }
    l->group = group;
}

// `along` counts the cells of an output, flat over the reduced axes.
static void launch(const launcher *l, hy_range along) {
    const hy_tallies *tallies = l->tallies;
    hy_device *device = tallies->engine->process->device;
    hy_arguments *arguments = l->arguments;
    int64_t first = (l->group - tallies->window.groups.first) * hy_range_length(tallies->outputs) +
                    l->outputs.first - tallies->outputs.first;
    arguments->first = along.first;
    arguments->end = along.end;
    arguments->first_output = l->outputs.first;
    arguments->end_output = l->outputs.end;
    arguments->partials = tallies->needed ? tallies->engine->tallies + first * bytes_of_one(tallies) : NULL;
    device->launch(device, l->queue, l->kernel,
                   hy_tiling_blocks_along(tallies->tiling, hy_range_length(l->outputs),
                                          hy_range_length(along), l->kernel->resident),
                   arguments);
}

// The part of a box that lies along the reduced axes, or along the others, and the shape that the kernel
// counts those cells in.
typedef struct {
    hy_box box;
    hy_shape shape;
} projection;

static projection project(const hy_sweep *sweep, const hy_box *box, bool reduced) {
    projection seen = {*box, sweep->shape};
    for (int axis = 0; axis < box->axes; axis++) {
        if ((sweep->reduced_axes >> axis & 1) == reduced) continue;
        seen.box.along[axis] = (hy_range){0, 1};
        seen.shape.length[axis] = 1;
    }
    return seen;
}

// A launch takes outputs that follow each other, and cells that do.
static void launch_runs(launcher *l, const hy_box *cells) {
    const hy_sweep *sweep = sweep_of(l->tallies);
    const projection outputs = project(sweep, cells, false), along = project(sweep, cells, true);
    for (l->outputs = (hy_range){0}; hy_box_next_run(&outputs.box, &outputs.shape, &l->outputs);)
        for (hy_range run = {0}; hy_box_next_run(&along.box, &along.shape, &run);) launch(l, run);
}

void hy_tallies_launch(const hy_tallies *tallies, const hy_kernel *kernel, const hy_box *box, hy_queue queue,
                       hy_arguments *arguments) {
    const hy_sweep *sweep = sweep_of(tallies);
    const hy_window *window = &tallies->window;
    launcher l = {tallies, kernel, queue, arguments};
    hy_box cells = hy_box_meet(box, &window->cells);
    if (hy_box_is_empty(&cells)) return;
    if (!sweep->by.groups) launch_runs(&l, &cells);
    const hy_range indices = cells.along[sweep->by.axis];
    for (hy_group_run run = {0};
         sweep->by.groups && hy_groups_next_run(sweep->by.groups, window->groups, indices, &run);) {
        choose_group(&l, run.group);
        cells.along[sweep->by.axis] = run.indices;
        launch_runs(&l, &cells);
    }
}

// Finishing.

static void merge_tally(const hy_fold *fold, hy_axis_tally *into, const hy_axis_tally *from) {
    if (!from->tally.count) return;
    hy_tally_begin_merge(fold, &into->tally, &from->tally);
    hy_axis_tally_merge(fold->kind, into, *from);
}

static void merge_tallies(const void *context, void *into, const void *from, int64_t bytes) {
    const hy_sweep *sweep = context;
    for (int64_t n = 0; n < bytes / (int64_t)sizeof(hy_axis_tally); n++)
        merge_tally(&sweep->folds.at[n % sweep->folds.count], (hy_axis_tally *)into + n,
                    (const hy_axis_tally *)from + n);
}

// Gives one tally for each of these outputs of the window and each fold, merged over parts and ranks. Free
// it.
static hy_axis_tally *gather(const hy_tallies *tallies, hy_range outputs) {
    const hy_sweep *sweep = sweep_of(tallies);
    const hy_process *process = tallies->engine->process;
    int64_t count = hy_range_length(outputs) * sweep->folds.count, parts = tallies->tiling->parts;
    hy_axis_tally *merged = hy_allocate((size_t)(count * parts), sizeof *merged);
    hy_device_copy(process->device, HY_QUEUE_MAIN, merged,
                   tallies->engine->tallies + outputs.first * bytes_of_one(tallies),
                   hy_range_length(outputs) * bytes_of_one(tallies));
    process->device->finish(process->device, HY_QUEUE_MAIN);
    for (int64_t n = 0; parts > 1 && n < count; n++) {
        merged[n] = merged[n * parts];
        for (int part = 1; part < parts; part++)
            merge_tally(&sweep->folds.at[n % sweep->folds.count], &merged[n], &merged[n * parts + part]);
    }
    hy_world_combine(process->world, merged, count * (int64_t)sizeof *merged, merge_tallies, sweep);
    return merged;
}

// Steps through the window's tallies, a bounded number at a time. Start from a zeroed `piece`.
static bool next_piece(const hy_tallies *tallies, hy_range *piece) {
    *piece =
        (hy_range){piece->end, HY_MIN(outputs_in_window(tallies), piece->end + outputs_in_staging(tallies))};
    return hy_range_length(*piece);
}

// Tallies lie group by group, and a result has the groups on their axis. `values` has a window for each fold.
static void put_values(const hy_tallies *tallies, hy_range piece, const hy_axis_tally *merged,
                       double *values) {
    const hy_sweep *sweep = sweep_of(tallies);
    const hy_window *window = &tallies->window;
    int64_t outputs = hy_range_length(tallies->outputs), groups = hy_range_length(window->groups), inner = 1;
    for (int axis = sweep->by.groups ? sweep->by.axis + 1 : 0; axis < sweep->shape.axes; axis++)
        inner *= hy_range_length(window->outputs.along[axis]);
    for (int64_t n = piece.first, place = 0, left = 0; n < piece.end; n++, place++, left--) {
        if (!left) {
            // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): a window is not empty
            place = (n % outputs / inner * groups + n / outputs) * inner + n % inner;
            left = inner - n % inner;
        }
        for (int k = 0; k < sweep->folds.count; k++) {
            const hy_fold *fold = &sweep->folds.at[k];
            hy_axis_tally tally = *merged++;
            if (!tally.tally.count && fold->reducer) tally.tally.value = fold->reducer->start;
            values[k * outputs * groups + place] = hy_axis_tally_result(fold->kind, tally);
        }
    }
}

void hy_tallies_finish(const hy_tallies *tallies) {
    if (!tallies->needed) return;
    const hy_sweep *sweep = sweep_of(tallies);
    const hy_darray *arrays = tallies->engine->arrays->at, *first = &arrays[sweep->folds.at[0].result];
    hy_box box = hy_window_in_result(&tallies->window, &tallies->windows.lines, &first->array->shape);
    hy_box own = hy_box_meet(&box, &first->block);
    int64_t count = hy_box_is_empty(&own) ? 0 : outputs_in_window(tallies);
    double *values = hy_allocate((size_t)(count * sweep->folds.count), sizeof *values);
    for (hy_range piece = {0}; next_piece(tallies, &piece);) {
        hy_axis_tally *merged = gather(tallies, piece);
        if (count) put_values(tallies, piece, merged, values);
        free(merged);
    }
    for (int n = 0; count && n < sweep->folds.count; n++)
        hy_field_take_own(tallies->engine->process->device, &arrays[sweep->folds.at[n].result], &box,
                          values + n * count);
    free(values);
}

// Checkpoints. If there are several windows, their room follows the tallies.

void hy_tallies_save(const hy_tallies *tallies, bool begun, hy_text *saved) {
    bool leads = hy_process_leads(tallies->engine->process);
    for (hy_range piece = {0}; tallies->needed && begun && next_piece(tallies, &piece);) {
        hy_axis_tally *merged = gather(tallies, piece);
        size_t count = (size_t)(hy_range_length(piece) * sweep_of(tallies)->folds.count);
        if (leads) hy_text_append(saved, merged, count * sizeof *merged);
        free(merged);
    }
    if (leads && tallies->windows.count > 1) hy_text_append(saved, &tallies->room, sizeof tallies->room);
}

bool hy_tallies_can_restore(const hy_tallies *tallies, const hy_text *saved) {
    int64_t room = 0;
    if (tallies->needed && saved->length % sizeof(hy_axis_tally))
        memcpy(&room, saved->data + saved->length - sizeof room, sizeof room);
    hy_world_broadcast(tallies->engine->process->world, 0, &room, sizeof room);
    return room == (tallies->windows.count > 1 ? tallies->room : 0);
}

void hy_tallies_restore(const hy_tallies *tallies, const hy_text *saved) {
    const int64_t size = sizeof(hy_axis_tally), count = (int64_t)saved->length / size;
    hy_device *device = tallies->engine->process->device;
    if (!tallies->needed || !count) return;
    device->copy(
        device, HY_QUEUE_MAIN,
        (hy_copy){tallies->engine->tallies, saved->data, size, count, size * tallies->tiling->parts, size});
    device->finish(device, HY_QUEUE_MAIN);
}
