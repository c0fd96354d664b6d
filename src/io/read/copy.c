#include "io/read/copy.h"

#include "io/hdf5/attribute.h"
#include "io/hdf5/memory_file.h"
#include "io/hdf5/scale.h"
#include "io/read/axis_values.h"
#include "io/read/netcdf.h"

#include <float.h>
#include <hdf5_hl.h>
#include <stdio.h>
#include <string.h>

// The input's own bookkeeping, attributes that name other variables, and GDAL's copy of the coordinates,
// which a slice would make wrong.
static const char *const DROPPED[] = {"CLASS",
                                      "NAME",
                                      "DIMENSION_LABELS",
                                      "_Netcdf4Dimid",
                                      "_Netcdf4Coordinates",
                                      "_nc3_strict",
                                      "bounds",
                                      "climatology",
                                      "coordinates",
                                      "formula_terms",
                                      "grid_mapping",
                                      "ancillary_variables",
                                      "GeoTransform",
                                      NULL};
static const char *const ENCODING[] = {"scale_factor",  "add_offset",  "_Unsigned", "_FillValue",
                                       "missing_value", "valid_range", "valid_min", "valid_max",
                                       "actual_range",  NULL};

static bool is_among(const char *name, const char *const *names) {
    while (*names && strcmp(name, *names) != 0) names++;
    return *names;
}

typedef struct {
    hid_t to;
    bool decoded;
} copying;

static herr_t copy_attribute(hid_t from, const char *name, const H5A_info_t *info, void *context) {
    (void)info;
    const copying *how = context;
    if (is_among(name, DROPPED) || (how->decoded && is_among(name, ENCODING))) return 0;
    return hy_attribute_copy(from, name, how->to) ? 0 : -1;
}

bool hy_attributes_copy(hid_t from, hid_t to, bool decoded) {
    return H5Aiterate2(from, H5_INDEX_NAME, H5_ITER_INC, NULL, copy_attribute, &(copying){to, decoded}) >= 0;
}

static herr_t find_difference(hid_t object, const char *name, const H5A_info_t *info, void *other) {
    (void)info;
    return !is_among(name, DROPPED) && !hy_attribute_is_shared(object, name, *(hid_t *)other);
}

bool hy_coordinates_share_attributes(hid_t a, hid_t b) {
    return !H5Aiterate2(a, H5_INDEX_NAME, H5_ITER_INC, NULL, find_difference, &b) &&
           !H5Aiterate2(b, H5_INDEX_NAME, H5_ITER_INC, NULL, find_difference, &a);
}

static bool write_piece(const hy_box *piece, hid_t type, const void *values, void *dataset) {
    return hy_dataset_write(*(hid_t *)dataset, piece, type, values);
}

static hid_t create(hid_t group, const char *path, hid_t type, const hy_shape *shape) {
    hsize_t extent[HY_MAX_AXES] = {0};
    for (int axis = 0; axis < shape->axes; axis++) extent[axis] = (hsize_t)shape->length[axis];
    return hy_memory_file_add(group, path, type, shape->axes, extent);
}

static bool write_numbers(hid_t dataset, const double *values) {
    return H5Dwrite(dataset, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) >= 0;
}

// Longitudes that wrap get new numbers. False for any other coordinates.
static bool read_turned(const hy_coordinates *coordinates, hy_arena *arena, hy_axis_values *turned) {
    return coordinates->seam.period && coordinates->taken.rank == 1 &&
           hy_coordinates_are_longitudes(coordinates) && hy_axis_values_read(coordinates, arena, turned);
}

bool hy_coordinates_fill(const hy_coordinates *coordinates, hid_t copy) {
    const hy_hyperslab *taken = &coordinates->taken;
    HY_HANDLE type = H5Dget_type(coordinates->values);
    bool is_whole = true;
    for (int axis = 0; axis < taken->rank; axis++)
        is_whole &= (hsize_t)taken->along[axis].count == taken->extent[axis];
    return hy_coordinates_visit(coordinates, type, write_piece, &copy) &&
           hy_attributes_copy(coordinates->values, copy, false) &&
           (is_whole || !hy_attribute_exists(copy, "actual_range") || H5Adelete(copy, "actual_range") >= 0);
}

hid_t hy_coordinates_copy(const hy_coordinates *coordinates, hid_t group, const char *path) {
    hy_arena arena = {0};
    hy_axis_values turned;
    bool is_turned = read_turned(coordinates, &arena, &turned);
    HY_HANDLE type = H5Tcopy(!is_turned                      ? coordinates->values
                             : turned.epsilon == FLT_EPSILON ? H5T_NATIVE_FLOAT
                                                             : H5T_NATIVE_DOUBLE);
    HY_HANDLE copy = create(group, path, type, &coordinates->taken.shape);
    bool done =
        is_turned ? write_numbers(copy, turned.values) && hy_attributes_copy(coordinates->values, copy, true)
                  : hy_coordinates_fill(coordinates, copy);
    hy_arena_free(&arena);
    return done ? hy_handle_take(&copy) : H5I_INVALID_HID;
}

