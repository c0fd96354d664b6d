// A regular selection of a dataset's cells, seen as an array that is read by boxes.
#pragma once

#include "grid/region.h"
#include "io/hdf5/handle.h"

static inline int64_t hy_stride_last(hy_stride along) { return along.start + (along.count - 1) * along.step; }

typedef struct {
    int rank; // of the dataset; negative if that cannot be read
    hsize_t extent[H5S_MAX_RANK];
    hy_stride along[H5S_MAX_RANK];

    // The array keeps the order of the dataset's axes. It may drop and add axes of length 1.
    hy_shape shape;
    int dataset_axis[HY_MAX_AXES]; // for each axis of the array; -1 for an added one

    hsize_t stored[H5S_MAX_RANK]; // less than `extent` where a NetCDF variable is shorter than its dimension
    long double padding;          // the value of the cells beyond `stored`
    bool has_holes;               // HDF5 may skip cells that were never written
    long double unwritten;        // the value of those

    int threads; // that reading may use, if its cells are plain numbers
} hy_hyperslab;

// Selects every cell. The array has no axes yet: narrow `along`, then add them.
hy_hyperslab hy_hyperslab_start(hid_t dataset);
void hy_hyperslab_add_axis(hy_hyperslab *hyperslab, int dataset_axis);
// A whole dataset of at most HY_MAX_AXES axes, as it is stored.
hy_hyperslab hy_hyperslab_of_all(hid_t dataset);

// Reads a box of the array in C order, as the memory type `type`, with at most one H5Dread.
// On failure `reason` says why.
bool hy_hyperslab_read(const hy_hyperslab *hyperslab, hid_t dataset, const hy_box *box, hid_t type,
                       void *values, hy_phrase *reason);

// For a reader of another format. It reads the cells of a box as HDF5 would, ascending along every axis of
// the dataset, and then has them put in the array's order.
typedef struct {
    hsize_t start[H5S_MAX_RANK], stride[H5S_MAX_RANK], count[H5S_MAX_RANK];
    int64_t cells;
} hy_ascending;

hy_ascending hy_ascending_of(const hy_hyperslab *hyperslab, const hy_box *box);
void hy_ascending_reorder(const hy_hyperslab *hyperslab, const hy_ascending *read, size_t size, char *values);

// The indices of the hyperslab that a box has along an axis of the dataset.
hy_range hy_hyperslab_range(const hy_hyperslab *hyperslab, const hy_box *box, int dataset_axis);

// Reads the whole array in pieces of bounded size, and calls `visit` with each. False if either fails.
typedef bool hy_piece_visitor(const hy_box *piece, hid_t type, const void *values, void *context);
bool hy_hyperslab_visit(const hy_hyperslab *hyperslab, hid_t dataset, hid_t type, hy_piece_visitor *visit,
                        void *context);

// Writes a box of a dataset that has the box's axes.
bool hy_dataset_write(hid_t dataset, const hy_box *box, hid_t type, const void *values);
