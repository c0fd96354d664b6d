#include "grid/box.h"

#include "base/memory.h"
#include "numeric/boundary.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

void hy_reach_widen(hy_reach *reach, const hy_reach *other) {
    for (int axis = 0; axis < HY_MAX_AXES; axis++)
        for (int side = HY_LOW; side <= HY_HIGH; side++)
            if (other->cells[axis][side] > reach->cells[axis][side])
                reach->cells[axis][side] = other->cells[axis][side];
}

bool hy_reach_is_none(const hy_reach *reach) { return !memcmp(reach, &(hy_reach){0}, sizeof *reach); }

hy_box hy_box_of(const hy_shape *shape) {
    hy_box box = {shape->axes};
    for (int axis = 0; axis < shape->axes; axis++) box.along[axis].end = shape->length[axis];
    return box;
}

hy_box hy_box_of_rows(const hy_shape *shape, hy_range rows) {
    hy_box box = hy_box_of(shape);
    box.along[0] = rows;
    return box;
}

hy_box hy_box_of_cell(const hy_shape *shape, int64_t flat) {
    hy_box box = {shape->axes};
    for (int axis = shape->axes - 1; axis >= 0; axis--) {
        int64_t index = axis ? hy_wrap(flat, shape->length[axis]) : flat; // ghost rows lie beyond the sides
        box.along[axis] = (hy_range){index, index + 1};
        flat = (flat - index) / shape->length[axis];
    }
    return box;
}

hy_shape hy_box_shape(const hy_box *box) {
    hy_shape shape = {box->axes};
    for (int axis = 0; axis < box->axes; axis++) shape.length[axis] = hy_range_length(box->along[axis]);
    return shape;
}

hy_phrase hy_box_spell(const hy_box *box) {
    hy_phrase phrase = {""};
    for (int axis = 0; axis < box->axes; axis++) {
        size_t used = strlen(phrase.text);
        snprintf(phrase.text + used, sizeof phrase.text - used, "%s%" PRId64 ":%" PRId64 "%s",
                 axis ? ", " : "[", box->along[axis].first, box->along[axis].end,
                 axis == box->axes - 1 ? "]" : "");
    }
    return phrase;
}

int64_t hy_box_cells(const hy_box *box) {
    hy_shape shape = hy_box_shape(box);
    return hy_shape_cells(&shape);
}

bool hy_box_equal(const hy_box *a, const hy_box *b) {
    bool equal = a->axes == b->axes;
    for (int axis = 0; equal && axis < a->axes; axis++)
        equal = a->along[axis].first == b->along[axis].first && a->along[axis].end == b->along[axis].end;
    return equal;
}

bool hy_box_holds(const hy_box *outer, const hy_box *inner) {
    const hy_box both = hy_box_meet(outer, inner);
    return hy_box_cells(&both) == hy_box_cells(inner);
}

hy_box hy_box_meet(const hy_box *a, const hy_box *b) {
    hy_box both = {a->axes};
    for (int axis = 0; axis < a->axes; axis++)
        both.along[axis] = hy_range_meet(a->along[axis], b->along[axis]);
    return both;
}

bool hy_box_reaches(const hy_box *box, const hy_box *cells, const hy_shape *shape) {
    bool reaches = !hy_box_is_empty(box) && !hy_box_is_empty(cells);
    for (int axis = 0; reaches && axis < box->axes; axis++) {
        const hy_range a = box->along[axis], b = cells->along[axis];
        reaches = hy_wrap(b.first - a.first, shape->length[axis]) < hy_range_length(a) ||
                  hy_wrap(a.first - b.first, shape->length[axis]) < hy_range_length(b);
    }
    return reaches;
}

hy_box hy_box_grow(hy_box box, const int depth[HY_MAX_AXES]) {
    if (hy_box_is_empty(&box)) return box;
    for (int axis = 0; axis < HY_MIN(box.axes, HY_MAX_AXES); axis++)
        box.along[axis] = (hy_range){box.along[axis].first - depth[axis], box.along[axis].end + depth[axis]};
    return box;
}

int hy_box_subtract(const hy_box *outer, const hy_box *inner, hy_box parts[2 * HY_MAX_AXES]) {
    int count = 0;
    hy_box rest = *outer;
    for (int axis = 0; axis < outer->axes; axis++) {
        hy_range sides[] = {{outer->along[axis].first, inner->along[axis].first},
                            {inner->along[axis].end, outer->along[axis].end}};
        for (int side = HY_LOW; side <= HY_HIGH; side++) {
            rest.along[axis] = sides[side];
            if (!hy_box_is_empty(&rest)) parts[count++] = rest;
        }
        rest.along[axis] = inner->along[axis];
    }
    return count;
}

// A piece has one index along the first axes, several along the next, and all along the rest.
bool hy_box_next_piece(const hy_box *box, int64_t most_cells, hy_box *piece) {
    if (hy_box_is_empty(box)) return false;
    int cut = box->axes - 1;
    int64_t count = most_cells;
    for (; cut > 0 && count >= hy_range_length(box->along[cut]); cut--)
        count /= hy_range_length(box->along[cut]); // NOLINT(clang-analyzer-core.DivideZero): not empty

    int moved = -1; // the axis along which this piece lies beyond the last
    if (piece->axes) {
        for (moved = cut; piece->along[moved].end == box->along[moved].end;)
            if (--moved < 0) return false;
        piece->along[moved].first = piece->along[moved].end;
    }
    piece->axes = box->axes;
    for (int axis = HY_MAX(moved, 0); axis < box->axes; axis++) {
        hy_range *own = &piece->along[axis];
        if (axis > moved) *own = box->along[axis];
        if (axis <= cut) own->end = HY_MIN(box->along[axis].end, own->first + (axis == cut ? count : 1));
    }
    return true;
}

bool hy_boxes_next_pieces(hy_box *boxes, hy_box *pieces, int count, int64_t most_cells) {
    bool any = false;
    for (int n = 0; n < count; n++) {
        if (hy_box_next_piece(&boxes[n], most_cells, &pieces[n]))
            any = true;
        else
            boxes[n] = pieces[n] = (hy_box){boxes[n].axes};
    }
    return any;
}

bool hy_box_next_run(const hy_box *box, const hy_shape *shape, hy_range *run) {
    int axis = box->axes - 1;
    int64_t cells = hy_range_length(box->along[axis]), flat = 0;
    while (axis > 0 && hy_range_length(box->along[axis]) == shape->length[axis])
        cells *= hy_range_length(box->along[--axis]);
    hy_box piece = {0};
    if (hy_range_length(*run)) {
        piece = hy_box_of_cell(shape, run->first);
        for (; axis < box->axes; axis++) piece.along[axis] = box->along[axis];
    }
    if (!hy_box_next_piece(box, cells, &piece)) return false;
    for (axis = 0; axis < box->axes; axis++) flat = flat * shape->length[axis] + piece.along[axis].first;
    *run = (hy_range){flat, flat + cells};
    return true;
}
