#include "lower/solve/transpose.h"

#include "lower/solve/set_up.h"

#include <stdlib.h>
#include <string.h>

// A term of J whose offset stays within the array or wraps around it, so that it has an opposite.
typedef struct {
    hy_term term;
    int array; // of its coefficients, which are 0 where its row is not unknown
} entry;

typedef struct {
    HY_LIST(entry) entries;
    hy_shape shape;
    int parts;
    unsigned periodic[HY_MOST_PARTS];
    int chosen; // a vector: 1 in the unknown cells
    int y;
    int means; // slots: what is taken off each part of y
} transposed;

static void add_entry(transposed *t, hy_graph *g, hy_term term) {
    HY_EACH (each, t->entries) {
        hy_term *other = &each->term;
        if (other->row != term.row || other->column != term.column ||
            memcmp(&other->offset, &term.offset, sizeof term.offset) != 0)
            continue;
        other->coefficient = hy_plus(g, other->coefficient, term.coefficient);
        return;
    }
    HY_APPEND(g->arena, t->entries, (entry){term});
}

// Near a side that turns reads back, a term has another offset in each cell. This goes on from one axis.
static void fold_term(transposed *t, const hy_equation *e, hy_term term, int axis) {
    hy_graph *g = e->g;
    if (axis >= HY_MIN(g->shape.axes, HY_SOLVE_AXES)) {
        add_entry(t, g, term);
        return;
    }
    const int64_t cells = term.offset.cells[axis], length = g->shape.length[axis];
    const hy_boundary mode = hy_side_of(g, e->values + term.column, axis, cells > 0);
    const bool is_odd = mode == HY_BOUNDARY_ODD;
    if (mode == HY_BOUNDARY_PERIODIC) t->periodic[term.column] |= 1U << axis;
    fold_term(t, e, term, axis + 1); // beyond a side, no cell reads this one
    for (int64_t distance = 0;
         distance < HY_MIN(llabs(cells), length) && (is_odd || hy_boundary_turns_back(mode)); distance++) {
        const int64_t cell = cells > 0 ? length - 1 - distance : distance;
        const hy_boundary turns = is_odd ? HY_BOUNDARY_REFLECT : mode;
        const bool flips = is_odd && hy_wrap(cell + cells, 2 * length) >= length;
        const hy_value is_there = hy_against(g, hy_index_along(g, axis), HY_OP_EQUAL, (double)cell);
        hy_term turned = term;
        turned.offset.cells[axis] = hy_boundary_index(turns, turns, cell + cells, length) - cell;
        turned.coefficient = hy_only_if(g, is_there, hy_scaled(g, flips ? -1 : 1, term.coefficient));
        fold_term(t, e, turned, axis + 1);
    }
}

static void store_entries(transposed *t, const hy_problem *forward) {
    const hy_equation e = hy_linearise(forward);
    hy_graph *g = e.g;
    t->shape = g->shape;
    t->parts = e.parts;
    t->chosen = hy_new_arrays(forward->sketches, HY_F32, &g->shape, e.parts);
    HY_EACH (term, e.terms) fold_term(t, &e, *term, 0);
    HY_EACH (each, t->entries) {
        each->array = hy_new_arrays(forward->sketches, HY_F64, &g->shape, 1);
        hy_put(g, each->array, hy_only_if(g, e.is_unknown[each->term.row], each->term.coefficient));
    }
    for (int part = 0; part < e.parts; part++) hy_put(g, t->chosen + part, e.is_unknown[part]);
    hy_sketch_finish(forward->sketches, g);
}

static void find_means(transposed *t, const hy_problem *forward) {
    const hy_equation e = hy_linearise(forward);
    hy_graph *g = e.g;
    const hy_type type = g->b->program->arrays.at[forward->unknown]->type;
    t->means = hy_new_slots(forward->sketches, t->parts);
    for (int column = 0; column < t->parts; column++) {
        hy_value leak = {0};
        for (int row = 0; row < t->parts; row++) {
            const hy_value sum = hy_of_one(g, HY_OP_ABS, hy_row_sum(&e, type, row, column, t->chosen));
            leak = hy_plus(g, leak, hy_only_if(g, e.is_unknown[row], sum));
        }
        const hy_value chosen = e.is_unknown[column],
                       singular = hy_against(g, hy_max_of(g, leak), HY_OP_EQUAL, 0),
                       sum = hy_sum_of(g, hy_only_if(g, chosen, hy_cell(g, t->y + column)));
        hy_set(g, t->means + column, hy_only_if(g, singular, hy_ratio(g, sum, hy_sum_of(g, chosen))));
    }
    hy_sketch_finish(forward->sketches, g);
}

static hy_equation lower_transposed(const hy_problem *problem, int values) {
    const transposed *t = problem->context;
    hy_graph *g = hy_sketch_start(problem->sketches, &t->shape, *t->periodic);
    hy_equation e = {g, g->at, values, t->parts};
    for (int part = 0; part < t->parts; part++) {
        if (t->periodic[part] != *t->periodic)
            hy_reject(
                &g->b->reader, g->at,
                "a gradient goes through a solve only if all components are periodic along the same axes");
        e.is_unknown[part] = hy_against(g, hy_cell(g, t->chosen + part), HY_OP_NOT_EQUAL, 0);
        const hy_value mean = hy_slot(g, t->means + part);
        e.residual[part] = hy_minus(g, mean, hy_wide(g, hy_cell(g, t->y + part)));
    }
    HY_EACH (each, t->entries) {
        const int64_t *by = each->term.offset.cells;
        const hy_offsets back = {{-by[0], -by[1], -by[2]}};
        const hy_value coefficient = hy_neighbour(g, each->array, back);
        hy_value *sum = &e.residual[each->term.column];
        *sum = hy_plus(g, *sum, hy_times(g, coefficient, hy_neighbour(g, values + each->term.row, back)));
    }
    return e;
}

hy_problem hy_transpose(const hy_problem *forward, int x, int y) {
    transposed *t = HY_NEW(forward->sketches->b->arena, transposed, 1);
    t->y = y;
    store_entries(t, forward);
    find_means(t, forward);
    return (hy_problem){forward->sketches, forward->symbol, x, forward->runs, lower_transposed, t};
}
