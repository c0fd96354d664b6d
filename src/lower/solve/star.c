#include "lower/solve/star.h"

#include "lower/graph/extract.h"
#include "lower/solve/identities.h"

#include <stdlib.h>

// Both parts of a complex pair go by the column of the real one, which holds the whole coefficient.
static bool is_own(const hy_term *term, int part, bool is_complex) {
    return is_complex ? term->row / 2 == part / 2 && term->column == part / 2 * 2
                      : term->row == part && term->column == part;
}

// Sets the sign, and gives the factors of the real and the imaginary coefficients that turn the diagonal to
// the positive axis.
static void find_turn(const hy_equation *e, int part, bool is_complex, hy_star *star, hy_value turn[2]) {
    hy_graph *g = e->g;
    hy_value diagonal[2] = {0};
    HY_EACH (term, e->terms)
        if (is_own(term, part, is_complex) && hy_is_centre(term->offset))
            diagonal[is_complex && term->row % 2] = term->coefficient;
    hy_value larger = diagonal[0];
    if (is_complex) {
        const hy_value size = hy_of_two(g, HY_OP_HYPOT, diagonal[0], diagonal[1]),
                       real = hy_of_one(g, HY_OP_ABS, diagonal[0]),
                       imaginary = hy_of_one(g, HY_OP_ABS, diagonal[1]);
        larger = hy_either(g, hy_of_two(g, HY_OP_LESS, real, imaginary), diagonal[1], diagonal[0]);
        for (int n = 0; n < 2; n++) turn[n] = hy_ratio(g, diagonal[n], size);
    }
    const hy_value minus_one = hy_number(g, -1), one = hy_number(g, 1);
    star->sign = hy_either(g, hy_against(g, larger, HY_OP_LESS, 0), minus_one, one);
    if (!is_complex) turn[0] = star->sign;
}

// The links keep the first two moments of the terms. Where that would make one negative, as for central
// differences of fast advection, both gain as much as upwinding would give. A biharmonic term has no such
// moments at all, so a link is at least a share of the terms on its side.
static void find_links(const hy_equation *e, int part, bool is_complex, const hy_value turn[2], int axis,
                       hy_value link[2]) {
    hy_graph *g = e->g;
    hy_value least[2] = {0};
    HY_EACH (term, e->terms) {
        const double cells = (double)term->offset.cells[axis];
        if (!is_own(term, part, is_complex) || cells == 0 || g->shape.length[axis] == 1) continue;
        const hy_value turned = hy_times(g, turn[is_complex && term->row % 2], term->coefficient);
        link[HY_LOW] = hy_minus(g, link[HY_LOW], hy_scaled(g, cells * (cells - 1) / 2, turned));
        link[HY_HIGH] = hy_minus(g, link[HY_HIGH], hy_scaled(g, cells * (cells + 1) / 2, turned));
        least[cells > 0] = hy_plus(g, least[cells > 0], hy_of_one(g, HY_OP_ABS, term->coefficient));
    }
    if (!least[HY_LOW].node && !least[HY_HIGH].node) return;
    const hy_value lack =
        hy_against(g, hy_of_two(g, HY_OP_MINIMUM, link[HY_LOW], link[HY_HIGH]), HY_OP_MINIMUM, 0);
    for (int side = HY_LOW; side <= HY_HIGH; side++) {
        const hy_value floor = hy_scaled(g, 0.25, least[side]);
        link[side] = hy_of_two(g, HY_OP_MAXIMUM, hy_minus(g, link[side], lack), floor);
    }
}

hy_star hy_star_of(const hy_equation *e, int part, bool is_complex) {
    hy_star star = {0};
    hy_value turn[2] = {0};
    find_turn(e, part, is_complex, &star, turn);
    for (int axis = 0; axis < e->g->shape.axes; axis++)
        find_links(e, part, is_complex, turn, axis, star.link[axis]);
    return star;
}

