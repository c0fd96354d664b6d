// How HDF5 reaches the disk. It is plain POSIX, as HDF5's own driver is, with three differences:
//
// - It takes no locks, which fail on cluster file systems and would collide with ours on OUTPUT.part.
// - It shares no open file with h5py or NetCDF in the same process, whose settings would have to match.
// - A write never seems to fail, since HDF5 could then neither close the file nor end without a crash.
#pragma once

#include "base/error.h"

#include <hdf5.h>

// Properties to open a file with. A failed write goes to `error`, which may be NULL for reading.
hid_t hy_driver_access(hy_error *error);
