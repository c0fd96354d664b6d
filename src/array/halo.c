#include "array/halo.h"

#include <stdlib.h>

static void add_routes(hy_halo *halo, const hy_halo_size *size, int rank, hy_arena *arena) {
    const hy_partition *partition = &halo->field->partition;
    const int ranks = hy_partition_ranks(partition);
    hy_box *wanted = hy_allocate((size_t)ranks, sizeof *wanted);
    for (int other = 0; other < ranks; other++) wanted[other] = hy_block_with_halo(partition, other, size);
    hy_move_add_boxes(&halo->move, partition, rank, (hy_wanted){wanted}, arena);
    free(wanted);
    // The block itself is in place.
    hy_routes *own = &halo->move.own;
    for (int n = own->count - 1; n >= 0; n--)
        if (hy_box_equal(&own->at[n].from, &own->at[n].to)) own->at[n] = own->at[--own->count];
}

// Rows that take their padding along are one stretch of memory at both ends, and so need no packing. In a
// block that includes the corners, which then get the sender's ghost cells.
static void take_padding_along(hy_halo *halo, int rank) {
    const hy_local_array *field = halo->field;
    hy_box row = hy_partition_block(&field->partition, rank);
    row.along[0] = (hy_range){0, 1};
    if (!hy_partition_is_slabs(&field->partition) && 8 * field->layout.stride[0] > 9 * hy_box_cells(&row))
        return;
    hy_routes *lists[] = {&halo->move.out, &halo->move.in, &halo->move.own};
    for (int axis = 1; axis < row.axes; axis++) {
        row.along[axis].first -= hy_layout_room(&field->partition, axis);
        row.along[axis].end =
            row.along[axis].first + field->layout.stride[axis - 1] / field->layout.stride[axis];
    }
    for (int n = 0; n < HY_COUNT(lists); n++)
        HY_EACH (route, *lists[n]) {
            for (int axis = 1; axis < row.axes; axis++)
                route->from.along[axis] = route->to.along[axis] = row.along[axis];
            route->is_stretch = true;
        }
}

hy_halo hy_halo_of(hy_local_array *field, const hy_halo_size *size, int rank, hy_arena *arena) {
    hy_halo halo = {field, *size, {hy_type_size(field->array->type)}, -1};
    const bool has_corners = size->corners && !hy_partition_is_slabs(&field->partition);
    if (has_corners) add_routes(&halo, size, rank, arena);
    for (int axis = 0; axis < HY_MAX_AXES && !has_corners; axis++) {
        hy_halo_size faces = {.periodic = size->periodic};
        faces.depth[axis] = size->depth[axis];
        if (faces.depth[axis]) add_routes(&halo, &faces, rank, arena);
        if (!axis) take_padding_along(&halo, rank);
    }
    return halo;
}

int hy_halo_rows_to_spare(const hy_halo *halo, int needed) {
    const hy_halo_size *size = &halo->size, *fresh = &halo->field->fresh;
    if (halo->fetched_after == halo->field->changes) return size->depth[0] - needed;
    bool covers = !(size->periodic & ~fresh->periodic) && fresh->corners >= size->corners;
    for (int axis = 1; axis < HY_MAX_AXES; axis++) covers &= fresh->depth[axis] >= size->depth[axis];
    return covers ? fresh->depth[0] - needed : -1;
}

void hy_halo_send(hy_halo *halo, hy_mover *mover) {
    const hy_view held = hy_local_view(halo->field);
    hy_mover_add(mover, &halo->move, held, held);
    halo->field->fresh = halo->size;
    halo->fetched_after = halo->field->changes;
}
