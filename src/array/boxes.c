#include "array/boxes.h"

static void move_boxes(hy_arrays *arrays, const hy_darray *field, hy_wanted wanted, hy_view own, bool back) {
    const hy_process *process = arrays->process;
    const hy_view held = hy_darray_view(field);
    hy_arena arena = {0};
    hy_move move = {held.cell_bytes};
    hy_move_add_boxes(&move, &field->partition, process->world->rank, wanted, &arena);
    if (back) hy_move_reverse(&move);
    hy_mover_run(&arrays->mover, &move, back ? held : own, back ? own : held);
    process->device->finish(process->device, HY_QUEUE_MAIN);
    hy_arena_free(&arena);
}

void hy_boxes_fetch(hy_arrays *arrays, const hy_darray *field, hy_wanted wanted, hy_view own,
                    hy_device *holder) {
    move_boxes(arrays, field, wanted, holder ? own : hy_view_on_host(own), false);
}

void hy_boxes_give_back(hy_arrays *arrays, const hy_darray *field, hy_wanted wanted, hy_view own,
                        hy_device *holder) {
    move_boxes(arrays, field, wanted, holder ? own : hy_view_on_host(own), true);
}
