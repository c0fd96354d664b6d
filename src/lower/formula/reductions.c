#include "lower/formula/reductions.h"

#include "lower/axes/labels.h"
#include "lower/formula/dimensions.h"
#include "lower/formula/quantiles.h"
#include "lower/graph/extract.h"
#include "lower/graph/nested.h"
#include "lower/graph/versions.h"
#include "lower/value/interleave.h"
#include "lower/value/operators.h"
#include "lower/value/truth.h"

#include <string.h>

static hy_value unary(const hy_reduction *r, hy_opcode opcode, hy_value a) {
    return hy_apply_unary(r->s->graph, r->call->at, opcode, a);
}

static hy_value binary(const hy_reduction *r, hy_opcode opcode, hy_value a, hy_value b) {
    return hy_apply_binary(r->s->graph, r->call->at, opcode, a, b);
}

static hy_value choose(const hy_reduction *r, hy_value condition, hy_value a, hy_value b) {
    return hy_apply(r->s->graph, r->call->at, HY_OP_SELECT, (hy_value[]){condition, a, b}, 3);
}

static hy_value number(const hy_reduction *r, double value) { return hy_value_number(r->s->graph, value); }
static hy_value wide(const hy_reduction *r, hy_value value) {
    return hy_cast_parts(r->s->graph, r->call->at, value, HY_F64);
}

// One real value that reads all that the parts do.
static hy_value stand_in(const hy_reduction *r, hy_value value) {
    if (!value.compound) return value;
    hy_value all = stand_in(r, value.compound->items[0]);
    for (int n = 1; n < value.compound->count; n++)
        all = binary(r, HY_OP_ADD, all, stand_in(r, value.compound->items[n]));
    return all;
}

void hy_select_entries(hy_reduction *r) {
    hy_graph *g = r->s->graph;
    hy_value x = r->x, y = r->y, before = r->s->keys.where;
    if (hy_is_list(y)) x = hy_widen_to(g, r->call->at, x, y);
    r->x = stand_in(r, x);
    r->y = stand_in(r, y);
    hy_value_merge(g, r->call->at, &before, r->x);
    hy_value_merge(g, r->call->at, &before, r->y);
    hy_select_cells(r);
    if (x.compound) hy_place_all_results(g, r->call->at, &x, &before.shape);
    if (y.compound) hy_place_all_results(g, r->call->at, &y, &before.shape);
    if (x.compound) r->x = x;
    if (y.compound) r->y = y;
}

static void narrow(hy_reduction *r, hy_value condition) {
    if (hy_is_list(condition))
        r->taken = binary(r, HY_OP_AND, hy_is_set(r->taken) ? r->taken : number(r, 1), condition);
    else
        hy_narrow_cells(r, hy_truth_of_entry(r->s->graph, r->call->at, condition));
}

// The same reduction, of one entry of a list.
static hy_reduction of_entry(const hy_reduction *r, int entry) {
    hy_reduction own = *r;
    own.x = hy_entry_at(r->x, entry);
    own.taken = (hy_value){0};
    if (hy_is_set(r->taken)) narrow(&own, hy_entry_at(r->taken, entry));
    return own;
}

typedef struct {
    const hy_reduction *r;
    hy_fold_kind kind;
    bool along_cells; // the result is broadcast back over the cells that went into it
    int *totals;      // of a sum over a list: those of its real and its imaginary parts
} folding;

static hy_value slide_part(const hy_reduction *r, hy_fold_kind kind, hy_value value) {
    if (kind != HY_FOLD_COUNT) {
        const hy_slide_kind as = kind == HY_FOLD_SUM    ? HY_SLIDE_SUM
                                 : kind == HY_FOLD_MEAN ? HY_SLIDE_MEAN
                                 : kind == HY_FOLD_MAX  ? HY_SLIDE_MAX
                                                        : HY_SLIDE_ARGMAX;
        return hy_add_slide(r, (hy_sliding){as}, value, (hy_value){0});
    }
    hy_reduction all = *r;
    all.selected.node = number(r, 1).node;
    all.selected.fixed = (hy_reach){0};
    return slide_part(&all, HY_FOLD_SUM, hy_value_cast(r->s->graph, (hy_value){hy_mask_of(r)}, HY_F32));
}

