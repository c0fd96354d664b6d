#include "io/hdf5/hyperslab.h"

#include "base/memory.h"
#include "io/hdf5/direct.h"
#include "io/hdf5/fill.h"

#include <stdlib.h>

enum { PIECE_BYTES = 16 << 20 };

hy_hyperslab hy_hyperslab_start(hid_t dataset) {
    hy_hyperslab all = {0};
    all.rank = hy_dataset_extent(dataset, all.extent);
    for (int axis = 0; axis < all.rank; axis++) {
        all.stored[axis] = all.extent[axis];
        all.along[axis] = (hy_stride){0, 1, (int64_t)all.extent[axis]};
    }
    return all;
}

void hy_hyperslab_add_axis(hy_hyperslab *hyperslab, int dataset_axis) {
    hyperslab->dataset_axis[hyperslab->shape.axes] = dataset_axis;
    hyperslab->shape.length[hyperslab->shape.axes++] =
        dataset_axis < 0 ? 1 : hyperslab->along[dataset_axis].count;
}

hy_hyperslab hy_hyperslab_of_all(hid_t dataset) {
    hy_hyperslab all = hy_hyperslab_start(dataset);
    for (int axis = 0; axis < HY_MIN(all.rank, HY_MAX_AXES); axis++) hy_hyperslab_add_axis(&all, axis);
    return all;
}

hy_range hy_hyperslab_range(const hy_hyperslab *hyperslab, const hy_box *box, int dataset_axis) {
    for (int own = 0; own < box->axes; own++)
        if (hyperslab->dataset_axis[own] == dataset_axis) return box->along[own];
    return (hy_range){0, 1}; // the array drops that axis
}

hy_ascending hy_ascending_of(const hy_hyperslab *hyperslab, const hy_box *box) {
    hy_ascending found = {.cells = hy_box_cells(box)};
    for (int axis = 0; axis < hyperslab->rank; axis++) {
        hy_range range = hy_hyperslab_range(hyperslab, box, axis);
        hy_stride along = hyperslab->along[axis];
        int64_t lowest = along.start + along.step * (along.step > 0 ? range.first : range.end - 1);
        found.start[axis] = (hsize_t)lowest;
        found.stride[axis] = (hsize_t)llabs(along.step);
        found.count[axis] = (hsize_t)hy_range_length(range);
    }
    return found;
}

// Selects the cells in the file, and gives a dataspace of their shape for memory. With a flat dataspace,
// HDF5 would map memory to the chunks element by element.
static hid_t select_cells(hid_t in_file, int rank, const hy_ascending *part) {
    if (rank) H5Sselect_hyperslab(in_file, H5S_SELECT_SET, part->start, part->stride, part->count, NULL);
    return H5Screate_simple(rank, part->count, NULL);
}

static void swap_bytes(char *restrict a, char *restrict b, size_t bytes) {
    for (size_t i = 0; i < bytes; i++) {
        char kept = a[i];
        a[i] = b[i];
        b[i] = kept;
    }
}

void hy_ascending_reorder(const hy_hyperslab *hyperslab, const hy_ascending *read, size_t size,
                          char *values) {
    const char *end = values + (size_t)read->cells * size;
    for (int axis = hyperslab->rank - 1; axis >= 0; size *= read->count[axis--]) {
        size_t count = read->count[axis];
        if (hyperslab->along[axis].step > 0) continue;
        for (char *line = values; line < end; line += count * size)
            for (size_t i = 0; i < count / 2; i++)
                swap_bytes(line + i * size, line + (count - 1 - i) * size, size);
    }
}

// The cells that lie within the dataset's own extent.
static hy_ascending stored_part(const hy_hyperslab *hyperslab, hy_ascending part) {
    part.cells = 1;
    for (int axis = 0; axis < hyperslab->rank; axis++) {
        hsize_t start = part.start[axis], stored = hyperslab->stored[axis];
        part.count[axis] =
            HY_MIN(part.count[axis], start < stored ? (stored - start - 1) / part.stride[axis] + 1 : 0);
        part.cells *= (int64_t)part.count[axis];
    }
    return part;
}

static bool read_ascending(const hy_hyperslab *hyperslab, hid_t dataset, const hy_ascending *part, hid_t type,
                           void *values, hy_phrase *reason) {
    hy_ascending stored = stored_part(hyperslab, *part);
    if (stored.cells == part->cells && hy_direct_read(dataset, part, type, values, hyperslab->threads))
        return true;
    HY_HANDLE in_file = H5Dget_space(dataset);
    HY_HANDLE in_memory = select_cells(in_file, hyperslab->rank, part);
    if (stored.cells < part->cells) {
        hy_fill_memory(hyperslab->padding, type, in_memory, values);
        if (!stored.cells) return true;
        H5Sselect_hyperslab(in_file, H5S_SELECT_SET, stored.start, stored.stride, stored.count, NULL);
        H5Sselect_hyperslab(in_memory, H5S_SELECT_SET, (hsize_t[H5S_MAX_RANK]){0}, NULL, stored.count, NULL);
    }
    if (hyperslab->has_holes) hy_fill_memory(hyperslab->unwritten, type, in_memory, values);
    if (H5Dread(dataset, type, in_memory, in_file, H5P_DEFAULT, values) >= 0) return true;
    *reason = hy_hdf5_reason();
    return false;
}

bool hy_hyperslab_read(const hy_hyperslab *hyperslab, hid_t dataset, const hy_box *box, hid_t type,
                       void *values, hy_phrase *reason) {
    if (hy_box_is_empty(box)) return true;
    hy_ascending part = hy_ascending_of(hyperslab, box);
    if (!read_ascending(hyperslab, dataset, &part, type, values, reason)) return false;
    hy_ascending_reorder(hyperslab, &part, H5Tget_size(type), values);
    return true;
}

bool hy_hyperslab_visit(const hy_hyperslab *hyperslab, hid_t dataset, hid_t type, hy_piece_visitor *visit,
                        void *context) {
    hy_box all = hy_box_of(&hyperslab->shape), piece = {0};
    int64_t most = HY_MIN(hy_box_cells(&all), PIECE_BYTES / (int64_t)H5Tget_size(type) + 1);
    void *values = hy_allocate((size_t)most, H5Tget_size(type));
    bool done = true, scalar = !all.axes; // a scalar is its own only piece
    while (done && (scalar || hy_box_next_piece(&all, most, &piece))) {
        HY_HANDLE space = H5Screate_simple(1, &(hsize_t){(hsize_t)hy_box_cells(&piece)}, NULL);
        done = hy_hyperslab_read(hyperslab, dataset, &piece, type, values, &(hy_phrase){""});
        if (!done) break;
        done = visit(&piece, type, values, context);
        if (H5Tis_variable_str(type) > 0) hy_hdf5_reclaim(type, space, values);
        if (scalar) break;
    }
    free(values);
    return done;
}

bool hy_dataset_write(hid_t dataset, const hy_box *box, hid_t type, const void *values) {
    hy_hyperslab all = hy_hyperslab_of_all(dataset);
    hy_ascending part = hy_ascending_of(&all, box);
    HY_HANDLE in_file = H5Dget_space(dataset);
    HY_HANDLE in_memory = select_cells(in_file, all.rank, &part);
    return H5Dwrite(dataset, type, in_memory, in_file, H5P_DEFAULT, values) >= 0;
}
