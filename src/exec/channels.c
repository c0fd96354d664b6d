#include "exec/channels.h"

#include "array/saving.h"

#include <math.h>

static hy_channel *find_channel(const hy_pipeline *pipeline, const hy_darray *stream) {
    HY_EACH (channel, pipeline->channels)
        if (channel->stream == stream) return channel;
    return NULL;
}

static hy_channel *add_channel(hy_pipeline *pipeline, int array, bool read) {
    hy_engine *engine = pipeline->engine;
    hy_channel channel = {&engine->arrays->at[array]};
    if (!channel.stream->array->is_stream || find_channel(pipeline, channel.stream))
        return find_channel(pipeline, channel.stream);
    const hy_sweep *init = read ? hy_init_sweep(channel.stream->array) : NULL;
    for (int n = 0; init && n < init->operands.count; n++)
        if (init->operands.at[n].array != array) add_channel(pipeline, init->operands.at[n].array, true);
    if (init)
        hy_sweep_prepare(engine, channel.init = HY_NEW(&engine->process->arena, hy_ready_sweep, 1), init,
                         channel.stream->array->name, true);
    int added = HY_APPEND(&engine->process->arena, pipeline->channels, channel);
    return &pipeline->channels.at[added];
}

// A stream goes into the output from its last map, and into the scratch file if anything reads it later.
static void choose_destination(hy_engine *engine, hy_channel *channel, const hy_stage *stage) {
    const hy_array *array = channel->stream->array;
    bool is_final = array->save && array->last_writer == stage->top && !stage->repeated;
    channel->compressed = is_final && array->compress;
    channel->into_output = is_final && !array->compress;
    bool read_later =
        array->last_reader > stage->top || (stage->repeated && array->last_reader == stage->top);
    read_later |= channel->compressed && engine->program->settings.keeps_fields; // by a caller of the library
    channel->stored = !array->transient && (channel->into_output || read_later || array->hidden);
    engine->arrays->files.needs_scratch |= channel->stored && !channel->into_output;
}

static void add_channels(hy_pipeline *pipeline, const hy_sweep *sweep, const hy_stage *stage, bool *written) {
    HY_EACH (operand, sweep->operands) {
        hy_channel *channel = add_channel(pipeline, operand->array, operand->read);
        if (!channel) continue;
        channel->read_first |= operand->read && !written[operand->array];
        if (operand->written) choose_destination(pipeline->engine, channel, stage);
        written[operand->array] |= operand->written;
    }
    for (int n = 0; sweep->kind == HY_SWEEP_AXIS && n < sweep->folds.count; n++) {
        hy_channel *channel = add_channel(pipeline, sweep->folds.at[n].result, false);
        if (channel) choose_destination(pipeline->engine, channel, stage);
    }
}

static void add_counter(hy_pipeline *pipeline, const hy_selection *selection) {
    hy_engine *engine = pipeline->engine;
    pipeline->counter = HY_NEW(&engine->process->arena, hy_counter, 1);
    *pipeline->counter = hy_counter_of(engine->arrays, selection, hy_window_bytes(engine, HY_WINDOW_BYTES));
    add_channel(pipeline, selection->array, false)->counted = true;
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
    int64_t share = hy_range_length(pipeline->tasks) / 4 / pipeline->engine->process->world->size;
    const hy_tiling *tiling = &pipeline->sweeps[0].tiling;
    bool has_many = tiling->outputs * enough > hy_shape_row_cells(&tiling->sweep->shape);
    return has_many && tiling->sweep->reduced_axes & 1 ? HY_MIN(HY_MIN(enough, share), most_bytes / bytes)
                                                       : 1;
}