static hy_value fold_part(void *context, hy_value *part);

// Labels put their cells in no order. So this takes the least index at which the maximum is.
static hy_value place_by_labels(const hy_reduction *r, hy_value value) {
    hy_reduction own = *r;
    const hy_value greatest = fold_part(&(folding){r, HY_FOLD_MAX, .along_cells = true}, &value);
    hy_narrow_cells(&own, binary(r, HY_OP_OR, binary(r, HY_OP_EQUAL, wide(r, value), greatest),
                                 binary(r, HY_OP_NOT_EQUAL, value, value)));
    hy_value negated = unary(r, HY_OP_NEGATE,
                             hy_index_in_line(r->s->graph, &(hy_lines){r->selected.shape, r->reduced_axes}));
    return unary(r, HY_OP_ABS, fold_part(&(folding){&own, HY_FOLD_MAX}, &negated));
}

static hy_value fold_part(void *context, hy_value *part) {
    folding *f = context;
    if (f->r->s->keys.window_key) return slide_part(f->r, f->kind, *part);
    if (f->kind == HY_FOLD_ARGMAX && hy_is_labelled(&f->r->by)) return place_by_labels(f->r, *part);
    hy_reduction own = *f->r;
    own.total = f->totals ? f->totals++ : NULL;
    const hy_outcome *outcome = hy_add_fold(&own, f->kind, *part, NULL);
    return f->along_cells && f->r->reduced_axes ? hy_load_along_cells(f->r->s->graph, outcome->version)
                                                : hy_outcome_value(f->r->s, outcome);
}

// Of a list, `f` is a count, a sum or a mean.
static hy_value fold_as(folding f, hy_value value) {
    const hy_reduction *r = f.r;
    if (f.kind != HY_FOLD_SUM && f.kind != HY_FOLD_MEAN && hy_holds_complex(value))
        hy_refuse_complex(r->s->graph, r->call->at);
    if (!hy_is_list(r->x)) return hy_map_parts(r->s->graph, r->call->at, value, fold_part, &f);
    if (f.kind == HY_FOLD_MEAN) {
        hy_value sum = fold_as((folding){r, HY_FOLD_SUM, f.along_cells}, value);
        hy_value count = fold_as((folding){r, HY_FOLD_COUNT, f.along_cells}, number(r, 0));
        return hy_divide_parts(r->s->graph, r->call->at, sum, count);
    }
    const int count = hy_entry_count(r->x);
    hy_value *terms = HY_NEW(r->s->graph->arena, hy_value, count);
    int totals[2] = {0};
    const bool is_exact = f.kind == HY_FOLD_SUM && !r->reduced_axes && count <= HY_FOLDS_PER_SWEEP;
    for (int n = 0; n < count; n++) {
        const hy_reduction own = of_entry(r, n);
        terms[n] =
            fold_as((folding){&own, f.kind, f.along_cells, is_exact ? totals : NULL}, hy_entry_at(value, n));
    }
    return hy_sum_terms(r->s->graph, r->call->at, terms, count);
}

// The greatest of a cell's entries goes into the fold.
static hy_value fold_greatest(const hy_reduction *r, hy_value list) {
    hy_reduction own = *r;
    own.x = own.taken = (hy_value){0};
    hy_value greatest = {0}, any = number(r, !hy_is_set(r->taken));
    for (int n = 0; n < hy_entry_count(list); n++) {
        hy_value entry = hy_entry_at(list, n);
        if (hy_is_set(r->taken)) {
            entry = choose(r, hy_entry_at(r->taken, n), entry, number(r, -HY_INFINITY));
            any = binary(r, HY_OP_OR, any, hy_entry_at(r->taken, n));
        }
        greatest = n ? binary(r, HY_OP_MAXIMUM, greatest, entry) : entry;
    }
    narrow(&own, any);
    return fold_as((folding){&own, HY_FOLD_MAX}, greatest);
}

