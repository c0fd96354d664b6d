#include "move/buffer.h"

bool hy_buffer_fit(hy_buffer *buffer, hy_process *process, int64_t bytes, hy_memory_kind kind) {
    if (bytes <= buffer->capacity) return false;
    // A device frees only on closing, so the sizes must rise fast enough for their sum to stay small.
    buffer->capacity = HY_MAX(bytes, 2 * buffer->capacity);
    buffer->memory = process->device->allocate(process->device, buffer->capacity, kind);
    // A rank that has failed still takes part in every message.
    if (!buffer->memory) buffer->memory = HY_NEW(&process->arena, char, buffer->capacity);
    return true;
}

void hy_buffer_upload(hy_buffer *buffer, hy_process *process, const void *values, int64_t bytes) {
    if (!bytes) return;
    hy_buffer_fit(buffer, process, bytes, HY_MEMORY_PLAIN);
    hy_device_copy(process->device, HY_QUEUE_MAIN, buffer->memory, values, bytes);
    process->device->finish(process->device, HY_QUEUE_MAIN);
}
