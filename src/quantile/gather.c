#include "quantile/gather.h"

#include "array/boxes.h"
#include "array/field.h"
#include "array/stream.h"
#include "base/clock.h"
#include "quantile/order.h"

#include <stdlib.h>
#include <string.h>

// A small window stays in the cache, but one of few outputs reads a short run of each row.
int64_t hy_gatherer_room(const hy_selection *selection, int ranks, int64_t bytes) {
    const int64_t small_bytes = 8 << 20, long_run = 2048;
    const hy_lines *lines = &selection->lines;
    hy_shape outputs = hy_outputs_shape(lines);
    int64_t each = (hy_longest_line(lines) + 1 + selection->quantiles.count) * (int64_t)sizeof(uint64_t);
    int64_t room = HY_MAX(small_bytes / each, long_run * (lines->by.groups ? lines->by.groups->count : 1));
    room = HY_MIN(room, hy_divide_up(hy_shape_cells(&outputs), ranks));
    return HY_MAX(1, HY_MIN(room, bytes / each));
}

hy_gatherer hy_gatherer_open(hy_arrays *arrays, const hy_selection *selection, int64_t room) {
    hy_windows windows = hy_windows_across_groups(&selection->lines, room);
    int64_t longest = hy_longest_line(&selection->lines);
    size_t outputs = (size_t)hy_shape_cells(&windows.size);
    return (hy_gatherer){{arrays, selection, windows},
                         longest,
                         hy_allocate(outputs * (size_t)longest, sizeof(uint64_t)),
                         hy_allocate(outputs, sizeof(int64_t)),
                         hy_allocate(outputs * (size_t)selection->quantiles.count, sizeof(double))};
}

void hy_gatherer_close(hy_gatherer *gatherer) {
    free(gatherer->keys);
    free(gatherer->lengths);
    free(gatherer->results);
}

// Fetching. Each rank gets its own of the `pieces`, in its staging buffer.

static int64_t bytes_of(const hy_local_array *local, const hy_box *box) {
    return hy_box_cells(box) * hy_type_size(local->array->type);
}

// With io = root, rank 0 reads its own piece last.
static void read_pieces(hy_arrays *arrays, hy_local_array *stream, const hy_box *pieces) {
    const hy_world *world = arrays->process->world;
    if (!hy_arrays_touch_files(arrays)) {
        hy_world_receive(world, 0, arrays->staging, bytes_of(stream, &pieces[world->rank]));
        return;
    }
    for (int rank = arrays->files.through_root ? world->size - 1 : world->rank; rank >= world->rank; rank--) {
        if (hy_box_is_empty(&pieces[rank])) continue;
        hy_stream_read(arrays, stream, &pieces[rank], arrays->staging);
        if (rank != world->rank) hy_world_send(world, rank, arrays->staging, bytes_of(stream, &pieces[rank]));
    }
}

static void append_keys(void *context, int64_t output, const uint64_t *keys, int64_t count) {
    const hy_gatherer *gatherer = context;
    memcpy(gatherer->keys + output * gatherer->longest + gatherer->lengths[output], keys,
           (size_t)count * sizeof *keys);
    gatherer->lengths[output] += count;
}

static void gather_lines(hy_gatherer *gatherer, int64_t first, int count) {
    hy_selecting *selecting = &gatherer->selecting;
    hy_arrays *arrays = selecting->arrays;
    hy_process *process = arrays->process;
    hy_local_array *local = hy_selected_array(selecting);
    const int ranks = process->world->size, own = process->world->rank;
    hy_box *cells = hy_allocate(2 * (size_t)ranks, sizeof *cells), *pieces = cells + ranks;
    for (int rank = 0; rank < ranks; rank++)
        cells[rank] = rank < count ? hy_window_at(&selecting->windows, first + rank).cells
                                   : (hy_box){local->array->shape.axes};
    while (hy_field_next_pieces(local, cells, pieces, ranks)) {
        double start = hy_clock();
        if (local->array->is_stream)
            read_pieces(arrays, local, pieces);
        else
            hy_boxes_fetch(arrays, local, (hy_wanted){pieces},
                           hy_view_dense(arrays->staging, &pieces[own], hy_type_size(local->array->type)));
        *(local->array->is_stream ? &process->io_seconds : &process->halo_seconds) += hy_clock() - start;
        hy_lines_visit(selecting, &pieces[own], arrays->staging, append_keys, gatherer);
    }
    free(cells);
}

static void select_in_lines(const hy_gatherer *gatherer) {
    const hy_selecting *selecting = &gatherer->selecting;
    const hy_type type = hy_selected_array(selecting)->array->type;
    const int64_t outputs = hy_box_cells(&selecting->window.outputs);
#pragma omp parallel for num_threads(selecting->arrays->process->threads) schedule(guided) if (outputs > 1)
    for (int64_t output = 0; output < outputs; output++) {
        hy_quantiles_select(selecting->selection, type, gatherer->keys + output * gatherer->longest,
                            gatherer->lengths[output], gatherer->results + output, outputs);
        gatherer->lengths[output] = 0;
    }
}

static void share_results(const hy_gatherer *gatherer, int64_t first, int count) {
    const hy_selecting *selecting = &gatherer->selecting;
    const hy_world *world = selecting->arrays->process->world;
    for (int rank = 0; rank < count; rank++) {
        hy_window window = hy_window_at(&selecting->windows, first + rank);
        int64_t values = hy_box_cells(&window.outputs) * selecting->selection->quantiles.count;
        double *results = hy_allocate((size_t)values, sizeof *results);
        if (rank == world->rank) memcpy(results, gatherer->results, (size_t)values * sizeof *results);
        hy_world_broadcast(world, rank, results, values * (int64_t)sizeof *results);
        hy_lines_put_results(selecting, &window, results);
        free(results);
    }
}

int64_t hy_gatherer_run(hy_gatherer *gatherer, int64_t first) {
    hy_selecting *selecting = &gatherer->selecting;
    const hy_world *world = selecting->arrays->process->world;
    int count = (int)HY_MIN(world->size, selecting->windows.count - first);
    selecting->window = hy_window_at(&selecting->windows, first + world->rank % count);
    gather_lines(gatherer, first, count);
    if (world->rank < count) select_in_lines(gatherer);
    share_results(gatherer, first, count);
    return first + count;
}
