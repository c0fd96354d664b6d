#include "lower/solve/transfers.h"

// Of the finer grid, counted from the cell that the coarser one keeps.
static hy_value fine_cell(hy_graph *g, const hy_grid_level *fine, int array, hy_offsets by) {
    hy_value indices[HY_SOLVE_AXES];
    for (int axis = 0; axis < g->shape.axes; axis++) {
        indices[axis] = hy_scaled(g, axis == fine[1].axis ? 2 : 1, hy_index_along(g, axis));
        if (by.cells[axis]) indices[axis] = hy_against(g, indices[axis], HY_OP_ADD, (double)by.cells[axis]);
    }
    return hy_element_at(g, array, indices);
}

typedef struct {
    const hy_multigrid *m;
    hy_graph *g;
    const hy_grid_level *fine;
    int axis;
} coarsening;

static hy_value fine_link(const coarsening *c, int axis, int side, hy_offsets by) {
    const bool is_neighbours = side == HY_LOW && c->m->traits.is_symmetric;
    by.cells[axis] -= is_neighbours;
    return fine_cell(c->g, c->fine, c->fine->link[axis][is_neighbours ? HY_HIGH : side], by);
}

// Whether a cell that the coarser grid drops lies on this side. Around an odd length two kept ones meet.
static hy_value has_dropped_cell(const coarsening *c, int side) {
    const bool is_even = c->fine->shape.length[c->axis] % 2 == 0,
               wraps = c->m->traits.periodic >> c->axis & 1;
    return is_even && (side == HY_HIGH || wraps) ? hy_number(c->g, 1) : hy_has_neighbour(c->g, c->axis, side);
}

// Of a dropped cell's equation along the axis. A cell that lacks a link is at a wall, which its sink stands
// for. Elsewhere a sink belongs to another axis, and constants must stay so.
static hy_value diagonal_along(const coarsening *c, hy_offsets cell) {
    hy_graph *g = c->g;
    const hy_value links[] = {fine_link(c, c->axis, HY_LOW, cell), fine_link(c, c->axis, HY_HIGH, cell)};
    const hy_value sink = hy_of_one(g, HY_OP_ABS, fine_cell(g, c->fine, c->fine->sink, cell)),
                   weaker = hy_of_two(g, HY_OP_MINIMUM, links[HY_LOW], links[HY_HIGH]),
                   wall = hy_only_if(g, hy_against(g, weaker, HY_OP_EQUAL, 0), sink);
    return hy_plus(g, hy_plus(g, links[HY_LOW], links[HY_HIGH]), wall);
}

// With which it is interpolated from the kept cell on its side `from`.
static hy_value weight_of(const coarsening *c, hy_offsets cell, int from) {
    const hy_value link = fine_link(c, c->axis, from, cell);
    return hy_ratio(c->g, link, diagonal_along(c, cell));
}

static hy_offsets dropped_cell(const coarsening *c, int side) {
    return hy_along(c->axis, side == HY_HIGH ? 1 : -1);
}

// Two links in a row.
static hy_value link_along(const coarsening *c, int side) {
    const hy_value onward = weight_of(c, dropped_cell(c, side), side),
                   own = fine_link(c, c->axis, side, (hy_offsets){0}), both = hy_times(c->g, own, onward);
    return hy_either(c->g, has_dropped_cell(c, side), both, own);
}

// Three side by side. A link that two cells share goes by the weights of both.
static hy_value link_across(const coarsening *c, int axis, int side, const hy_value weights[2]) {
    hy_graph *g = c->g;
    hy_value sum = fine_link(c, axis, side, (hy_offsets){0});
    for (int end = HY_LOW; end <= HY_HIGH; end++) {
        hy_offsets cell = dropped_cell(c, end);
        const hy_value link = fine_link(c, axis, side, cell);
        hy_value weight = weights[end];
        if (c->m->traits.is_symmetric) {
            cell.cells[axis] = 1;
            const hy_value theirs = weight_of(c, cell, !end);
            weight = hy_scaled(g, 0.5, hy_plus(g, weight, hy_only_if(g, has_dropped_cell(c, end), theirs)));
        }
        sum = hy_plus(g, sum, hy_times(g, weight, link));
    }
    return sum;
}

