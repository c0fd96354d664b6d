#include "array/inputs.h"

#include "array/field.h"

#include <string.h>

static void read_box(hy_local_array *local, const hy_box *box, void *values, hy_error *error) {
    const hy_array *array = local->array;
    if (!local->input) local->input = hy_input_open(array->source, 1 + local->other_readers, error);
    if (!local->input) return;
    hy_input_use_threads(local->input, local->threads);
    if (hy_shape_equal(&hy_input_info(local->input)->shape, &array->shape))
        hy_input_read(local->input, box, array->type, values, error);
    else
        hy_fail(error, HY_FAILED, "'%s' changed during the run", array->source->path);
}

void hy_local_read(hy_local_array *local, const hy_box *box, void *values, hy_error *error) {
    if (!hy_ok(error)) return;
    read_box(local, box, values, error);
    error->keeps_work = !hy_ok(error);
}

void hy_local_close_input(hy_local_array *local) {
    hy_input_close(local->input);
    local->input = NULL;
}

typedef struct {
    hy_local_array *field;
    hy_error *error;
} reading;

static void copy_values(const hy_array *array, const hy_box *piece, double *values) {
    for (hy_range run = {0}; hy_box_next_run(piece, &array->shape, &run); values += hy_range_length(run))
        memcpy(values, array->values + run.first, (size_t)hy_range_length(run) * sizeof *values);
}

static void read_piece(void *context, const hy_array *array, const hy_box *piece, void *values) {
    const reading *from = context;
    if (array->values)
        copy_values(array, piece, values);
    else
        hy_local_read(from->field, piece, values, from->error);
}

void hy_field_read(hy_arrays *arrays, hy_local_array *field) {
    hy_field_fill(
        arrays, field,
        (hy_pieces){read_piece, &(reading){field, arrays->process->error}, arrays->files.through_root});
    hy_local_close_input(field);
}
