#include "array/field.h"

#include "array/boxes.h"
#include "base/clock.h"

#include <stdlib.h>

typedef enum { TO_HOST, TO_DEVICE } direction;

static hy_view dense(const hy_local_array *field, const void *values, const hy_box *box) {
    return hy_view_dense(values, box, hy_type_size(field->array->type));
}

static void copy_now(hy_device *device, hy_view held, hy_view host, const hy_box *box, direction way) {
    hy_view_copy(device, HY_QUEUE_MAIN, way == TO_HOST ? host : held, way == TO_HOST ? held : host, box);
    device->finish(device, HY_QUEUE_MAIN);
}

void hy_field_download(hy_device *device, const hy_local_array *field, const hy_box *box, void *values) {
    copy_now(device, hy_local_view(field), dense(field, values, box), box, TO_HOST);
}

void hy_field_upload(hy_device *device, const hy_local_array *field, const hy_box *box, const void *values) {
    copy_now(device, hy_local_view(field), dense(field, values, box), box, TO_DEVICE);
}

void hy_field_take_own(hy_device *device, const hy_local_array *field, const hy_box *box,
                       const void *values) {
    hy_box own = hy_box_meet(box, &field->block);
    copy_now(device, hy_local_view(field), dense(field, values, box), &own, TO_DEVICE);
}

void hy_field_zero(hy_device *device, hy_local_array *field) {
    if (hy_field_block_bytes(field))
        device->clear(device, HY_QUEUE_MAIN, hy_field_block(field), hy_field_block_bytes(field));
    hy_local_changed(field, false);
}

static int64_t bytes_of(const hy_array *array, hy_range run) {
    return hy_range_length(run) * hy_type_size(array->type);
}

static void move_in_file(const hy_file_place *place, const hy_array *array, const hy_box *piece, char *values,
                         bool writing) {
    for (hy_range run = {0}; hy_box_next_run(piece, &array->shape, &run); values += bytes_of(array, run)) {
        int64_t offset = place->offset + run.first * hy_type_size(array->type);
        if (writing)
            hy_file_write(place->file, offset, values, bytes_of(array, run));
        else
            hy_file_read(place->file, offset, values, bytes_of(array, run));
    }
}

void hy_piece_read(void *context, const hy_array *array, const hy_box *piece, void *values) {
    move_in_file(context, array, piece, values, false);
}

void hy_piece_write(void *context, const hy_array *array, const hy_box *piece, void *values) {
    move_in_file(context, array, piece, values, true);
}

bool hy_field_next_piece(const hy_local_array *field, const hy_box *box, hy_box *piece) {
    return hy_box_next_piece(box, HY_STAGING_BYTES / hy_type_size(field->array->type), piece);
}

bool hy_field_next_pieces(const hy_local_array *field, hy_box *boxes, hy_box *pieces, int ranks) {
    return hy_boxes_next_pieces(boxes, pieces, ranks, HY_STAGING_BYTES / hy_type_size(field->array->type));
}

// Parts that take turns are fetched into the second half of the staging buffer, and joined in the first.
static int64_t most_cells(const hy_local_array *field, hy_pieces pieces) {
    return HY_STAGING_BYTES / hy_type_size(field->array->type) / (pieces.width > 1 ? 2 * pieces.width : 1);
}

// `round` has the piece of every rank; or it is NULL, and each holds its own.
static void fetch_piece(hy_arrays *arrays, const hy_local_array *field, const hy_box *piece,
                        const hy_box *round, int width) {
    const hy_type type = field->array->type;
    char *values = arrays->staging + (width > 1 ? HY_STAGING_BYTES / 2 : 0);
    for (int n = 0; n < HY_MAX(width, 1); n++) {
        if (round)
            hy_boxes_fetch(arrays, field + n, (hy_wanted){round}, dense(field, values, piece));
        else
            hy_field_download(arrays->process->device, field + n, piece, values);
        if (width > 1)
            hy_type_copy_strided(type, arrays->staging + n * hy_type_size(type), width, values, 1,
                                 hy_box_cells(piece));
    }
}

static void move_own_slab(hy_arrays *arrays, const hy_local_array *field, const hy_box *box, hy_pieces pieces,
                          direction way) {
    hy_box own = hy_box_meet(&field->block, box);
    for (hy_box piece = {0}; hy_box_next_piece(&own, most_cells(field, pieces), &piece);) {
        if (way == TO_HOST) fetch_piece(arrays, field, &piece, NULL, pieces.width);
        pieces.call(pieces.context, field->array, &piece, arrays->staging);
        if (way == TO_DEVICE) hy_field_upload(arrays->process->device, field, &piece, arrays->staging);
    }
}

// A block's lines lie far apart in a file, so each rank takes the pieces of a slab instead, from their
// owners.
static void move_in_rounds(hy_arrays *arrays, const hy_local_array *field, const hy_box *box,
                           hy_pieces pieces, direction way) {
    const hy_world *world = arrays->process->world;
    hy_partition slabs = hy_partition_in_slabs(&field->array->shape, pieces.through_root ? 1 : world->size);
    hy_box *parts = hy_allocate(2 * (size_t)world->size, sizeof *parts), *round = parts + world->size;
    for (int rank = 0; rank < world->size; rank++) {
        hy_box slab = rank < slabs.blocks[0] ? hy_partition_block(&slabs, rank) : (hy_box){box->axes};
        parts[rank] = hy_box_meet(&slab, box);
    }
    while (hy_boxes_next_pieces(parts, round, world->size, most_cells(field, pieces))) {
        const hy_box *piece = &round[world->rank];
        if (way == TO_HOST) fetch_piece(arrays, field, piece, round, pieces.width);
        if (!hy_box_is_empty(piece)) pieces.call(pieces.context, field->array, piece, arrays->staging);
        if (way == TO_DEVICE)
            hy_boxes_give_back(arrays, field, (hy_wanted){round}, dense(field, arrays->staging, piece));
    }
    free(parts);
}

static void move_pieces(hy_arrays *arrays, const hy_local_array *field, const hy_box *box, hy_pieces pieces,
                        direction way) {
    hy_process *process = arrays->process;
    process->device->finish(process->device, HY_QUEUE_MAIN);
    double start = hy_clock();
    hy_box all = hy_box_of(&field->array->shape);
    bool by_itself = !pieces.through_root;
    for (int n = 0; n < HY_MAX(pieces.width, 1); n++) by_itself &= hy_partition_is_slabs(&field[n].partition);
    (by_itself ? move_own_slab : move_in_rounds)(arrays, field, box ? box : &all, pieces, way);
    process->io_seconds += hy_clock() - start;
}

void hy_field_drain(hy_arrays *arrays, const hy_local_array *field, const hy_box *box, hy_pieces pieces) {
    move_pieces(arrays, field, box, pieces, TO_HOST);
}

void hy_field_fill(hy_arrays *arrays, hy_local_array *field, hy_pieces pieces) {
    move_pieces(arrays, field, NULL, pieces, TO_DEVICE);
    hy_local_changed(field, false);
}

double hy_field_fetch(hy_arrays *arrays, const hy_local_array *field, int64_t cell) {
    hy_process *process = arrays->process;
    const hy_box box = hy_box_of_cell(&field->array->shape, cell);
    const int owner = hy_partition_owner(&field->partition, &box);
    if (owner == process->world->rank) hy_field_download(process->device, field, &box, arrays->staging);
    hy_world_broadcast(process->world, owner, arrays->staging, hy_type_size(field->array->type));
    return hy_type_read(field->array->type, arrays->staging, 0);
}
