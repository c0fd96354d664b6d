// The HDF5 library as a whole. Every rank uses it serially, so a serial and a parallel build both do.
#pragma once

#include "base/text.h"

// Call once, before MPI starts: turns off HDF5's error printing.
void hy_hdf5_start(void);

// For a process whose HDF5 others use too: turns its error printing off, and back to what it was.
typedef struct {
    void (*function)(void);
    void *context;
} hy_hdf5_handler;

hy_hdf5_handler hy_hdf5_silence(void);
void hy_hdf5_restore(hy_hdf5_handler handler);

// True if a caller of the library has the file open for writing in this same HDF5, and it is now flushed.
bool hy_hdf5_flush_callers(const char *path);
// Whether anyone else has it open for writing, and may hold some of it back.
bool hy_hdf5_is_being_written(const char *path);

// The end of a message "... is too new". Its arguments are HDF5's version and the reason.
#define HY_TOO_NEW                                                                                           \
    "too new for this %s: %s; build hyapp with a newer HDF5, or have the file written in an older format"

hy_phrase hy_hdf5_version(void); // "HDF5 1.10.8 (serial)"