// Entries count as a first axis. A later one wins if it is greater, or the first NaN, or the first that
// counts.
static hy_value fold_place_of_greatest(const hy_reduction *r, hy_value list) {
    const hy_shape *shape = &r->selected.shape;
    double cells = 1;
    for (int axis = 0; axis < shape->axes; axis++)
        if (!r->reduced_axes || r->reduced_axes >> axis & 1) cells *= (double)shape->length[axis];
    hy_value best = number(r, HY_NAN), place = best;
    for (int n = 0; n < hy_entry_count(list); n++) {
        const hy_reduction own = of_entry(r, n);
        hy_value greatest = fold_as((folding){&own, HY_FOLD_MAX}, hy_entry_at(list, n));
        hy_value index = fold_as((folding){&own, HY_FOLD_ARGMAX}, hy_entry_at(list, n));
        hy_value wins = unary(r, HY_OP_NOT, binary(r, HY_OP_LESS_EQUAL, greatest, best));
        wins = binary(r, HY_OP_AND, wins, binary(r, HY_OP_EQUAL, best, best));
        wins = binary(r, HY_OP_OR, wins, binary(r, HY_OP_NOT_EQUAL, place, place));
        wins = binary(r, HY_OP_AND, wins, binary(r, HY_OP_EQUAL, index, index));
        best = choose(r, wins, greatest, best);
        place = choose(r, wins, binary(r, HY_OP_ADD, index, number(r, n * cells)), place);
    }
    return place;
}

static hy_value fold(const hy_reduction *r, hy_fold_kind kind, hy_value value) {
    if (hy_is_list(r->x) && kind == HY_FOLD_MAX) return fold_greatest(r, value);
    if (hy_is_list(r->x) && kind == HY_FOLD_ARGMAX) return fold_place_of_greatest(r, value);
    return fold_as((folding){r, kind}, value);
}

hy_value hy_count_cells(const hy_reduction *r) { return fold(r, HY_FOLD_COUNT, number(r, 0)); }

// A reducer's `merge`, as nodes of the graph.
static hy_value merge_partial_results(const hy_reduction *r, const hy_code *merge, hy_value acc, hy_value x) {
    hy_graph *g = r->s->graph;
    int *copy = HY_NEW(g->arena, int, merge->ops.count);
    hy_count_operations(g, r->call->at, merge->ops.count);
    for (int n = 1; n < merge->ops.count; n++) {
        const hy_op *op = hy_code_op(merge, n);
        copy[n] = op->opcode == HY_OP_SCALAR  ? (op->id ? x : acc).node
                  : op->opcode == HY_OP_STORE ? copy[op->operand[0]]
                                              : hy_copy_op(&g->code, *op, copy, NULL);
    }
    hy_value_merge(g, r->call->at, &acc, x);
    acc.node = copy[merge->ops.count - 1];
    return acc;
}

static void refuse_key(const hy_reduction *r, const hy_entry *key, const char *advice) {
    if (key)
        hy_reject_in(r->s, r->call->at, "%s() does not go with '%s'; %s", r->call->name, key->key, advice);
}

static void refuse_weight(const hy_reduction *r) {
    refuse_key(r, r->s->keys.weight_key,
               "that weighs sums, means and variances, so give this a [reduce] of its own");
}

hy_value hy_apply_reducer(const hy_reduction *r, const hy_reducer *reducer) {
    refuse_weight(r);
    refuse_key(r, r->s->keys.window_key, "only the built-in reductions do");
    if (hy_holds_complex(r->x)) hy_refuse_complex(r->s->graph, r->call->at);
    hy_value acc = {0};
    for (int n = 0; n < hy_entry_count(r->x); n++) {
        hy_value own = hy_outcome_value(r->s, hy_add_fold(r, HY_FOLD_USER, hy_entry_at(r->x, n), reducer));
        acc = n ? merge_partial_results(r, &reducer->merge, acc, own) : own;
    }
    return acc;
}

static hy_value weighted(const hy_reduction *r, hy_value value) {
    return r->s->keys.weight_key ? binary(r, HY_OP_MULTIPLY, wide(r, r->s->keys.weight), wide(r, value))
                                 : value;
}

