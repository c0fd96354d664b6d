#include "exec/stream_buffers.h"

#include "exec/batch_size.h"

static hy_stream_buffer *find_buffer(const hy_pipeline *pipeline, const hy_local_array *stream) {
    HY_EACH (buffer, pipeline->buffers)
        if (buffer->stream == stream) return buffer;
    return NULL;
}

static hy_stream_buffer *add_buffer(hy_pipeline *pipeline, int array, bool read) {
    hy_runtime *runtime = pipeline->runtime;
    hy_stream_buffer buffer = {&runtime->arrays->at[array]};
    if (!buffer.stream->array->is_stream || find_buffer(pipeline, buffer.stream))
        return find_buffer(pipeline, buffer.stream);
    const hy_routine *init = &buffer.stream->array->init;
    for (int n = 0; read && init->count && n < init->at[0].sweeps.count; n++) {
        const hy_sweep *sweep = init->at[0].sweeps.at[n];
        HY_EACH (operand, sweep->operands)
            if (operand->array != array) add_buffer(pipeline, operand->array, true);
        HY_APPEND(&runtime->process->arena, buffer.init, HY_NEW(&runtime->process->arena, hy_ready_sweep, 1));
        hy_sweep_prepare(runtime, buffer.init.at[n], sweep, buffer.stream->array->name, true);
    }
    int added = HY_APPEND(&runtime->process->arena, pipeline->buffers, buffer);
    return &pipeline->buffers.at[added];
}

// A stream goes into the output from its last map, and into the scratch file if anything reads it later.
static void choose_destination(hy_runtime *runtime, hy_stream_buffer *buffer, const hy_stage *stage) {
    const hy_array *array = buffer->stream->array;
    bool is_final = array->save && array->last_writer == stage->top && !stage->repeated;
    buffer->compressed = is_final && (array->compress || hy_has_parts(&array->components));
    buffer->into_output = is_final && !buffer->compressed;
    bool read_later = array->last_reader > stage->top ||
                      ((stage->repeated || array->is_result) && array->last_reader == stage->top);
    read_later |= buffer->compressed && runtime->program->settings.keeps_fields; // by a caller of the library
    buffer->stored = !array->transient && (buffer->into_output || read_later || array->hidden);
    runtime->arrays->files.needs_scratch |= buffer->stored && !buffer->into_output;
}

static void add_buffers(hy_pipeline *pipeline, const hy_sweep *sweep, const hy_stage *stage, bool *written) {
    HY_EACH (operand, sweep->operands) {
        hy_stream_buffer *buffer = add_buffer(pipeline, operand->array, operand->read);
        if (!buffer) continue;
        buffer->read_first |= operand->read && !written[operand->array];
        if (operand->written) choose_destination(pipeline->runtime, buffer, stage);
        written[operand->array] |= operand->written;
    }
    for (int n = 0; sweep->kind == HY_SWEEP_AXIS && n < sweep->folds.count; n++) {
        hy_stream_buffer *buffer = add_buffer(pipeline, sweep->folds.at[n].result, false);
        if (buffer) choose_destination(pipeline->runtime, buffer, stage);
    }
}

static void add_counter(hy_pipeline *pipeline, const hy_selection *selection) {
    hy_runtime *runtime = pipeline->runtime;
    pipeline->counter = HY_NEW(&runtime->process->arena, hy_counter, 1);
    *pipeline->counter = hy_counter_of(runtime->arrays, selection, hy_window_bytes(runtime, HY_WINDOW_BYTES));
    add_buffer(pipeline, selection->array, false)->counted = true;
}

static bool runs_along_tasks(const hy_sweep *sweep) {
    return sweep->kind == HY_SWEEP_SCAN ? !sweep->scan.axis : sweep->sliding && !sweep->sliding->axis;
}

static const hy_operand *operand_of(const hy_pipeline *pipeline, const hy_stream_buffer *buffer) {
    const hy_sweep *sweep = pipeline->ordered->tiling.sweep;
    HY_EACH (operand, sweep->operands)
        if (&pipeline->runtime->arrays->at[operand->array] == buffer->stream &&
            (!operand->indexing || sweep->sliding))
            return operand;
    return NULL;
}

int hy_stream_buffer_behind(const hy_pipeline *pipeline, const hy_stream_buffer *buffer) {
    const hy_operand *operand = operand_of(pipeline, buffer);
    if (!operand || !operand->written) return 0;
    return (uint8_t)operand->reach.cells[0][pipeline->ordered->tiling.sweep->scan.reverse ? HY_HIGH : HY_LOW];
}

