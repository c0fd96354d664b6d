#include "lower/formula/folds.h"

#include "lower/axes/labels.h"
#include "lower/axes/windows.h"
#include "lower/formula/dimensions.h"
#include "lower/formula/grouping.h"
#include "lower/graph/nested.h"
#include "lower/graph/regions.h"
#include "lower/graph/rewrite.h"
#include "lower/graph/versions.h"
#include "lower/value/truth.h"

#include <inttypes.h>
#include <string.h>

static hy_value binary(const hy_reduction *r, hy_opcode opcode, hy_value a, hy_value b) {
    return hy_binary(r->s->graph, r->call->at, opcode, a, b);
}

void hy_narrow_cells(hy_reduction *r, hy_value condition) {
    r->selected = binary(r, HY_OP_AND, r->selected, condition);
}

// `offset`, `stride` and `count` go by the flat index. As parameters, they can change without compiling.
static void select_strided(hy_reduction *r) {
    hy_scope *s = r->s;
    const hy_reduce_keys *keys = &s->keys;
    if (!keys->offset_key && !keys->stride_key && !keys->count_key) return;
    int64_t cells = hy_shape_cells(&r->selected.shape), row = hy_shape_row_cells(&r->selected.shape);
    int64_t first = keys->offset, stride = keys->stride;
    int64_t fitting = first < cells ? hy_divide_up(cells - first, stride) : 0;
    int64_t taken = keys->count_key ? keys->count : fitting;
    const hy_entry *culprit = !fitting ? keys->offset_key : taken > fitting ? keys->count_key : NULL;
    if (culprit) {
        hy_reject_in(s, culprit->value,
                     "this '%s' reaches past the end of the %" PRId64 " elements that %s() runs over",
                     culprit->key, cells, r->call->name);
    }
    int64_t end = taken ? first + (taken - 1) * stride + 1 : first;
    hy_value flat = hy_value_flat(s->graph);
    hy_value from = hy_value_parameter(s->graph, "(offset)", (double)first),
             every = hy_value_parameter(s->graph, "(stride)", (double)stride);
    hy_narrow_cells(r, binary(r, HY_OP_GREATER_EQUAL, flat, from));
    hy_narrow_cells(r, binary(r, HY_OP_LESS, flat, hy_value_parameter(s->graph, "(end)", (double)end)));
    if (keys->stride_key)
        hy_narrow_cells(r, binary(r, HY_OP_EQUAL, binary(r, HY_OP_MODULO, flat, every),
                                  binary(r, HY_OP_MODULO, from, every)));
    if (!keys->axis_key) r->rows = (hy_range){first / row, HY_MAX(first / row + 1, hy_divide_up(end, row))};
}

static void select_axes(hy_reduction *r, const hy_ints *nodes) {
    hy_scope *s = r->s;
    const hy_shape *shape = &r->selected.shape;
    HY_EACH (given, s->keys.axes) {
        const hy_named_axes names = given->name ? hy_named_axes_in(s, shape, nodes) : (hy_named_axes){0};
        const int axis =
            hy_find_axis(s->b, *given, shape, &names, hy_arena_print(s->graph->arena, "%s()", r->call->name));
        if (r->reduced_axes >> axis & 1) hy_reject_in(s, given->at, "axis %d is repeated", axis);
        r->reduced_axes |= 1U << axis;
    }
}

static void select_groups(hy_reduction *r) {
    hy_scope *s = r->s;
    if (s->keys.groups && !r->reduced_axes)
        r->reduced_axes = hy_axes_of_labels(s->graph, s->keys.by, &r->selected.shape);
    r->by = hy_grouping_for(s, r->call, &(hy_lines){r->selected.shape, r->reduced_axes});
    if (s->keys.axes.count && !(r->reduced_axes >> r->by.axis & 1))
        hy_reject_in(s, s->keys.axis_key->value, "'by' varies along axis %d, so 'axis' must include that one",
                     r->by.axis);
    r->reduced_axes |= 1U << r->by.axis;
}

static void shape_result(hy_reduction *r, const hy_ints *nodes) {
    const hy_lines lines = {r->selected.shape, r->s->keys.window_key ? 0 : r->reduced_axes, r->by};
    hy_shape outputs = hy_outputs_shape(&lines), *result = &r->result_shape;
    for (int axis = 0; axis < outputs.axes; axis++)
        if (r->s->keys.keepdims || hy_result_has_axis(&lines, &(hy_shape){0}, axis))
            result->length[result->axes++] = outputs.length[axis];
    if (!result->axes) r->reduced_axes = 0;
    if (!r->reduced_axes) return;
    hy_source cells = hy_dimensions_in(r->s, &lines.shape, nodes);
    r->origin = hy_origin_of_result(r->s, &cells, &lines, result);
}

