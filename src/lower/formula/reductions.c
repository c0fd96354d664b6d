#include "lower/formula/reductions.h"

#include "lower/formula/dimensions.h"
#include "lower/formula/quantiles.h"
#include "lower/graph/nested.h"
#include "lower/graph/truth.h"
#include "lower/graph/versions.h"

#include <string.h>

static hy_value unary(const hy_reduction *r, hy_opcode opcode, hy_value a) {
    return hy_unary(r->s->graph, r->call->at, opcode, a);
}

static hy_value binary(const hy_reduction *r, hy_opcode opcode, hy_value a, hy_value b) {
    return hy_binary(r->s->graph, r->call->at, opcode, a, b);
}

static hy_value number(const hy_reduction *r, double value) { return hy_value_number(r->s->graph, value); }
static hy_value wide(const hy_reduction *r, hy_value value) {
    return hy_value_cast(r->s->graph, value, HY_F64);
}

static hy_value fold(const hy_reduction *r, hy_fold_kind kind, hy_value value) {
    return hy_outcome_value(r->s, hy_add_fold(r, kind, value, NULL));
}

hy_value hy_count_cells(const hy_reduction *r) { return fold(r, HY_FOLD_COUNT, number(r, 0)); }

hy_value hy_apply_reducer(const hy_reduction *r, const hy_reducer *reducer) {
    return hy_outcome_value(r->s, hy_add_fold(r, HY_FOLD_USER, r->x, reducer));
}

static hy_value sum(hy_reduction *r) { return fold(r, HY_FOLD_SUM, r->x); }
static hy_value mean(hy_reduction *r) { return fold(r, HY_FOLD_MEAN, r->x); }
static hy_value max(hy_reduction *r) { return fold(r, HY_FOLD_MAX, r->x); }

static hy_value min(hy_reduction *r) {
    return unary(r, HY_OP_NEGATE, fold(r, HY_FOLD_MAX, unary(r, HY_OP_NEGATE, r->x)));
}

static hy_value argmax(hy_reduction *r) { return fold(r, HY_FOLD_ARGMAX, r->x); }
static hy_value argmin(hy_reduction *r) { return fold(r, HY_FOLD_ARGMAX, unary(r, HY_OP_NEGATE, r->x)); }
static hy_value norm1(hy_reduction *r) { return fold(r, HY_FOLD_SUM, unary(r, HY_OP_ABS, r->x)); }
static hy_value normmax(hy_reduction *r) { return fold(r, HY_FOLD_MAX, unary(r, HY_OP_ABS, r->x)); }

static hy_value dot(hy_reduction *r) {
    return fold(r, HY_FOLD_SUM, binary(r, HY_OP_MULTIPLY, wide(r, r->x), wide(r, r->y)));
}

static hy_value norm2(hy_reduction *r) {
    r->y = r->x;
    return unary(r, HY_OP_SQRT, dot(r));
}

static hy_value count_where(hy_reduction r, hy_value condition) {
    hy_narrow_cells(&r, condition);
    return hy_count_cells(&r);
}

// NaN is neither 0 nor a value, so a count that meets one is not known.
static hy_value unless_nan(hy_reduction *r, hy_value value) {
    hy_graph *g = r->s->graph;
    if (!hy_may_be_nan(g, r->x.node)) return value;
    hy_note_missing_truths(
        g, r->call->at, r->x.node,
        "count, any and all pass NaN on; to keep the old values, add '!= 0' to the argument");
    hy_value nans = count_where(*r, binary(r, HY_OP_NOT_EQUAL, r->x, r->x));
    return hy_select(g, r->call->at, nans, number(r, HY_NAN), value);
}

static hy_value count(hy_reduction *r) { return unless_nan(r, count_where(*r, r->x)); }

// Multiplying would round by the order of the cells, so this sums logarithms. Their heads lie on a grid of
// 2^-40, where the sum is a float64 as long as the product is one.
static hy_value prod(hy_reduction *r) {
    hy_value x = wide(r, r->x), size = unary(r, HY_OP_ABS, x), rounder = number(r, 0x1.8p12);
    hy_value head =
        binary(r, HY_OP_SUBTRACT, binary(r, HY_OP_ADD, unary(r, HY_OP_LOG, size), rounder), rounder);
    hy_value heads = fold(r, HY_FOLD_SUM, head);
    hy_value rests = fold(r, HY_FOLD_SUM, binary(r, HY_OP_LOG_REST, size, head));
    hy_value negative = binary(r, HY_OP_LESS, binary(r, HY_OP_COPYSIGN, number(r, 1), x), number(r, 0));
    hy_value odd = binary(r, HY_OP_FMOD, count_where(*r, negative), number(r, 2));
    return binary(r, HY_OP_COPYSIGN, binary(r, HY_OP_EXP_OF_SUM, heads, rests),
                  binary(r, HY_OP_SUBTRACT, number(r, 0.5), odd));
}

static hy_value any(hy_reduction *r) {
    return unless_nan(r, binary(r, HY_OP_GREATER, count_where(*r, r->x), number(r, 0)));
}

static hy_value all(hy_reduction *r) {
    return unless_nan(r, binary(r, HY_OP_EQUAL, count_where(*r, unary(r, HY_OP_NOT, r->x)), number(r, 0)));
}

// The mean, broadcast back over the cells that went into it.
static hy_value broadcast_mean(const hy_reduction *r) {
    const hy_outcome *outcome = hy_add_fold(r, HY_FOLD_MEAN, r->x, NULL);
    return r->reduced_axes ? hy_load_along_cells(r->s->graph, outcome->version)
                           : hy_outcome_value(r->s, outcome);
}

