#include "exec/batch_size.h"

#include "array/saving.h"

#include <math.h>

// The rows around a scan's batch are read or copied again, so it should have several times as many.
static int64_t tasks_in_order(const hy_pipeline *pipeline, int64_t around, int64_t bytes) {
    const int64_t most_bytes = 32 << 20;
    const hy_tiling *tiling = &pipeline->ordered->tiling;
    const int64_t least = tiling->sweep->sliding ? hy_slider_least_batch(tiling, bytes)
                                                 : HY_MIN(4 * around, most_bytes / bytes);
    return HY_MIN(least, hy_range_length(pipeline->tasks));
}

// `cells`, `bytes` and `cost` are those of one task.
static int64_t usual_batch(const hy_card *card, int ranks, int64_t tasks, int64_t cells, int64_t bytes,
                           double cost) {
    // A GPU's batch must fill the card and hide a launch; a CPU's should stay in cache. Between
    // batches rank 0 deals and checkpoints happen, so neither may take long.
    double most_bytes = card->is_gpu ? 16 << 20 : 2 << 20, most_work = card->is_gpu ? 2e10 : 5e7;
    double least_cells = card->is_gpu ? 1 << 18 : 1;
    double batch = fmin(most_work / (cost + 1), (double)tasks / (4.0 * ranks));
    batch = fmin(fmax(batch, least_cells / (double)cells), most_bytes / (double)bytes);
    return (int64_t)fmax(1, fmin(batch, ceil((double)tasks / ranks)));
}

// A launch reads and writes every tally, which is 16 times the size of a float32. So it should add several
// tasks.
static int64_t tasks_for_tallies(const hy_pipeline *pipeline, int64_t bytes) {
    const int64_t enough = 16, most_bytes = 64 << 20;
    int64_t share = hy_range_length(pipeline->tasks) / 4 / pipeline->runtime->process->world->size;
    const hy_tiling *tiling = &hy_last_sweep(pipeline)->tiling;
    bool has_many = tiling->outputs * enough > hy_shape_row_cells(&tiling->sweep->shape);
    return has_many && tiling->sweep->reduced_axes & 1 ? HY_MIN(HY_MIN(enough, share), most_bytes / bytes)
                                                       : 1;
}

int64_t hy_batch_size(const hy_pipeline *pipeline, int64_t around) {
    const hy_runtime *runtime = pipeline->runtime;
    const int64_t most_chunk_bytes = 64 << 20, most_group_bytes = 128 << 20;
    double cost = 0;
    int64_t bytes = 1, cells = 1, chunk = 1, output_chunk = 0;
    for (int n = 0; n < pipeline->sweep_count; n++) {
        const hy_tiling *tiling = &pipeline->sweeps[n].tiling;
        cells = hy_shape_row_cells(&tiling->sweep->shape);
        cost += (double)cells * (tiling->cost + 10 * tiling->sweep->folds.count);
    }
    HY_EACH (buffer, pipeline->buffers) {
        bytes += buffer->stream->row_bytes * (1 + buffer->stream->has_spare);
        HY_EACH (init, buffer->init) cost += (double)cells * (*init)->tiling.cost;
        chunk = HY_MAX(chunk, buffer->stream->array->chunk_rows);
        if (buffer->compressed) output_chunk = hy_array_chunking(buffer->stream->array, 0).chunk[0];
    }
    // Deflating outweighs what a CPU's cache would save, and threads need several chunks to share.
    int64_t weight = output_chunk && !runtime->process->card.is_gpu ? hy_divide_up(bytes, 8) : bytes;
    int64_t batch = usual_batch(&runtime->process->card, runtime->process->world->size,
                                hy_range_length(pipeline->tasks), cells, weight, cost);
    if (hy_last_sweep(pipeline)->tallies.needed) batch = HY_MAX(batch, tasks_for_tallies(pipeline, bytes));
    if (pipeline->ordered) batch = HY_MAX(batch, tasks_in_order(pipeline, around, bytes));
    // A compressed chunk should go to one rank, or come from one.
    int64_t both = output_chunk;
    while (both && both <= batch && both % chunk) both += output_chunk;
    if (both && both <= batch)
        batch -= batch % both;
    else if (batch > chunk)
        batch -= batch % chunk;
    else if (chunk <= most_chunk_bytes / bytes &&
             chunk * runtime->process->world->size <= hy_range_length(pipeline->tasks))
        batch = chunk;
    // With room for a whole group, no tallies are needed.
    const int64_t group = hy_tallies_longest_group(&hy_last_sweep(pipeline)->tallies);
    return group <= most_group_bytes / bytes ? HY_MAX(batch, group) : batch;
}