static void check_shape(const hy_reduction *r) {
    hy_scope *s = r->s;
    const hy_value *cells = &r->selected;
    if (!cells->shape.axes) hy_reject_in(s, r->call->at, "%s() names no array to run over", r->call->name);
    if (cells->index.axes > cells->shape.axes)
        hy_reject_in(s, cells->index.at, "'%s' belongs to axis %d, but %s() runs over the shape %s",
                     hy_span_string(&s->b->reader, cells->index.at), cells->index.axes - 1, r->call->name,
                     hy_shape_spell(&cells->shape).text);
    if (cells->not_index.axes && cells->not_index.axes <= cells->shape.axes)
        hy_reject_in(s, cells->not_index.at,
                     "'%s' could be your name or the built-in of axis %d here; rename yours",
                     hy_span_string(&s->b->reader, cells->not_index.at), cells->not_index.axes - 1);
    if (cells->positional && s->graph->shape.axes &&
        (s->graph->has_transforms ? cells->shape.axes != s->graph->shape.axes
                                  : !hy_shape_equal(&cells->shape, &s->graph->shape)))
        hy_reject_in(s, r->call->at,
                     "%s() has offsets or indices, so it must run over the stencil's shape %s", r->call->name,
                     hy_shape_spell(&s->graph->shape).text);
    hy_refuse_skipping_all(s->graph, r->call->at, &cells->fixed);
    if (hy_exceeds_cell_limit(&cells->shape))
        hy_reject_in(s, r->call->at, "%s() runs over more than the limit of 2^50 elements", r->call->name);
}

void hy_select_cells(hy_reduction *r) {
    hy_scope *s = r->s;
    hy_narrow_cells(r, s->keys.where.node ? s->keys.where : r->selected);
    if (s->keys.groups) hy_narrow_cells(r, hy_labelled_cells(s));
    hy_value_merge(s->graph, r->call->at, &r->selected, s->keys.weight);
    hy_value_merge(s->graph, r->call->at, &r->selected, r->x);
    hy_value_merge(s->graph, r->call->at, &r->selected, r->y);
    const hy_shape cells = r->selected.shape;
    for (hy_value **each = (hy_value *[]){&r->x, &r->y, NULL}; *each; each++) {
        r->reads_by_group |= hy_place_results(s->graph, r->call->at, *each, &cells);
        hy_value_merge(s->graph, r->call->at, &r->selected, **each);
    }
    hy_value by = s->keys.by;
    by.shape = (hy_shape){0}; // it must fit the cells as they are
    hy_value_merge(s->graph, r->call->at, &r->selected, by);
    check_shape(r);
    r->rows = (hy_range){0, r->selected.shape.length[0]};
    select_strided(r);
    hy_ints nodes = {(int[]){r->x.node, r->y.node, s->keys.where.node, s->keys.weight.node,
                             s->keys.groups ? s->keys.by.node : 0},
                     5};
    select_axes(r, &nodes);
    if (s->keys.by_key) select_groups(r);
    shape_result(r, &nodes);
}

int hy_mask_of(const hy_reduction *r) {
    hy_code *code = &r->s->graph->code;
    return hy_code_apply(code, HY_OP_AND, r->selected.node, hy_code_inside(code, r->selected.fixed), 0);
}

static bool same_fold(const hy_outcome *a, const hy_outcome *b) {
    return a->kind == HY_OUTCOME_FOLD && a->value == b->value && a->mask == b->mask &&
           a->fold.kind == b->fold.kind && a->fold.reducer == b->fold.reducer && !a->fold.total &&
           !b->fold.total && hy_outcomes_cover_same_cells(a, b);
}

// A monitor's fold joins the step's last sweep if it can, and else comes after it.
static int phase_of(const hy_scope *s, const hy_outcome *outcome) {
    int sharing = 0;
    for (int n = 0; n < s->graph->outcomes.count; n++)
        sharing += s->graph->outcomes.at[n].kind == HY_OUTCOME_FOLD &&
                   s->graph->outcomes.at[n].phase == s->graph->phase;
    bool joins = hy_shape_equal(&outcome->shape, &s->graph->shape) && !outcome->streams &&
                 sharing < HY_FOLDS_PER_SWEEP && outcome->rows.first == 0 &&
                 outcome->rows.end == s->graph->shape.length[0];
    return HY_MAX(outcome->phase, s->graph->phase + (s->graph->shape.axes && !joins));
}

int hy_add_result_version(const hy_reduction *r, int array, int phase) {
    hy_reduced *reduced = r->reduced_axes ? HY_NEW(r->s->graph->arena, hy_reduced, 1) : NULL;
    if (reduced) *reduced = (hy_reduced){{r->selected.shape, r->reduced_axes, r->by}, r->result_shape};
    return hy_version_add(r->s->graph, (hy_version){array, phase, .origin = r->origin, .reduced = reduced});
}

