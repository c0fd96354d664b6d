// The values of cells that a file does not hold.
#pragma once

#include "io/hdf5/handle.h"

// The dataset's HDF5 fill value if its writer set one, or else its _FillValue. False if it has neither.
bool hy_fill_declared(hid_t dataset, long double *fill);

// Whether HDF5 may skip storage that was never written, and leave the reader's memory as it was.
// If so, `fill` gets the value that such cells should have: the declared value, or 0.
bool hy_fill_is_skipped(hid_t dataset, long double *fill);

bool hy_fill_is_needless(hid_t dataset); // it has chunks, and all are written

// Sets the selected elements of `values` to `fill`, or to zero bytes if `type` is not numeric.
void hy_fill_memory(long double fill, hid_t type, hid_t selected, void *values);