// All buffers get the same, since an init may read one for another. Gives the rows that they hold beyond a
// batch.
static int64_t widen_for_scan(hy_pipeline *pipeline) {
    const int behind = pipeline->ordered->tiling.sweep->scan.reverse ? HY_HIGH : HY_LOW;
    int64_t held[2] = {0}, read[2] = {0};
    HY_EACH (buffer, pipeline->buffers) {
        const hy_operand *operand = operand_of(pipeline, buffer);
        for (int side = HY_LOW; operand && side <= HY_HIGH; side++) {
            held[side] = HY_MAX(held[side], operand->reach.cells[0][side]);
            if (!operand->written || side != behind)
                read[side] = HY_MAX(read[side], operand->reach.cells[0][side]);
        }
    }
    HY_EACH (buffer, pipeline->buffers) {
        buffer->first_row = -held[HY_LOW];
        buffer->reads = (hy_range){-read[HY_LOW], read[HY_HIGH]};
    }
    return held[HY_LOW] + held[HY_HIGH];
}

// A batch brings the rows that enter its windows.
static int64_t shift_for_window(hy_pipeline *pipeline) {
    const int64_t ahead = pipeline->ordered->tiling.sweep->sliding->last;
    HY_EACH (buffer, pipeline->buffers) {
        const hy_operand *operand = operand_of(pipeline, buffer);
        if (!operand || !operand->written)
            buffer->reads.first = buffer->reads.end = buffer->first_row = ahead;
    }
    return 0;
}

static void reserve_kept_rows(hy_pipeline *pipeline) {
    hy_runtime *runtime = pipeline->runtime;
    hy_ready_sweep *ordered = pipeline->ordered;
    if (ordered->tiling.sweep->sliding)
        hy_slider_reserve(&ordered->slider, runtime, &ordered->tiling, pipeline->batch);
    HY_EACH (buffer, pipeline->buffers) {
        const hy_operand *operand = operand_of(pipeline, buffer);
        const int64_t rows = operand && operand->indexing ? ordered->slider.ring_rows
                                                          : hy_stream_buffer_behind(pipeline, buffer);
        if (rows && hy_process_leads(runtime->process))
            hy_pool_reserve(runtime->arrays->pool, &buffer->kept, rows * buffer->stream->row_bytes,
                            HY_MEMORY_PLAIN);
    }
}

