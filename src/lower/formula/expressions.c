#include "lower/formula/expressions.h"

#include "lower/formula/coordinates.h"
#include "lower/formula/functions.h"
#include "lower/formula/loads.h"
#include "lower/formula/names.h"
#include "lower/formula/reductions.h"
#include "lower/graph/nested.h"
#include "lower/graph/versions.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

int64_t hy_require_whole(hy_builder *b, hy_span at, const char *what, double value) {
    double nearest = rint(value);
    if (!(fabs(value - nearest) <= 1e-9 * fabs(value)))
        hy_reject(&b->reader, at, "'%s' must be a whole number, not %s", what, hy_spell_number(value).text);
    if (fabs(nearest) > 0x1p53)
        hy_reject(&b->reader, at, "'%s' is too large: %s is past the limit of 2^53", what,
                  hy_spell_number(value).text);
    return (int64_t)nearest;
}

int hy_lower_whole(hy_scope *s, const hy_formula *formula, const char *what) {
    hy_value value = hy_lower(s, formula);
    int node = hy_value_as(s->graph, value, HY_F64);
    if (hy_op_is_known(hy_code_op(&s->graph->code, node))) {
        hy_require_whole(s->b, formula->at, what, hy_code_op(&s->graph->code, node)->value.f64);
        return hy_code_apply(&s->graph->code, HY_OP_ROUND, node, 0, 0);
    }
    hy_loop *loop = s->loop;
    while (loop && loop->depth > value.counter) loop = loop->outer;
    if (!loop || loop->unrolling)
        hy_reject_in(s, formula->at, "this %s must be constant: a formula of numbers and parameters%s", what,
                     strcmp(what, "offset") ? ""
                     : value.has_index ? "; the cell at i-1, j is written [-1, 0], and any other at(u, x, y)"
                                       : "; for the element at a computed index, write at(w, step)");
    if (loop->has_while)
        hy_reject_in(s, formula->at, "the counter of a loop with 'while' cannot stand in this %s", what);
    loop->must_unroll = true;
    return hy_value_number(s->graph, 0).node;
}

