#include "exec/sweep/bins.h"

#include "base/clock.h"
#include "mpi/routing.h"
#include "plan/layout.h"

#include <stdlib.h>
#include <string.h>

// Checkpoints hold these.
typedef struct {
    int64_t cell; // counted flat
    hy_axis_tally sum;
} cell_sum;

static hy_darray *target_of(const hy_bins *bins) {
    return &bins->engine->arrays->at[hy_scatter_target(bins->sweep)->array];
}
static int64_t bytes_of(const hy_bins *bins) { return bins->count * bins->copies * (int64_t)sizeof(hy_bin); }
static char *memory_of(const hy_bins *bins) { return bins->own ? bins->own : bins->engine->bins; }

void hy_bins_prepare(hy_engine *engine, hy_bins *bins, const hy_tiling *tiling, const hy_kernel *kernel,
                     bool in_pipeline) {
    const hy_sweep *sweep = tiling->sweep;
    if (sweep->scatter < HY_SCATTER_COUNT) return;
    *bins = (hy_bins){engine, sweep, kernel, 2, 1};
    hy_shape largest = in_pipeline ? sweep->shape : hy_partition_largest(&tiling->partition);
    int64_t cells = hy_padded_cells(target_of(bins)->array), writes = 0;
    HY_EACH (op, sweep->code.ops) writes += (op->opcode == HY_OP_SCATTER) * hy_shape_cells(&largest);
    while (bins->count < 2 * writes && bins->count < cells) bins->count *= 2;
    if (bins->count >= cells || tiling->shared_counts) bins->count = cells;
    // Threads would queue up for a few bins.
    const int64_t most_bins = 1 << 18, least_writes = 16;
    int64_t wanted = tiling->is_gpu ? 64 : engine->process->device->info.threads;
    if (bins->count == cells && !tiling->shared_counts)
        bins->copies = HY_MAX(1, HY_MIN(wanted, HY_MIN(most_bins, writes / least_writes) / cells));
    if (in_pipeline)
        hy_pool_reserve(engine->arrays->pool, &bins->own, bytes_of(bins), HY_MEMORY_ZEROED);
    else
        engine->bin_bytes = HY_MAX(engine->bin_bytes, bytes_of(bins));
}

static hy_word *words_in(const hy_bins *bins, hy_arguments *arguments) {
    const hy_sweep *sweep = bins->sweep;
    hy_word *words =
        arguments->word + hy_sweep_words(sweep) - sweep->argument_count + hy_scatter_target(sweep)->footprint;
    words[HY_FOOTPRINT_SIZE].bits = (uint64_t)hy_padded_cells(target_of(bins)->array);
    words[HY_BINS_ADDRESS].bits = (uintptr_t)memory_of(bins);
    words[HY_BINS_COUNT].bits = (uint64_t)bins->count;
    words[HY_BINS_COPIES].bits = (uint64_t)bins->copies;
    words[HY_BINS_TARGET].bits = target_of(bins)->origin;
    return words;
}

void hy_bins_launch(const hy_bins *bins, hy_queue queue, int64_t blocks, hy_arguments *arguments) {
    hy_device *device = bins->engine->process->device;
    hy_word *pass = &words_in(bins, arguments)[HY_BINS_PASS];
    for (pass->bits = bins->sweep->scatter == HY_SCATTER_SUM ? HY_PASS_MEASURE : HY_PASS_ADD;
         pass->bits <= HY_PASS_ADD; pass->bits++)
        device->launch(device, queue, bins->kernel, blocks, arguments);
}

// What each write adds, if they are only counted.
static double amount_of(const hy_bins *bins) {
    const hy_code *code = &bins->sweep->code;
    const hy_op *value = hy_code_op(code, hy_code_op(code, code->ops.count - 1)->operand[0]);
    if (value->opcode != HY_OP_SCALAR) return value->value.f64;
    hy_word scalars[HY_WORDS];
    hy_code_run(&bins->sweep->arguments, bins->engine->slots, scalars);
    return scalars[value->id].f64;
}

// `list` holds additions; without one, the bins are added.
static void launch_apply(const hy_bins *bins, const char *list, int64_t items) {
    hy_process *process = bins->engine->process;
    hy_arguments arguments = {.end = items};
    hy_word *words = words_in(bins, &arguments);
    words[HY_BINS_PASS].bits = list ? HY_PASS_APPLY_LIST : HY_PASS_APPLY;
    words[HY_BINS_AMOUNT].f64 = amount_of(bins);
    if (list) words[HY_BINS_ADDRESS].bits = (uintptr_t)list;
    int64_t blocks = hy_divide_up(items, process->card.is_gpu ? HY_SWEEP_THREADS : 1 << 13);
    process->device->launch(process->device, HY_QUEUE_MAIN, bins->kernel,
                            HY_MIN(blocks, bins->kernel->resident), &arguments);
}

// Bins are numbered as the cells of the whole array, with the padding of each line.
static int64_t cell_of_bin(const hy_array *array, int64_t number) {
    const hy_shape *shape = &array->shape;
    int64_t line = shape->length[shape->axes - 1],
            pitch = shape->axes > 1 ? hy_layout_of(array).stride[shape->axes - 2] : line;
    return number / pitch * line + number % pitch;
}