static void size_batch(hy_pipeline *pipeline) {
    const hy_engine *engine = pipeline->engine;
    const int64_t most_chunk_bytes = 64 << 20;
    double cost = 0;
    int64_t bytes = 1, cells = 1, chunk = 1, output_chunk = 0;
    for (int n = 0; n < pipeline->sweep_count; n++) {
        const hy_tiling *tiling = &pipeline->sweeps[n].tiling;
        cells = hy_shape_row_cells(&tiling->sweep->shape);
        cost += (double)cells * (tiling->cost + 10 * tiling->sweep->folds.count);
    }
    HY_EACH (channel, pipeline->channels) {
        bytes += channel->stream->row_bytes * (1 + channel->stream->has_spare);
        cost += channel->init ? (double)cells * channel->init->tiling.cost : 0;
        chunk = HY_MAX(chunk, channel->stream->array->chunk_rows);
        if (channel->compressed) output_chunk = hy_array_chunking(channel->stream->array, 0).chunk[0];
    }
    // Deflating outweighs what a CPU's cache would save, and threads need several chunks to share.
    int64_t weight = output_chunk && !engine->process->card.is_gpu ? hy_divide_up(bytes, 8) : bytes;
    pipeline->batch = usual_batch(&engine->process->card, engine->process->world->size,
                                  hy_range_length(pipeline->tasks), cells, weight, cost);
    if (pipeline->sweeps[0].tallies.needed)
        pipeline->batch = HY_MAX(pipeline->batch, tasks_for_tallies(pipeline, bytes));
    // A compressed chunk should go to one rank, or come from one.
    int64_t both = output_chunk;
    while (both && both <= pipeline->batch && both % chunk) both += output_chunk;
    if (both && both <= pipeline->batch)
        pipeline->batch -= pipeline->batch % both;
    else if (pipeline->batch > chunk)
        pipeline->batch -= pipeline->batch % chunk;
    else if (chunk <= most_chunk_bytes / bytes &&
             chunk * engine->process->world->size <= hy_range_length(pipeline->tasks))
        pipeline->batch = chunk;
}

void hy_pipeline_prepare(hy_engine *engine, hy_buffer_sets *sets, hy_pipeline *pipeline,
                         const hy_action *action, const hy_stage *stage) {
    *pipeline = (hy_pipeline){engine, sets,
                              .sweeps = HY_NEW(&engine->process->arena, hy_ready_sweep, action->sweeps.count),
                              action->sweeps.count, action->sweeps.at[0]->cells.along[0]};
    bool *written = HY_NEW(&engine->process->arena, bool, engine->program->arrays.count);
    for (int n = 0; n < pipeline->sweep_count; n++) {
        hy_sweep_prepare(engine, &pipeline->sweeps[n], action->sweeps.at[n], hy_stage_label(stage), true);
        add_channels(pipeline, action->sweeps.at[n], stage, written);
    }
    if (action->selection) add_counter(pipeline, action->selection);
    size_batch(pipeline);
    int64_t bytes = 0;
    pipeline->overlaps = engine->process->device->info.is_separate;
    HY_EACH (channel, pipeline->channels) {
        pipeline->overlaps |= channel->stored || channel->counted;
        // On a CPU, channels a whole number of pages apart would compete for the same sets of the cache.
        int64_t own = hy_round_up(pipeline->batch * channel->stream->row_bytes, 256) + 768;
        channel->offset = bytes;
        channel->spare_offset = bytes + own;
        bytes += own * (1 + channel->stream->has_spare);
    }
    sets->bytes = HY_MAX(sets->bytes, bytes);
    if (pipeline->overlaps) sets->overlapped_bytes = HY_MAX(sets->overlapped_bytes, bytes);
}

// A CPU's kernels work in the host's buffers.
void hy_buffer_sets_reserve(hy_buffer_sets *sets, hy_arrays *arrays) {
    const hy_process *process = arrays->process;
    bool serves = arrays->files.through_root && process->world->size > 1 && hy_process_leads(process);
    for (int set = 0; set < HY_BUFFER_SETS + serves; set++) {
        int64_t bytes = set % HY_BUFFER_SETS ? sets->overlapped_bytes : sets->bytes;
        hy_pool_reserve(arrays->pool, &sets->host[set], bytes, HY_MEMORY_PINNED);
        if (set < HY_BUFFER_SETS && process->device->info.is_separate)
            hy_pool_reserve(arrays->pool, &sets->device[set], bytes, HY_MEMORY_PLAIN);
    }
}

