#include "lower/solve/set_up.h"

#include <float.h>

hy_value hy_row_sum(const hy_equation *e, hy_type type, int row, int column, int vector) {
    hy_graph *g = e->g;
    hy_value sum = {0}, size = {0};
    HY_EACH (term, e->terms) {
        if (term->row != row || term->column != column) continue;
        const bool is_plain = vector < 0 || (row == column && hy_is_centre(term->offset));
        const hy_value addend =
            is_plain ? term->coefficient
                     : hy_times(g, term->coefficient, hy_term_operand(e, vector, column, term->offset));
        sum = hy_plus(g, sum, addend);
        size = hy_plus(g, size, hy_of_one(g, HY_OP_ABS, term->coefficient));
    }
    if (!sum.node) return sum;
    const hy_value noise = hy_scaled(g, type == HY_F32 ? FLT_EPSILON : 4 * DBL_EPSILON, size);
    return hy_only_if(g, hy_of_two(g, HY_OP_GREATER, hy_of_one(g, HY_OP_ABS, sum), noise), sum);
}

// Finds the scale that lets float32 hold the links. And it marks the cells that neighbours have links to. One
// whose equation has no neighbours, as in `wall ? p : lap(p)`, is as good as known.
void hy_sketch_survey(const hy_solver *s) {
    const hy_equation e = hy_linearise(&s->problem);
    hy_graph *g = e.g;
    hy_value all = {0}, beside = {0};
    for (int part = 0; part < s->parts; part++) {
        hy_value sizes[2] = {0};
        HY_EACH (term, e.terms) {
            hy_value *size = &sizes[hy_is_centre(term->offset)];
            if (term->row == part) *size = hy_plus(g, *size, hy_of_one(g, HY_OP_ABS, term->coefficient));
        }
        all = hy_plus(g, all, hy_only_if(g, e.is_unknown[part], hy_plus(g, sizes[0], sizes[1])));
        const hy_value own = hy_only_if(g, e.is_unknown[part], sizes[0]);
        beside = part ? hy_of_two(g, HY_OP_MAXIMUM, beside, own) : own;
        hy_put(g, s->marks + part,
               s->parts > 1 ? e.is_unknown[part] : hy_against(g, beside, HY_OP_GREATER, 0));
    }
    const hy_value largest = hy_max_of(g, all), links = hy_max_of(g, beside),
                   least = hy_scaled(g, 1e-20, largest);
    hy_set(g, s->solve->slots.scale,
           hy_either(g, hy_against(g, links, HY_OP_EQUAL, 0), largest,
                     hy_of_two(g, HY_OP_MAXIMUM, links, least)));
    hy_sketch_finish(s->sketches, g);
}

// Other parts count as a sink of their size. A part that its own equation lacks, as the pressure of a flow,
// gets about the diagonal that eliminating the others would leave.
static hy_value sink_of(const hy_solver *s, const hy_equation *e, int part, hy_value sign, hy_value *leaks) {
    hy_graph *g = e->g;
    hy_value own = {0}, others = {0}, squares = {0};
    for (int column = 0; column < s->parts; column++) {
        const hy_value sum =
            hy_only_if(g, e->is_unknown[part], hy_row_sum(e, s->type, part, column, s->marks));
        if (!sum.node) continue;
        leaks[column] = hy_plus(g, leaks[column], hy_of_one(g, HY_OP_ABS, sum));
        if (column == part)
            own = sum;
        else
            others = hy_plus(g, others, hy_times(g, sum, sum));
    }
    bool has_own = false;
    HY_EACH (term, e->terms)
        has_own |= term->row == part && (s->is_complex ? term->column / 2 == part / 2 : term->column == part);
    HY_EACH (term, e->terms)
        if (term->row == part && !has_own)
            squares = hy_plus(g, squares, hy_times(g, term->coefficient, term->coefficient));
    if (!has_own)
        return hy_only_if(g, e->is_unknown[part], hy_ratio(g, squares, hy_slot(g, s->solve->slots.scale)));
    return others.node ? hy_of_one(g, HY_OP_SQRT, hy_plus(g, hy_times(g, own, own), others))
                       : hy_times(g, sign, own);
}

