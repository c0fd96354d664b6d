#include "array/replica.h"

#include "base/clock.h"

#include <stdlib.h>
#include <string.h>

static hy_replica *find_or_add(hy_arrays *arrays, hy_replica wanted) {
    HY_EACH (each, wanted.field->replicas) {
        const hy_operand *own = (*each)->operand, *other = wanted.operand;
        if (own && other ? hy_shape_equal(&(*each)->cells.shape, &wanted.cells.shape) &&
                               !memcmp(own->array_axis, other->array_axis, sizeof own->array_axis)
                         : own == other)
            return *each;
    }
    hy_replica *replica = HY_NEW(&arrays->process->arena, hy_replica, 1);
    *replica = wanted;
    replica->copied_after = -1;
    HY_APPEND(&arrays->process->arena, wanted.field->replicas, replica);
    return replica;
}

hy_replica *hy_replica_of(hy_arrays *arrays, int array) {
    return find_or_add(arrays, (hy_replica){&arrays->at[array]});
}

hy_replica *hy_replica_for(hy_arrays *arrays, const hy_partition *cells, const hy_operand *operand,
                           const hy_halo_size *halo) {
    const hy_reading reading = hy_reading_of(&arrays->decomposition, cells, operand);
    if (reading != HY_READS_PART)
        return reading == HY_READS_WHOLE ? hy_replica_of(arrays, operand->array) : NULL;
    hy_replica *replica = find_or_add(arrays, (hy_replica){&arrays->at[operand->array], operand, *cells});
    hy_halo_widen(&replica->halo, halo);
    hy_mover_request_kernel(&arrays->mover);
    return replica;
}

static int ghost_rows(const hy_replica *part) {
    return part->operand->array_axis[0] >= 0 ? part->halo.depth[0] : 0;
}

double hy_replica_bytes(const hy_replica *replica) {
    const hy_array *array = replica->field->array;
    if (!replica->operand) return (double)array->shape.length[0] * (double)hy_row_bytes(array);
    const hy_partition seen = hy_partition_seen_by(&replica->cells, replica->operand);
    const int64_t rows = hy_partition_largest(&seen).length[0] + 2L * ghost_rows(replica);
    return (double)rows * (double)(hy_layout_of_blocks(&seen).stride[0] * hy_type_size(array->type));
}

// The cells of the field that a rank's block of the sweep reads.
static hy_box wanted_by(const hy_replica *part, int rank) {
    const hy_box cells = hy_block_with_halo(&part->cells, rank, &part->halo);
    hy_box box = hy_box_of(&part->field->array->shape);
    for (int axis = 0; axis < cells.axes; axis++)
        if (part->operand->array_axis[axis] >= 0)
            box.along[part->operand->array_axis[axis]] = cells.along[axis];
    return hy_box_is_empty(&cells) ? (hy_box){box.axes} : box;
}

static void allocate_part(hy_replica *part, hy_process *process) {
    const hy_world *world = process->world;
    const hy_partition seen = hy_partition_seen_by(&part->cells, part->operand);
    const hy_layout layout = hy_layout_of_blocks(&seen);
    hy_box block = hy_partition_block(&part->cells, world->rank);
    part->view.layout = (hy_layout){0};
    for (int axis = 0; axis < block.axes; axis++)
        if (part->operand->array_axis[axis] >= 0)
            part->view.layout.stride[part->operand->array_axis[axis]] = layout.stride[axis];
        else
            block.along[axis] = (hy_range){0, 1};
    if (!hy_box_is_empty(&block))
        part->view.origin = hy_block_allocate(process, &seen, &block, ghost_rows(part), part->view.cell_bytes,
                                              HY_MEMORY_PLAIN);

    hy_box *wanted = hy_allocate((size_t)world->size, sizeof *wanted);
    for (int rank = 0; rank < world->size; rank++) wanted[rank] = wanted_by(part, rank);
    part->move = (hy_move){part->view.cell_bytes};
    hy_move_add_boxes(&part->move, &part->field->partition, world->rank, (hy_wanted){wanted},
                      &process->arena);
    free(wanted);
}

void hy_replica_allocate(hy_replica *replica, hy_process *process) {
    const hy_array *array = replica->field->array;
    replica->view = (hy_view){0, hy_layout_of(array), hy_type_size(array->type)};
    if (replica->operand)
        allocate_part(replica, process);
    else if (!hy_field_is_whole(replica->field))
        replica->view.origin = (uintptr_t)process->device->allocate(
            process->device, (int64_t)hy_replica_bytes(replica), HY_MEMORY_PLAIN);
}

hy_view hy_replica_view(const hy_replica *replica) {
    return hy_field_is_whole(replica->field) ? hy_local_view(replica->field) : replica->view;
}

void hy_replica_refresh(hy_replica *replica, hy_arrays *arrays) {
    const hy_local_array *field = replica->field;
    if (replica->copied_after == field->changes || hy_field_is_whole(field)) return;
    const double start = hy_clock();
    if (replica->operand)
        hy_mover_run(&arrays->mover, &replica->move, replica->view, hy_local_view(field));
    else
        hy_mover_replicate(&arrays->mover, &field->partition, replica->view, hy_local_view(field));
    replica->copied_after = field->changes;
    arrays->process->halo_seconds += hy_clock() - start;
}