const hy_outcome *hy_add_fold(const hy_reduction *r, hy_fold_kind kind, hy_value value,
                              const hy_reducer *reducer) {
    hy_scope *s = r->s;
    hy_type type = kind == HY_FOLD_USER ? HY_F64 : hy_value_real_type(s->graph, value);
    int mask = hy_mask_of(r);
    hy_outcome outcome = {HY_OUTCOME_FOLD,
                          HY_MAX(value.phase, r->selected.phase),
                          r->selected.shape,
                          r->rows,
                          r->selected.streams,
                          .reduced_axes = r->reduced_axes,
                          .value = hy_guard_checks(s->graph, value, hy_value_as(s->graph, value, type), mask),
                          .mask = mask,
                          .fold = {kind, type, .reducer = reducer},
                          .by = r->by,
                          .place = r->by.groups ? r->by.groups->label : 0};
    if (r->total && !*r->total) *r->total = s->b->program->slot_count;
    outcome.fold.total = r->total ? *r->total : 0;
    hy_count_work(s->b, s->graph->at, HY_WORK_PER_ITEM * s->graph->outcomes.count);
    for (int n = 0; n < s->graph->outcomes.count; n++)
        if (same_fold(&s->graph->outcomes.at[n], &outcome)) return &s->graph->outcomes.at[n];
    outcome.phase = phase_of(s, &outcome);
    if (r->reduced_axes)
        outcome.version = hy_add_result_version(
            r, hy_transient_array(s->graph, HY_F64, r->result_shape, false), outcome.phase);
    else
        outcome.slot = s->b->program->slot_count++;
    int added = HY_APPEND(s->graph->arena, s->graph->outcomes, outcome);
    return &s->graph->outcomes.at[added];
}

static hy_value slide(const hy_reduction *r, hy_sliding sliding, hy_value value, hy_value weights) {
    const hy_reduce_keys *keys = &r->s->keys;
    sliding.axis = __builtin_ctz(r->reduced_axes);
    const int64_t length = r->selected.shape.length[sliding.axis];
    sliding.first = HY_MAX(-length, HY_MIN(keys->window[0], length));
    sliding.last = HY_MAX(-length, HY_MIN(keys->window[1], length));
    if (hy_sliding_length(&sliding) > HY_LONGEST_SLIDE)
        hy_reject_in(r->s, keys->window_key->value, "a 'window' has at most 2^26 cells");
    return hy_slide(r->s->graph, sliding, &r->selected, value, weights, r->origin);
}

// NaN stands for the cells that do not count, so the NaNs that do must be found apart.
hy_value hy_add_slide(const hy_reduction *r, hy_sliding sliding, hy_value value, hy_value weights) {
    hy_graph *g = r->s->graph;
    const hy_span at = r->call->at;
    const hy_value mask = {hy_mask_of(r)}, nan = hy_value_number(g, HY_NAN), none = {0};
    const hy_op op = *hy_code_op(&g->code, mask.node);
    value = hy_value_cast(g, value, hy_value_real_type(g, value));
    value.node = hy_guard_checks(g, value, value.node, mask.node);
    if (op.opcode == HY_OP_CONSTANT && op.value.f64 != 0) return slide(r, sliding, value, weights);
    const bool passes_nan =
        !sliding.skips_nan && !(r->skips_nan && value.node == r->x.node) && hy_may_be_nan(g, value.node);
    const bool needs_mask = mask.node != binary(r, HY_OP_EQUAL, value, value).node;
    sliding.skips_nan = true;
    const hy_value found =
        slide(r, sliding, needs_mask ? hy_select(g, at, mask, value, nan) : value, weights);
    if (!needs_mask || !passes_nan) return found;
    const hy_value nans =
        hy_value_cast(g, binary(r, HY_OP_AND, mask, binary(r, HY_OP_NOT_EQUAL, value, value)), HY_F32);
    return hy_select(
        g, at, slide(r, (hy_sliding){HY_SLIDE_SUM}, nans, none),
        sliding.kind == HY_SLIDE_ARGMAX ? slide(r, (hy_sliding){HY_SLIDE_ARGMAX}, nans, none) : nan, found);
}

hy_value hy_outcome_value(hy_scope *s, const hy_outcome *outcome) {
    if (outcome->kind == HY_OUTCOME_FOLD && outcome->reduced_axes)
        return hy_load(s->graph, outcome->version, NULL);
    hy_value value = hy_value_scalar(s->graph, outcome->slot, 0);
    value.phase = outcome->phase + 1;
    value.from_data = true;
    return value;
}

hy_value hy_add_fetch(hy_scope *s, int version, int64_t cell) {
    hy_outcome outcome = {HY_OUTCOME_FETCH, s->graph->versions.at[version].phase, .version = version,
                          .slot = s->b->program->slot_count++, .cell = cell};
    HY_APPEND(s->graph->arena, s->graph->outcomes, outcome);
    return hy_outcome_value(s, &outcome);
}
