// Datasets whose values lie in places: contiguous arrays, and what histories share with them.
#pragma once

#include "io/hdf5/handle.h"
#include "io/write/datasets.h"
#include "io/write/places.h"

// Creation properties under which HDF5 allocates a dataset's space at once, and writes nothing there.
hid_t hy_arrays_properties(void);
// Gives a dataset its _FillValue and units, unless it has them. A resumed one loses units that no longer
// hold.
void hy_arrays_label(hy_writer *writer, hid_t dataset, const hy_output_array *array);

// Gives the byte offset of a contiguous array of the HDF5 type `type`, creating it unless it is there.
int64_t hy_arrays_place(hy_writer *writer, hy_places *places, const hy_output_array *array, hid_t type);
