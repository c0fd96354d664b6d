#include "exec/batch.h"

enum { BEGUN, UPLOADED, COMPUTING, COMPUTED, DOWNLOADED };

static void launch(const hy_ready_sweep *sweep, int set, hy_range tasks) {
    hy_box cells = hy_box_of_rows(&sweep->tiling.sweep->shape, tasks);
    hy_sweep_launch(sweep, &cells, HY_QUEUE_MAIN, set);
}

static void compute(const hy_pipeline *pipeline, int set, hy_range tasks) {
    hy_device *device = pipeline->runtime->process->device;
    HY_EACH (buffer, pipeline->buffers) {
        const hy_local_array *stream = buffer->stream;
        if (!buffer->wanted || buffer->loaded) continue;
        if (buffer->init)
            for (hy_range rows = {0}; hy_window_next_rows(hy_pipeline_window(pipeline), tasks, &rows);)
                launch(buffer->init, set, rows);
        else
            device->clear(device, HY_QUEUE_MAIN, hy_row_address(stream, stream->origin, tasks.first),
                          hy_range_length(tasks) * stream->row_bytes);
    }
    for (int n = 0; n < pipeline->sweep_count; n++) {
        launch(&pipeline->sweeps[n], set, tasks);
        hy_sweep_note_writes(&pipeline->sweeps[n]);
    }
}

void hy_batch_start(hy_pipeline *pipeline, int set, hy_range tasks) {
    hy_device *device = pipeline->runtime->process->device;
    hy_event **events = pipeline->sets->events[set];
    for (int n = 0; n < HY_BATCH_EVENTS; n++)
        if (!events[n]) events[n] = device->create_event(device);
    bool copies = device->info.is_separate;
    char *memory =
        copies ? pipeline->sets->device[set] : pipeline->sets->host[hy_pipeline_memory_of(pipeline, set)];
    device->record(device, HY_QUEUE_URGENT, events[BEGUN]);
    HY_EACH (buffer, pipeline->buffers) {
        hy_local_array *stream = buffer->stream;
        stream->origin = (uintptr_t)memory + (uintptr_t)(buffer->offset - tasks.first * stream->row_bytes);
        stream->spare = stream->origin + (uintptr_t)(buffer->spare_offset - buffer->offset);
        if (!copies || !buffer->loaded) continue;
        for (hy_stream_buffer_piece piece = {0};
             hy_stream_buffer_next_piece(pipeline, buffer, tasks, &piece);)
            hy_device_copy(device, HY_QUEUE_URGENT, memory + buffer->offset + piece.offset,
                           hy_stream_buffer_host(pipeline, buffer, set) + piece.offset, piece.bytes);
    }
    device->record(device, HY_QUEUE_URGENT, events[UPLOADED]);

    device->follow(device, HY_QUEUE_MAIN, events[UPLOADED]);
    device->record(device, HY_QUEUE_MAIN, events[COMPUTING]);
    compute(pipeline, set, tasks);
    device->record(device, HY_QUEUE_MAIN, events[COMPUTED]);

    device->follow(device, HY_QUEUE_DOWNLOAD, events[COMPUTED]);
    HY_EACH (buffer, pipeline->buffers) {
        char *values = hy_row_address(buffer->stream, buffer->stream->origin, tasks.first);
        buffer->result[set] = copies ? hy_stream_buffer_host(pipeline, buffer, set) : values;
        if (copies && (buffer->stored || buffer->compressed || buffer->counted))
            hy_device_copy(device, HY_QUEUE_DOWNLOAD, buffer->result[set], values,
                           hy_range_length(tasks) * buffer->stream->row_bytes);
    }
    device->record(device, HY_QUEUE_DOWNLOAD, events[DOWNLOADED]);
}

bool hy_batch_is_done(const hy_pipeline *pipeline, int set) {
    hy_device *device = pipeline->runtime->process->device;
    return device->reached(device, pipeline->sets->events[set][DOWNLOADED]);
}

void hy_batch_finish(const hy_pipeline *pipeline, int set, hy_report *report) {
    hy_device *device = pipeline->runtime->process->device;
    hy_event **events = pipeline->sets->events[set];
    report->upload = device->seconds(device, events[BEGUN], events[UPLOADED]);
    report->compute = device->seconds(device, events[COMPUTING], events[COMPUTED]);
    report->download = device->seconds(device, events[COMPUTED], events[DOWNLOADED]);
    hy_folds_absorb(&pipeline->sweeps[0].folds, set);
    HY_EACH (buffer, pipeline->buffers) {
        if (!buffer->counted) continue;
        hy_box cells = hy_box_of_rows(&buffer->stream->array->shape, report->ticket.tasks);
        hy_counter_take(pipeline->counter, &cells, buffer->result[set]);
    }
}