static void empty_bins(hy_bins *bins) {
    hy_device *device = bins->engine->process->device;
    const hy_array *array = target_of(bins)->array;
    hy_bin *piece = (hy_bin *)bins->engine->arrays->staging;
    const int64_t size = sizeof *piece, most = HY_STAGING_BYTES / size / bins->copies;
    double amount = amount_of(bins);
    for (int64_t first = 0; first < bins->count; first += most) {
        int64_t count = HY_MIN(most, bins->count - first);
        device->copy(device, HY_QUEUE_MAIN,
                     (hy_copy){piece, memory_of(bins) + first * size, count * size, bins->copies,
                               count * size, (bins->copies > 1 ? bins->count : count) * size});
        device->finish(device, HY_QUEUE_MAIN);
        for (int64_t n = 0; n < count && hy_ok(device->error); n++) {
            cell_sum one = {cell_of_bin(array, piece[n].key ? piece[n].key - 1 : first + n),
                            hy_bin_tally(&piece[n], bins->copies, count, amount)};
            if (one.sum.tally.count) hy_text_append(&bins->sums, &one, sizeof one);
        }
    }
    device->clear(device, HY_QUEUE_MAIN, memory_of(bins), bytes_of(bins));
}

static int by_cell(const void *a, const void *b) {
    int64_t one = ((const cell_sum *)a)->cell, other = ((const cell_sum *)b)->cell;
    return (one > other) - (one < other);
}

// Leaves one for each cell, in order. Gives their number.
static int64_t merge(hy_text *sums) {
    cell_sum *all = (cell_sum *)sums->data;
    int64_t count = (int64_t)(sums->length / sizeof *all), kept = 0;
    if (count) qsort(all, (size_t)count, sizeof *all, by_cell);
    for (int64_t n = 0; n < count; n++) {
        if (kept && all[kept - 1].cell == all[n].cell)
            hy_axis_tally_merge(HY_FOLD_SUM, &all[kept - 1].sum, all[n].sum);
        else
            all[kept++] = all[n];
    }
    sums->length = (size_t)kept * sizeof *all;
    return kept;
}

static int owner_of(const hy_darray *target, const cell_sum *sum) {
    hy_box cell = hy_box_of_cell(&target->array->shape, sum->cell);
    return hy_partition_owner(&target->partition, &cell);
}

// Counts the bytes for each rank too.
static void sort_by_owner(hy_bins *bins, int64_t count, int64_t *bytes) {
    const int ranks = bins->engine->process->world->size;
    const cell_sum *sums = (const cell_sum *)bins->sums.data;
    int64_t *next = hy_allocate((size_t)ranks, sizeof *next);
    for (int64_t n = 0; n < count; n++) bytes[owner_of(target_of(bins), &sums[n])] += (int64_t)sizeof *sums;
    for (int rank = 1; rank < ranks; rank++)
        next[rank] = next[rank - 1] + bytes[rank - 1] / (int64_t)sizeof *sums;
    hy_text sorted = hy_text_of_zeros(bins->sums.length);
    for (int64_t n = 0; n < count; n++)
        ((cell_sum *)sorted.data)[next[owner_of(target_of(bins), &sums[n])]++] = sums[n];
    hy_text_free(&bins->sums);
    bins->sums = sorted;
    free(next);
}

// Takes the sums to the owners of their cells, or else all to rank 0. Gives the number that this rank then
// has.
static int64_t collect(hy_bins *bins, bool by_owner) {
    hy_process *process = bins->engine->process;
    empty_bins(bins);
    int64_t *bytes = hy_allocate((size_t)process->world->size, sizeof *bytes), count = merge(&bins->sums);
    if (by_owner)
        sort_by_owner(bins, count, bytes);
    else
        bytes[0] = (int64_t)bins->sums.length;
    hy_text received = {0};
    double start = hy_clock();
    hy_world_route(process->world, bins->sums.data, bytes, &received);
    process->halo_seconds += hy_clock() - start;
    free(bytes);
    hy_text_free(&bins->sums);
    bins->sums = received;
    return merge(&bins->sums);
}

void hy_bins_apply(hy_bins *bins) {
    if (!bins->sweep) return;
    hy_process *process = bins->engine->process;
    hy_darray_changed(target_of(bins), false);
    if (hy_field_is_whole(target_of(bins)) && !bins->sums.length) {
        launch_apply(bins, NULL, bins->count);
        return;
    }
    int64_t count = collect(bins, true), most = HY_STAGING_BYTES / sizeof(hy_addition);
    hy_addition *list = (hy_addition *)bins->engine->arrays->staging;
    for (int64_t first = 0; first < count; first += most) {
        const cell_sum *sums = (const cell_sum *)bins->sums.data + first;
        for (int64_t n = 0; n < HY_MIN(most, count - first); n++) {
            hy_box cell = hy_box_of_cell(&target_of(bins)->array->shape, sums[n].cell);
            list[n] = (hy_addition){hy_layout_place(&target_of(bins)->layout, &cell),
                                    hy_axis_tally_result(HY_FOLD_SUM, sums[n].sum)};
        }
        launch_apply(bins, (const char *)list, HY_MIN(most, count - first));
        process->device->finish(process->device, HY_QUEUE_MAIN);
    }
    hy_text_free(&bins->sums);
}

void hy_bins_save(hy_bins *bins, hy_text *saved) {
    if (!bins->sweep) return;
    int64_t count = collect(bins, false);
    hy_text_append(saved, &count, sizeof count);
    if (count) hy_text_append(saved, bins->sums.data, bins->sums.length);
}

void hy_bins_restore(hy_bins *bins, const hy_text *saved, size_t *offset) {
    int64_t count;
    if (!bins->sweep || !hy_process_leads(bins->engine->process) || saved->length < *offset + sizeof count)
        return;
    memcpy(&count, saved->data + *offset, sizeof count);
    hy_text_append(&bins->sums, saved->data + *offset + sizeof count, (size_t)count * sizeof(cell_sum));
    *offset += sizeof count + bins->sums.length;
}