void hy_pipeline_prepare(hy_runtime *runtime, hy_buffer_sets *sets, hy_pipeline *pipeline,
                         const hy_action *action, const hy_stage *stage) {
    *pipeline = (hy_pipeline){
        runtime, sets, .sweeps = HY_NEW(&runtime->process->arena, hy_ready_sweep, action->sweeps.count),
        action->sweeps.count, action->sweeps.at[action->sweeps.count - 1]->cells.along[0]};
    bool *written = HY_NEW(&runtime->process->arena, bool, runtime->program->arrays.count);
    for (int n = 0; n < pipeline->sweep_count; n++) {
        hy_sweep_prepare(runtime, &pipeline->sweeps[n], action->sweeps.at[n], hy_stage_label(stage), true);
        add_buffers(pipeline, action->sweeps.at[n], stage, written);
        if (runs_along_tasks(action->sweeps.at[n])) pipeline->ordered = &pipeline->sweeps[n];
    }
    if (action->selection) add_counter(pipeline, action->selection);
    const int64_t around = !pipeline->ordered                         ? 0
                           : pipeline->ordered->tiling.sweep->sliding ? shift_for_window(pipeline)
                                                                      : widen_for_scan(pipeline);
    pipeline->batch = hy_batch_size(pipeline, around);
    if (pipeline->ordered) reserve_kept_rows(pipeline);
    int64_t bytes = 0;
    pipeline->overlaps = runtime->process->device->info.is_separate;
    HY_EACH (buffer, pipeline->buffers) {
        pipeline->overlaps |= buffer->stored || buffer->counted;
        // On a CPU, buffers a whole number of pages apart would compete for the same sets of the cache.
        int64_t own = hy_round_up((pipeline->batch + around) * buffer->stream->row_bytes, 256) + 768;
        buffer->offset = bytes;
        buffer->spare_offset = bytes + own;
        bytes += own * (1 + buffer->stream->has_spare);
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

static int count_other_readers(const hy_pipeline *pipeline, const hy_stream_buffer *buffer) {
    int count = 0;
    HY_EACH (other, pipeline->buffers)
        count += other != buffer && hy_stream_buffer_reads_input(other) &&
                 other->stream->array->source->identity == buffer->stream->array->source->identity;
    return count;
}

void hy_stream_buffers_choose(hy_pipeline *pipeline) {
    HY_EACH (buffer, pipeline->buffers) buffer->wanted = buffer->read_first;
    for (int n = pipeline->buffers.count - 1; n >= 0; n--) {
        hy_stream_buffer *buffer = &pipeline->buffers.at[n];
        buffer->loaded = buffer->wanted && (buffer->stream->place.current != HY_STREAM_INITIAL ||
                                            buffer->stream->array->source);
        if (!buffer->wanted || buffer->loaded) continue;
        HY_EACH (init, buffer->init)
            HY_EACH (operand, (*init)->tiling.sweep->operands) {
                hy_stream_buffer *other =
                    find_buffer(pipeline, &pipeline->runtime->arrays->at[operand->array]);
                if (other && !other->stream->array->transient) other->wanted = true;
            }
    }
    HY_EACH (buffer, pipeline->buffers)
        if (hy_stream_buffer_reads_input(buffer))
            buffer->stream->other_readers = count_other_readers(pipeline, buffer);
}

int64_t hy_pipeline_passes(const hy_pipeline *pipeline) {
    return pipeline->counter ? hy_counter_passes(pipeline->counter)
                             : hy_last_sweep(pipeline)->tallies.windows.count;
}

const hy_window *hy_pipeline_window(const hy_pipeline *pipeline) {
    return pipeline->counter ? &pipeline->counter->selecting.window
                             : &hy_last_sweep(pipeline)->tallies.window;
}

// A window narrows a stream along the axes that they both have in full, if what it skips is worth more reads.
static hy_box needed_box(const hy_pipeline *pipeline, const hy_shape *shape, hy_range rows) {
    const int64_t cells_worth_a_read = 4096;
    const hy_sweep *sweep = hy_last_sweep(pipeline)->tiling.sweep;
    hy_box whole = hy_box_of_rows(shape, rows), box = whole;
    bool takes_lines = pipeline->sweep_count > 1; // whole, for a transform
    HY_EACH (buffer, pipeline->buffers)
        HY_EACH (init, buffer->init) takes_lines |= (*init)->tiling.sweep->transforms != NULL;
    if (hy_pipeline_passes(pipeline) == 1 || takes_lines || shape->axes != sweep->shape.axes) return whole;
    HY_EACH (operand, sweep->operands)
        if (!hy_reach_is_none(&operand->reach)) return whole;
    for (int axis = 1; axis < shape->axes; axis++)
        if (shape->length[axis] == sweep->shape.length[axis])
            box.along[axis] = hy_pipeline_window(pipeline)->cells.along[axis];
    hy_range run = {0};
    if (!hy_box_next_run(&box, shape, &run)) return whole;
    int64_t reads = hy_box_cells(&box) / (run.end - run.first);
    return hy_box_cells(&whole) - hy_box_cells(&box) >= reads * cells_worth_a_read ? box : whole;
}

bool hy_stream_buffer_next_piece(const hy_pipeline *pipeline, const hy_stream_buffer *buffer, hy_range tasks,
                                 hy_stream_buffer_piece *piece) {
    const hy_array *array = buffer->stream->array;
    for (;; piece->box = (hy_box){0}) {
        hy_box needed = needed_box(pipeline, &array->shape, piece->rows);
        hy_range run = {0};
        if (hy_box_next_run(&needed, &array->shape, &run) &&
            hy_box_next_piece(&needed, hy_range_length(run), &piece->box))
            break;
        if (!hy_window_next_rows(hy_pipeline_window(pipeline), hy_stream_buffer_rows(buffer, tasks),
                                 &piece->rows))
            return false;
    }
    hy_range run = {0};
    hy_box_next_run(&piece->box, &array->shape, &run);
    piece->offset =
        run.first * hy_type_size(array->type) - (tasks.first + buffer->first_row) * buffer->stream->row_bytes;
    piece->bytes = hy_range_length(run) * hy_type_size(array->type);
    return true;
}
