#include "lower/solve/study.h"

#include "ir/derivative.h"
#include "lower/graph/extract.h"
#include "lower/graph/versions.h"
#include "lower/solve/identities.h"

#include <stdlib.h>

// Nothing but sums and products with other values stands between the unknown and the residual.
static bool is_linear(const hy_equation *e) {
    const hy_code *code = &e->g->code;
    bool *follows = hy_allocate((size_t)code->ops.count, sizeof *follows), linear = true;
    for (int n = 1; n < code->ops.count; n++) {
        follows[n] = hy_reads_unknown(e, n);
        for (int k = 0; k < 3; k++) {
            if (!follows[hy_code_op(code, n)->operand[k]]) continue;
            follows[n] = true;
            linear &= hy_passes_change(code, n, k);
        }
    }
    HY_EACH (term, e->terms) linear &= !follows[term->coefficient.node];
    free(follows);
    return linear;
}

static void refuse_idle_parts(const hy_solver *s, const hy_equation *e) {
    for (int part = 0; part < s->parts; part++) {
        bool in_row = false, in_column = false;
        HY_EACH (term, e->terms) in_row |= term->row == part, in_column |= term->column == part;
        const hy_array *unknown = e->g->b->program->arrays.at[e->values + part];
        if (!in_column)
            hy_reject(&e->g->b->reader, e->at,
                      "this equation does not change with '%s', so it cannot give its values",
                      hy_array_label(unknown));
        if (!in_row)
            hy_reject(&e->g->b->reader, e->at, "the part %s of this equation does not change with '%s'",
                      hy_part_suffix(&unknown->components, part).text, unknown->name);
    }
}

static bool reaches_odd_side(const hy_equation *e, const hy_op *load) {
    hy_graph *g = e->g;
    for (int axis = 0; axis < g->shape.axes; axis++) {
        const int64_t cells = hy_access_offset(&load->access, g->shape.axes, axis);
        if (cells && hy_side_of_version(g, load->id, axis, cells > 0) == HY_BOUNDARY_ODD) return true;
    }
    return false;
}

static const char *negated_coefficient(const hy_equation *e) {
    const char *name = NULL;
    HY_EACH (term, e->terms) {
        const hy_ints nodes = hy_nodes_under(e->g, term->coefficient.node);
        HY_EACH (n, nodes) {
            const hy_op *op = hy_code_op(&e->g->code, *n);
            if (op->opcode == HY_OP_LOAD && !hy_reads_unknown(e, *n) && reaches_odd_side(e, op))
                name = hy_version_array(e->g, op->id)->name;
        }
    }
    return name;
}

void hy_study_equation(hy_solver *s, const hy_problem *forward) {
    const bool is_transposed = s->solve->is_transposed;
    const hy_array *unknown = s->sketches->b->program->arrays.at[forward->unknown];
    const hy_equation e = hy_linearise(forward);
    refuse_idle_parts(s, &e);
    s->solve->is_linear = is_transposed || is_linear(&e);
    s->solve->negated = negated_coefficient(&e);
    s->is_complex = unknown->components.is_complex && hy_is_holomorphic(&e);
    s->preconditioned = hy_new_arrays(s->sketches, HY_F32, &s->shape, s->parts);
    const int others = hy_new_arrays(s->sketches, HY_F32, &s->shape, s->parts);
    for (int part = 0; part < s->parts; part++) {
        hy_traits traits = hy_traits_of(&e, part, s->is_complex);
        if (is_transposed) {
            traits.is_symmetric &= hy_reach_is_none(&traits.mirrors);
            traits.mirrors = (hy_reach){0};
        }
        s->may_centre[part] = s->solve->is_linear || hy_ignores_constant(&e, part);
        s->cycles[part] =
            hy_multigrid_plan(s->sketches, &traits, &s->shape, s->preconditioned + part, others + part);
    }
    s->is_symmetric = s->parts == 1 && s->cycles->traits.is_symmetric;
    s->marks = hy_multigrid_fed(s->cycles) == others ? s->preconditioned : others;
}
