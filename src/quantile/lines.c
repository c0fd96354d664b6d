#include "quantile/lines.h"

#include "array/field.h"
#include "grid/layout.h"
#include "quantile/order.h"

enum { KEYS_AT_ONCE = 256, OUTPUTS_AT_ONCE = 32, CELLS_WORTH_THREADS = 1 << 16 };

// Evenly spaced cells of one line. They are placed as for the box's first index along each kept axis.
typedef struct {
    int64_t cell, count, output;
} segment;

typedef struct {
    const hy_selecting *selecting;
    const hy_box *box;
    const char *values;
    hy_key_visitor *visit;
    void *context;
    hy_layout cells, outputs;
    hy_box part; // of the box, that the window holds
    int axis;    // that the segments lie along
    HY_LIST(segment) segments;
    hy_arena arena;
} walk;

static bool is_reduced(const walk *w, int axis) {
    return w->selecting->selection->lines.reduced_axes >> axis & 1;
}

static int longest_reduced_axis(const walk *w) {
    int longest = -1;
    for (int axis = 0; axis < w->part.axes; axis++)
        if (is_reduced(w, axis) &&
            (longest < 0 || hy_range_length(w->part.along[axis]) >= hy_range_length(w->part.along[longest])))
            longest = axis;
    return longest;
}

static void add_segments(walk *w, const hy_box *part, int axis, segment found) {
    if (axis >= HY_MIN(part->axes, HY_MAX_AXES)) {
        HY_APPEND(&w->arena, w->segments, found);
        return;
    }
    hy_range along = part->along[axis];
    if (axis == w->axis) found.count = hy_range_length(along);
    int64_t count = is_reduced(w, axis) && axis != w->axis ? hy_range_length(along) : 1;
    found.cell += (along.first - w->box->along[axis].first) * w->cells.stride[axis];
    for (int64_t n = 0; n < count; n++, found.cell += w->cells.stride[axis])
        add_segments(w, part, axis + 1, found);
}

static void find_segments(walk *w) {
    const hy_window *window = &w->selecting->window;
    hy_box part = w->part;
    int axis = window->by.axis;
    if (!window->by.groups) add_segments(w, &part, 0, (segment){0});
    for (hy_group_run run = {0}; window->by.groups && hy_groups_next_run(window->by.groups, window->groups,
                                                                         w->part.along[axis], &run);) {
        part.along[axis] = run.indices;
        add_segments(w, &part, 0,
                     (segment){.output = (run.group - window->groups.first) * w->outputs.stride[axis]});
    }
}

// How far the segments move for the index along the kept axes that has this number.
static segment shift_of(const walk *w, int64_t number) {
    segment shift = {0};
    for (int axis = w->part.axes - 1; axis >= 0; axis--) {
        if (is_reduced(w, axis)) continue;
        int64_t length = w->part.along[axis].end - w->part.along[axis].first, index = number % length;
        shift.cell += index * w->cells.stride[axis];
        shift.output += (w->part.along[axis].first + index - w->selecting->window.outputs.along[axis].first) *
                        w->outputs.stride[axis];
        number /= length;
    }
    return shift;
}

// Neighbouring outputs share their lines of the cache, so they take each stretch in turn.
static void visit_outputs(const walk *w, hy_range numbers) {
    const hy_type type = hy_selected_array(w->selecting)->array->type;
    const int64_t stride = w->cells.stride[w->axis];
    segment shifts[OUTPUTS_AT_ONCE];
    uint64_t keys[KEYS_AT_ONCE];
    for (int64_t n = 0; n < hy_range_length(numbers); n++) shifts[n] = shift_of(w, numbers.first + n);
    HY_EACH (each, w->segments)
        for (int64_t done = 0; done < each->count; done += KEYS_AT_ONCE)
            for (int64_t n = 0; n < hy_range_length(numbers); n++) {
                int64_t count = HY_MIN(each->count - done, KEYS_AT_ONCE);
                int64_t first = shifts[n].cell + each->cell + done * stride;
                hy_keys_read(type, w->values + first * hy_type_size(type), count, stride, keys);
                w->visit(w->context, shifts[n].output + each->output, keys, count);
            }
}

void hy_lines_visit(const hy_selecting *selecting, const hy_box *box, const void *values,
                    hy_key_visitor *visit, void *context) {
    hy_shape cells = hy_box_shape(box), outputs = hy_box_shape(&selecting->window.outputs);
    walk w = {selecting,
              box,
              values,
              visit,
              context,
              hy_layout_dense(&cells),
              hy_layout_dense(&outputs),
              hy_box_meet(box, &selecting->window.cells)};
    if (hy_box_is_empty(&w.part)) return;
    w.axis = longest_reduced_axis(&w);
    find_segments(&w);
    int64_t kept = 1;
    for (int axis = 0; axis < box->axes; axis++)
        if (!is_reduced(&w, axis)) kept *= hy_range_length(w.part.along[axis]);
    const bool shares = kept > OUTPUTS_AT_ONCE && hy_box_cells(&w.part) > CELLS_WORTH_THREADS;
#pragma omp parallel for num_threads(selecting->arrays->process->threads) schedule(static) if (shares)
    for (int64_t first = 0; first < kept; first += OUTPUTS_AT_ONCE)
        visit_outputs(&w, (hy_range){first, HY_MIN(kept, first + OUTPUTS_AT_ONCE)});
    hy_arena_free(&w.arena);
}

void hy_lines_put_results(const hy_selecting *selecting, const hy_window *window, double *values) {
    HY_EACH (quantile, selecting->selection->quantiles) {
        hy_local_array *result = &selecting->arrays->at[quantile->result];
        hy_box box = hy_window_in_result(window, &selecting->selection->lines, &result->array->shape);
        hy_field_take_own(selecting->arrays->process->device, result, &box, values);
        hy_local_changed(result, false);
        values += hy_box_cells(&box);
    }
}
