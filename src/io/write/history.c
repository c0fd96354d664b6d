// The chunks are shaped so that each holds values that are consecutive in the history's C order. A frame is
// then a part of one chunk or, if it is huge, a few whole ones.
#include "io/write/history.h"

#include "io/hdf5/datatype.h"
#include "io/write/arrays.h"

#include <string.h>

enum { MOST_RANK = HY_MOST_WHOLE_AXES + 1, SHARED_CHUNK_BYTES = 1 << 20 };
static const int64_t MOST_CHUNK_BYTES = (int64_t)2 << 30; // the format allows less than 4 GiB

static hy_series *create_history(hy_series_set *set, const hy_output_array *array, int64_t most_frames) {
    hsize_t extent[MOST_RANK] = {0}, chunk[MOST_RANK];
    const hy_whole whole = hy_output_whole(array);
    int64_t bytes = hy_whole_cell_bytes(&whole); // of a chunk, over the axes so far
    bool split = false;
    for (int axis = whole.axes; axis > 0; axis--) {
        int64_t length = whole.length[axis - 1];
        int64_t pieces = split ? length : hy_divide_up(length, MOST_CHUNK_BYTES / bytes);
        extent[axis] = (hsize_t)length;
        chunk[axis] = (hsize_t)hy_divide_up(length, pieces);
        bytes *= (int64_t)chunk[axis];
        split = split || pieces > 1;
    }
    chunk[0] = (hsize_t)HY_MAX(HY_MIN(SHARED_CHUNK_BYTES / bytes, most_frames), 1);
    HY_HANDLE creation = hy_place_properties();
    H5Pset_chunk(creation, whole.axes + 1, chunk);
    HY_HANDLE type = hy_datatype_create(array->type, array->components.is_complex);
    return hy_series_create(set, array->path, type, whole.axes + 1, extent, creation);
}

// HDF5 walks its whole index for this, so the last answer is kept.
static bool locate_chunk(hy_writer *writer, hy_places *places, hy_series *history, const hsize_t *corner) {
    size_t corner_size = (size_t)history->rank * sizeof *corner;
    if (history->located_at && !memcmp(history->located, corner, corner_size)) return true;
    unsigned filters;
    haddr_t offset = HADDR_UNDEF;
    hsize_t bytes = 0;
    if (!hy_writer_expect(
            writer, H5Dget_chunk_info_by_coord(history->dataset, corner, &filters, &offset, &bytes) >= 0 &&
                        offset != HADDR_UNDEF))
        return false;
    memcpy(history->located, corner, corner_size);
    history->located_at = (int64_t)offset;
    return hy_places_reserve(writer, places, history->path,
                             (hy_range){(int64_t)offset, (int64_t)(offset + bytes)});
}

// Moves to the frame's next chunk; false after its last.
static bool next_chunk(const hy_series *history, hsize_t *corner) {
    for (int axis = history->rank - 1; axis > 0; axis--) {
        corner[axis] += history->chunk[axis];
        if (corner[axis] < history->extent[axis]) return true;
        corner[axis] = 0;
    }
    return false;
}

static bool locate_frame(hy_writer *writer, hy_places *places, hy_series *history, int64_t cell_bytes,
                         int64_t frame, hy_frame_ranges *ranges) {
    int64_t within_chunk = frame % (int64_t)history->chunk[0];
    hsize_t corner[MOST_RANK] = {(hsize_t)(frame - within_chunk)};
    ranges->count = 0;
    do {
        if (!locate_chunk(writer, places, history, corner)) return false;
        int64_t bytes = cell_bytes;
        for (int axis = 1; axis < history->rank; axis++)
            bytes *= (int64_t)HY_MIN(history->chunk[axis], history->extent[axis] - corner[axis]);
        int64_t first = history->located_at + within_chunk * bytes;
        HY_APPEND(&writer->arena, *ranges, (hy_range){first, first + bytes});
    } while (next_chunk(history, corner));
    return true;
}

bool hy_history_place_frame(hy_series_set *set, hy_places *places, const hy_output_array *array,
                            int64_t frame, int64_t most_frames, hy_frame_ranges *ranges) {
    hy_writer *writer = set->writer;
    if (!hy_ok(writer->error)) return false;
    hy_series *history = hy_series_find(set, array->path);
    if (!history) history = create_history(set, array, most_frames);
    if (!history) return false;
    if (!history->located_at) hy_dataset_label(writer, history->dataset, array);
    const hy_whole whole = hy_output_whole(array);
    return hy_series_grow(writer, history, frame + 1) &&
           locate_frame(writer, places, history, hy_whole_cell_bytes(&whole), frame, ranges);
}
