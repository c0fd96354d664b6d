#include "array/boxes.h"

#include <stdlib.h>

static void move_boxes(hy_arrays *arrays, const hy_local_array *field, hy_wanted wanted, hy_view own,
                       bool back) {
    const hy_process *process = arrays->process;
    const hy_view held = hy_local_view(field);
    hy_arena arena = {0};
    hy_move move = {held.cell_bytes};
    hy_move_add_boxes(&move, &field->partition, process->world->rank, wanted, &arena);
    if (back) hy_move_reverse(&move);
    hy_mover_run(&arrays->mover, &move, back ? held : own, back ? own : held);
    process->device->finish(process->device, HY_QUEUE_MAIN);
    hy_arena_free(&arena);
}

void hy_boxes_fetch(hy_arrays *arrays, const hy_local_array *field, hy_wanted wanted, hy_view own) {
    move_boxes(arrays, field, wanted, hy_view_on_host(own), false);
}

void hy_boxes_give_back(hy_arrays *arrays, const hy_local_array *field, hy_wanted wanted, hy_view own) {
    move_boxes(arrays, field, wanted, hy_view_on_host(own), true);
}

void hy_field_repartition(hy_arrays *arrays, const hy_local_array *source, const hy_local_array *target,
                          int first) {
    const int64_t round_bytes = 64 << 20; // all ranks may want their pieces from one owner
    const int ranks = arrays->process->world->size, blocks = hy_partition_ranks(&target->partition);
    const hy_view to = hy_local_view(target);
    if (blocks == 1 && ranks > 1) {
        hy_mover_replicate(&arrays->mover, &source->partition, to, hy_local_view(source));
        return;
    }
    hy_box *wanted = hy_allocate(2 * (size_t)ranks, sizeof *wanted), *pieces = wanted + ranks;
    for (int rank = 0; rank < ranks; rank++)
        wanted[rank] = hy_partition_block(&target->partition, (first + rank) % blocks);
    while (hy_boxes_next_pieces(wanted, pieces, ranks, HY_MAX(round_bytes / to.cell_bytes / ranks, 1)))
        move_boxes(arrays, source, (hy_wanted){pieces}, to, false);
    free(wanted);
}
