#include "exec/nonfinite.h"

#include "kernel/preamble.h"

void hy_nonfinite_prepare(hy_nonfinite_counter *counter, hy_runtime *runtime) {
    const int64_t bytes = runtime->program->arrays.count * (int64_t)sizeof(hy_nonfinite);
    *counter = (hy_nonfinite_counter){runtime};
    hy_pool_reserve(runtime->arrays->pool, &counter->counts, bytes, HY_MEMORY_PLAIN);
    hy_pool_reserve(runtime->arrays->pool, &counter->host_counts, bytes, HY_MEMORY_PINNED);
}

void hy_nonfinite_request(hy_nonfinite_counter *counter, const hy_array *field) {
    if (counter->kernels[field->type] || hy_type_is_whole(field->type)) return;
    hy_text preamble = {0};
    hy_preamble_of_type(&preamble, field->type);
    counter->kernels[field->type] =
        hy_kernels_request(counter->runtime->kernels, "finite", &preamble, HY_TEMPLATE_FINITE, 0);
}

static void launch(const hy_nonfinite_counter *counter, const hy_local_array *field, void *counts) {
    hy_device *device = counter->runtime->process->device;
    const hy_kernel *kernel = counter->kernels[field->array->type];
    if (hy_type_is_whole(field->array->type)) return;
    const hy_view view = hy_local_view(field);
    hy_arguments arguments = {0,
                              hy_layout_span(&field->layout, &field->block),
                              .partials = counts,
                              {{.bits = (uintptr_t)hy_view_address(&view, &field->block)}}};
    for (int axis = 0; axis < field->block.axes; axis++) {
        arguments.word[1 + axis].bits = (uint64_t)field->layout.stride[axis];
        arguments.box[axis].end = hy_range_length(field->block.along[axis]);
    }
    int64_t blocks = HY_MIN(kernel->resident, hy_divide_up(arguments.end - arguments.first, 1 << 14));
    if (blocks) device->launch(device, HY_QUEUE_MAIN, kernel, blocks, &arguments);
}

const hy_nonfinite *hy_nonfinite_count(const hy_nonfinite_counter *counter, const int *fields, int count) {
    const hy_runtime *runtime = counter->runtime;
    hy_device *device = runtime->process->device;
    const int64_t bytes = count * (int64_t)sizeof(hy_nonfinite);
    if (!count) return NULL;
    device->clear(device, HY_QUEUE_MAIN, counter->counts, bytes);
    for (int n = 0; n < count; n++)
        launch(counter, &runtime->arrays->at[fields[n]], (hy_nonfinite *)counter->counts + n);
    hy_device_copy(device, HY_QUEUE_MAIN, counter->host_counts, counter->counts, bytes);
    device->finish(device, HY_QUEUE_MAIN);
    hy_world_add_words(runtime->process->world, counter->host_counts, bytes);
    return (const hy_nonfinite *)counter->host_counts;
}
