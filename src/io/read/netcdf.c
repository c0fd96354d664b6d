#include "io/read/netcdf.h"

#include "base/memory.h"
#include "base/path.h"
#include "io/hdf5/attribute.h"
#include "io/hdf5/fill.h"
#include "io/hdf5/memory_file.h"
#include "io/hdf5/scale.h"

#include <hdf5_hl.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

hy_text hy_netcdf_dataset_path(hid_t file, const char *path) {
    hy_text found = {0};
    hy_text_print(&found, "%.*s" HY_NON_COORDINATE "%s", hy_path_folder_length(path), path,
                  hy_path_name(path));
    if (H5Lexists(file, found.data, H5P_DEFAULT) > 0) return found;
    found.length = 0;
    hy_text_print(&found, "%s", path);
    return found;
}

bool hy_netcdf_is_bare_dimension(hid_t dataset) {
    char name[128];
    return hy_attribute_read_text(dataset, "NAME", name, sizeof name) &&
           !strncmp(name, HY_BARE_DIMENSION, strlen(HY_BARE_DIMENSION));
}

bool hy_netcdf_declare_bare(hid_t dataset, hsize_t length) {
    char text[sizeof HY_BARE_DIMENSION + 20];
    snprintf(text, sizeof text, "%s%10" PRIu64, HY_BARE_DIMENSION, (uint64_t)length);
    return H5DSset_scale(dataset, text) >= 0;
}

hid_t hy_netcdf_add_bare_dimension(hid_t file, const char *name, hsize_t length) {
    HY_HANDLE scale = hy_memory_file_add(file, name, H5T_IEEE_F32BE, 1, &length);
    return hy_netcdf_declare_bare(scale, length) ? hy_handle_take(&scale) : H5I_INVALID_HID;
}

void hy_netcdf_mark_file(hid_t file) { hy_attribute_write(file, "_nc3_strict", H5T_NATIVE_INT, &(int){1}); }

static bool has_netcdf_dimension(hid_t dataset) {
    hsize_t extent[H5S_MAX_RANK];
    for (int axis = hy_dataset_extent(dataset, extent) - 1; axis >= 0; axis--) {
        HY_HANDLE scale = hy_scale_open(dataset, axis);
        if (scale >= 0 && hy_attribute_exists(scale, "_Netcdf4Dimid")) return true;
    }
    return false;
}

// Only NetCDF 4.4.1 and later write _NCProperties. An older file is known by its dimensions, or by a float's
// having NetCDF's default fill value.
bool hy_netcdf_is_variable(hid_t dataset) {
    if (H5Aexists_by_name(dataset, "/", "_NCProperties", H5P_DEFAULT) > 0 ||
        H5Aexists_by_name(dataset, "/", "_nc3_strict", H5P_DEFAULT) > 0 || has_netcdf_dimension(dataset))
        return true;
    HY_HANDLE type = H5Dget_type(dataset);
    long double declared, standard;
    return H5Tget_class(type) == H5T_FLOAT && hy_fill_declared(dataset, &declared) &&
           hy_netcdf_default_fill(dataset, &standard) && declared == standard;
}

// An unlimited dimension is as long as the longest of its variables. Other axes keep their extent.
static hsize_t axis_length(hid_t dataset, int axis) {
    hsize_t extent[H5S_MAX_RANK] = {0}, most[H5S_MAX_RANK] = {0};
    HY_HANDLE space = H5Dget_space(dataset);
    H5Sget_simple_extent_dims(space, extent, most);
    hsize_t length = extent[axis];
    HY_HANDLE scale = most[axis] == H5S_UNLIMITED ? hy_scale_open(dataset, axis) : H5I_INVALID_HID;
    if (scale < 0) return length;
    bool is_bare = hy_netcdf_is_bare_dimension(scale);
    if (!is_bare && !hy_netcdf_is_variable(dataset)) return length;
    if (!is_bare && hy_dataset_extent(scale, extent) > 0) length = HY_MAX(length, extent[0]);
    hsize_t longest = hy_scale_longest_attached(scale);
    return HY_MAX(length, longest);
}

bool hy_netcdf_is_short(hid_t dataset) {
    hsize_t extent[H5S_MAX_RANK];
    for (int axis = hy_dataset_extent(dataset, extent) - 1; axis >= 0; axis--)
        if (axis_length(dataset, axis) > extent[axis]) return true;
    return false;
}

hy_hyperslab hy_netcdf_variable_cells(hid_t dataset) {
    hy_hyperslab all = hy_hyperslab_start(dataset);
    for (int axis = 0; axis < all.rank; axis++) {
        all.extent[axis] = axis_length(dataset, axis);
        all.along[axis].count = (int64_t)all.extent[axis];
    }
    if (!hy_fill_declared(dataset, &all.padding)) hy_netcdf_default_fill(dataset, &all.padding);
    all.has_holes = hy_fill_is_skipped(dataset, &all.unwritten);
    return all;
}

// The NC_FILL constants of netcdf.h.
bool hy_netcdf_default_fill(hid_t dataset, long double *fill) {
    HY_HANDLE type = H5Dget_type(dataset);
    size_t size = H5Tget_size(type);
    if (H5Tget_class(type) == H5T_FLOAT) {
        *fill = 0x1.ep122L; // 9.97e36
        return size == 4 || size == 8;
    }
    if (H5Tget_class(type) != H5T_INTEGER || size > 8) return false;
    long double span = ldexpl(1, 8 * (int)size), inset = size == 8 ? 2 : 1;
    *fill = H5Tget_sign(type) == H5T_SGN_2 ? inset - span / 2 : span - inset;
    return true;
}
