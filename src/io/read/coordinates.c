#include "io/read/coordinates.h"

#include "base/hash.h"
#include "base/memory.h"
#include "base/path.h"
#include "grid/units.h"
#include "io/hdf5/attribute.h"
#include "io/hdf5/datatype.h"
#include "io/hdf5/scale.h"
#include "io/read/netcdf.h"
#include "io/read/open.h"
#include "io/read/slice.h"
#include "numeric/arithmetic.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

hy_subset hy_subset_open(const hy_source *source) {
    hy_subset opened = {.seam = source->seam};
    opened.dataset = hy_source_try_open(source, &opened.cells);
    return opened;
}

static bool holds_coordinates(hid_t scale, const hy_hyperslab *all, hsize_t length) {
    HY_HANDLE type = H5Dget_type(scale);
    return all->rank == 1 && all->extent[0] == length && hy_datatype_is_portable(type) &&
           !hy_netcdf_is_bare_dimension(scale);
}

static void name_after(hy_coordinates *coordinates, const char *path) {
    const char *name = hy_path_name(path);
    if (strlen(name) < sizeof coordinates->name && strcmp(name, ".") != 0)
        memcpy(coordinates->name, name, strlen(name) + 1);
}

static bool is_instant(hid_t dataset, const char *name) {
    char methods[PATH_MAX], own[PATH_MAX];
    snprintf(own, sizeof own, "%s: point", name);
    return hy_attribute_read_text(dataset, "cell_methods", methods, sizeof methods) &&
           (strstr(methods, own) || strstr(methods, "time: point"));
}

static void take_along(hy_coordinates *coordinates, int own, const hy_subset *array, int axis) {
    coordinates->taken.along[own] = array->cells.along[axis];
    if (array->seam.period && array->seam.axis == axis)
        coordinates->seam = (hy_seam){own, array->seam.period, array->seam.west};
}

hy_coordinates hy_coordinates_of_axis(const hy_subset *array, int array_axis) {
    hy_coordinates found = hy_coordinates_of_dataset_axis(array, array->cells.dataset_axis[array_axis]);
    found.array_axes[0] = array_axis;
    return found;
}

hy_coordinates hy_coordinates_of_dataset_axis(const hy_subset *array, int axis) {
    hy_coordinates found = {.values = H5I_INVALID_HID};
    if (axis < 0) return found;
    HY_HANDLE scale = hy_scale_open(array->dataset, axis);
    char path[PATH_MAX] = "";
    if (scale >= 0)
        H5Iget_name(scale, path, sizeof path);
    else
        hy_dataset_read_label(array->dataset, axis, path, sizeof path);
    name_after(&found, path);
    if (scale < 0) return found;
    found.taken = hy_netcdf_variable_cells(scale);
    found.is_instant = is_instant(array->dataset, found.name);
    take_along(&found, 0, array, axis);
    hy_hyperslab_add_axis(&found.taken, 0);
    if (holds_coordinates(scale, &found.taken, array->cells.extent[axis]))
        found.values = hy_handle_take(&scale);
    return found;
}

static hid_t open_variable(hid_t near, const char *name) {
    hy_text path = hy_netcdf_dataset_path(near, name);
    hid_t variable = H5Dopen2(near, path.data, H5P_DEFAULT);
    hy_text_free(&path);
    return variable;
}

// Looks for a variable as the CF conventions ask: in the dataset's group, or the nearest above it.
static hid_t open_nearby(hid_t dataset, const char *word) {
    char own[PATH_MAX] = "", path[2 * PATH_MAX];
    H5Iget_name(dataset, own, sizeof own);
    for (char *slash; !strncmp(word, "../", 3) && (slash = strrchr(own, '/')); word += 3) *slash = '\0';
    hid_t found = word[0] == '/' ? open_variable(dataset, word) : H5I_INVALID_HID;
    for (char *slash; found < 0 && (slash = strrchr(own, '/'));) {
        *slash = '\0';
        snprintf(path, sizeof path, "%s/%s", own, word);
        found = open_variable(dataset, path);
    }
    return found;
}

// The NetCDF library crashes on arrays of fixed-length strings, and on long doubles.
static bool suits_netcdf(hid_t type, int rank) {
    if (H5Tget_class(type) != H5T_STRING) return hy_datatype_is_portable(type) && H5Tget_size(type) <= 8;
    return !rank || H5Tis_variable_str(type) > 0 || H5Tget_size(type) == 1;
}

