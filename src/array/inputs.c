#include "array/inputs.h"

#include "array/field.h"

#include <stdlib.h>
#include <string.h>

enum { WARNED = 0x80 }; // among an array's doubts

static void read_box(hy_darray *darray, const hy_box *box, void *values, hy_error *error) {
    const hy_array *array = darray->array;
    if (!darray->input) darray->input = hy_input_open(array->source, 1 + darray->other_readers, error);
    if (!darray->input) return;
    hy_input_use_threads(darray->input, darray->threads);
    if (hy_shape_equal(&hy_input_info(darray->input)->shape, &array->shape))
        hy_input_read(darray->input, box, array->type, values, error);
    else
        hy_fail(error, HY_FAILED, "'%s' changed during the run", array->source->path);
    darray->doubts |= hy_input_doubts(darray->input);
}

void hy_darray_read(hy_darray *darray, const hy_box *box, void *values, hy_error *error) {
    if (!hy_ok(error)) return;
    read_box(darray, box, values, error);
    error->keeps_work = !hy_ok(error);
}

void hy_darray_close_input(hy_darray *darray) {
    hy_input_close(darray->input);
    darray->input = NULL;
}

typedef struct {
    hy_darray *field;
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
        hy_darray_read(from->field, piece, values, from->error);
}

void hy_field_read(hy_arrays *arrays, hy_darray *field) {
    hy_field_fill(
        arrays, field,
        (hy_pieces){read_piece, &(reading){field, arrays->process->error}, arrays->files.through_root});
    hy_darray_close_input(field);
}

static void merge_bits(const void *context, void *into, const void *from, int64_t bytes) {
    (void)context;
    for (int64_t n = 0; n < bytes; n++) ((uint8_t *)into)[n] |= ((const uint8_t *)from)[n];
}

static void warn_of(hy_arrays *arrays, const hy_array *array, unsigned doubts) {
    bool range = doubts & HY_DOUBT_OUT_OF_RANGE, fill = doubts & HY_DOUBT_DEFAULT_FILL;
    hy_log_warn(arrays->process->log,
                "'%s' from '%s' has values %s%s%s; they count as data, and 'decode = strict' makes them NaN",
                array->name, array->source->path,
                range ? "outside its valid_range (or valid_min, valid_max)" : "",
                range && fill ? " and values " : "", fill ? "equal to NetCDF's default fill value" : "");
    // A hidden copy of the initial values reads the same source.
    HY_EACH (darray, *arrays)
        if (darray->array->source == array->source) darray->doubts |= WARNED;
}

void hy_inputs_warn(hy_arrays *arrays) {
    int count = arrays->count;
    bool reads = false;
    HY_EACH (darray, *arrays) reads |= darray->array->source != NULL;
    if (!reads) return;
    uint8_t *doubts = hy_allocate((size_t)count, 1);
    for (int n = 0; n < count; n++) doubts[n] = (uint8_t)arrays->at[n].doubts;
    hy_world_combine(arrays->process->world, doubts, count, merge_bits, NULL);
    for (int n = 0; n < count; n++) {
        const hy_array *array = arrays->at[n].array;
        if (array->source && doubts[n] && !(arrays->at[n].doubts & WARNED)) warn_of(arrays, array, doubts[n]);
    }
    free(doubts);
}
