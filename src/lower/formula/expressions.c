#include "lower/formula/expressions.h"

#include "lower/formula/braces.h"
#include "lower/formula/coordinates.h"
#include "lower/formula/dimensions.h"
#include "lower/formula/functions.h"
#include "lower/formula/loads.h"
#include "lower/formula/names.h"
#include "lower/formula/reductions.h"
#include "lower/graph/nested.h"
#include "lower/graph/versions.h"
#include "lower/value/operators.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

int hy_lower_whole(hy_scope *s, const hy_formula *formula, const char *what) {
    return hy_known_whole(s, formula->at, hy_lower(s, formula), what);
}

static void require_arguments(hy_scope *s, const hy_formula *formula, int least, int most) {
    for (const hy_formula *argument = formula->child; argument; argument = argument->next)
        if (argument->keyword)
            hy_reject_in(
                s, argument->at, "%s() takes no argument named '%.100s'%s", formula->name, argument->keyword,
                strcmp(argument->keyword, "axis") ? "" : "; 'axis' is a key of the [reduce] section");
    int count = hy_formula_count(formula->child);
    if (count < least || count > most)
        hy_reject_in(s, formula->at, "%s() takes %d%s argument%s, not %d", formula->name, least,
                     most > least ? " or more" : "", hy_plural(most), count);
}

static bool calls_builtin(const hy_scope *s, const hy_formula *formula, const char *name) {
    return formula->kind == HY_FORMULA_CALL && !strcmp(formula->name, name) &&
           !hy_names_find(&s->b->functions, name);
}

// Arrays.

// Where only an array can stand. Anything else is lowered all the same, so that a misspelt name is reported.
static hy_array_ref expect_array(hy_scope *s, const hy_formula *formula) {
    hy_array_ref ref = hy_lower_array(s, formula);
    if (!ref.name) hy_lower_any(s, formula);
    return ref;
}

static hy_array_ref lower_old(hy_scope *s, const hy_formula *call) {
    if (s->context != HY_IN_REDUCTIONS || s->stage->kind == HY_STAGE_REDUCE)
        hy_reject_in(s, call->at, "old() belongs in a monitor");
    require_arguments(s, call, 1, 1);
    hy_array_ref ref = hy_has_for(call) ? (hy_array_ref){0} : expect_array(s, call->child);
    if (!ref.name || ref.is_old) hy_reject_in(s, call->child->at, "old() takes the name of a field");
    ref.is_old = true;
    return ref;
}

static hy_array_ref lower_list_of_arrays(hy_scope *s, const hy_formula *list) {
    HY_LIST(hy_array_ref) items = {0};
    for (const hy_formula *item = list->child; item; item = item->next) {
        const hy_array_ref ref = hy_lower_array(s, item);
        if (!ref.name) return ref;
        hy_count_work(s->b, s->graph->at, 2);
        HY_APPEND(s->graph->arena, items, ref);
    }
    return (hy_array_ref){items.count ? items.at[0].name : NULL, .items = items.at, .count = items.count};
}

hy_array_ref hy_lower_array(hy_scope *s, const hy_formula *formula) {
    if (formula->kind == HY_FORMULA_NAME) return hy_named_array(s, formula);
    if (formula->kind == HY_FORMULA_LIST) return lower_list_of_arrays(s, formula);
    if (formula->kind != HY_FORMULA_PICK)
        return calls_builtin(s, formula, "old") ? lower_old(s, formula) : (hy_array_ref){0};
    const hy_array_ref whole = hy_lower_array(s, formula->child);
    return whole.name ? hy_pick_arrays(s, formula, whole, hy_lower_any) : whole;
}

