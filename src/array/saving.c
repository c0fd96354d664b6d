#include "array/saving.h"

#include "array/field.h"

hy_output_array hy_output_array_of(const hy_array *array) {
    return (hy_output_array){array->name, array->type, array->shape, array->units, array->origin};
}

hy_chunking hy_array_chunking(const hy_array *array, int64_t most_frames) {
    return hy_chunking_of(&array->shape, array->type, array->compress, most_frames);
}

void hy_attributes_save(hy_output *output, const char *path, const hy_attributes *attributes) {
    HY_EACH (attribute, *attributes) hy_output_set_text(output, path, attribute->name, attribute->text);
}

typedef struct {
    const hy_file *file;
    const hy_range *range; // the one that the last piece ended in
    int64_t before;        // bytes of the field in earlier ones
} destination;

static void write_piece(void *context, const hy_array *array, const hy_box *piece, void *values) {
    destination *to = context;
    int64_t size = hy_type_size(array->type);
    const char *next = values;
    hy_type_make_canonical(array->type, values, hy_box_cells(piece));
    for (hy_range run = {0}; hy_box_next_run(piece, &array->shape, &run);)
        for (int64_t at = run.first * size, bytes; at < run.end * size; at += bytes, next += bytes) {
            for (; at >= to->before + hy_range_length(*to->range); to->range++)
                to->before += hy_range_length(*to->range);
            bytes = HY_MIN(run.end * size, to->before + hy_range_length(*to->range)) - at;
            hy_file_write(to->file, to->range->first + at - to->before, next, bytes);
        }
}

void hy_field_save(hy_arrays *arrays, const hy_local_array *field, const hy_range *ranges) {
    hy_field_drain(
        arrays, field, NULL,
        (hy_pieces){write_piece, &(destination){&arrays->files.part, ranges}, arrays->files.through_root});
}