static hy_value mean_of(const hy_reduction *r, hy_value value, bool along_cells) {
    if (!r->s->keys.weight_key) return fold_as((folding){r, HY_FOLD_MEAN, along_cells}, value);
    const folding sum = {r, HY_FOLD_SUM, along_cells};
    const hy_value total = fold_as(sum, weighted(r, value)), weights = fold_as(sum, r->s->keys.weight);
    // As in xarray, weights that cancel give no mean.
    return hy_divide_parts(r->s->graph, r->call->at, total,
                           hy_select(r->s->graph, r->call->at, binary(r, HY_OP_EQUAL, weights, number(r, 0)),
                                     number(r, NAN), weights));
}

// A window finds these by itself.
static bool slides_whole(const hy_reduction *r) { return r->s->keys.window_key && !r->x.compound; }

static hy_value slide_spread(hy_reduction *r, hy_slide_kind kind) {
    if (r->x.compound) refuse_key(r, r->s->keys.window_key, "give it one real value at a time");
    const double ddof = hy_code_op(&r->s->graph->code, r->ddof.node)->value.f64;
    return hy_add_slide(r, (hy_sliding){kind, .number = ddof}, r->x, r->s->keys.weight);
}

static hy_value sum(hy_reduction *r) { return fold(r, HY_FOLD_SUM, weighted(r, r->x)); }
static hy_value mean(hy_reduction *r) { return mean_of(r, r->x, false); }
static hy_value max(hy_reduction *r) { return fold(r, HY_FOLD_MAX, r->x); }

static hy_value min(hy_reduction *r) {
    if (slides_whole(r)) return hy_add_slide(r, (hy_sliding){HY_SLIDE_MIN}, r->x, (hy_value){0});
    return unary(r, HY_OP_NEGATE, fold(r, HY_FOLD_MAX, unary(r, HY_OP_NEGATE, r->x)));
}

static hy_value argmax(hy_reduction *r) { return fold(r, HY_FOLD_ARGMAX, r->x); }
static hy_value argmin(hy_reduction *r) { return fold(r, HY_FOLD_ARGMAX, unary(r, HY_OP_NEGATE, r->x)); }
static hy_value norm1(hy_reduction *r) { return fold(r, HY_FOLD_SUM, unary(r, HY_OP_ABS, r->x)); }
static hy_value normmax(hy_reduction *r) { return fold(r, HY_FOLD_MAX, unary(r, HY_OP_ABS, r->x)); }

static hy_value dot(hy_reduction *r) {
    return fold(r, HY_FOLD_SUM, binary(r, HY_OP_MULTIPLY, wide(r, r->x), wide(r, r->y)));
}

// Where all values are alike, a norm or a deviation has a corner. As that of abs(), it gets a derivative of
// 0.
static hy_value root(const hy_reduction *r, hy_value square) {
    const hy_value value = unary(r, HY_OP_SQRT, square);
    if (!r->s->graph->is_differentiated) return value;
    return hy_select(r->s->graph, r->call->at, binary(r, HY_OP_EQUAL, square, number(r, 0)), number(r, 0),
                     value);
}

static hy_value norm2(hy_reduction *r) {
    return root(r, fold(r, HY_FOLD_SUM, hy_square_moduli(r->s->graph, r->call->at, wide(r, r->x))));
}

static hy_value count_where(hy_reduction r, hy_value condition) {
    narrow(&r, condition);
    return hy_count_cells(&r);
}

// NaN is neither 0 nor a value, so a count that meets one is not known.
static hy_value unless_nan(hy_reduction *r, hy_value value) {
    hy_graph *g = r->s->graph;
    if (!r->x.compound && !hy_may_be_nan(g, r->x.node)) return value;
    if (!r->x.compound)
        hy_note_missing_truths(
            g, r->call->at, r->x.node,
            "count, any and all pass NaN on; to keep the old values, add '!= 0' to the argument");
    hy_value nans = count_where(*r, binary(r, HY_OP_NOT_EQUAL, r->x, r->x));
    return hy_select(g, r->call->at, nans, number(r, HY_NAN), value);
}

