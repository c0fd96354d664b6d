// Datasets whose values lie in places: contiguous arrays, and what histories share with them.
#pragma once

#include "io/hdf5/handle.h"
#include "io/write/datasets.h"
#include "io/write/places.h"

// Creation properties under which HDF5 allocates a dataset's space at once, and writes nothing there.
hid_t hy_place_properties(void);
// Gives a dataset its _FillValue, the axes of its components and its units, unless it has them. A resumed one
// loses units that no longer hold.
void hy_dataset_label(hy_writer *writer, hid_t dataset, const hy_output_array *array);

// The axes of a dataset in the output that count components; empty if it has none.
hy_range hy_dataset_component_axes(hid_t dataset);
// The dataset's axis for one that is counted without those.
int hy_dataset_axis(hid_t dataset, int axis);
// Notes those axes, of a whole that follows so many others.
void hy_dataset_note_components(hy_writer *writer, hid_t dataset, const hy_whole *whole, int first);

// Gives the byte offset of a contiguous array of the HDF5 type `type`, creating it unless it is there.
int64_t hy_dataset_place(hy_writer *writer, hy_places *places, const hy_output_array *array, hid_t type);
