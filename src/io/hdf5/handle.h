// What every user of HDF5 needs: handles that close themselves, and the cause of a failure.
#pragma once

#include "base/text.h"

#include <hdf5.h>

// Closes a handle of any kind, unless it is invalid already, and makes it invalid.
void hy_handle_close(hid_t *handle);

// A handle that is closed at the end of its block. HDF5 refuses an invalid handle, so where each call
// takes the result of the one before, only the last needs checking.
#define HY_HANDLE __attribute__((cleanup(hy_handle_close))) hid_t

// Takes a handle out of an HY_HANDLE variable, so that it stays open beyond the block.
static inline hid_t hy_handle_take(hid_t *handle) {
    hid_t taken = *handle;
    *handle = H5I_INVALID_HID;
    return taken;
}

// Why the last HDF5 call failed. Any other call, a close too, forgets it.
hy_phrase hy_hdf5_reason(void);

// Whether the reason says that the file uses a newer format than this HDF5 knows.
bool hy_hdf5_reason_is_novelty(const char *reason);

// Frees the variable-length strings, if any, that reading `space` as `type` put into `values`.
void hy_hdf5_reclaim(hid_t type, hid_t space, void *values);

// The lengths of a dataset's axes, and their number; negative on failure.
int hy_dataset_extent(hid_t dataset, hsize_t extent[H5S_MAX_RANK]);
// Appends a dataset that is one string of variable length. False if there is no such dataset.
bool hy_dataset_read_text(hid_t file, const char *path, hy_text *text);

hid_t hy_hdf5_open_to_read(const char *path);