static hy_value count(hy_reduction *r) { return unless_nan(r, count_where(*r, r->x)); }

// Multiplying would round by the order of the cells, so this sums logarithms. Their heads lie on a grid of
// 2^-40, where the sum is a float64 as long as the product is one.
static hy_value product_of_cells(hy_reduction *r) {
    if (hy_holds_complex(r->x)) hy_refuse_complex(r->s->graph, r->call->at);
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

// The logarithm of 0 has no derivative. So for a gradient, a lone 0 is a factor of its own.
static hy_value prod(hy_reduction *r) {
    const hy_value product = product_of_cells(r);
    if (!r->s->graph->is_differentiated) return product;
    hy_reduction zeros = *r, others = *r;
    hy_narrow_cells(&zeros, unary(r, HY_OP_NOT, r->x));
    hy_narrow_cells(&others, r->x);
    const hy_value apart =
                       binary(r, HY_OP_MULTIPLY, product_of_cells(&others), fold(&zeros, HY_FOLD_MAX, r->x)),
                   is_alone = binary(r, HY_OP_EQUAL, hy_count_cells(&zeros), number(r, 1));
    return hy_select(r->s->graph, r->call->at,
                     binary(r, HY_OP_AND, is_alone, binary(r, HY_OP_EQUAL, apart, product)), apart, product);
}

static hy_value any(hy_reduction *r) {
    return unless_nan(r, binary(r, HY_OP_GREATER, count_where(*r, r->x), number(r, 0)));
}

static hy_value all(hy_reduction *r) {
    return unless_nan(r, binary(r, HY_OP_EQUAL, count_where(*r, unary(r, HY_OP_NOT, r->x)), number(r, 0)));
}

static hy_value var(hy_reduction *r) {
    if (r->s->keys.window_key) return slide_spread(r, HY_SLIDE_VAR);
    hy_value deviation = binary(r, HY_OP_SUBTRACT, wide(r, r->x), mean_of(r, r->x, true));
    hy_value square = hy_square_moduli(r->s->graph, r->call->at, deviation);
    if (r->s->keys.weight_key) return mean_of(r, square, false);
    hy_value squares = fold(r, HY_FOLD_SUM, square);
    hy_value freedom =
        binary(r, HY_OP_MAXIMUM, binary(r, HY_OP_SUBTRACT, hy_count_cells(r), r->ddof), number(r, 0));
    return binary(r, HY_OP_DIVIDE, squares, freedom);
}

static hy_value std(hy_reduction *r) {
    return slides_whole(r) ? slide_spread(r, HY_SLIDE_STD) : root(r, var(r));
}

static double fraction_of(const hy_reduction *r) {
    hy_span at = r->call->child->next->at;
    const hy_op *op = hy_code_op(&r->s->graph->code, wide(r, hy_require_real(r->s, at, r->y)).node);
    if (!hy_op_is_known(op))
        hy_reject_in(r->s, at, "the fraction of %s() must be constant: a formula of numbers and parameters",
                     r->call->name);
    if (!(op->value.f64 >= 0 && op->value.f64 <= 1))
        hy_reject_in(r->s, at, "the fraction of %s() must be from 0 to 1, not %s", r->call->name,
                     hy_spell_number(op->value.f64).text);
    return op->value.f64;
}

// NaN stands for the cells that do not count, so the NaNs that do are counted apart.
static hy_value quantile_of_entries(hy_reduction *r, hy_quantile quantile) {
    hy_graph *g = r->s->graph;
    const hy_reduce_keys *keys = &r->s->keys;
    if (r->selected.streams || keys->by_key || keys->window_key)
        hy_reject_in(
            r->s, r->call->at,
            "with a stream, 'by' or 'window', %1$s() takes one component at a time, as in %1$s(v{0})",
            r->call->name);
    int axis = r->selected.shape.axes - 1;
    while (r->reduced_axes && !(r->reduced_axes >> axis & 1)) axis--;
    hy_value nan = number(r, HY_NAN), counted = choose(r, (hy_value){hy_mask_of(r)}, r->x, nan);
    hy_reduction all = *r;
    all.x = hy_interleave(g, r->call->at, counted, &r->selected.shape, axis,
                          HY_MAX(r->selected.phase, g->phase + (g->shape.axes > 0)));
    all.selected = number(r, 1);
    hy_value_merge(g, r->call->at, &all.selected, all.x);
    hy_quantile skipping = quantile;
    skipping.skips_nan = true;
    hy_value found = hy_add_quantile(&all, skipping);
    return quantile.skips_nan
               ? found
               : choose(r, count_where(*r, binary(r, HY_OP_NOT_EQUAL, r->x, r->x)), nan, found);
}

static hy_value find_quantile(hy_reduction *r, hy_quantile quantile) {
    if (hy_holds_complex(r->x)) hy_refuse_complex(r->s->graph, r->call->at);
    return hy_is_list(r->x) ? quantile_of_entries(r, quantile) : hy_add_quantile(r, quantile);
}

// A selection skips NaN by itself, so these leave every cell in, and a plain field needs no copy.
static hy_value quantile(hy_reduction *r) { return find_quantile(r, (hy_quantile){fraction_of(r)}); }
static hy_value median(hy_reduction *r) { return find_quantile(r, (hy_quantile){0.5, .is_median = true}); }

static hy_value nanquantile(hy_reduction *r) {
    return find_quantile(r, (hy_quantile){fraction_of(r), .skips_nan = true});
}

static hy_value nanmedian(hy_reduction *r) {
    return find_quantile(r, (hy_quantile){0.5, .is_median = true, .skips_nan = true});
}

static const hy_builtin_reduction reductions[] = {
    {"sum", sum, 1},
    {"prod", prod, 1, .refuses_weight = true},
    {"mean", mean, 1, .keeps_units = true},
    {"var", var, 1, .takes_ddof = true},
    {"std", std, 1, .takes_ddof = true, .keeps_units = true},
    {"min", min, 1, .keeps_units = true},
    {"max", max, 1, .keeps_units = true},
    {"argmin", argmin, 1},
    {"argmax", argmax, 1},
    {"count", count, 1, .refuses_weight = true},
    {"any", any, 1},
    {"all", all, 1},
    {"norm1", norm1, 1, .refuses_weight = true},
    {"norm2", norm2, 1, .refuses_weight = true},
    {"normmax", normmax, 1},
    {"dot", dot, 2, .refuses_weight = true},
    {"quantile", quantile, 2, .keeps_units = true, .refuses_weight = true},
    {"median", median, 1, .keeps_units = true, .refuses_weight = true},
    {"nansum", sum, 1, .skips_nan = true},
    {"nanmean", mean, 1, .skips_nan = true, .keeps_units = true},
    {"nanvar", var, 1, .takes_ddof = true, .skips_nan = true},
    {"nanstd", std, 1, .takes_ddof = true, .skips_nan = true, .keeps_units = true},
    {"nanmin", min, 1, .skips_nan = true, .keeps_units = true},
    {"nanmax", max, 1, .skips_nan = true, .keeps_units = true},
    {"nanargmin", argmin, 1, .skips_nan = true},
    {"nanargmax", argmax, 1, .skips_nan = true},
    {"nanquantile", nanquantile, 2, .keeps_units = true, .refuses_weight = true},
    {"nanmedian", nanmedian, 1, .keeps_units = true, .refuses_weight = true},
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
    if (builtin->refuses_weight) refuse_weight(r);
    if (hy_code_op(&r->s->graph->code, r->ddof.node)->value.f64 != 0)
        refuse_key(r, r->s->keys.weight_key, "a weighted variance takes no 'ddof'");
    r->skips_nan = builtin->skips_nan;
    if (builtin->skips_nan) narrow(r, binary(r, HY_OP_EQUAL, r->x, r->x));
    const char *units = builtin->keeps_units && r->reduced_axes
                            ? hy_units_of(r->s, hy_real_part(hy_entry_at(r->x, 0)))
                            : NULL;
    hy_value value = builtin->lower(r);
    if (units)
        HY_APPEND(r->s->graph->arena, r->s->kept_units, (hy_node_units){hy_real_part(value).node, units});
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
