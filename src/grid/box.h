// Boxes of cells, and how far something reaches beyond one.
#pragma once

#include "grid/shape.h"

enum { HY_LOW, HY_HIGH }; // the two sides of an axis

// Cells on each side of each axis.
typedef struct {
    int8_t cells[HY_MAX_AXES][2];
} hy_reach;

void hy_reach_widen(hy_reach *reach, const hy_reach *other);
bool hy_reach_is_none(const hy_reach *reach);

// A range along each axis of a shape.
typedef struct {
    int axes;
    hy_range along[HY_MAX_AXES];
} hy_box;

hy_box hy_box_of(const hy_shape *shape);
hy_box hy_box_of_rows(const hy_shape *shape, hy_range rows); // whole along the other axes
hy_box hy_box_of_cell(const hy_shape *shape, int64_t flat);
hy_shape hy_box_shape(const hy_box *box);
hy_phrase hy_box_spell(const hy_box *box); // "[0:20, 4:6]"
int64_t hy_box_cells(const hy_box *box);
static inline bool hy_box_is_empty(const hy_box *box) { return !hy_box_cells(box); }
bool hy_box_equal(const hy_box *a, const hy_box *b);
bool hy_box_holds(const hy_box *outer, const hy_box *inner); // any holds an empty one
hy_box hy_box_meet(const hy_box *a, const hy_box *b);
// Whether a box that may go on around the ends of the shape's axes has any of these cells.
bool hy_box_reaches(const hy_box *box, const hy_box *cells, const hy_shape *shape);
hy_box hy_box_grow(hy_box box, const int depth[HY_MAX_AXES]); // on both sides; an empty box stays empty

// Fills `parts` with boxes that cover what `inner` leaves of `outer`, which holds it. Gives their number.
int hy_box_subtract(const hy_box *outer, const hy_box *inner, hy_box parts[2 * HY_MAX_AXES]);

// Cuts a box into pieces of at most so many cells, which follow each other in its C order.
// Start from a zeroed `piece`. False after the last.
bool hy_box_next_piece(const hy_box *box, int64_t most_cells, hy_box *piece);
// The same for several boxes. One that has had all its cells gets an empty piece. False once all have.
bool hy_boxes_next_pieces(hy_box *boxes, hy_box *pieces, int count, int64_t most_cells);

// The same for the runs of a box that are unbroken in the C order of `shape`, with the cells counted flat.
bool hy_box_next_run(const hy_box *box, const hy_shape *shape, hy_range *run);
