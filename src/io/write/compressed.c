// A complete chunk becomes a place, which keeps it out of the checkpoint. Only a later round of a repeat
// replaces one, and a resumed run does so again. An incomplete chunk stays in the skeleton, since HDF5 reuses
// its bytes once the complete one is stored.
#include "io/write/compressed.h"

#include "io/hdf5/datatype.h"
#include "io/write/arrays.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_RANK = HY_MOST_WHOLE_AXES + 1 };

void hy_compressed_create(hy_compressed *set, const hy_output_array *array, const hy_chunking *chunking) {
    hy_writer *writer = set->series->writer;
    if (!hy_ok(writer->error) || hy_series_find(set->series, array->path)) return;
    hsize_t extent[MOST_RANK], most[MOST_RANK], chunk[MOST_RANK];
    for (int axis = 0; axis < chunking->rank; axis++) {
        extent[axis] = most[axis] = (hsize_t)chunking->extent[axis];
        chunk[axis] = (hsize_t)chunking->chunk[axis];
    }
    if (chunking->is_history) extent[0] = 0, most[0] = H5S_UNLIMITED;
    HY_HANDLE space = H5Screate_simple(chunking->rank, extent, most);
    HY_HANDLE creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_chunk(creation, chunking->rank, chunk);
    H5Pset_shuffle(creation);
    H5Pset_deflate(creation, (unsigned)chunking->level);
    HY_HANDLE type = hy_datatype_create(array->type, array->components.is_complex);
    HY_HANDLE dataset = hy_writer_create_dataset(writer, array->path, type, space, creation);
    if (dataset >= 0) hy_dataset_label(writer, dataset, array);
}

static void find_corner(const hy_chunking *chunking, int64_t cell, hsize_t *corner) {
    for (int axis = chunking->rank - 1; axis > 0; cell /= chunking->extent[axis--])
        corner[axis] = (hsize_t)(cell % chunking->extent[axis]);
    corner[0] = (hsize_t)cell;
}

// HDF5 walks its whole index for this.
static hy_range look_up(hy_writer *writer, hid_t dataset, const hsize_t *corner) {
    unsigned filters;
    haddr_t offset = 0;
    hsize_t bytes = 0;
    hy_writer_expect(writer, H5Dget_chunk_info_by_coord(dataset, corner, &filters, &offset, &bytes) >= 0);
    return (hy_range){(int64_t)offset, (int64_t)(offset + bytes)};
}

static bool starts_at(const hy_file *file, int64_t offset, const hy_packed *chunk) {
    char head[64];
    size_t bytes = HY_MIN(sizeof head, (size_t)chunk->bytes);
    return pread(file->descriptor, head, bytes, offset) == (ssize_t)bytes &&
           !memcmp(head, chunk->data, bytes);
}

// Nearly every chunk goes to the end of the file. Finding it there saves the look-up.
static hy_range write_chunk(hy_writer *writer, hid_t dataset, const hsize_t *corner, const hy_packed *chunk) {
    const hy_file *file = &writer->part->file;
    haddr_t end = 0;
    H5Fget_eoa(writer->file, &end);
    int64_t next = hy_round_up((int64_t)end, HY_FILE_ALIGNMENT);
    bool is_blank = hy_file_size(file) <= next;
    if (!hy_writer_expect(
            writer, H5Dwrite_chunk(dataset, H5P_DEFAULT, 0, corner, (size_t)chunk->bytes, chunk->data) >= 0))
        return (hy_range){0};
    return is_blank && starts_at(file, next, chunk) ? (hy_range){next, next + chunk->bytes}
                                                    : look_up(writer, dataset, corner);
}

// Gives its bytes in the file.
static hy_range store(hy_compressed *set, const char *path, const hy_chunking *chunking,
                      const hy_packed *chunk) {
    hy_writer *writer = set->series->writer;
    if (!hy_ok(writer->error)) return (hy_range){0};
    hid_t dataset = hy_series_find(set->series, path)->dataset;
    hsize_t corner[MOST_RANK], old_bytes = 0;
    find_corner(chunking, chunk->cells.first, corner);
    if (H5Dget_chunk_storage_size(dataset, corner, &old_bytes) >= 0 && old_bytes)
        hy_places_remove(writer, set->places, look_up(writer, dataset, corner));
    return write_chunk(writer, dataset, corner, chunk);
}

