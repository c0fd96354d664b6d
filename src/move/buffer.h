// A device's memory for contents whose size is known only when they come.
#pragma once

#include "device/process.h"

typedef struct {
    char *memory;
    int64_t capacity;
} hy_buffer;

// Not collective. True if it had to be replaced, without its contents.
bool hy_buffer_fit(hy_buffer *buffer, hy_process *process, int64_t bytes, hy_memory_kind kind);
// Not collective. Waits until the values are in it.
void hy_buffer_upload(hy_buffer *buffer, hy_process *process, const void *values, int64_t bytes);