static hy_value var(hy_reduction *r) {
    hy_value deviation = binary(r, HY_OP_SUBTRACT, wide(r, r->x), broadcast_mean(r));
    hy_value squares = fold(r, HY_FOLD_SUM, binary(r, HY_OP_MULTIPLY, deviation, deviation));
    hy_value freedom =
        binary(r, HY_OP_MAXIMUM, binary(r, HY_OP_SUBTRACT, hy_count_cells(r), r->ddof), number(r, 0));
    return binary(r, HY_OP_DIVIDE, squares, freedom);
}

static hy_value std(hy_reduction *r) { return unary(r, HY_OP_SQRT, var(r)); }

static double fraction_of(const hy_reduction *r) {
    const hy_op *op = hy_code_op(&r->s->graph->code, wide(r, r->y).node);
    hy_span at = r->call->child->next->at;
    if (!hy_op_is_known(op))
        hy_reject_in(r->s, at, "the fraction of %s() must be constant: a formula of numbers and parameters",
                     r->call->name);
    if (!(op->value.f64 >= 0 && op->value.f64 <= 1))
        hy_reject_in(r->s, at, "the fraction of %s() must be from 0 to 1, not %s", r->call->name,
                     hy_spell_number(op->value.f64).text);
    return op->value.f64;
}

// A selection skips NaN by itself, so these leave every cell in, and a plain field needs no copy.
static hy_value quantile(hy_reduction *r) { return hy_add_quantile(r, (hy_quantile){fraction_of(r)}); }
static hy_value median(hy_reduction *r) { return hy_add_quantile(r, (hy_quantile){0.5, .is_median = true}); }

static hy_value nanquantile(hy_reduction *r) {
    return hy_add_quantile(r, (hy_quantile){fraction_of(r), .skips_nan = true});
}

static hy_value nanmedian(hy_reduction *r) {
    return hy_add_quantile(r, (hy_quantile){0.5, .is_median = true, .skips_nan = true});
}

static const hy_builtin_reduction reductions[] = {
    {"sum", sum, 1},
    {"prod", prod, 1},
    {"mean", mean, 1, .keeps_units = true},
    {"var", var, 1, .takes_ddof = true},
    {"std", std, 1, .takes_ddof = true, .keeps_units = true},
    {"min", min, 1, .keeps_units = true},
    {"max", max, 1, .keeps_units = true},
    {"argmin", argmin, 1},
    {"argmax", argmax, 1},
    {"count", count, 1},
    {"any", any, 1},
    {"all", all, 1},
    {"norm1", norm1, 1},
    {"norm2", norm2, 1},
    {"normmax", normmax, 1},
    {"dot", dot, 2},
    {"quantile", quantile, 2, .keeps_units = true},
    {"median", median, 1, .keeps_units = true},
    {"nansum", sum, 1, .skips_nan = true},
    {"nanmean", mean, 1, .skips_nan = true, .keeps_units = true},
    {"nanvar", var, 1, .takes_ddof = true, .skips_nan = true},
    {"nanstd", std, 1, .takes_ddof = true, .skips_nan = true, .keeps_units = true},
    {"nanmin", min, 1, .skips_nan = true, .keeps_units = true},
    {"nanmax", max, 1, .skips_nan = true, .keeps_units = true},
    {"nanargmin", argmin, 1, .skips_nan = true},
    {"nanargmax", argmax, 1, .skips_nan = true},
    {"nanquantile", nanquantile, 2, .keeps_units = true},
    {"nanmedian", nanmedian, 1, .keeps_units = true},
};

const hy_builtin_reduction *hy_find_reduction(const char *name) {
    for (int n = 0; n < HY_COUNT(reductions); n++)
        if (!strcmp(name, reductions[n].name)) return &reductions[n];
    return NULL;
}

void hy_offer_reductions(hy_guess *guess) {
    for (int n = 0; n < HY_COUNT(reductions); n++) hy_guess_offer(guess, reductions[n].name);
}

hy_value hy_apply_reduction(hy_reduction *r, const hy_builtin_reduction *builtin) {
    if (builtin->skips_nan) hy_narrow_cells(r, binary(r, HY_OP_EQUAL, r->x, r->x));
    const char *units = builtin->keeps_units && r->reduced_axes ? hy_units_of(r->s, r->x) : NULL;
    hy_value value = builtin->lower(r);
    if (units) HY_APPEND(r->s->graph->arena, r->s->kept_units, (hy_node_units){value.node, units});
    return value;
}

hy_value hy_fetch_cell(hy_scope *s, const hy_formula *call, hy_array_use use, int64_t cell) {
    const hy_array *array = hy_version_array(s->graph, use.version);
    if (!array->is_stream) return hy_add_fetch(s, use.version, cell);
    // A stream is not in memory. So read the one task, select the one cell, and take the maximum of that.
    int64_t task = cell / hy_shape_row_cells(&array->shape);
    hy_reduction r = {s, call, .x = hy_load(s->graph, use.version, NULL), .rows = {task, task + 1}};
    hy_value flat = hy_value_flat(s->graph);
    r.selected = binary(&r, HY_OP_EQUAL, flat, hy_value_parameter(s->graph, "(cell)", (double)cell));
    hy_value_merge(s->graph, call->at, &r.selected, r.x);
    return max(&r);
}
