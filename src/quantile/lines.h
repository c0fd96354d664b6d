// What gathering and counting share: the way from a box of cells to the lines of a window, and from its
// outputs to the results.
#pragma once

#include "array/arrays.h"
#include "plan/window.h"

typedef struct {
    hy_arrays *arrays;
    const hy_selection *selection;
    hy_windows windows;
    hy_window window; // this rank's
} hy_selecting;

static inline hy_local_array *hy_selected_array(const hy_selecting *selecting) {
    return &selecting->arrays->at[selecting->selection->array];
}

// Some keys of one output, which is numbered within the window. Threads call it for different outputs.
typedef void hy_key_visitor(void *context, int64_t output, const uint64_t *keys, int64_t count);

// Neither is collective. `values` holds the box densely, and cells outside the window's lines are skipped.
void hy_lines_visit(const hy_selecting *selecting, const hy_box *box, const void *values,
                    hy_key_visitor *visit, void *context);
// Keeps this rank's part of a window. `values` has all its outputs for one quantile, and then for the next.
void hy_lines_put_results(const hy_selecting *selecting, const hy_window *window, double *values);