hy_subscripts hy_lower_subscripts(hy_scope *s, const hy_formula *first) {
    hy_subscripts all = {0};
    for (const hy_formula *item = first; item; item = item->next) {
        hy_value value = hy_lower_any(s, item);
        const bool is_flat = hy_is_list(value) && value.compound->depth == 1;
        for (int n = 0; n < (is_flat ? value.compound->count : 1); n++, all.count++) {
            if (all.count >= HY_MAX_AXES) continue;
            all.value[all.count] = hy_require_real(s, item->at, is_flat ? value.compound->items[n] : value);
            all.at[all.count] = item->at;
        }
    }
    return all;
}

static hy_value lower_offsets(hy_scope *s, const hy_formula *formula) {
    const hy_formula *base = formula->child;
    const hy_array_ref ref = hy_lower_array(s, base);
    hy_value value = ref.name ? (hy_value){0} : hy_lower_any(s, base);
    bool is_declared =
        base->kind == HY_FORMULA_NAME && !s->frame.calls && hy_names_find(&s->b->symbols, base->name);
    if (is_declared && hy_is_list(value))
        hy_reject_in(s, formula->at,
                     "[ ] holds offsets; to pick from '%s', write %s{0}, or at(%s, i) for a computed index",
                     base->name, base->name, base->name);
    if (is_declared && !ref.name &&
        hy_kind_of(hy_code_op(&s->graph->code, value.node)->opcode) == HY_KIND_SCALAR)
        hy_reject_in(s, formula->at, "'%s' is one number, so it takes no offsets", base->name);
    hy_check_place_of_offsets(s, formula);
    if (s->finds_shape) {
        value = ref.name ? hy_read_arrays(s, formula->at, &ref) : value;
        s->offsets_at = formula->at;
        s->shifted_shape = hy_value_summary(s->graph, formula->at, value).shape;
        return value;
    }
    const hy_subscripts offsets = hy_lower_subscripts(s, base->next);
    return ref.name ? hy_read_at_offsets(s, formula, &ref, &offsets)
                    : hy_shift_value(s, formula, value, &offsets);
}

static hy_value call_element(hy_scope *s, const hy_formula *call) {
    const hy_array_ref ref = call->child ? hy_lower_array(s, call->child) : (hy_array_ref){0};
    hy_value table = ref.name || !call->child ? (hy_value){0} : hy_lower_any(s, call->child);
    if (!ref.name && !hy_is_list(table))
        hy_reject_in(s, call->at, "%s() takes the name of an array, then an index for each axis", call->name);
    require_arguments(s, call, 1, INT_MAX);
    const hy_subscripts indices = hy_lower_subscripts(s, call->child->next);
    return ref.name ? hy_read_elements(s, call, &ref, &indices) : hy_read_entries(s, call, table, &indices);
}

static hy_value call_len(hy_scope *s, const hy_formula *call) {
    require_arguments(s, call, 1, 1);
    const hy_array_ref ref = hy_lower_array(s, call->child);
    hy_value list = ref.name ? (hy_value){0} : hy_lower_any(s, call->child);
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a list has entries
    const int length = hy_is_list(list) ? list.compound->count : hy_ref_length(&ref);
    if (!length)
        hy_reject_in(
            s, call->child->at,
            "len() takes a list, or an array with components; the lengths of axes are ni, nj, nk and nl");
    return hy_value_number(s->graph, length);
}

// Reductions.

static void require_place(hy_scope *s, const hy_formula *call) {
    if (s->context != HY_IN_REDUCTIONS)
        hy_reject_in(
            s, call->at,
            "%s() is a reduction, which belongs in the 'do' of a [reduce] or in a monitor; to combine a "
            "list's entries, write sum(v{m} for m = 0 to 2)",
            call->name);
}

static void lower_each(hy_scope *s, const hy_formula *item, int count, hy_value *values) {
    for (int n = 0; n < count; n++, item = item->next) values[n] = hy_lower_any(s, item);
}

