#include "lower/formula/quantiles.h"

#include "lower/graph/versions.h"

#include <string.h>

// Each quantile of a long line has histograms of its own.
enum { QUANTILES_PER_SELECTION = 16 };

static bool is_same_selection(const hy_outcome *outcome, int node, const hy_lines *lines) {
    const hy_selection *selection = outcome->selection;
    return selection && outcome->value == node && selection->quantiles.count < QUANTILES_PER_SELECTION &&
           hy_shape_equal(&selection->lines.shape, &lines->shape) &&
           selection->lines.reduced_axes == lines->reduced_axes;
}

// The version of a field that holds these very values in every cell, or 0.
static int whole_field(const hy_graph *g, int node, const hy_shape *shape) {
    const hy_op *op = hy_code_op(&g->code, node);
    if (op->opcode != HY_OP_LOAD) return 0;
    const hy_array *array = hy_version_array(g, op->id);
    hy_access own = hy_access_own(shape->axes);
    bool is_whole = hy_shape_equal(&array->shape, shape) && !memcmp(&op->access, &own, sizeof own);
    return is_whole && !array->is_stream && !hy_type_is_small(array->type) ? op->id : 0;
}

// Long lines of a stream are counted as its batches pass. Short ones wait in the scratch file.
static hy_outcome store_values(const hy_reduction *r, int node, const hy_lines *lines) {
    hy_graph *g = r->s->graph;
    hy_type type = hy_code_op(&g->code, node)->type;
    bool streams = r->selected.streams;
    int array = streams && !hy_lines_are_long(lines) ? hy_hidden_array(g, type, lines->shape, true)
                                                     : hy_transient_array(g, type, lines->shape, streams);
    int phase = HY_MAX(r->selected.phase, g->phase + (g->shape.axes > 0));
    return hy_store_outcome(g, hy_version_add(g, (hy_version){array, phase}), node);
}

// Adds one, or finds one to share. The pointer is good until the next outcome is added.
static const hy_outcome *selection_of(const hy_reduction *r, int node, const hy_lines *lines) {
    hy_graph *g = r->s->graph;
    hy_count_work(g->b, g->at, HY_WORK_PER_ITEM * g->outcomes.count);
    HY_EACH (outcome, g->outcomes)
        if (is_same_selection(outcome, node, lines)) return outcome;
    int field = whole_field(g, node, &lines->shape);
    hy_outcome outcome =
        field ? (hy_outcome){HY_OUTCOME_SELECT, g->versions.at[field].phase, .value = node, .version = field}
              : store_values(r, node, lines);
    outcome.selection = HY_NEW(g->arena, hy_selection, 1);
    *outcome.selection = (hy_selection){*lines, g->versions.at[outcome.version].array};
    int added = HY_APPEND(g->arena, g->outcomes, outcome);
    return &g->outcomes.at[added];
}

// A scalar is fetched from a result of one element.
static hy_value select_from(const hy_reduction *r, int node, hy_quantile quantile) {
    hy_graph *g = r->s->graph;
    hy_lines lines = {r->selected.shape, r->reduced_axes, r->by};
    hy_shape shape = r->result_shape;
    if (!r->reduced_axes) {
        lines.reduced_axes = (1U << lines.shape.axes) - 1;
        shape = (hy_shape){lines.shape.axes};
        for (int axis = 0; axis < shape.axes; axis++) shape.length[axis] = 1;
    }
    const hy_outcome *outcome = selection_of(r, node, &lines);
    quantile.result = hy_transient_array(g, HY_F64, shape, false);
    HY_APPEND(g->arena, outcome->selection->quantiles, quantile);
    int version = hy_add_result_version(r, quantile.result, outcome->phase);
    return r->reduced_axes ? hy_load(g, version, NULL) : hy_add_fetch(r->s, version, 0);
}

hy_value hy_add_quantile(const hy_reduction *r, hy_quantile quantile) {
    hy_graph *g = r->s->graph;
    hy_span at = r->call->at;
    if (r->s->keys.window_key)
        return hy_add_slide(r,
                            (hy_sliding){quantile.is_median ? HY_SLIDE_MEDIAN : HY_SLIDE_QUANTILE,
                                         .skips_nan = quantile.skips_nan, quantile.fraction},
                            r->x, (hy_value){0});
    if (r->s->keys.groups)
        hy_reject_in(r->s, at,
                     "%s() cannot go by labels; for one group, write 'where = labels == 0' in place of 'by'",
                     r->call->name);
    if (r->reads_by_group)
        hy_reject_in(r->s, at,
                     "with 'by', %s() cannot hold another reduction; give that a [reduce] of its own, and "
                     "read it with at()",
                     r->call->name);
    hy_value x = hy_value_cast(g, r->x, hy_value_real_type(g, r->x)), nan = hy_value_number(g, HY_NAN);
    hy_value mask = {.node = hy_mask_of(r)};
    const hy_op *op = hy_code_op(&g->code, mask.node);
    if (op->opcode == HY_OP_CONSTANT && op->value.f64 != 0) return select_from(r, x.node, quantile);

    // NaN stands for the cells that do not count, so the NaNs that do must be counted apart.
    hy_quantile skipping = quantile;
    skipping.skips_nan = true;
    hy_value found = select_from(r, hy_select(g, at, mask, x, nan).node, skipping);
    if (quantile.skips_nan) return found;
    hy_reduction nans = *r;
    hy_narrow_cells(&nans, hy_binary(g, at, HY_OP_NOT_EQUAL, x, x));
    hy_value count = hy_outcome_value(r->s, hy_add_fold(&nans, HY_FOLD_COUNT, hy_value_number(g, 0), NULL));
    return hy_select(g, at, count, nan, found);
}
