// What the parts of a solve's lowering share. A vector is one array for each part of the unknown, in a row.
#pragma once

#include "ir/solve.h"
#include "lower/solve/multigrid.h"

typedef struct {
    hy_problem problem;
    hy_sketches *sketches;
    hy_solve *solve;
    hy_shape shape;
    hy_type type;
    int parts;
    bool is_complex;   // the iteration computes in complex numbers
    bool is_symmetric; // so conjugate gradients will do
    bool may_centre[HY_MOST_PARTS];
    hy_multigrid cycles[HY_MOST_PARTS];

    // Vectors in the unknown's type:
    int residual; // RIGHT - LEFT, weighted, and 0 where nothing is unknown
    int image;    // of a direction, under the Jacobian
    int solution; // the unknown, or the correction that Newton's method makes to it
    // And in float32:
    int preconditioned;
    int marks;      // the set-up's, in a vector that is free between two iterations
    int reciprocal; // of the diagonal, with its sign; 0 in the cells that stay as they are

    // Slots, one for each part:
    int singular; // a constant in this part is in the Jacobian's null space
    int cells;    // those that are unknown
    int sums;     // of the residual, as it was measured
} hy_solver;

static inline hy_graph *hy_sketch_over_cells(const hy_solver *s) {
    return hy_sketch_start(s->sketches, &s->shape, 0);
}

static inline hy_value hy_may_change(const hy_solver *s, hy_graph *g, int part) {
    return hy_against(g, hy_cell(g, s->reciprocal + part), HY_OP_NOT_EQUAL, 0);
}

// Of a sum over the unknown cells; or 0, unless adding a constant to this part changes nothing.
static inline hy_value hy_mean_if_singular(const hy_solver *s, hy_graph *g, int part, hy_value sum) {
    const hy_value mean = hy_ratio(g, sum, hy_slot(g, s->cells + part));
    return hy_only_if(g, hy_slot(g, s->singular + part), mean);
}