// Offsets go by a shape, so the formulas are first lowered without them, to learn it.
void hy_lower_over_cells(hy_scope *s, const hy_formula *first, int count, hy_value *values) {
    hy_graph *g = s->graph;
    if (s->stage->kind != HY_STAGE_REDUCE || g->shape.axes || s->finds_shape) {
        lower_each(s, first, count, values);
        return;
    }
    const int outcomes = g->outcomes.count, operations = g->operations, random_calls = s->random_calls;
    s->finds_shape = true;
    s->offsets_at = (hy_span){0};
    lower_each(s, first, count, values);
    s->finds_shape = false;
    if (!s->offsets_at.document) return;
    hy_value all = s->keys.where;
    for (int n = 0; first && n < count; n++)
        hy_value_merge(g, first->at, &all, hy_value_summary(g, first->at, values[n]));
    hy_take_shape_for_offsets(s, all.shape.axes ? &all.shape : &s->shifted_shape);
    int kept = outcomes;
    for (int n = outcomes; n < g->outcomes.count; n++)
        if (g->outcomes.at[n].kind != HY_OUTCOME_FOLD) g->outcomes.at[kept++] = g->outcomes.at[n];
    g->outcomes.count = kept;
    g->operations = operations;
    s->random_calls = random_calls;
    lower_each(s, first, count, values);
}

static hy_reduction lower_reduction_arguments(hy_scope *s, const hy_formula *call, int arguments,
                                              bool takes_ddof) {
    require_place(s, call);
    hy_reduction r = {s, call, .ddof = hy_value_number(s->graph, 0),
                      .selected = hy_value_number(s->graph, 1)};
    const hy_formula *second = call->child ? call->child->next : NULL;
    if (takes_ddof && second && !second->next && second->keyword && !strcmp(second->keyword, "ddof") &&
        !call->child->keyword)
        r.ddof =
            hy_value_number(s->graph, (double)hy_whole_number(s, second->at, hy_lower(s, second), "ddof"));
    else
        require_arguments(s, call, arguments, arguments);
    const hy_shape outer = s->graph->shape;
    hy_value values[2] = {0};
    hy_lower_over_cells(s, call->child, arguments, values);
    r.x = values[0];
    r.y = values[1];
    hy_select_entries(&r);
    s->graph->shape = outer;
    return r;
}

static hy_value call_reducer(hy_scope *s, const hy_formula *call, const hy_function *reducer) {
    hy_reduction r = lower_reduction_arguments(s, call, 1, false);
    hy_argument acc = {"acc", hy_apply_reducer(&r, reducer->reducer)};
    if (!reducer->post) return hy_unplaced(acc.value);
    hy_argument n = {"n", hy_count_cells(&r), .next = &acc};
    hy_value value = hy_inline(s, reducer->post, &n);
    hy_value_merge(s->graph, call->at, &value, acc.value);
    value.not_index.axes = 0; // `post` has no indices, so a `k` in it can only be the user's
    return hy_unplaced(value);
}

static hy_value unplace(void *context, hy_value *part) {
    (void)context;
    return hy_unplaced(*part);
}

static hy_value call_reduction(hy_scope *s, const hy_formula *call, const hy_builtin_reduction *builtin) {
    hy_reduction r = lower_reduction_arguments(s, call, builtin->arguments, builtin->takes_ddof);
    return hy_map_parts(s->graph, call->at, hy_apply_reduction(&r, builtin), unplace, NULL);
}

// Functions.

// A bad index in a branch that is not taken does no harm.
static hy_value lower_branch(hy_scope *s, const hy_formula *formula, hy_value condition, bool taken_if) {
    hy_graph *g = s->graph;
    if (hy_is_list(condition))
        return hy_guard_entries(g, formula->at, hy_lower_any(s, formula), condition, taken_if);
    int outer = g->guard, truth = hy_value_as(g, hy_truth_of_entry(g, formula->at, condition), HY_BOOL);
    if (!taken_if) truth = hy_code_apply(&g->code, HY_OP_NOT, truth, 0, 0);
    const bool never =
        hy_op_is_known(hy_code_op(&g->code, truth)) && hy_code_op(&g->code, truth)->value.f64 == 0;
    g->guard = hy_both(g, outer, truth);
    s->untaken += never;
    hy_value value = hy_lower_any(s, formula);
    s->untaken -= never;
    g->guard = outer;
    return value;
}