static hy_value gathered(hy_graph *g, const hy_grid_level *fine, int array, const hy_value weights[2]) {
    hy_value sum = fine_cell(g, fine, array, (hy_offsets){0});
    for (int side = HY_LOW; side <= HY_HIGH; side++)
        sum = hy_plus(
            g, sum,
            hy_times(g, weights[side], fine_cell(g, fine, array, hy_along(fine[1].axis, 2 * side - 1))));
    return sum;
}

void hy_coarsen_star(const hy_multigrid *m, hy_graph *g, const hy_grid_level *fine) {
    const hy_grid_level *coarse = fine + 1;
    const coarsening c = {m, g, fine, coarse->axis};
    hy_value weights[2];
    for (int side = HY_LOW; side <= HY_HIGH; side++) {
        const hy_value weight = weight_of(&c, dropped_cell(&c, side), !side);
        weights[side] = hy_only_if(g, has_dropped_cell(&c, side), weight);
        hy_put(g, coarse->weights[side], weights[side]);
        if (!m->traits.has_scaled_rows) continue;
        // As elimination would, which no scaling of the rows changes. Advection does better without.
        const hy_value own = fine_link(&c, c.axis, side, (hy_offsets){0}),
                       intake = hy_ratio(g, own, diagonal_along(&c, dropped_cell(&c, side)));
        weights[side] = hy_only_if(g, has_dropped_cell(&c, side), intake);
        hy_put(g, coarse->intakes[side], weights[side]);
    }
    hy_put(g, coarse->sink, gathered(g, fine, fine->sink, weights));
    for (int axis = 0; axis < HY_SOLVE_AXES; axis++)
        for (int side = m->traits.is_symmetric; side <= HY_HIGH && coarse->linked >> axis & 1; side++)
            hy_put(g, coarse->link[axis][side],
                   axis == c.axis ? link_along(&c, side) : link_across(&c, axis, side, weights));
}

hy_value hy_restricted(hy_graph *g, const hy_grid_level *fine, int array) {
    const hy_value low = hy_cell(g, fine[1].intakes[HY_LOW]), high = hy_cell(g, fine[1].intakes[HY_HIGH]);
    return gathered(g, fine, array, (hy_value[]){low, high});
}

hy_value hy_prolonged(const hy_multigrid *m, hy_graph *g, const hy_grid_level *fine, int array) {
    const hy_grid_level *coarse = fine + 1;
    const int along = coarse->axis;
    hy_value indices[HY_SOLVE_AXES], values[2], shares[2];
    for (int axis = 0; axis < g->shape.axes; axis++) indices[axis] = hy_index_along(g, axis);
    const hy_value own = indices[along];
    for (int side = HY_LOW; side <= HY_HIGH; side++) {
        indices[along] = hy_against(g, side ? hy_against(g, own, HY_OP_ADD, 1) : own, HY_OP_FLOOR_DIVIDE, 2);
        values[side] = hy_element_at(g, array, indices);
        shares[side] = hy_times(g, values[side], hy_element_at(g, coarse->weights[!side], indices));
    }
    if (g->shape.length[along] % 2 == 0 && !(m->traits.periodic >> along & 1))
        shares[HY_HIGH] = hy_only_if(g, hy_has_neighbour(g, along, HY_HIGH), shares[HY_HIGH]);
    const hy_value between = hy_plus(g, shares[HY_LOW], shares[HY_HIGH]);
    return hy_either(g, hy_against(g, own, HY_OP_MODULO, 2), between, values[HY_LOW]);
}
