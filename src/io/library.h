// The HDF5 library as a whole. Every rank uses it serially, so a serial and a parallel build both do.
#pragma once

#include "base/text.h"

// Call once, before MPI starts: turns off HDF5's exit handler, its error printing and its file locks.
void hy_hdf5_start(void);

hy_phrase hy_hdf5_version(void); // "HDF5 1.10.8 (serial)"