// A link through a mirror comes back on the other side. Those through other sides, and to known cells, are in
// the sink.
static hy_value link_within(const hy_solver *s, const hy_equation *e, int part, const hy_star *star, int axis,
                            int side) {
    hy_graph *g = e->g;
    const hy_traits *traits = &s->cycles[part].traits;
    hy_value link = star->link[axis][side];
    if (traits->mirrors.cells[axis][!side]) {
        const hy_value both = hy_plus(g, link, star->link[axis][!side]);
        link = hy_either(g, hy_has_neighbour(g, axis, !side), link, both);
    }
    link = hy_only_if(g, hy_term_operand(e, s->marks, part, hy_along(axis, 2 * side - 1)), link);
    if (!(traits->periodic >> axis & 1)) link = hy_only_if(g, hy_has_neighbour(g, axis, side), link);
    return hy_only_if(g, e->is_unknown[part], link);
}

static hy_value normalised(const hy_solver *s, hy_graph *g, int part, hy_value value) {
    const hy_value one = hy_number(g, 1), factor = hy_ratio(g, one, hy_slot(g, s->solve->slots.scale));
    return hy_weighted(g, &s->cycles[part].traits, hy_times(g, factor, hy_wide(g, value)), false);
}

static void store_star(const hy_solver *s, const hy_equation *e, int part, hy_value *leaks) {
    hy_graph *g = e->g;
    const hy_multigrid *m = &s->cycles[part];
    const hy_grid_level *grid = m->grids.at;
    const hy_star star = hy_star_of(e, part, s->is_complex);
    const hy_value sink = normalised(s, g, part, sink_of(s, e, part, star.sign, leaks));
    hy_value links = {0};
    for (int axis = 0; axis < HY_SOLVE_AXES; axis++)
        for (int side = HY_LOW; side <= HY_HIGH && grid->linked >> axis & 1; side++) {
            const hy_value link = normalised(s, g, part, link_within(s, e, part, &star, axis, side));
            if (side >= m->traits.is_symmetric) hy_put(g, grid->link[axis][side], link);
            links = hy_plus(g, links, link);
        }
    if (grid->linked) hy_put(g, grid->sink, sink);
    const hy_value diagonal = hy_plus(g, links, hy_of_one(g, HY_OP_ABS, sink)),
                   counts = hy_against(g, diagonal, HY_OP_GREATER, 1e-30),
                   reciprocal = hy_only_if(g, counts, hy_of_two(g, HY_OP_DIVIDE, star.sign, diagonal));
    hy_put(g, s->reciprocal + part, reciprocal);
    hy_set(g, s->cells + part, hy_sum_of(g, counts));
    if (!m->traits.varies) return;
    // The scale is about the strongest links.
    const hy_value weakest =
        hy_only_if(g, hy_against(g, links, HY_OP_GREATER, 0), hy_of_one(g, HY_OP_ABS, reciprocal));
    hy_multigrid_choose_effort(m, g, hy_max_of(g, weakest));
}

void hy_sketch_set_up(const hy_solver *s) {
    const hy_equation e = hy_linearise(&s->problem);
    hy_graph *g = e.g;
    hy_value leaks[HY_MOST_PARTS] = {0}, centres = {0};
    for (int part = 0; part < s->parts; part++) store_star(s, &e, part, leaks);
    for (int part = 0; part < s->parts; part++) {
        const hy_value singular = hy_against(g, hy_max_of(g, leaks[part]), HY_OP_EQUAL, 0);
        hy_set(g, s->singular + part, singular);
        if (s->may_centre[part]) centres = hy_of_two(g, HY_OP_OR, centres, singular);
    }
    hy_set(g, s->solve->slots.centres, centres);
    hy_sketch_finish(s->sketches, g);
    for (int part = 0; part < s->parts; part++) hy_multigrid_coarsen(&s->cycles[part]);
}