static int count_other_readers(const hy_pipeline *pipeline, const hy_channel *channel) {
    int count = 0;
    HY_EACH (other, pipeline->channels)
        count += other != channel && hy_channel_reads_input(other) &&
                 other->stream->array->source->identity == channel->stream->array->source->identity;
    return count;
}

void hy_channels_choose(hy_pipeline *pipeline) {
    HY_EACH (channel, pipeline->channels) channel->wanted = channel->read_first;
    for (int n = pipeline->channels.count - 1; n >= 0; n--) {
        hy_channel *channel = &pipeline->channels.at[n];
        channel->loaded = channel->wanted && (channel->stream->place.current != HY_STREAM_INITIAL ||
                                              channel->stream->array->source);
        const hy_sweep *init =
            channel->wanted && !channel->loaded && channel->init ? channel->init->tiling.sweep : NULL;
        for (int k = 0; init && k < init->operands.count; k++) {
            hy_channel *other =
                find_channel(pipeline, &pipeline->engine->arrays->at[init->operands.at[k].array]);
            if (other) other->wanted = true;
        }
    }
    HY_EACH (channel, pipeline->channels)
        if (hy_channel_reads_input(channel))
            channel->stream->other_readers = count_other_readers(pipeline, channel);
}

int64_t hy_pipeline_passes(const hy_pipeline *pipeline) {
    return pipeline->counter ? hy_counter_passes(pipeline->counter)
                             : pipeline->sweeps[0].tallies.windows.count;
}

const hy_window *hy_pipeline_window(const hy_pipeline *pipeline) {
    return pipeline->counter ? &pipeline->counter->selecting.window : &pipeline->sweeps[0].tallies.window;
}

// A window narrows a stream along the axes that they both have in full, if what it skips is worth more reads.
static hy_box needed_box(const hy_pipeline *pipeline, const hy_shape *shape, hy_range rows) {
    const int64_t cells_worth_a_read = 4096;
    const hy_sweep *sweep = pipeline->sweeps[0].tiling.sweep;
    hy_box whole = hy_box_of_rows(shape, rows), box = whole;
    if (hy_pipeline_passes(pipeline) == 1 || shape->axes != sweep->shape.axes) return whole;
    for (int axis = 1; axis < shape->axes; axis++)
        if (shape->length[axis] == sweep->shape.length[axis])
            box.along[axis] = hy_pipeline_window(pipeline)->cells.along[axis];
    hy_range run = {0};
    if (!hy_box_next_run(&box, shape, &run)) return whole;
    int64_t reads = hy_box_cells(&box) / (run.end - run.first);
    return hy_box_cells(&whole) - hy_box_cells(&box) >= reads * cells_worth_a_read ? box : whole;
}

bool hy_channel_next_piece(const hy_pipeline *pipeline, const hy_channel *channel, hy_range tasks,
                           hy_channel_piece *piece) {
    const hy_array *array = channel->stream->array;
    for (;; piece->box = (hy_box){0}) {
        hy_box needed = needed_box(pipeline, &array->shape, piece->rows);
        hy_range run = {0};
        if (hy_box_next_run(&needed, &array->shape, &run) &&
            hy_box_next_piece(&needed, hy_range_length(run), &piece->box))
            break;
        if (!hy_window_next_rows(hy_pipeline_window(pipeline), tasks, &piece->rows)) return false;
    }
    hy_range run = {0};
    hy_box_next_run(&piece->box, &array->shape, &run);
    piece->offset = run.first * hy_type_size(array->type) - tasks.first * channel->stream->row_bytes;
    piece->bytes = hy_range_length(run) * hy_type_size(array->type);
    return true;
}