static void store_complete(hy_compressed *set, const char *path, const hy_chunking *chunking,
                           const hy_packed *chunk) {
    hy_range bytes = store(set, path, chunking, chunk);
    if (hy_ok(set->series->writer->error)) hy_places_add(set->series->writer, set->places, bytes);
}

static void drop(hy_compressed *set, hy_open_chunk *open) {
    free(open->values);
    *open = set->open.at[--set->open.count];
}

static void close_chunk(hy_compressed *set, hy_open_chunk *open) {
    hy_text packet = {0};
    hy_packed chunk = {0};
    hy_packet_add(&packet, &open->chunking, open->cells, open->values, 1);
    hy_packet_next(&packet, &chunk);
    if (open->missing)
        store(set, open->path, &open->chunking, &chunk);
    else
        store_complete(set, open->path, &open->chunking, &chunk);
    hy_text_free(&packet);
    drop(set, open);
}

// Reads back what a flush has stored of it. Only a chunk of whole rows arrives in parts.
static void take_up(hy_writer *writer, const hy_series *series, hy_open_chunk *open, int64_t cells) {
    hsize_t corner[MOST_RANK], count[H5S_MAX_RANK];
    find_corner(&open->chunking, open->cells.first, corner);
    memcpy(count, series->extent, sizeof count);
    count[0] = (hsize_t)(cells / open->chunking.row_cells);
    HY_HANDLE in_memory = H5Screate_simple(series->rank, count, NULL);
    HY_HANDLE in_file = H5Dget_space(series->dataset);
    H5Sselect_hyperslab(in_file, H5S_SELECT_SET, corner, NULL, count, NULL);
    HY_HANDLE type = H5Dget_type(series->dataset);
    hy_writer_expect(writer,
                     H5Dread(series->dataset, type, in_memory, in_file, H5P_DEFAULT, open->values) >= 0);
    open->missing -= cells;
}

static hy_open_chunk *open_chunk(hy_compressed *set, const hy_series *series, const hy_chunking *chunking,
                                 hy_range cells, int64_t settled) {
    hy_writer *writer = set->series->writer;
    HY_EACH (open, set->open)
        if (open->path == series->path && open->cells.first == cells.first) return open;
    int added =
        HY_APPEND(&writer->arena, set->open,
                  (hy_open_chunk){series->path, *chunking, cells, hy_range_length(cells),
                                  hy_allocate((size_t)hy_range_length(cells), (size_t)chunking->cell_bytes)});
    if (settled > cells.first) take_up(writer, series, &set->open.at[added], settled - cells.first);
    return &set->open.at[added];
}

// A history starts again with each round of a repeat.
static void forget_last_round(hy_compressed *set, const hy_series *series) {
    for (int n = set->open.count - 1; n >= 0; n--)
        if (set->open.at[n].path == series->path) drop(set, &set->open.at[n]);
}

void hy_compressed_write(hy_compressed *set, const char *path, const hy_chunking *chunking,
                         const hy_text *packet, int64_t settled) {
    hy_writer *writer = set->series->writer;
    hy_series *series = hy_ok(writer->error) ? hy_series_find(set->series, path) : NULL;
    for (hy_packed piece = {0}; series && hy_packet_next(packet, &piece);) {
        if (!hy_series_grow(writer, series, hy_divide_up(piece.cells.end, chunking->row_cells))) return;
        if (chunking->is_history && !piece.cells.first) forget_last_round(set, series);
        hy_range cells = hy_chunk_cells(chunking, hy_chunk_number(chunking, piece.cells.first));
        if (hy_range_length(piece.cells) == hy_range_length(cells)) {
            store_complete(set, path, chunking, &piece);
            continue;
        }
        hy_open_chunk *open = open_chunk(set, series, chunking, cells, settled);
        memcpy(open->values + (piece.cells.first - cells.first) * chunking->cell_bytes, piece.data,
               (size_t)piece.bytes);
        open->missing -= hy_range_length(piece.cells);
        if (!open->missing) close_chunk(set, open);
    }
}

void hy_compressed_flush(hy_compressed *set) {
    for (int n = set->open.count - 1; n >= 0; n--) close_chunk(set, &set->open.at[n]);
}

void hy_compressed_free(hy_compressed *set) {
    HY_EACH (open, set->open) free(open->values);
}
