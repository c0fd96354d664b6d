// Copies all that the output takes from an input but its values.
#pragma once

#include "grid/source.h"
#include "io/hdf5/handle.h"

// Describes the array, as it is selected and sliced, in a group of another file: see io/read/open.h. That
// file gets the input's `Conventions`. The group stays empty if the input cannot be opened.
bool hy_grid_copy(const hy_source *source, hid_t group);
