#include "array/transfer.h"

#include "array/field.h"
#include "array/stream.h"
#include "grid/whole.h"

#include <stdlib.h>

// A stream's block is a slab, so it is one stretch of the whole.
static int64_t offset_of(const hy_array *array, const hy_box *block) {
    return block->along[0].first * hy_shape_row_cells(&array->shape) * hy_type_size(array->type);
}

static int64_t bytes_of(const hy_array *array, const hy_box *box) {
    return hy_box_cells(box) * hy_type_size(array->type);
}

// Rank 0 is sure to have the file.
static void get_stream_block(hy_arrays *arrays, hy_local_array *stream, char *values) {
    const hy_world *world = arrays->process->world;
    if (world->rank == 0) hy_stream_read(arrays, stream, &stream->block, values);
    for (int rank = 1; rank < world->size; rank++) {
        hy_box block = hy_partition_block(&stream->partition, rank);
        for (hy_box piece = {0}; hy_field_next_piece(stream, &block, &piece);) {
            int64_t bytes = bytes_of(stream->array, &piece);
            if (world->rank == 0) {
                hy_stream_read(arrays, stream, &piece, arrays->staging);
                hy_world_send(world, rank, arrays->staging, bytes);
            } else if (world->rank == rank) {
                hy_world_receive(world, 0, values, bytes);
                values += bytes;
            }
        }
    }
}

static void get_stream(hy_arrays *arrays, hy_local_array *stream, bool whole, char *values) {
    const hy_world *world = arrays->process->world;
    get_stream_block(arrays, stream, whole ? values + offset_of(stream->array, &stream->block) : values);
    for (int rank = 0; whole && rank < world->size; rank++) {
        hy_box block = hy_partition_block(&stream->partition, rank);
        hy_world_broadcast(world, rank, values + offset_of(stream->array, &block),
                           bytes_of(stream->array, &block));
    }
}

static void get_part(hy_arrays *arrays, hy_local_array *local, bool whole, void *values) {
    const hy_array *array = local->array;
    const hy_box box = whole ? hy_box_of(&array->shape) : local->block;
    if (array->is_stream)
        get_stream(arrays, local, whole, values);
    else if (whole && !hy_field_is_whole(local))
        hy_mover_replicate(&arrays->mover, &local->partition,
                           hy_view_on_host(hy_view_dense(values, &box, hy_type_size(array->type))),
                           hy_local_view(local));
    else
        hy_field_download(arrays->process->device, local, &box, values);
    hy_type_make_canonical(array->type, values, hy_box_cells(&box));
}

void hy_local_get(hy_arrays *arrays, hy_local_array *local, bool whole, void *values) {
    const hy_array *array = local->array;
    const hy_shape shape = whole ? array->shape : hy_box_shape(&local->block);
    const hy_whole joined = hy_whole_of(&shape, array->type, &array->components);
    const int parts = hy_part_count(&array->components);
    void *own = parts > 1 ? hy_allocate((size_t)(hy_whole_bytes(&joined) / parts) + 1, 1) : NULL;
    for (int n = 0; n < parts; n++) {
        get_part(arrays, local + n, whole, own ? own : values);
        if (own) hy_whole_put(&joined, values, n, own);
    }
    free(own);
}

void hy_local_set(hy_device *device, hy_local_array *field, bool whole, const void *values) {
    const hy_array *array = field->array;
    const hy_box box = whole ? hy_box_of(&array->shape) : field->block;
    const hy_shape shape = hy_box_shape(&box);
    const hy_whole joined = hy_whole_of(&shape, array->type, &array->components);
    const int parts = hy_part_count(&array->components);
    void *own = parts > 1 ? hy_allocate((size_t)(hy_whole_bytes(&joined) / parts) + 1, 1) : NULL;
    for (int n = 0; n < parts; n++) {
        if (own) hy_whole_take(&joined, values, n, own);
        hy_field_take_own(device, field + n, whole ? &box : &field[n].block, own ? own : values);
        hy_local_changed(field + n, false);
    }
    free(own);
}

// Where a part lies among the others.
static hy_view view_of_part(const hy_array *array, const hy_box *box, const void *values, int part) {
    const hy_shape shape = hy_box_shape(box);
    const hy_whole whole = hy_whole_of(&shape, array->type, &array->components);
    const int width = hy_whole_width(&whole);
    const int64_t size = hy_type_size(array->type),
                  first = part / width * hy_shape_cells(&shape) * width + part % width;
    hy_layout layout = hy_layout_dense(&shape);
    for (int axis = 0; axis < shape.axes; axis++) layout.stride[axis] *= width;
    return hy_view_at((const char *)values + first * size, box, layout, size);
}

void hy_field_get_on_device(hy_arrays *arrays, const hy_local_array *field, bool whole, void *values) {
    hy_device *device = arrays->process->device;
    const hy_box box = whole ? hy_box_of(&field->array->shape) : field->block;
    for (int n = 0; n < hy_part_count(&field->array->components); n++) {
        const hy_view to = view_of_part(field->array, &box, values, n);
        if (whole && arrays->process->world->size > 1)
            hy_mover_replicate(&arrays->mover, &field[n].partition, to, hy_local_view(field + n));
        else
            hy_view_copy(device, HY_QUEUE_MAIN, to, hy_local_view(field + n), &box);
    }
    device->finish(device, HY_QUEUE_MAIN);
}

void hy_field_set_on_device(hy_device *device, hy_local_array *field, bool whole, const void *values) {
    const hy_box box = whole ? hy_box_of(&field->array->shape) : field->block;
    for (int n = 0; n < hy_part_count(&field->array->components); n++) {
        hy_view_copy(device, HY_QUEUE_MAIN, hy_local_view(field + n),
                     view_of_part(field->array, &box, values, n), &field[n].block);
        hy_local_changed(field + n, false);
    }
    device->finish(device, HY_QUEUE_MAIN);
}
