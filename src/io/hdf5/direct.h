// HDF5 reads on one thread, at a fraction of what the page cache or a parallel file system gives. So cells
// that lie in the file as they are wanted, in long runs, are read past it, on several threads.
#pragma once

#include "io/hdf5/hyperslab.h"

// False if it did not read them all. Then HDF5 should, which also has the words for any damage.
bool hy_direct_read(hid_t dataset, const hy_ascending *part, hid_t type, void *values, int threads);