typedef struct {
    char text[sizeof(hy_coordinates){0}.name + 16];
} numbered;

static numbered number_name(const char *name, int number) {
    numbered made;
    int length = snprintf(made.text, sizeof made.text, "%s", name);
    if (number > 1) snprintf(made.text + length, sizeof made.text - (size_t)length, "_%d", number);
    return made;
}

// The dimension along which the vertices of a cell lie. All bounds share it, if it is as long.
static hid_t provide_vertices(const hy_coordinates *bounds, hid_t group) {
    int last = bounds->taken.rank - 1;
    hy_coordinates own = hy_coordinates_of_dataset_axis(&(hy_subset){bounds->values, bounds->taken}, last);
    hy_handle_close(&own.values);
    for (int number = 1;; number++) {
        numbered name = number_name(own.name[0] ? own.name : "bnds", number);
        if (H5Lexists(group, name.text, H5P_DEFAULT) <= 0)
            return hy_netcdf_add_bare_dimension(group, name.text, bounds->taken.extent[last]);
        HY_HANDLE there = H5Dopen2(group, name.text, H5P_DEFAULT);
        hsize_t extent[H5S_MAX_RANK];
        if (hy_netcdf_is_bare_dimension(there) && hy_dataset_extent(there, extent) == 1 &&
            extent[0] == bounds->taken.extent[last])
            return hy_handle_take(&there);
    }
}

// `values` is NULL for those of `bounds`.
static bool add_bounds(const hy_coordinates *bounds, const char *attribute, const double *values, hid_t group,
                       hid_t cells) {
    HY_HANDLE vertices = provide_vertices(bounds, group);
    int number = 1;
    while (H5Lexists(group, number_name(bounds->name, number).text, H5P_DEFAULT) > 0) number++;
    numbered name = number_name(bounds->name, number);
    hsize_t extent[H5S_MAX_RANK + 1];
    int rank = hy_dataset_extent(cells, extent);
    if (rank < 0) return false;
    extent[rank] = 2;
    HY_HANDLE copy = values ? hy_memory_file_add(group, name.text, H5T_NATIVE_DOUBLE, rank + 1, extent)
                            : hy_coordinates_copy(bounds, group, name.text);
    bool done =
        (!values || write_numbers(copy, values)) && H5DSattach_scale(copy, vertices, (unsigned)rank) >= 0;
    for (int axis = 0; done && axis < rank; axis++) {
        HY_HANDLE scale = hy_scale_open(cells, axis);
        done = H5DSattach_scale(copy, scale, (unsigned)axis) >= 0;
    }
    return done && hy_attribute_write_text(cells, attribute, name.text);
}

static bool copy_named(const hy_coordinates *coordinates, const char *attribute, const double *values,
                       hid_t group, hid_t copy) {
    if (hy_attribute_exists(copy, attribute)) return true;
    hy_coordinates bounds = hy_coordinates_bounds(coordinates, attribute);
    bool done = bounds.values < 0 || add_bounds(&bounds, attribute, values, group, copy);
    hy_handle_close(&bounds.values);
    return done;
}

bool hy_bounds_copy(const hy_coordinates *coordinates, hid_t group, hid_t copy) {
    hy_arena arena = {0};
    hy_axis_values turned;
    bool done = copy_named(coordinates, "bounds",
                           read_turned(coordinates, &arena, &turned) ? turned.bounds : NULL, group, copy) &&
                copy_named(coordinates, "climatology", NULL, group, copy);
    hy_arena_free(&arena);
    return done;
}

bool hy_bounds_write(const hy_coordinates *coordinates, const double *values, hid_t group, hid_t copy) {
    hy_coordinates bounds = hy_coordinates_bounds(coordinates, "bounds");
    if (bounds.values < 0) { // only later files of an archive have them
        bounds.taken = (hy_hyperslab){1, {2}};
        snprintf(bounds.name, sizeof bounds.name, "%.200s_bnds", coordinates->name);
    }
    bool done = add_bounds(&bounds, "bounds", values, group, copy);
    hy_handle_close(&bounds.values);
    return done;
}

bool hy_conventions_copy(hid_t dataset, hid_t to) {
    const char *name = "Conventions";
    HY_HANDLE root = H5Gopen2(dataset, "/", H5P_DEFAULT);
    return !hy_attribute_exists(root, name) || hy_attribute_exists(to, name) ||
           hy_attribute_copy(root, name, to);
}
