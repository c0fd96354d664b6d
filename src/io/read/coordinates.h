// The coordinates of an input, as NetCDF-4 and h5py store them.
#pragma once

#include "grid/source.h"
#include "io/hdf5/hyperslab.h"

// A dataset, and the cells of it that an array has.
typedef struct {
    hid_t dataset;
    hy_hyperslab cells;
    hy_seam seam;
} hy_subset;

// Of a source's description. The dataset is invalid if that cannot be opened; the caller closes it.
hy_subset hy_subset_open(const hy_source *source);

typedef struct {
    char name[240];              // empty if they have none
    hid_t values;                // a dataset, or invalid; the caller closes it
    hy_hyperslab taken;          // the part that the array keeps
    hy_seam seam;                // along an axis of their own
    int array_axes[HY_MAX_AXES]; // for each axis of that part
    bool is_instant;             // the array's `cell_methods` call them points
} hy_coordinates;

// The dimension of an axis of the array. It may have a name and no values.
hy_coordinates hy_coordinates_of_axis(const hy_subset *array, int array_axis);
hy_coordinates hy_coordinates_of_dataset_axis(const hy_subset *array, int axis);
// Auxiliary coordinates, named by a word of the dataset's `coordinates` attribute. They have no values unless
// the dataset has all their dimensions.
hy_coordinates hy_coordinates_named(const hy_subset *array, const char *word);
// Auxiliary coordinates that run along one axis of the dataset alone: those of this name, or with NULL its
// time, as WRF's XTIME is.
hy_coordinates hy_coordinates_along(const hy_subset *array, int axis, const char *name);
// The auxiliary longitudes or latitudes of an array, as those of a curved grid.
hy_coordinates hy_coordinates_geographic(const hy_subset *array, bool longitudes);
// Those of an axis of a source's array, or its auxiliary time.
hy_coordinates hy_coordinates_of_source(const hy_source *source, int axis, bool auxiliary);
// What their attribute `bounds` or `climatology` names. The vertices of a cell lie along one more axis.
hy_coordinates hy_coordinates_bounds(const hy_coordinates *cells, const char *attribute);

bool hy_coordinates_are_times(const hy_coordinates *coordinates); // by their units, be they valid or not
bool hy_coordinates_are_longitudes(const hy_coordinates *coordinates);
// As hy_hyperslab_visit, but across the seam too.
bool hy_coordinates_visit(const hy_coordinates *coordinates, hid_t type, hy_piece_visitor *visit,
                          void *context);

// A hash of the values taken and of the attributes that give them meaning. It is 0 only if there are no
// values, or they cannot be read.
uint64_t hy_coordinates_fingerprint(const hy_coordinates *coordinates);
