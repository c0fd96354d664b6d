#include "io/read/axis_values.h"

#include "io/hdf5/attribute.h"
#include "io/read/decode.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

typedef struct {
    const hy_decoder *decoder;
    double *next;
} decoding;

static bool decode_piece(const hy_box *piece, hid_t type, const void *stored, void *context) {
    (void)type;
    decoding *to = context;
    hy_decoder_apply(to->decoder, stored, hy_box_cells(piece), HY_F64, to->next);
    to->next += hy_box_cells(piece);
    return true;
}

static bool read_values(const hy_coordinates *coordinates, hy_arena *arena, hy_axis_values *read) {
    hid_t dataset = coordinates->values;
    if (dataset < 0) return false;
    hy_decoder decoder;
    bool done = hy_decoder_open_coordinates(&decoder, dataset);
    if (done) {
        *read = (hy_axis_values){.count = hy_shape_cells(&coordinates->taken.shape),
                                 .is_instant = coordinates->is_instant,
                                 .is_longitude = hy_coordinates_are_longitudes(coordinates)};
        read->values = HY_NEW(arena, double, read->count);
        if (H5Tget_class(decoder.stored_type) == H5T_FLOAT)
            read->epsilon = decoder.default_type == HY_F32 ? FLT_EPSILON : DBL_EPSILON;
        else if (decoder.packed)
            read->quantum = fabs(decoder.scale);
        hy_attribute_read_text(dataset, "units", read->units, sizeof read->units);
        if (!hy_attribute_read_text(dataset, "calendar", read->calendar, sizeof read->calendar) &&
            hy_attribute_exists(dataset, "month_lengths"))
            strcpy(read->calendar, "month_lengths");
        done = hy_coordinates_visit(coordinates, decoder.stored_type, decode_piece,
                                    &(decoding){&decoder, read->values});
    }
    hy_decoder_close(&decoder);
    return done;
}

// Bounds may have a precision of their own, and from xarray other units too.
static void bring_to_clock(hy_axis_values *bounds, const hy_axis_values *axis) {
    hy_time_units from, to;
    if (!bounds->units[0]) memcpy(bounds->units, axis->units, sizeof bounds->units);
    memcpy(bounds->calendar, axis->calendar, sizeof bounds->calendar);
    if (!hy_axis_clock(bounds, &from) && !hy_axis_clock(axis, &to))
        hy_times_convert(bounds->values, bounds->count, &from, &to);
}

static double *read_bounds(const hy_coordinates *coordinates, hy_arena *arena, const hy_axis_values *axis) {
    hy_coordinates own = hy_coordinates_bounds(coordinates, "bounds");
    hy_axis_values bounds;
    bool found = own.taken.extent[coordinates->taken.rank] == 2 && read_values(&own, arena, &bounds);
    hy_handle_close(&own.values);
    if (found) bring_to_clock(&bounds, axis);
    return found ? bounds.values : NULL;
}

static void turn(hy_axis_values *axis, double west) {
    for (int64_t n = 0; n < axis->count; n++) {
        double turned = hy_longitude_from(axis, axis->values[n], west),
               by = 360 * rint((turned - axis->values[n]) / 360);
        axis->values[n] = axis->epsilon == FLT_EPSILON ? (float)turned : turned;
        for (int end = 0; axis->bounds && end < 2; end++) axis->bounds[2 * n + end] += by;
    }
}

bool hy_axis_values_read(const hy_coordinates *coordinates, hy_arena *arena, hy_axis_values *read) {
    if (!read_values(coordinates, arena, read)) return false;
    if (coordinates->taken.rank > 1) return true;
    read->bounds = read_bounds(coordinates, arena, read);
    if (read->is_longitude && coordinates->seam.period) turn(read, coordinates->seam.west);
    return true;
}

hy_dimension hy_dimension_of(const hy_subset *array, int array_axis) {
    hy_coordinates own = hy_coordinates_of_axis(array, array_axis);
    hy_dimension dimension = {.type = HY_F64};
    memcpy(dimension.name, own.name, sizeof dimension.name);
    hy_decoder decoder = {.stored_type = H5I_INVALID_HID};
    dimension.has_coordinates = own.values >= 0 && hy_decoder_open_coordinates(&decoder, own.values);
    if (dimension.has_coordinates) dimension.type = decoder.default_type;
    dimension.is_time = dimension.has_coordinates && hy_coordinates_are_times(&own);
    hy_decoder_close(&decoder);
    hy_handle_close(&own.values);
    if (dimension.is_time) return dimension;
    hy_coordinates time = hy_coordinates_along(array, array->cells.dataset_axis[array_axis], NULL);
    snprintf(dimension.time, sizeof dimension.time, "%.63s", time.name);
    hy_handle_close(&time.values);
    return dimension;
}
