#include "io/hdf5/direct.h"

#include "base/memory.h"

#include <unistd.h>

enum {
    LEAST_BYTES = 1 << 20,     // that repay waking the threads
    LEAST_RUN_BYTES = 8 << 10, // that repay a system call
    PIECE_BYTES = 256 << 10,
    // HDF5 may pass all chunks to find one, so a chunk must have so many bytes for each of them.
    BYTES_FOR_EACH_CHUNK = 2048,
};

typedef struct {
    int64_t in_file, in_memory, bytes;
} piece;

// A dataset that is not chunked is one chunk.
typedef struct {
    hid_t dataset;
    const hy_ascending *part;
    int rank;
    int64_t size; // of a cell
    bool is_chunked;
    hsize_t chunk[H5S_MAX_RANK];
    int run_axis;                 // the first of those that a run goes along
    hsize_t corner[H5S_MAX_RANK]; // of the chunk in hand
    HY_LIST(piece) pieces;
    hy_arena arena;
} listing;

static bool find_chunks(listing *l, hid_t file) {
    HY_HANDLE creation = H5Dget_create_plist(l->dataset);
    HY_HANDLE of_file = H5Fget_create_plist(file);
    hsize_t extent[H5S_MAX_RANK], user_block = 1;
    l->rank = hy_dataset_extent(l->dataset, extent);
    l->is_chunked = H5Pget_layout(creation) == H5D_CHUNKED;
    for (int axis = 0; axis < l->rank; axis++) l->chunk[axis] = extent[axis];
    if (!l->is_chunked) return l->rank > 0;
    // Releases of HDF5 differ on whether a chunk's address counts the user block.
    H5Pget_userblock(of_file, &user_block);
    if (user_block || H5Pget_nfilters(creation) || H5Pget_chunk(creation, H5S_MAX_RANK, l->chunk) != l->rank)
        return false;
    double bytes = (double)l->size, chunks = 1;
    for (int axis = 0; axis < l->rank; axis++) {
        bytes *= (double)l->chunk[axis];
        chunks *= (double)hy_divide_up((int64_t)extent[axis], (int64_t)l->chunk[axis]);
    }
    return bytes >= chunks * BYTES_FOR_EACH_CHUNK;
}

static bool find_runs(listing *l) {
    const hy_ascending *part = l->part;
    int64_t bytes = l->size;
    for (l->run_axis = l->rank; l->run_axis > 0 && part->stride[l->run_axis - 1] == 1;) {
        const int axis = --l->run_axis;
        bytes *= (int64_t)HY_MIN(part->count[axis], l->chunk[axis]);
        if (part->count[axis] != l->chunk[axis] || part->start[axis] % l->chunk[axis]) break;
    }
    return bytes >= LEAST_RUN_BYTES;
}

static int64_t bytes_after(const listing *l, const hsize_t *lengths, int axis) {
    int64_t bytes = l->size;
    while (++axis < l->rank) bytes *= (int64_t)lengths[axis];
    return bytes;
}

// The part's indices along an axis that lie in the chunk.
static hy_range within_chunk(const listing *l, int axis) {
    const int64_t before = (int64_t)l->corner[axis] - (int64_t)l->part->start[axis],
                  step = (int64_t)l->part->stride[axis];
    return (hy_range){
        hy_divide_up(HY_MAX(before, 0), step),
        HY_MIN(hy_divide_up(before + (int64_t)l->chunk[axis], step), (int64_t)l->part->count[axis])};
}

static void list_runs(listing *l, int axis, piece run) {
    const hy_range indices = within_chunk(l, axis);
    const int64_t in_file = bytes_after(l, l->chunk, axis), in_memory = bytes_after(l, l->part->count, axis);
    const int64_t step = (int64_t)l->part->stride[axis];
    run.in_file +=
        ((int64_t)l->part->start[axis] + indices.first * step - (int64_t)l->corner[axis]) * in_file;
    run.in_memory += indices.first * in_memory;
    if (axis < l->run_axis) {
        for (int64_t n = 0; n < hy_range_length(indices); n++)
            list_runs(l, axis + 1, (piece){run.in_file + n * step * in_file, run.in_memory + n * in_memory});
        return;
    }
    const int64_t bytes = hy_range_length(indices) * in_file;
    for (int64_t done = 0; done < bytes; done += PIECE_BYTES)
        HY_APPEND(&l->arena, l->pieces,
                  (piece){run.in_file + done, run.in_memory + done, HY_MIN(PIECE_BYTES, bytes - done)});
}

// False if one was never written.
static bool list_chunks(listing *l, int axis) {
    if (axis == l->rank) {
        haddr_t address = l->is_chunked ? HADDR_UNDEF : H5Dget_offset(l->dataset);
        hsize_t bytes = l->is_chunked ? 0 : H5Dget_storage_size(l->dataset);
        if (l->is_chunked)
            H5Dget_chunk_info_by_coord(l->dataset, l->corner, &(unsigned){0}, &address, &bytes);
        if (address == HADDR_UNDEF || (int64_t)bytes != bytes_after(l, l->chunk, -1)) return false;
        list_runs(l, 0, (piece){(int64_t)address});
        return true;
    }
    for (int64_t index = 0; index < (int64_t)l->part->count[axis]; index = within_chunk(l, axis).end) {
        const hsize_t position = l->part->start[axis] + (hsize_t)index * l->part->stride[axis];
        l->corner[axis] = position - position % l->chunk[axis];
        if (!list_chunks(l, axis + 1)) return false;
    }
    return true;
}

static int descriptor_of(hid_t file) {
    HY_HANDLE access = H5Fget_access_plist(file);
    void *handle = NULL;
    if (H5Pget_driver(access) != H5FD_CORE) H5Fget_vfd_handle(file, H5P_DEFAULT, &handle);
    return handle ? *(int *)handle : -1;
}

static bool read_pieces(const listing *l, int descriptor, char *values, int threads) {
    bool whole = true;
#pragma omp parallel for num_threads(threads) schedule(dynamic) reduction(&& : whole)
    for (int n = 0; n < l->pieces.count; n++) {
        const piece *own = &l->pieces.at[n];
        whole = whole &&
                pread(descriptor, values + own->in_memory, (size_t)own->bytes, own->in_file) == own->bytes;
    }
    return whole;
}

bool hy_direct_read(hid_t dataset, const hy_ascending *part, hid_t type, void *values, int threads) {
    listing l = {dataset, part, .size = (int64_t)H5Tget_size(type)};
    if (threads < 2 || part->cells * l.size < LEAST_BYTES) return false;
    HY_HANDLE stored = H5Dget_type(dataset);
    HY_HANDLE file = H5Iget_file_id(dataset);
    const int descriptor = descriptor_of(file);
    const bool done = descriptor >= 0 && H5Tequal(stored, type) > 0 && find_chunks(&l, file) &&
                      find_runs(&l) && list_chunks(&l, 0) && read_pieces(&l, descriptor, values, threads);
    hy_arena_free(&l.arena);
    return done;
}
