// Moves a field's values between its slabs and the host, a bounded piece at a time.
#pragma once

#include "stage/state.h"

// Cells are counted flat in C order, and `values` holds them densely.
typedef void hy_piece_call(void *context, const hy_held *held, hy_range cells, void *values);

typedef struct {
    hy_piece_call *call;
    void *context;
    bool through_root; // rank 0 makes every call, in order; otherwise each rank those for its slab
} hy_pieces;

// Two such calls, for an array that lies densely in a file. Their context is its place.
typedef struct {
    const hy_file *file;
    int64_t offset;
} hy_file_place;

hy_piece_call hy_piece_read, hy_piece_write;

void hy_field_drain(hy_run *run, const hy_held *held, hy_range cells, hy_pieces pieces);
void hy_field_fill(hy_run *run, hy_held *held, hy_pieces pieces);

static inline hy_range hy_field_cells(const hy_held *held) {
    return (hy_range){0, hy_shape_cells(&held->array->shape)};
}
hy_range hy_field_cells_of(const hy_run *run, const hy_held *held, int rank); // not collective

// Not collective. Any cells that this rank holds, those of the halo too.
void hy_field_download(hy_run *run, const hy_held *held, hy_range cells, void *values);
void hy_field_upload(hy_run *run, const hy_held *held, hy_range cells, void *values);

double hy_field_fetch(hy_run *run, const hy_held *held, int64_t cell);
void hy_field_replicate(hy_run *run, hy_held *held);

// Not collective. Call it after writing; with `into_spare`, the spare becomes the array.
void hy_held_changed(hy_held *held, bool into_spare);
