// What NetCDF-4 means by a dataset, where that is more than HDF5 says.
#pragma once

#include "io/hdf5/hyperslab.h"

#include <string.h>

// Goes before the name of a variable that is named like a dimension but is not its coordinates.
#define HY_NON_COORDINATE "_nc4_non_coord_"

// The path of the dataset behind a variable's path.
hy_text hy_netcdf_dataset_path(hid_t file, const char *path);

// Goes through the names in the text of a `coordinates` or `grid_mapping` attribute, and cuts it up for that.
#define HY_EACH_NAME(name, text)                                                                             \
    for (char *after_name, *(name) = strtok_r(text, " \t\n:", &after_name); (name);                          \
         (name) = strtok_r(NULL, " \t\n:", &after_name))

bool hy_netcdf_is_variable(hid_t dataset);
void hy_netcdf_mark_file(hid_t file); // as one of NetCDF's

// A dimension without coordinates is stored as an empty dataset whose NAME attribute starts with this.
#define HY_BARE_DIMENSION "This is a netCDF dimension but not a netCDF variable."
bool hy_netcdf_is_bare_dimension(hid_t dataset);
bool hy_netcdf_declare_bare(hid_t dataset, hsize_t length);
hid_t hy_netcdf_add_bare_dimension(hid_t file, const char *name, hsize_t length); // the caller closes it

// Whether a variable holds fewer records than its unlimited dimension has.
bool hy_netcdf_is_short(hid_t dataset);

// As hy_hyperslab_start, but with the missing records too, and with the fill values for what is not stored.
hy_hyperslab hy_netcdf_variable_cells(hid_t dataset);

// What NetCDF fills a variable of this type with if it has no _FillValue. False if the type is not NetCDF's.
bool hy_netcdf_default_fill(hid_t dataset, long double *fill);