static int64_t whole_number(hy_scope *s, const hy_formula *formula, const char *what) {
    int node = hy_lower_whole(s, formula, what);
    return (int64_t)hy_code_op(&s->graph->code, node)->value.f64;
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

// Arrays.

static hy_array_use lower_array(hy_scope *s, const hy_formula *formula);

// Where only an array can stand. Anything else is lowered all the same, so that a misspelt name is reported.
static hy_array_use expect_array(hy_scope *s, const hy_formula *formula) {
    hy_array_use use = lower_array(s, formula);
    if (!use.version) hy_lower(s, formula);
    return use;
}

static hy_array_use lower_old(hy_scope *s, const hy_formula *call) {
    if (s->context != HY_IN_REDUCTIONS || s->stage->kind == HY_STAGE_REDUCE)
        hy_reject_in(s, call->at, "old() belongs in a monitor");
    require_arguments(s, call, 1, 1);
    hy_array_use use = expect_array(s, call->child);
    if (!use.version || hy_version_array(s->graph, use.version)->is_stream ||
        hy_version_array(s->graph, use.version)->hidden)
        hy_reject_in(s, call->child->at, "old() takes the name of a field");
    int array = s->graph->versions.at[use.version].array;
    use.version = s->stage->kind == HY_STAGE_REPEAT ? hy_version_before_round(s->graph, array)
                                                    : hy_version_before_step(s->graph, array);
    return use;
}

// No version if the formula is anything but an array's name, or old() of one.
static hy_array_use lower_array(hy_scope *s, const hy_formula *formula) {
    if (formula->kind == HY_FORMULA_NAME) return hy_named_array(s, formula);
    bool is_old = formula->kind == HY_FORMULA_CALL && !strcmp(formula->name, "old") &&
                  !hy_names_find(&s->b->functions, "old");
    return is_old ? lower_old(s, formula) : (hy_array_use){0};
}

static hy_offsets read_offsets(hy_scope *s, const hy_formula *formula, hy_array_use use,
                               const hy_shape *shape) {
    hy_check_offsets(s, formula, use, shape);
    int64_t offsets[HY_MAX_AXES] = {0};
    int axis = 0;
    for (const hy_formula *item = formula->child->next; item; item = item->next)
        offsets[axis++] = whole_number(s, item, "offset");
    return hy_line_up_offsets(s, formula, offsets);
}

static hy_value lower_offsets(hy_scope *s, const hy_formula *formula) {
    hy_array_use use = lower_array(s, formula->child);
    if (use.version)
        return hy_read_at_offsets(
            s, formula, use, read_offsets(s, formula, use, &hy_version_array(s->graph, use.version)->shape));
    hy_value value = hy_lower(s, formula->child);
    if (formula->child->kind == HY_FORMULA_NAME &&
        hy_kind_of(hy_code_op(&s->graph->code, value.node)->opcode) == HY_KIND_SCALAR &&
        hy_names_find(&s->b->symbols, formula->child->name) && !s->in_function)
        hy_reject_in(s, formula->at, "'%s' is one number, so it takes no offsets", formula->child->name);
    hy_value shifted = hy_shift(s->graph, formula->at, value, read_offsets(s, formula, use, &value.shape));
    if (shifted.node) return shifted;
    // The value changes from one iteration to the next, and each must be shifted by itself.
    for (hy_loop *loop = s->loop; loop; loop = loop->outer) {
        if (loop->unrolling) continue;
        if (loop->has_while)
            hy_reject_in(s, formula->at,
                         "a value that a loop with 'while' changes takes no offsets inside it");
        loop->must_unroll = true;
        break;
    }
    return value;
}

// Elements.

hy_element hy_lower_element(hy_scope *s, const hy_formula *call) {
    hy_array_use use = call->child ? expect_array(s, call->child) : (hy_array_use){0};
    if (!use.version)
        hy_reject_in(s, call->at, "%s() takes the name of an array, then an index for each axis", call->name);
    int axes = hy_version_array(s->graph, use.version)->shape.axes, axis = 0;
    require_arguments(s, call, axes + 1, axes + 1);
    hy_element element = {call->at, use.version, !strcmp(call->name, "interp")};
    for (const hy_formula *item = call->child->next; item; item = item->next)
        element.index[axis++] = hy_lower(s, item);
    return element;
}

// Among reductions, an element at constant indices is a scalar. No node for any other.
static hy_value fetch_element(hy_scope *s, const hy_formula *call, hy_array_use use,
                              const hy_element *element) {
    const hy_shape *shape = &hy_version_array(s->graph, use.version)->shape;
    for (int axis = 0; axis < shape->axes; axis++)
        if (!hy_op_is_known(hy_code_op(&s->graph->code, element->index[axis].node))) return (hy_value){0};
    int64_t cell = 0;
    const int64_t *length = shape->length;
    for (const hy_formula *item = call->child->next; item; item = item->next, length++) {
        int64_t index = whole_number(s, item, "index");
        if (index < -*length || index >= *length)
            hy_reject_in(s, item->at, "the index %" PRId64 " is outside '%s', whose shape is %s", index,
                         use.name, hy_shape_spell(shape).text);
        cell = cell * *length + (index < 0 ? index + *length : index);
    }
    return hy_fetch_cell(s, call, use, cell);
}

static hy_value call_element(hy_scope *s, const hy_formula *call) {
    hy_element element = hy_lower_element(s, call);
    hy_array_use use = {element.version, hy_version_array(s->graph, element.version)->name};
    bool may_fetch = s->context == HY_IN_REDUCTIONS && !element.interpolates;
    hy_value fetched = may_fetch ? fetch_element(s, call, use, &element) : (hy_value){0};
    if (fetched.node) return fetched;
    hy_check_element(s, call, use, &element);
    hy_array_state *state = hy_state_of(s->graph, s->graph->versions.at[use.version].array);
    state->read_at = state->gathered_at = call->at;
    int before = s->graph->code.ops.count;
    hy_value value = hy_gather(s->graph, &element);
    hy_count_operations(s->graph, call->at, s->graph->code.ops.count - before);
    return value;
}

// Reductions.

static void require_place(hy_scope *s, const hy_formula *call) {
    if (s->context != HY_IN_REDUCTIONS)
        hy_reject_in(s, call->at,
                     "%s() is a reduction, which belongs in the 'do' of a [reduce] or in a monitor",
                     call->name);
}

static hy_reduction lower_reduction_arguments(hy_scope *s, const hy_formula *call, int arguments,
                                              bool takes_ddof) {
    require_place(s, call);
    hy_reduction r = {s, call, .ddof = hy_value_number(s->graph, 0),
                      .selected = hy_value_number(s->graph, 1)};
    const hy_formula *second = call->child ? call->child->next : NULL;
    if (takes_ddof && second && !second->next && second->keyword && !strcmp(second->keyword, "ddof") &&
        !call->child->keyword)
        r.ddof = hy_value_number(s->graph, (double)whole_number(s, second, "ddof"));
    else
        require_arguments(s, call, arguments, arguments);
    if (call->child) r.x = hy_lower(s, call->child);
    if (second && arguments == 2) r.y = hy_lower(s, second);
    hy_select_cells(&r);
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

static hy_value call_reduction(hy_scope *s, const hy_formula *call, const hy_builtin_reduction *builtin) {
    hy_reduction r = lower_reduction_arguments(s, call, builtin->arguments, builtin->takes_ddof);
    return hy_unplaced(hy_apply_reduction(&r, builtin));
}

// Functions.

// A bad index in a branch that is not taken does no harm.
static hy_value lower_branch(hy_scope *s, const hy_formula *formula, hy_value condition, bool taken_if) {
    hy_graph *g = s->graph;
    int outer = g->guard, truth = hy_value_as(g, condition, HY_BOOL);
    g->guard = hy_both(g, outer, taken_if ? truth : hy_code_apply(&g->code, HY_OP_NOT, truth, 0, 0));
    hy_value value = hy_lower(s, formula);
    g->guard = outer;
    return value;
}

static hy_value lower_operand(hy_scope *s, const hy_formula *formula, hy_opcode opcode,
                              const hy_value *operands, int n) {
    return opcode == HY_OP_SELECT && n ? lower_branch(s, formula, operands[0], n == 1) : hy_lower(s, formula);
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
    hy_array_use use = expect_array(s, formula);
    return use.version ? hy_version_array(s->graph, use.version) : NULL;
}

static hy_value call_coordinate(hy_scope *s, const hy_formula *call) {
    require_arguments(s, call, 0, INT_MAX);
    int field = hy_coordinate_field(s, call, call->child ? array_with_coordinates(s, call->child) : NULL);
    hy_array_use own = {hy_version_current(s->graph, field), hy_span_string(&s->b->reader, call->at)};
    return hy_coordinate_typed(s, call, field, hy_read_array(s, call->at, own));
}

// What a function's body sees in place of its caller's names.
typedef struct {
    const hy_argument *arguments;
    hy_locals *locals;
} frame;

static frame enter(hy_scope *s, hy_span at, frame inner) {
    frame outer = {s->arguments, s->function_locals};
    s->arguments = inner.arguments;
    s->function_locals = inner.locals;
    if (++s->in_function > HY_NESTING_LIMIT)
        hy_reject_in(s, at, "functions call each other deeper than the limit of %d", HY_NESTING_LIMIT);
    return outer;
}

static void leave(hy_scope *s, frame outer) {
    s->in_function--;
    s->arguments = outer.arguments;
    s->function_locals = outer.locals;
}

hy_value hy_inline(hy_scope *s, const hy_formula *body, const hy_argument *arguments) {
    frame outer = enter(s, body->at, (frame){arguments});
    hy_value value = hy_lower(s, body);
    leave(s, outer);
    return value;
}

static hy_values call_function(hy_scope *s, const hy_formula *call, hy_function *function) {
    hy_count_operations(s->graph, call->at, 1);
    require_arguments(s, call, function->arguments.count, function->arguments.count);
    const hy_argument *arguments = NULL;
    int n = 0;
    for (const hy_formula *item = call->child; item; item = item->next) {
        hy_count_work(s->b, s->graph->at, 1);
        hy_argument *argument = HY_NEW(s->graph->arena, hy_argument, 1);
        *argument =
            (hy_argument){function->arguments.at[n++], .array = lower_array(s, item), .next = arguments};
        if (!argument->array.version) argument->value = hy_lower(s, item);
        arguments = argument;
    }
    if (function->inlining)
        hy_reject_in(s, call->at, "%s() calls itself, and recursion is not allowed", call->name);
    function->inlining = true;
    hy_locals locals = {0};
    frame outer = enter(s, function->body->at, (frame){arguments, &locals});
    hy_values values = hy_lower_values(s, function->lower_statements(s, function->body)->value);
    hy_refuse_unread_locals(s, &locals);
    leave(s, outer);
    function->inlining = false;
    return values;
}

static hy_function *called_function(const hy_scope *s, const hy_formula *formula) {
    hy_function *own =
        formula->kind == HY_FORMULA_CALL ? hy_names_find(&s->b->functions, formula->name) : NULL;
    return own && !own->reducer ? own : NULL;
}

static void descend(hy_scope *s, hy_span at) {
    // The parser's limit holds for one formula, and inlined functions add up. One pair of brackets can hold
    // several levels of the tree, hence the factor.
    if (++s->depth > 8 * HY_NESTING_LIMIT)
        hy_reject_in(s, at, "with functions expanded, this is nested deeper than the limit of %d",
                     HY_NESTING_LIMIT);
    hy_count_work(s->b, s->graph->at, 0.5);
}

hy_values hy_lower_values(hy_scope *s, const hy_formula *first) {
    hy_values values = {0};
    if (!first->next && called_function(s, first)) {
        descend(s, first->at);
        values = call_function(s, first, called_function(s, first));
        s->depth--;
        return values;
    }
    for (const hy_formula *item = first; item; item = item->next) {
        hy_value value = hy_lower(s, item);
        HY_APPEND(s->graph->arena, values, value);
    }
    return values;
}

hy_values hy_lower_right_side(hy_scope *s, const hy_statement *assignment) {
    bool outermost = !s->in_right_side;
    s->in_right_side = true;
    hy_values values = hy_lower_values(s, assignment->value);
    s->in_right_side = !outermost;
    for (int n = 0; outermost && n < values.count; n++)
        hy_place_results(s->graph, assignment->at, &values.at[n], &(hy_shape){0});
    int names = hy_formula_count(assignment->targets);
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
        {" fft ifft rfft irfft fft2 ifft2 fftn ifftn dct dst ", "hyapp has no FFT"},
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
    if (hy_is_coordinate_function(call->name)) return call_coordinate(s, call);
    const hy_builtin *builtin = hy_find_builtin(call->name);
    const hy_builtin_reduction *reduction = hy_find_reduction(call->name);
    // min and max are both. With several arguments they work element by element.
    if (reduction && !(builtin && hy_formula_count(call->child) > 1))
        return call_reduction(s, call, reduction);
    if (!builtin) refuse_unknown_function(s, call);
    return call_builtin(s, call, builtin);
}

// Operators, and the walk itself.

static hy_value lower_chain(hy_scope *s, const hy_formula *formula) {
    hy_value value = hy_lower(s, formula->child);
    for (const hy_formula *item = formula->child->next; item; item = item->next) {
        hy_count_operations(s->graph, item->joiner.at, 1);
        hy_opcode opcode = item->joiner.opcode;
        hy_value next = hy_kind_of(opcode) == HY_KIND_LOGIC
                            ? lower_branch(s, item, value, opcode == HY_OP_AND)
                            : hy_lower(s, item);
        if (*hy_span_text(item->joiner.at) == '^' && hy_value_type(s->graph, value) == HY_BOOL &&
            hy_value_type(s->graph, next) == HY_BOOL)
            hy_reject_in(
                s, item->joiner.at,
                "'^' is a power; between two comparisons, write '!=' for an exclusive or, or else '**'");
        value = hy_binary(s->graph, item->joiner.at, opcode, value, next);
    }
    return value;
}

static hy_value lower_operator(hy_scope *s, const hy_formula *formula) {
    hy_value operands[3] = {hy_lower(s, formula->child)};
    int count = 1;
    for (const hy_formula *item = formula->child->next; item; item = item->next, count++)
        operands[count] = lower_operand(s, item, formula->opcode, operands, count);
    bool negative_number = formula->opcode == HY_OP_NEGATE && formula->child->kind == HY_FORMULA_NUMBER;
    hy_count_operations(s->graph, formula->at, !negative_number);
    return hy_operate(s->graph, formula->at, formula->opcode, operands, count);
}

static hy_value lower_by_kind(hy_scope *s, const hy_formula *formula) {
    hy_array_use use = lower_array(s, formula);
    if (use.version) return hy_read_array(s, formula->at, use);
    switch (formula->kind) {
    case HY_FORMULA_NUMBER: return hy_value_number(s->graph, formula->number);
    case HY_FORMULA_NAME: return hy_read_name(s, formula);
    case HY_FORMULA_CALL: return lower_call(s, formula);
    case HY_FORMULA_OFFSET: return lower_offsets(s, formula);
    case HY_FORMULA_CHAIN: return lower_chain(s, formula);
    default: return lower_operator(s, formula);
    }
}

hy_value hy_lower(hy_scope *s, const hy_formula *formula) {
    descend(s, formula->at);
    hy_value value = lower_by_kind(s, formula);
    s->depth--;
    return value;
}

hy_op hy_evaluate(hy_builder *b, const hy_formula *formula) {
    hy_scope s = hy_scope_start(b, &b->scratch, HY_IN_CONSTANT, NULL, formula->at);
    int node = hy_value_as(s.graph, hy_lower(&s, formula), HY_F64);
    hy_op known = *hy_code_op(&s.graph->code, node);
    hy_arena_free(&b->scratch);
    return known;
}

double hy_evaluate_number(hy_builder *b, const hy_formula *formula) {
    return hy_evaluate(b, formula).value.f64;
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
