// Moves a field's values between its blocks and the host, a bounded piece at a time.
#pragma once

#include "array/arrays.h"

// `values` holds the piece densely, in C order.
typedef void hy_piece_call(void *context, const hy_array *array, const hy_box *piece, void *values);

typedef struct {
    hy_piece_call *call;
    void *context;
    // Rank 0 makes every call, in order. Otherwise each rank makes those for a slab, whatever its block.
    bool through_root;
    // To drain: if over 1, so many fields from the given one on take turns in `values`, cell by cell.
    int width;
} hy_pieces;

// Two such calls, for an array that lies densely in a file. Their context is its place.
typedef struct {
    const hy_file *file;
    int64_t offset;
} hy_file_place;

hy_piece_call hy_piece_read, hy_piece_write;

// Not collective. Steps through a box in pieces that fit the staging buffer; start from a zeroed `piece`.
bool hy_field_next_piece(const hy_local_array *field, const hy_box *box, hy_box *piece);
// The same for a box of each rank. One that has had all its cells gets an empty piece. False once all have.
bool hy_field_next_pieces(const hy_local_array *field, hy_box *boxes, hy_box *pieces, int ranks);

// A `box` of NULL stands for all cells.
void hy_field_drain(hy_arrays *arrays, const hy_local_array *field, const hy_box *box, hy_pieces pieces);
void hy_field_fill(hy_arrays *arrays, hy_local_array *field, hy_pieces pieces);

// Not collective. Any cells that this rank holds, ghost cells too.
void hy_field_download(hy_device *device, const hy_local_array *field, const hy_box *box, void *values);
void hy_field_upload(hy_device *device, const hy_local_array *field, const hy_box *box, const void *values);
// Uploads what lies in this rank's block, of a box that may reach beyond it.
void hy_field_take_own(hy_device *device, const hy_local_array *field, const hy_box *box, const void *values);
void hy_field_zero(hy_device *device, hy_local_array *field); // this rank's block

double hy_field_fetch(hy_arrays *arrays, const hy_local_array *field, int64_t cell); // for every rank