static hy_value lower_operand(hy_scope *s, const hy_formula *formula, hy_opcode opcode,
                              const hy_value *operands, int n) {
    return opcode == HY_OP_SELECT && n ? lower_branch(s, formula, operands[0], n == 1)
                                       : hy_lower_any(s, formula);
}

static hy_value call_builtin(hy_scope *s, const hy_formula *call, const hy_builtin *builtin) {
    require_arguments(s, call, builtin->least, builtin->most);
    int count = hy_formula_count(call->child), n = 0;
    hy_count_operations(s->graph, call->at, HY_MAX(0, count - 3));
    hy_value *arguments = HY_NEW(s->graph->arena, hy_value, count);
    for (const hy_formula *item = call->child; item; item = item->next, n++)
        arguments[n] = lower_operand(s, item, builtin->opcode, arguments, n);
    return hy_apply_builtin(s, call->at, builtin, arguments, count);
}

// No values are read, so an init may name its own array here, and a loop a stream.
static const hy_array *array_with_coordinates(hy_scope *s, const hy_formula *formula) {
    bool is_declared = formula->kind == HY_FORMULA_NAME && !hy_find_argument(s, formula->name);
    const hy_symbol *symbol = is_declared ? hy_names_find(&s->b->symbols, formula->name) : NULL;
    if (symbol && symbol->kind == HY_SYMBOL_ARRAY && s->context != HY_IN_CONSTANT &&
        s->context != HY_IN_UNTIL)
        return hy_array_of(s->b, symbol);
    const hy_array_ref ref = expect_array(s, formula);
    return ref.name && !ref.items ? s->b->program->arrays.at[ref.array] : NULL;
}

static hy_value call_coordinate(hy_scope *s, const hy_formula *call) {
    require_arguments(s, call, 0, INT_MAX);
    int field = hy_coordinate_field(s, call, call->child ? array_with_coordinates(s, call->child) : NULL);
    hy_array_use own = {hy_version_current(s->graph, field), hy_span_string(&s->b->reader, call->at)};
    return hy_coordinate_typed(s, call, field, hy_read_array(s, call->at, own));
}

static hy_value call_position(hy_scope *s, const hy_formula *call) {
    require_arguments(s, call, 3, 3);
    const hy_array *array = array_with_coordinates(s, call->child);
    return hy_position(s, call, array, hy_lower(s, call->child->next->next));
}

static hy_values lower_values(hy_scope *s, const hy_formula *first);

static void enter(hy_scope *s, hy_span at, const hy_argument *arguments, hy_locals *locals) {
    s->frame = (hy_frame){arguments, locals, .calls = s->frame.calls + 1};
    if (s->frame.calls > HY_NESTING_LIMIT)
        hy_reject_in(s, at, "functions call each other deeper than the limit of %d", HY_NESTING_LIMIT);
}

hy_value hy_inline(hy_scope *s, const hy_formula *body, const hy_argument *arguments) {
    const hy_frame caller = s->frame;
    enter(s, body->at, arguments, NULL);
    hy_value value = hy_lower(s, body);
    s->frame = caller;
    return value;
}

static hy_argument lower_argument(hy_scope *s, const hy_formula *item, const hy_frame *caller) {
    hy_count_work(s->b, s->graph->at, 1);
    hy_argument argument = {.array = hy_lower_array(s, item), .caller = caller};
    const bool may_be_axes = hy_is_bare_name(item) || item->kind == HY_FORMULA_LIST;
    if (!argument.array.name && !(may_be_axes && hy_names_dimensions(s, item)))
        argument.value = hy_lower_any(s, item);
    if (!may_be_axes) return argument;
    const hy_argument *passed = hy_passed_argument(s, item);
    argument.written = passed ? passed->written : item;
    if (passed) argument.caller = passed->caller;
    return argument;
}