hy_coordinates hy_coordinates_named(const hy_subset *array, const char *word) {
    hid_t dataset = array->dataset;
    const hy_hyperslab *hyperslab = &array->cells;
    HY_HANDLE values = open_nearby(dataset, word);
    HY_HANDLE type = H5Dget_type(values);
    hy_coordinates found = {.values = H5I_INVALID_HID, .taken = hy_netcdf_variable_cells(values)};
    if (found.taken.rank < 0 || hy_netcdf_is_bare_dimension(values)) return found;
    const hy_shape *shape = &found.taken.shape;
    bool used[H5S_MAX_RANK] = {0};
    for (int own = 0; own < found.taken.rank; own++) {
        int axis = 0;
        while (axis < hyperslab->rank && (used[axis] || !hy_scale_is_shared(values, own, dataset, axis)))
            axis++;
        if (axis == hyperslab->rank || found.taken.extent[own] != hyperslab->extent[axis]) return found;
        used[axis] = true;
        take_along(&found, own, array, axis);
        for (int kept = 0; kept < hyperslab->shape.axes; kept++) {
            if (hyperslab->dataset_axis[kept] != axis) continue;
            found.array_axes[shape->axes] = kept;
            hy_hyperslab_add_axis(&found.taken, own);
        }
    }
    // A dimension scale reaches the output as a dimension, unless an index in the slice dropped its axis.
    if ((shape->axes && hy_dataset_is_scale(values)) || !suits_netcdf(type, shape->axes)) return found;
    name_after(&found, word);
    found.is_instant = is_instant(dataset, found.name);
    if (found.name[0]) found.values = hy_handle_take(&values);
    return found;
}

// Of several times, such as a forecast's start and the time that it is for, the higher counts. 0 is no time.
static int rank_as_time(const hy_coordinates *coordinates) {
    char standard[64];
    if (!hy_coordinates_are_times(coordinates)) return 0;
    hy_attribute_read_text(coordinates->values, "standard_name", standard, sizeof standard);
    if (strstr(standard, "reference") || strstr(coordinates->name, "ref")) return 1;
    return !strcmp(standard, "time") || !strcasecmp(coordinates->name, "time") ? 3 : 2;
}

// Of those that the `coordinates` attribute names, the first with the highest rank above 0.
static hy_coordinates find_best(const hy_subset *array, int rank_of(const hy_coordinates *, const char *),
                                const char *wanted) {
    hy_coordinates best = {.values = H5I_INVALID_HID};
    char words[PATH_MAX];
    hy_attribute_read_text(array->dataset, "coordinates", words, sizeof words);
    int highest = 0;
    HY_EACH_NAME (word, words) {
        hy_coordinates own = hy_coordinates_named(array, word);
        int rank = own.values < 0 ? 0 : rank_of(&own, wanted);
        hy_handle_close(rank > highest ? &best.values : &own.values);
        if (rank > highest) best = own, highest = rank;
    }
    return best;
}

static int rank_as_line(const hy_coordinates *own, const char *name) {
    if (own->taken.rank != 1 || own->taken.shape.axes != 1) return 0;
    return name ? !strcmp(own->name, name) : rank_as_time(own);
}

hy_coordinates hy_coordinates_along(const hy_subset *array, int axis, const char *name) {
    if (axis < 0) return (hy_coordinates){.values = H5I_INVALID_HID};
    hy_subset line = *array;
    line.cells.shape.axes = 0;
    hy_hyperslab_add_axis(&line.cells, axis);
    return find_best(&line, rank_as_line, name);
}

static int rank_by_units(const hy_coordinates *own, const char *wanted) {
    char units[64];
    return hy_attribute_read_text(own->values, "units", units, sizeof units) && hy_units_agree(units, wanted);
}

hy_coordinates hy_coordinates_geographic(const hy_subset *array, bool longitudes) {
    return find_best(array, rank_by_units, longitudes ? "degrees_east" : "degrees_north");
}

hy_coordinates hy_coordinates_of_source(const hy_source *source, int axis, bool auxiliary) {
    hy_subset array = hy_subset_open(source);
    if (array.dataset < 0) return (hy_coordinates){.values = H5I_INVALID_HID};
    hy_coordinates found = auxiliary ? hy_coordinates_along(&array, array.cells.dataset_axis[axis], NULL)
                                     : hy_coordinates_of_axis(&array, axis);
    hy_handle_close(&array.dataset);
    return found;
}

