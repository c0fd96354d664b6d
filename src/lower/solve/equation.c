#include "lower/solve/equation.h"

#include "ir/derivative.h"
#include "lower/formula/expressions.h"
#include "lower/formula/statements.h"
#include "lower/graph/extract.h"
#include "lower/graph/regions.h"
#include "lower/graph/rewrite.h"
#include "lower/graph/versions.h"
#include "lower/keys/boundaries.h"
#include "lower/keys/keys.h"
#include "lower/value/components.h"
#include "lower/value/truth.h"

#include <stdlib.h>

hy_symbol *hy_find_unknown(hy_builder *b, const hy_section *section) {
    const hy_formula *name = hy_parse_list(&b->reader, hy_key_required(b, section, "unknown")->value);
    if (name->next || name->kind != HY_FORMULA_NAME)
        hy_reject(&b->reader, name->next ? name->next->at : name->at,
                  "'unknown' is the name of one field; for several, make them its 'components'");
    return hy_find_array(b, name->at, name->name);
}

static void refuse_assignment(void *context, const hy_statement *statement, hy_span at, hy_symbol *array) {
    (void)statement;
    hy_reject(
        &((hy_builder *)context)->reader, at,
        "'%s' is an array, but the lines before an equation make only locals; assign it in another stage",
        array->name);
}

static void refuse_regions(hy_builder *b, const hy_statement *first) {
    for (const hy_statement *line = first; line; line = line->next)
        if (line->kind == HY_STATEMENT_REGION)
            hy_reject(&b->reader, line->at,
                      "a [solve] takes no regions; choose its cells by 'where', or a formula by 'c ? a : b'");
}

// A sketch is a single sweep, so nothing would compute them before it.
static void refuse_transforms(const hy_graph *g, hy_span at) {
    if (g->transforms.count)
        hy_reject(&g->b->reader, at,
                  "a [solve] takes no transforms; assign their values to a field in a [loop] before it");
}

bool hy_reads_unknown(const hy_equation *e, int node) {
    const hy_op *op = hy_code_op(&e->g->code, node);
    if (op->opcode != HY_OP_LOAD && op->opcode != HY_OP_GATHER) return false;
    const int array = e->g->versions.at[op->id].array;
    return array >= e->values && array < e->values + e->parts;
}

// The nodes that read the unknown for this one.
static hy_ints reads_behind(const hy_equation *e, int node) {
    hy_ints reads = {0};
    const hy_ints nodes = hy_nodes_under(e->g, node);
    HY_EACH (n, nodes)
        if (hy_reads_unknown(e, *n)) HY_APPEND(e->g->arena, reads, *n);
    return reads;
}

static void read_where(hy_scope *s, hy_equation *e, const hy_entry *where, const hy_array *unknown) {
    hy_graph *g = s->graph;
    const hy_value given =
        where ? hy_lower_any(s, hy_parse_formula(&s->b->reader, where->value)) : hy_number(g, 1);
    const hy_span at = where ? where->value : g->at;
    refuse_transforms(g, at);
    const hy_values entries =
        hy_split_into_parts(g, at, unknown->name, &(hy_components){unknown->components.shape}, given);
    for (int part = 0; part < e->parts; part++) {
        e->is_unknown[part] = hy_surely_true(g, at, entries.at[part / (1 + unknown->components.is_complex)]);
        e->is_unknown[part].node = hy_value_as(g, e->is_unknown[part], HY_BOOL);
        if (reads_behind(e, e->is_unknown[part].node).count)
            hy_reject_in(
                s, at,
                "'where' cannot read '%s', which the solve changes; keep the choice in a field of its own",
                unknown->name);
    }
}

static hy_value lower_difference(hy_scope *s, const hy_statement *first, hy_span *at) {
    const hy_formula *left = hy_lower_until_return(s, first)->value->child, *right = left->next;
    *at = right->joiner.at;
    const hy_value minuend = hy_lower_any(s, left),
                   difference =
                       hy_apply_binary(s->graph, *at, HY_OP_SUBTRACT, minuend, hy_lower_any(s, right));
    hy_refuse_unread_locals(s, &s->locals);
    s->locals = (hy_locals){0};
    return difference;
}

static void check_form(hy_graph *g, hy_span at, const hy_array *unknown, hy_value difference) {
    const hy_components form = hy_components_of(g, at, difference), *own = &unknown->components;
    if (!hy_shape_equal(&form.shape, &own->shape) || form.is_complex != own->is_complex)
        hy_reject(&g->b->reader, at, "the sides of this equation are %s, but in each cell '%s' is %s",
                  hy_spell_components(&form).text, unknown->name, hy_spell_components(own).text);
}

static void read_in_place_of(hy_graph *g, int array, int other) {
    hy_array_state *state = hy_state_of(g, array), *own = hy_state_of(g, other);
    own->boundary = state->boundary;
    own->outside = state->outside;
    state->current = hy_version_current(g, other);
}