static hy_values call_function(hy_scope *s, const hy_formula *call, hy_function *function) {
    hy_count_operations(s->graph, call->at, 1);
    require_arguments(s, call, function->arguments.count, function->arguments.count);
    const hy_frame caller = s->frame;
    const hy_argument *arguments = NULL;
    int n = 0;
    for (const hy_formula *item = call->child; item; item = item->next) {
        hy_argument *argument = HY_NEW(s->graph->arena, hy_argument, 1);
        *argument = lower_argument(s, item, &caller);
        argument->name = function->arguments.at[n++];
        argument->next = arguments;
        arguments = argument;
    }
    if (function->inlining)
        hy_reject_in(s, call->at, "%s() calls itself, and recursion is not allowed", call->name);
    function->inlining = true;
    hy_locals locals = {0};
    enter(s, function->body->at, arguments, &locals);
    hy_values values = lower_values(s, function->lower_statements(s, function->body)->value);
    hy_refuse_unread_locals(s, &locals);
    s->frame = caller;
    function->inlining = false;
    return values;
}

static hy_function *called_function(const hy_scope *s, const hy_formula *formula) {
    hy_function *own =
        formula->kind == HY_FORMULA_CALL ? hy_names_find(&s->b->functions, formula->name) : NULL;
    return own && !own->reducer && !hy_has_for(formula) ? own : NULL;
}

static void descend(hy_scope *s, hy_span at) {
    // The parser's limit holds for one formula, and inlined functions add up. One pair of brackets can hold
    // several levels of the tree, hence the factor.
    if (++s->depth > 8 * HY_NESTING_LIMIT)
        hy_reject_in(s, at, "with functions expanded, this is nested deeper than the limit of %d",
                     HY_NESTING_LIMIT);
    hy_count_work(s->b, s->graph->at, 0.5);
}

// Several formulas, or one call of a function that returns several values.
static hy_values lower_values(hy_scope *s, const hy_formula *first) {
    hy_values values = {0};
    if (!first->next && called_function(s, first)) {
        descend(s, first->at);
        values = call_function(s, first, called_function(s, first));
        s->depth--;
        return values;
    }
    for (const hy_formula *item = first; item; item = item->next) {
        hy_value value = hy_lower_any(s, item);
        HY_APPEND(s->graph->arena, values, value);
    }
    return values;
}

hy_values hy_lower_right_side(hy_scope *s, const hy_statement *assignment) {
    bool outermost = !s->in_right_side;
    s->in_right_side = true;
    hy_values values = lower_values(s, assignment->value);
    s->in_right_side = !outermost;
    for (int n = 0; outermost && n < values.count; n++)
        hy_place_all_results(s->graph, assignment->at, &values.at[n], &(hy_shape){0});
    int names = hy_formula_count(assignment->targets);
    if (values.count == 1 && names > 1 && hy_is_list(values.at[0]) && values.at[0].compound->count == names)
        return (hy_values){memcpy(HY_NEW(s->graph->arena, hy_value, names), values.at[0].compound->items,
                                  (size_t)names * sizeof(hy_value)),
                           names, names};
    if (values.count != names)
        hy_reject_in(s, assignment->assign.at,
                     "%d name%s cannot take %d value%s; for one that is not needed, write _", names,
                     hy_plural(names), values.count, hy_plural(values.count));
    return values;
}