hy_coordinates hy_coordinates_bounds(const hy_coordinates *cells, const char *attribute) {
    hy_coordinates found = {.values = H5I_INVALID_HID, .seam = cells->seam};
    const hy_hyperslab *own = &cells->taken;
    char word[sizeof found.name];
    if (cells->values < 0 || own->shape.axes == HY_MAX_AXES ||
        !hy_attribute_read_text(cells->values, attribute, word, sizeof word))
        return found;
    HY_HANDLE values = open_nearby(cells->values, word);
    HY_HANDLE type = H5Dget_type(values);
    found.taken = hy_netcdf_variable_cells(values);
    if (found.taken.rank != own->rank + 1 || !found.taken.extent[own->rank] ||
        H5Tget_class(type) == H5T_STRING || !suits_netcdf(type, 1) ||
        memcmp(found.taken.extent, own->extent, (size_t)own->rank * sizeof *own->extent) != 0)
        return found;
    memcpy(found.taken.along, own->along, (size_t)own->rank * sizeof *own->along);
    // CF wants the two ends of an interval in the order of the axis.
    if (own->rank == 1 && own->along[0].step < 0 && found.taken.extent[1] == 2)
        found.taken.along[1] = (hy_stride){1, -1, 2};
    for (int axis = 0; axis < own->shape.axes; axis++)
        hy_hyperslab_add_axis(&found.taken, own->dataset_axis[axis]);
    hy_hyperslab_add_axis(&found.taken, own->rank);
    name_after(&found, word);
    if (found.name[0]) found.values = hy_handle_take(&values);
    return found;
}

bool hy_coordinates_are_times(const hy_coordinates *coordinates) {
    char units[sizeof(hy_axis_values){0}.units];
    return coordinates->values >= 0 &&
           hy_attribute_read_text(coordinates->values, "units", units, sizeof units) &&
           hy_units_are_of_time(units);
}

bool hy_coordinates_are_longitudes(const hy_coordinates *coordinates) {
    char units[64], standard[64];
    hy_attribute_read_text(coordinates->values, "units", units, sizeof units);
    hy_attribute_read_text(coordinates->values, "standard_name", standard, sizeof standard);
    return hy_are_longitudes(coordinates->name, units, standard);
}

typedef struct {
    hy_box cells; // of the side that is visited
    hy_piece_visitor *visit;
    void *context;
} side_visit;

static bool visit_side(const hy_box *piece, hid_t type, const void *values, void *context) {
    const side_visit *side = context;
    hy_box moved = *piece;
    for (int axis = 0; axis < moved.axes; axis++) {
        moved.along[axis].first += side->cells.along[axis].first;
        moved.along[axis].end += side->cells.along[axis].first;
    }
    return side->visit(&moved, type, values, side->context);
}

bool hy_coordinates_visit(const hy_coordinates *coordinates, hid_t type, hy_piece_visitor *visit,
                          void *context) {
    for (int n = 0; n < 2; n++) {
        hy_hyperslab own = coordinates->taken;
        side_visit side = {hy_slice_take_side(&own, coordinates->seam, n), visit, context};
        if (!hy_box_is_empty(&side.cells) &&
            !hy_hyperslab_visit(&own, coordinates->values, type, visit_side, &side))
            return false;
    }
    return true;
}

static void mix(uint64_t *hash, const void *bytes, size_t count) {
    *hash = hy_mix(*hash, hy_hash_of(bytes, count).low);
}

static void mix_text(uint64_t *hash, const char *text) {
    mix(hash, text ? text : "", text ? strlen(text) + 1 : 1);
}

static bool mix_piece(const hy_box *piece, hid_t type, const void *values, void *hash) {
    size_t count = (size_t)hy_box_cells(piece);
    if (H5Tis_variable_str(type) <= 0)
        mix(hash, values, count * H5Tget_size(type));
    else
        for (size_t i = 0; i < count; i++) mix_text(hash, ((char *const *)values)[i]);
    return true;
}

uint64_t hy_coordinates_fingerprint(const hy_coordinates *coordinates) {
    if (coordinates->values < 0) return 0;
    // Numbers count by value, whatever their width; only 64-bit integers do not fit a float64.
    HY_HANDLE type = H5Dget_type(coordinates->values);
    H5T_class_t class = H5Tget_class(type);
    bool as_stored = class == H5T_STRING || (class == H5T_INTEGER && H5Tget_size(type) >= 8);
    uint64_t hash = 0;
    if (!hy_coordinates_visit(coordinates, as_stored ? type : H5T_NATIVE_DOUBLE, mix_piece, &hash)) return 0;
    static const char *const meanings[] = {"units", "calendar", "scale_factor", "add_offset", "_Unsigned"};
    for (int i = 0; i < HY_COUNT(meanings); i++) {
        char text[256];
        long double number = 0;
        if (!hy_attribute_read_text(coordinates->values, meanings[i], text, sizeof text))
            hy_attribute_read_numbers(coordinates->values, meanings[i], &number, 1);
        mix_text(&hash, text);
        mix(&hash, &(double){(double)number}, sizeof(double));
    }
    return hash | 1;
}
