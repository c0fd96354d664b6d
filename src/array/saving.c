#include "array/saving.h"

#include "array/field.h"

enum { LONG_WRITE = 1 << 20 }; // bytes; shorter ones share their pages with others to come

hy_whole hy_array_whole(const hy_array *array) {
    return hy_whole_of(&array->shape, array->type, &array->components);
}

hy_output_array hy_output_array_of(const hy_array *array) {
    return (hy_output_array){array->name,  array->type,   array->shape,
                             array->units, array->origin, .components = array->components};
}

hy_chunking hy_array_chunking(const hy_array *array, int64_t most_frames) {
    const hy_whole whole = hy_array_whole(array);
    return hy_chunking_of(&whole, array->compress, most_frames);
}

void hy_attributes_save(hy_output *output, const char *path, const hy_attributes *attributes) {
    HY_EACH (attribute, *attributes) hy_output_set_text(output, path, attribute->name, attribute->text);
}

typedef struct {
    hy_bytes_call *call;
    void *context;
    int width;
    int64_t offset; // of the plane
} plane;

static void pass_piece(void *context, const hy_array *array, const hy_box *piece, void *values) {
    const plane *own = context;
    const int64_t size = own->width * hy_type_size(array->type);
    const char *next = values;
    hy_type_make_canonical(array->type, values, own->width * hy_box_cells(piece));
    for (hy_range run = {0}; hy_box_next_run(piece, &array->shape, &run); next += hy_range_length(run) * size)
        own->call(own->context, own->offset + run.first * size, next, hy_range_length(run) * size);
}

void hy_field_drain_bytes(hy_arrays *arrays, const hy_local_array *field, bool through_root,
                          hy_bytes_call *call, void *context) {
    const hy_array *array = field->array;
    const hy_whole whole = hy_array_whole(array);
    const int width = hy_whole_width(&whole);
    for (int part = 0; part < hy_part_count(&array->components); part += width) {
        plane own = {call, context, width, part * hy_shape_cells(&array->shape) * hy_type_size(array->type)};
        hy_field_drain(arrays, field + part, NULL, (hy_pieces){pass_piece, &own, through_root, width});
    }
}

typedef struct {
    const hy_file *file;
    const hy_range *range; // the one that the last bytes ended in
    int64_t before;        // bytes of the field in earlier ones
} destination;

static void write_bytes(void *context, int64_t offset, const void *values, int64_t count) {
    destination *to = context;
    for (int64_t at = offset, bytes; at < offset + count; at += bytes) {
        for (; at >= to->before + hy_range_length(*to->range); to->range++)
            to->before += hy_range_length(*to->range);
        bytes = HY_MIN(offset + count, to->before + hy_range_length(*to->range)) - at;
        const int64_t place = to->range->first + at - to->before;
        hy_file_write(to->file, place, (const char *)values + (at - offset), bytes);
        if (bytes >= LONG_WRITE) hy_file_begin_sync(to->file, place, bytes);
    }
}

void hy_field_save(hy_arrays *arrays, const hy_local_array *field, const hy_range *ranges) {
    hy_field_drain_bytes(arrays, field, arrays->files.through_root, write_bytes,
                         &(destination){&arrays->files.part, ranges});
}