static const char *advice_for(const char *name) {
    static const char *const advice[][2] = {
        {" cumsum cumprod cummax cummin accumulate ",
         "for a running sum, write a [scan] with 'do = s = s[-1] + u'"},
        {" fft2 ifft2 rfft2 irfft2 ", "write fftn(u, axes={-2, -1}), or one of its kin"},
        {" fftfreq rfftfreq ", "write freq(s, axis) of a spectrum s"},
        {" roll shift diff gradient ", "write offsets, as in u[1] - u"},
        {" take gather ", "write at(u, index)"},
        {" histogram bincount ", "write at(counts, floor(x)) += 1"},
        {" sort argsort ", "hyapp has no sorting"}};
    char word[40];
    snprintf(word, sizeof word, " %s ", name);
    for (int n = 0; n < HY_COUNT(advice); n++)
        if (strstr(advice[n][0], word)) return advice[n][1];
    return NULL;
}

static _Noreturn void refuse_unknown_function(hy_scope *s, const hy_formula *call) {
    const hy_symbol *symbol = hy_names_find(&s->b->symbols, call->name);
    if (symbol)
        hy_reject_in(s, call->at, "'%s' is %s, not a function; offsets go in [ ], and a product needs '*'",
                     call->name, hy_symbol_describe(s->b, symbol));
    if (advice_for(call->name))
        hy_reject_in(s, call->at, "unknown function '%s'; %s", call->name, advice_for(call->name));
    hy_guess guess = {.word = call->name};
    hy_guess_offer(&guess, "interp");
    hy_names_offer(&s->b->functions, &guess);
    if (s->context == HY_IN_REDUCTIONS) hy_offer_reductions(&guess);
    hy_offer_builtins(&guess);
    hy_offer_coordinate_functions(&guess);
    hy_reject_in(s, call->at, "unknown function '%.100s'%s", call->name, hy_guess_hint(&guess).text);
}

static hy_value lower_call(hy_scope *s, const hy_formula *call) {
    if (hy_has_for(call)) return hy_combine_terms(s, call, hy_lower_any);
    hy_function *own = hy_names_find(&s->b->functions, call->name);
    if (own && !own->reducer) {
        hy_values values = call_function(s, call, own);
        if (values.count == 1) return values.at[0];
        hy_reject_in(s, call->at, "%s() returns %d values, so it must stand alone, as in 'a, b = %s(...)'",
                     call->name, values.count, call->name);
    }
    hy_count_operations(s->graph, call->at, 1);
    if (own) return call_reducer(s, call, own);
    if (!strcmp(call->name, "at") || !strcmp(call->name, "interp")) return call_element(s, call);
    if (!strcmp(call->name, "len")) return call_len(s, call);
    if (!strcmp(call->name, "position")) return call_position(s, call);
    if (hy_is_coordinate_function(call->name)) return call_coordinate(s, call);
    hy_value transformed;
    if (s->b->transforms->lower(s, call, &transformed)) return transformed;
    const hy_builtin *builtin = hy_find_builtin(call->name);
    const hy_builtin_reduction *reduction = hy_find_reduction(call->name);
    // min and max are both. With several arguments they work element by element.
    if (reduction && !(builtin && hy_formula_count(call->child) > 1))
        return call_reduction(s, call, reduction);
    if (!builtin) refuse_unknown_function(s, call);
    return call_builtin(s, call, builtin);
}

// Operators, and the walk itself.

static bool is_truth(const hy_scope *s, hy_value value) { return hy_value_type(s->graph, value) == HY_BOOL; }

static hy_value join_next(hy_scope *s, hy_value value, const hy_formula *item, hy_value next) {
    const hy_token joiner = item->joiner;
    if (*hy_span_text(joiner.at) == '^' && is_truth(s, value) && is_truth(s, next))
        hy_reject_in(s, joiner.at,
                     "'^' is a power; between two comparisons, write '!=' for an exclusive or, or else '**'");
    if (joiner.opcode == HY_OP_POW && next.counter && hy_holds_complex(value))
        next = (hy_value){hy_known_whole(s, item->at, next, "exponent"), .weak = true};
    return hy_apply_binary(s->graph, joiner.at, joiner.opcode, value, next);
}