hy_equation hy_lower_equation(hy_scope *s, const hy_symbol *solve, int values) {
    hy_graph *g = s->graph;
    const hy_symbol *symbol = hy_find_unknown(s->b, solve->section);
    const hy_array *unknown = hy_array_of(s->b, symbol);
    hy_equation e = {g, g->at, values, hy_part_count(&unknown->components)};
    refuse_regions(s->b, solve->statements);
    hy_visit_targets(s->b, solve->statements, refuse_assignment, s->b);
    g->shape = unknown->shape;
    hy_read_boundaries(g, solve->section);
    for (int part = 0; part < e.parts && values != symbol->id; part++)
        read_in_place_of(g, symbol->id + part, values + part);

    // Otherwise a dear value might reach its neighbours through memory, where no derivative could follow it.
    const bool was_sequential = g->sequential;
    g->sequential = false;
    read_where(s, &e, hy_ini_entry(solve->section, "where"), unknown);
    hy_span at;
    const hy_value difference = lower_difference(s, solve->statements, &at);
    g->sequential = was_sequential;
    e.at = at;
    refuse_transforms(g, at);
    check_form(g, at, unknown, difference);
    hy_check_boundaries(g);

    hy_reach fixed = hy_value_summary(g, at, difference).fixed;
    for (int part = 0; part < e.parts; part++) hy_reach_widen(&fixed, &e.is_unknown[part].fixed);
    hy_refuse_skipping_all(g, at, &fixed);
    const hy_values parts = hy_split_into_parts(g, at, unknown->name, &unknown->components, difference);
    for (int part = 0; part < e.parts; part++) {
        const int chosen = hy_both(g, e.is_unknown[part].node,
                                   hy_reach_is_none(&fixed) ? 0 : hy_code_inside(&g->code, fixed));
        e.is_unknown[part] = (hy_value){.node = chosen, .weak = true};
        e.residual[part] =
            (hy_value){.node = hy_guard_checks(g, parts.at[part], parts.at[part].node, chosen)};
    }
    return e;
}

hy_equation hy_sketch_equation(const hy_problem *problem, int values) {
    hy_scope s = hy_stage_scope(problem->sketches->b, problem->symbol, HY_IN_STATEMENTS);
    hy_code *code = &s.graph->code;
    // Each hidden stage counts its own runs, but all must draw the same numbers.
    hy_rewrite counter = hy_rewrite_start(s.graph, s.random_counter);
    const int runs = hy_slot(s.graph, HY_SLOT_RUNS).node, own_runs = hy_slot(s.graph, problem->runs).node;
    HY_EACH (node, counter.nodes) {
        hy_op op = hy_rewrite_op(&counter, *node);
        if (op.operand[1] == runs) op.operand[1] = own_runs;
        *hy_rewrite_copy(&counter, *node) = hy_code_add(code, op);
    }
    s.random_counter = hy_rewrite_result(&counter);
    s.graph->sequential = false;
    return hy_lower_equation(&s, problem->symbol, values);
}

static void add_term(hy_equation *e, int row, int read) {
    const hy_span at = e->at;
    hy_graph *g = e->g;
    const hy_op op = *hy_code_op(&g->code, read);
    if (op.opcode == HY_OP_GATHER)
        hy_reject(&g->b->reader, at,
                  "an equation reads its unknown only at offsets, and not by at() or interp()");
    hy_count_work(g->b, at, HY_WORK_PER_ITEM * e->residual[row].node);
    const int derivative = hy_derivative(&g->code, e->residual[row].node, read);
    if (derivative == HY_NO_DERIVATIVE)
        hy_reject(&g->b->reader, at,
                  "the unknown goes through a 'for' loop, which has no derivative unless it is unrolled; "
                  "write sum(... for m = ...) instead");
    if (!derivative) return;
    hy_term term = {row, g->versions.at[op.id].array - e->values,
                    .coefficient = hy_wide(g, (hy_value){.node = derivative})};
    for (int axis = 0; axis < g->shape.axes; axis++)
        term.offset.cells[axis] = hy_access_offset(&op.access, g->shape.axes, axis);
    HY_APPEND(g->arena, e->terms, term);
}

hy_equation hy_linearise(const hy_problem *problem) {
    hy_equation e = problem->lower(problem, problem->unknown);
    for (int row = 0; row < e.parts; row++) {
        const hy_ints reads = reads_behind(&e, e.residual[row].node);
        HY_EACH (read, reads) add_term(&e, row, *read);
    }
    return e;
}

// One cell beyond a side, `reflect` is `nearest`, which CPUs read faster.
static bool reaches_one_cell(const hy_equation *e, int axis) {
    HY_EACH (term, e->terms)
        if (llabs(term->offset.cells[axis]) > 1) return false;
    return true;
}

hy_value hy_term_operand(const hy_equation *e, int first, int column, hy_offsets by) {
    hy_graph *g = e->g;
    hy_array_state *state = hy_state_of(g, first + column);
    if (state->boundary.count) return hy_neighbour(g, first + column, by);
    state->boundary = (hy_boundaries){g->shape.axes, .fits_stage = true};
    for (int axis = 0; axis < g->shape.axes; axis++)
        for (int side = HY_LOW; side <= HY_HIGH; side++) {
            const hy_boundary mode = hy_side_of(g, e->values + column, axis, side);
            state->boundary.modes[axis][side] =
                mode == HY_BOUNDARY_REFLECT && reaches_one_cell(e, axis) ? HY_BOUNDARY_NEAREST : mode;
        }
    if (g->outside.opcode) state->outside = (hy_op){HY_OP_CONSTANT, HY_F64};
    return hy_neighbour(g, first + column, by);
}
