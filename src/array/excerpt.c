#include "array/excerpt.h"

#include "array/boxes.h"
#include "base/clock.h"

static void move(const hy_excerpt *excerpt, const hy_ints *ranks, bool back) {
    if (!ranks->count) return;
    hy_process *process = excerpt->arrays->process;
    hy_view own = hy_view_dense(excerpt->memory, &excerpt->boxes[process->world->rank],
                                hy_type_size(excerpt->field->array->type));
    process->device->finish(process->device, HY_QUEUE_MAIN);
    double start = hy_clock();
    (back ? hy_boxes_give_back : hy_boxes_fetch)(excerpt->arrays, excerpt->field,
                                                 (hy_wanted){excerpt->boxes, ranks}, own, process->device);
    process->halo_seconds += hy_clock() - start;
}

int64_t hy_excerpt_bytes(const hy_excerpt *excerpt, const hy_box *box) {
    return hy_box_cells(box) * hy_type_size(excerpt->field->array->type);
}

void hy_excerpt_fetch(hy_excerpt *excerpt, const hy_ints *ranks) {
    hy_process *process = excerpt->arrays->process;
    int64_t bytes = hy_excerpt_bytes(excerpt, &excerpt->boxes[process->world->rank]);
    if (bytes > excerpt->capacity) {
        // A device frees only on closing, so the sizes must rise fast enough for their sum to stay small.
        excerpt->capacity = HY_MAX(bytes, 2 * excerpt->capacity);
        excerpt->memory = process->device->allocate(process->device, excerpt->capacity, HY_MEMORY_PLAIN);
    }
    move(excerpt, ranks, false);
}

void hy_excerpt_write_back(const hy_excerpt *excerpt) { move(excerpt, &excerpt->near, true); }