// abs(z)**2 takes no root.
static hy_value lower_power_of_abs(hy_scope *s, const hy_formula *call) {
    hy_graph *g = s->graph;
    require_arguments(s, call, 1, 1);
    hy_count_operations(g, call->at, 2);
    hy_value z = hy_lower_any(s, call->child), exponent = hy_lower_any(s, call->next);
    const hy_op *op = hy_code_op(&g->code, exponent.node);
    if (hy_holds_complex(z) && hy_op_is_known(op) && op->value.f64 == 2)
        return hy_square_moduli(g, call->at, z);
    return join_next(s, hy_apply_unary(g, call->at, HY_OP_ABS, z), call->next, exponent);
}

static hy_value lower_chain(hy_scope *s, const hy_formula *formula) {
    const hy_formula *first = formula->child;
    if (first->next->joiner.kind == HY_TOKEN_POWER && calls_builtin(s, first, "abs") && !hy_has_for(first))
        return lower_power_of_abs(s, first);
    hy_value value = hy_lower_any(s, first);
    for (const hy_formula *item = first->next; item; item = item->next) {
        hy_count_operations(s->graph, item->joiner.at, 1);
        hy_opcode opcode = item->joiner.opcode;
        value =
            join_next(s, value, item,
                      hy_kind_of(opcode) == HY_KIND_LOGIC ? lower_branch(s, item, value, opcode == HY_OP_AND)
                                                          : hy_lower_any(s, item));
    }
    return value;
}

static hy_value lower_operator(hy_scope *s, const hy_formula *formula) {
    hy_value operands[3] = {hy_lower_any(s, formula->child)};
    int count = 1;
    for (const hy_formula *item = formula->child->next; item; item = item->next, count++)
        operands[count] = lower_operand(s, item, formula->opcode, operands, count);
    bool negative_number = formula->opcode == HY_OP_NEGATE && formula->child->kind == HY_FORMULA_NUMBER;
    hy_count_operations(s->graph, formula->at, !negative_number);
    return hy_apply(s->graph, formula->at, formula->opcode, operands, count);
}

// Dimensions have no value, so the caller's formula says which name is at fault.
static hy_value lower_name(hy_scope *s, const hy_formula *name) {
    const hy_argument *argument = hy_passed_argument(s, name);
    if (!hy_holds_dimensions(argument)) return hy_read_name(s, name);
    const hy_frame own = s->frame;
    s->frame = *argument->caller;
    const hy_value value = hy_lower_any(s, argument->written);
    s->frame = own;
    return value;
}

static hy_value lower_by_kind(hy_scope *s, const hy_formula *formula) {
    hy_graph *g = s->graph;
    const hy_array_ref ref = hy_lower_array(s, formula);
    if (ref.name) return hy_read_arrays(s, formula->at, &ref);
    switch (formula->kind) {
    case HY_FORMULA_NUMBER: return hy_value_number(g, formula->number);
    case HY_FORMULA_IMAGINARY: return hy_imaginary_number(g, formula->at, formula->number);
    case HY_FORMULA_NAME: return lower_name(s, formula);
    case HY_FORMULA_CALL: return lower_call(s, formula);
    case HY_FORMULA_OFFSET: return lower_offsets(s, formula);
    case HY_FORMULA_CHAIN: return lower_chain(s, formula);
    case HY_FORMULA_LIST: return hy_lower_list(s, formula, hy_lower_any);
    case HY_FORMULA_PICK: return hy_pick_entry(s, formula, hy_lower_any(s, formula->child), hy_lower_any);
    default: return lower_operator(s, formula);
    }
}

hy_value hy_lower_any(hy_scope *s, const hy_formula *formula) {
    descend(s, formula->at);
    const int operations = s->graph->operations;
    hy_value value = lower_by_kind(s, formula);
    // What counters and parameters alone decide leaves no operations behind.
    if (hy_is_unrolling(s) && !value.compound && hy_is_known(s->graph, value))
        s->graph->operations = operations;
    s->depth--;
    return value;
}