// In the middle cell, with every array and result at 1.
static double typical_value(const hy_graph *g, int node) {
    hy_word *values = hy_allocate((size_t)node + 1, sizeof *values);
    for (int n = 1; n <= node; n++) {
        const hy_op *op = hy_code_op(&g->code, n);
        if (hy_op_is_known(op))
            values[n] = op->value;
        else if (hy_kind_of(op->opcode) < HY_KIND_SPECIAL || op->opcode == HY_OP_UNIFORM ||
                 op->type == HY_BITS)
            values[n].f64 = op->opcode == HY_OP_INDEX ? floor((double)g->shape.length[op->id] / 2) : 1;
        else
            values[n] =
                hy_op_evaluate(op, values[op->operand[0]], values[op->operand[1]], values[op->operand[2]]);
    }
    const double typical = values[node].f64;
    free(values);
    return typical;
}

// What the terms along an axis are made of.
typedef struct {
    uint64_t arrays, slots; // a bit for each, by its number modulo 64
    bool by_cell, has_index;
} inputs;

static void add_inputs(const hy_graph *g, int node, inputs *found) {
    const hy_ints nodes = hy_nodes_under(g, node);
    HY_EACH (n, nodes) {
        const hy_op *op = hy_code_op(&g->code, *n);
        found->by_cell |= hy_kind_of(op->opcode) == HY_KIND_CELL;
        found->has_index |= op->opcode == HY_OP_INDEX;
        if (op->opcode == HY_OP_SCALAR) found->slots |= UINT64_C(1) << (unsigned)op->id % 64;
        if (op->opcode == HY_OP_LOAD || op->opcode == HY_OP_GATHER)
            found->arrays |= UINT64_C(1) << g->versions.at[op->id].array % 64;
    }
}

// Strengths count only if every axis reads as many unknown numbers, which are then likely to be of one kind.
static void compare_axes(const hy_equation *e, int part, bool is_complex, hy_traits *traits) {
    inputs first = {0};
    bool is_first = true, comparable = true;
    for (int axis = 0; axis < HY_SOLVE_AXES; axis++) {
        if (!(traits->linked >> axis & 1)) continue;
        inputs own = {0};
        HY_EACH (term, e->terms)
            if (is_own(term, part, is_complex) && term->offset.cells[axis])
                add_inputs(e->g, term->coefficient.node, &own);
        if (is_first) first = own;
        traits->varies |= own.by_cell;
        traits->is_even &= is_first || (own.arrays == first.arrays && own.slots == first.slots &&
                                        !own.has_index && !first.has_index);
        comparable &= __builtin_popcountll(own.arrays) == __builtin_popcountll(first.arrays) &&
                      __builtin_popcountll(own.slots) == __builtin_popcountll(first.slots) &&
                      isnormal(traits->strength[axis]);
        is_first = false;
    }
    for (int axis = 0; axis < HY_SOLVE_AXES && !comparable; axis++) traits->strength[axis] = 1;
}

hy_traits hy_traits_of(const hy_equation *e, int part, bool is_complex) {
    hy_graph *g = e->g;
    hy_traits traits = {.is_symmetric = hy_is_symmetric(e, part, false), .is_even = true};
    traits.has_scaled_rows = !traits.is_symmetric && hy_is_symmetric(e, part, true);
    const hy_star star = hy_star_of(e, part, is_complex);
    for (int axis = 0; axis < g->shape.axes; axis++) {
        const hy_value *link = star.link[axis];
        if (!link->node) continue;
        traits.linked |= 1U << axis;
        traits.strength[axis] =
            fmin(typical_value(g, link[HY_LOW].node), typical_value(g, link[HY_HIGH].node));
        for (int side = HY_LOW; side <= HY_HIGH; side++) {
            const hy_boundary mode = hy_side_of(g, e->values + part, axis, side);
            traits.periodic |= (unsigned)(mode == HY_BOUNDARY_PERIODIC) << axis;
            traits.mirrors.cells[axis][side] = (int8_t)(mode == HY_BOUNDARY_MIRROR);
        }
    }
    compare_axes(e, part, is_complex, &traits);
    return traits;
}

hy_value hy_weighted(hy_graph *g, const hy_traits *traits, hy_value value, bool undo) {
    for (int axis = 0; axis < HY_SOLVE_AXES; axis++)
        for (int side = HY_LOW; side <= HY_HIGH; side++) {
            if (!traits->mirrors.cells[axis][side]) continue;
            const hy_value at_side = hy_scaled(g, undo ? 2 : 0.5, value);
            value = hy_either(g, hy_has_neighbour(g, axis, side), value, at_side);
        }
    return value;
}