hy_value hy_lower(hy_scope *s, const hy_formula *formula) {
    return hy_require_real(s, formula->at, hy_lower_any(s, formula));
}

static void list_axes(hy_scope *s, const hy_formula *formula, hy_given_axes *axes) {
    descend(s, formula->at);
    const bool is_name = hy_is_bare_name(formula);
    const hy_argument *argument = is_name ? hy_passed_argument(s, formula) : NULL;
    if (argument) {
        const hy_frame own = s->frame;
        s->frame = *argument->caller;
        list_axes(s, argument->written, axes);
        s->frame = own;
    } else if (formula->kind == HY_FORMULA_LIST && !hy_has_for(formula)) {
        for (const hy_formula *item = formula->child; item; item = item->next) list_axes(s, item, axes);
    } else if (is_name && !hy_names_a_number(s, formula->name)) {
        HY_APPEND(s->graph->arena, *axes, (hy_given_axis){formula->at, formula->name});
    } else {
        const char *name = is_name && !hy_find_argument(s, formula->name) ? formula->name : NULL;
        const hy_value list = hy_lower_any(s, formula);
        hy_count_work(s->b, formula->at, hy_entry_count(list));
        for (int n = 0; n < hy_entry_count(list); n++) {
            const int64_t number = hy_whole_number(s, formula->at, hy_entry_at(list, n), "axis");
            HY_APPEND(s->graph->arena, *axes, (hy_given_axis){formula->at, name, true, number});
        }
    }
    s->depth--;
}

hy_given_axes hy_lower_axes(hy_scope *s, const hy_formula *formula) {
    hy_given_axes axes = {0};
    list_axes(s, formula, &axes);
    return axes;
}

hy_numbers hy_evaluate_any(hy_builder *b, const hy_formula *formula) {
    hy_scope s = hy_scope_start(b, &b->scratch, HY_IN_CONSTANT, NULL, formula->at);
    hy_numbers numbers = hy_numbers_of(s.graph, hy_lower_any(&s, formula));
    hy_arena_free(&b->scratch);
    return numbers;
}

double hy_evaluate_number(hy_builder *b, const hy_formula *formula) {
    hy_scope s = hy_scope_start(b, &b->scratch, HY_IN_CONSTANT, NULL, formula->at);
    const double number = hy_numbers_of(s.graph, hy_lower(&s, formula)).value;
    hy_arena_free(&b->scratch);
    return number;
}

static bool is_none(const hy_formula *formula) {
    return formula && formula->kind == HY_FORMULA_NAME &&
           (hy_span_is_word(formula->at, "None") || hy_span_is_word(formula->at, "newaxis"));
}

hy_slice_part hy_evaluate_slice(hy_builder *b, const hy_slice_formula *part) {
    if (!part->colons && !part->bound[0]) return (hy_slice_part){HY_SLICE_ELLIPSIS, .step = 1};
    if (!part->colons && is_none(part->bound[0])) return (hy_slice_part){HY_SLICE_NEW_AXIS, .step = 1};
    int64_t bound[3] = {0, 0, 1};
    bool given[3];
    for (int n = 0; n < 3; n++) {
        given[n] = part->bound[n] && !is_none(part->bound[n]);
        if (given[n])
            bound[n] =
                hy_require_whole(b, part->bound[n]->at, "slice", hy_evaluate_number(b, part->bound[n]));
        if (given[n] && n == 2 && !bound[n])
            hy_reject(&b->reader, part->bound[n]->at, "the step of a slice cannot be 0");
    }
    return (hy_slice_part){
        part->colons ? HY_SLICE_RANGE : HY_SLICE_INDEX, given[0], given[1], bound[0], bound[1], bound[2]};
}
