#include "lower/formula/names.h"

#include "lower/value/components.h"
#include "lower/value/operators.h"

#include <string.h>
#include <strings.h>

// 1 for i and ni, up to 4 for l and nl; 0 for any other name.
static int axes_needed_for(const char *name) {
    if (name[0] == 'n' && name[1]) name++;
    return name[0] >= 'i' && name[0] <= 'l' && !name[1] ? name[0] - 'i' + 1 : 0;
}

static bool shape_comes_later(const hy_scope *s) {
    if (s->in_write) return true;
    return !s->graph->shape.axes && (s->context == HY_IN_REDUCTIONS || s->context == HY_IN_WHERE);
}

static bool is_builtin_variable(const hy_scope *s, const char *name) {
    int axes = axes_needed_for(name);
    return axes ? axes <= s->graph->shape.axes && !s->in_write : s->step && !strcmp(name, "step");
}

static hy_value builtin_variable(hy_scope *s, const hy_formula *formula) {
    int axes = axes_needed_for(formula->name);
    if (!axes && s->context == HY_IN_STATEMENTS && !s->step_read.document) s->step_read = formula->at;
    if (!axes) return (hy_value){.node = s->step, .weak = true};
    bool is_length = formula->name[0] == 'n';
    if (is_length && axes <= s->graph->shape.axes && !s->graph->has_transforms)
        return hy_value_number(s->graph, (double)s->graph->shape.length[axes - 1]);
    hy_op op = {is_length ? HY_OP_LENGTH : HY_OP_INDEX, HY_F64, .id = axes - 1, .whole_below = HY_CELL_LIMIT};
    return (hy_value){.node = hy_code_add(&s->graph->code, op),
                      .weak = true,
                      .positional = true,
                      .has_index = !is_length,
                      .varying = formula->at,
                      .index = {axes, formula->at}};
}

static const hy_argument *find_among(const hy_scope *s, const hy_argument *argument, const char *name) {
    for (; argument && strcmp(argument->name, name) != 0; argument = argument->next)
        hy_count_work(s->b, s->graph->at, 8 * HY_WORK_PER_ITEM);
    return argument;
}

hy_local *hy_find_function_local(const hy_scope *s, const char *name) {
    if (!s->frame.locals || find_among(s, s->frame.counters, name)) return NULL;
    return hy_names_find(&s->frame.locals->by_name, name);
}

const hy_argument *hy_find_argument(const hy_scope *s, const char *name) {
    const hy_argument *counter = find_among(s, s->frame.counters, name);
    return counter ? counter : find_among(s, s->frame.arguments, name);
}

const hy_argument *hy_passed_argument(const hy_scope *s, const hy_formula *formula) {
    if (formula->kind != HY_FORMULA_NAME || hy_find_function_local(s, formula->name)) return NULL;
    const hy_argument *argument = hy_find_argument(s, formula->name);
    return argument && argument->written ? argument : NULL;
}

static hy_local *local_of(const hy_scope *s, const char *name) {
    return s->frame.calls && s->context == HY_IN_STATEMENTS ? NULL : hy_names_find(&s->locals.by_name, name);
}

bool hy_names_a_number(const hy_scope *s, const char *name) {
    const hy_symbol *symbol = hy_names_find(&s->b->symbols, name);
    return (symbol && symbol->kind == HY_SYMBOL_PARAMETER) || hy_find_argument(s, name) ||
           hy_find_function_local(s, name) || local_of(s, name);
}

// A transform makes the dimension freq_x out of x.
static bool is_dimension(hy_builder *b, hy_span at, const char *name) {
    hy_count_work(b, at, HY_WORK_PER_ITEM * b->program->arrays.count);
    HY_EACH (array, b->program->arrays)
        for (int axis = 0; (*array)->origin && axis < (*array)->shape.axes; axis++)
            if (!strcmp((*array)->origin->dimensions[axis].name, name)) return true;
    return hy_names_find(&b->dimensions, name) ||
           (!strncmp(name, "freq_", strlen("freq_")) && is_dimension(b, at, name + strlen("freq_")));
}

bool hy_names_dimensions(const hy_scope *s, const hy_formula *formula) {
    if (formula->kind == HY_FORMULA_LIST)
        for (const hy_formula *item = formula->child; item; item = item->next)
            if (hy_names_dimensions(s, item)) return true;
    if (formula->kind != HY_FORMULA_NAME) return false;
    const char *name = formula->name;
    if (hy_names_a_number(s, name)) return hy_holds_dimensions(hy_passed_argument(s, formula));
    return !hy_names_find(&s->b->symbols, name) && !is_builtin_variable(s, name) &&
           is_dimension(s->b, formula->at, name);
}

void hy_refuse_double_meaning(hy_scope *s, const hy_formula *formula, const char *meaning) {
    if (!is_builtin_variable(s, formula->name)) return;
    hy_reject_in(s, formula->at, "'%s' could be %s or the built-in %s here; rename yours", formula->name,
                 meaning,
                 formula->name[0] == 's'   ? "step count"
                 : formula->name[0] == 'n' ? "length"
                                           : "index");
}

static _Noreturn void refuse_unknown(hy_scope *s, const hy_formula *formula) {
    const char *name = formula->name;
    if (axes_needed_for(name) && s->graph->shape.axes)
        hy_reject_in(s, formula->at, "'%s' belongs to axis %d, but the shape here is %s", name,
                     axes_needed_for(name) - 1, hy_shape_spell(&s->graph->shape).text);
    if (!strcmp(name, "step"))
        hy_reject_in(s, formula->at,
                     "'step' belongs to stencils and monitors; in the stages of a repeat, "
                     "its name counts the rounds");
    if (!strcmp(name, "e") || !strcmp(name, "\u03C0"))
        hy_reject_in(s, formula->at, "'%s' is not declared; the constant is written %s", name,
                     *name == 'e' ? "exp(1)" : "pi");
    HY_EACH (local, s->locals.all)
        if ((*local)->in_region && !s->frame.calls && !strcmp((*local)->name, name))
            hy_reject_in(s, formula->at,
                         "'%s' was made in a region, and ended with it; assign it before the 'on'", name);
    hy_guess guess = {.word = name};
    for (const hy_argument *argument = s->frame.arguments; argument; argument = argument->next)
        hy_guess_offer(&guess, argument->name);
    hy_names_offer(&hy_own_locals(s)->by_name, &guess);
    hy_names_offer(&s->b->symbols, &guess);
    hy_guess_offer(&guess, "pi");
    hy_reject_in(s, formula->at, "'%.100s' is not declared, or is read before it is assigned%s", name,
                 hy_guess_hint(&guess).text);
}

// A table is made once in a section, however often it is picked from.
static hy_value read_numbers(hy_scope *s, hy_span at, const hy_symbol *symbol) {
    hy_value *value = hy_names_find(&s->tables, symbol->name);
    if (value) return *value;
    value = HY_NEW(s->graph->arena, hy_value, 1);
    *value = hy_parameter_value(s->graph, at, symbol->name, &symbol->numbers);
    hy_names_put(s->graph->arena, &s->tables, symbol->name, value);
    return *value;
}

static hy_value read_result(hy_scope *s, hy_span at, const hy_symbol *symbol) {
    hy_value *parts = HY_NEW(s->graph->arena, hy_value, hy_part_count(&symbol->components));
    for (int n = 0; n < hy_part_count(&symbol->components); n++) {
        parts[n] = hy_value_scalar(s->graph, symbol->id + n, 0);
        parts[n].from_data = true;
    }
    return hy_join_parts(s->graph, at, &symbol->components, parts);
}

static hy_value read_symbol(hy_scope *s, hy_span at, hy_symbol *symbol) {
    if (symbol->kind == HY_SYMBOL_PARAMETER) {
        if (symbol->state != HY_VISITED)
            hy_reject_in(s, at, "'%s' has no value yet: a parameter can use only those above it",
                         symbol->name);
        const hy_value known = symbol->numbers.count
                                   ? read_numbers(s, at, symbol)
                                   : hy_value_parameter(s->graph, symbol->name, symbol->value);
        return s->b->variation ? s->b->variation->read(s, at, symbol, known) : known;
    }
    if (s->context == HY_IN_CONSTANT || s->context == HY_IN_INIT)
        hy_reject_in(s, at, "'%s' is %s, which is not known before the run", symbol->name,
                     hy_symbol_describe(s->b, symbol));
    if (symbol->kind == HY_SYMBOL_RESULT) return read_result(s, at, symbol);
    const hy_stage *stage = s->b->program->stages.at[symbol->id];
    if (!hy_stage_has_stages(stage) || stage->kind == HY_STAGE_GRADIENT || symbol->state != HY_VISITING)
        hy_reject_in(s, at, "'%s' is a stage; only inside a repeat or a farm does its name have a value",
                     symbol->name);
    return hy_value_scalar(s->graph, stage->round_slot, HY_CELL_LIMIT);
}

hy_value hy_read_name(hy_scope *s, const hy_formula *formula) {
    static const struct {
        const char *name;
        double value;
    } constants[] = {{"pi", M_PI}, {"inf", INFINITY}, {"nan", NAN}, {"true", 1}, {"false", 0}};
    const char *name = formula->name;
    hy_local *own = hy_find_function_local(s, name), *local = own ? own : local_of(s, name);
    const hy_argument *argument = own ? NULL : hy_find_argument(s, name);
    if (argument) return argument->value;

    hy_symbol *symbol = hy_names_find(&s->b->symbols, name);
    if (local && !hy_is_set(local->value))
        hy_reject_in(s, formula->at, "'%s' is read before it is assigned; assign it before the loop", name);
    if (own) {
        own->read = true;
        return own->value;
    }
    if (local || symbol) {
        hy_refuse_double_meaning(s, formula, symbol ? hy_symbol_describe(s->b, symbol) : "your local");
        if (local) local->read = true;
        hy_value value = local ? local->value : read_symbol(s, formula->at, symbol);
        value.from_data |= symbol && symbol->kind == HY_SYMBOL_RESULT;
        if (shape_comes_later(s)) value.not_index = (hy_axis_name){axes_needed_for(name), formula->at};
        return value;
    }
    if (is_builtin_variable(s, name) || (shape_comes_later(s) && axes_needed_for(name)))
        return builtin_variable(s, formula);
    for (int n = 0; n < HY_COUNT(constants); n++)
        if (!strcasecmp(name, constants[n].name)) return hy_value_number(s->graph, constants[n].value);
    refuse_unknown(s, formula);
}

hy_local *hy_declare_local(hy_scope *s, const char *name, hy_span at) {
    const hy_symbol *symbol = hy_names_find(&s->b->symbols, name);
    if (symbol && !s->frame.locals)
        hy_reject_in(s, at, "'%s' is %s, which %s cannot assign", name, hy_symbol_describe(s->b, symbol),
                     symbol->kind == HY_SYMBOL_ARRAY ? "a 'for' loop" : "this stage");
    if (is_builtin_variable(s, name) && !s->frame.locals)
        hy_reject_in(s, at, "'%s' is built in here, so it cannot be assigned", name);
    hy_names *locals = &hy_own_locals(s)->by_name;
    hy_local *local = hy_names_find(locals, name);
    if (local && local->is_counter)
        hy_reject_in(s, at, "'%s' is the counter of a loop, so it cannot be assigned", name);
    if (local) return local;
    local = HY_NEW(s->graph->arena, hy_local, 1);
    *local = (hy_local){name, at, .in_region = s->graph->within && !s->frame.locals};
    hy_names_put(s->graph->arena, locals, name, local);
    return local;
}

void hy_assign_local(hy_scope *s, const hy_formula *name, hy_value value) {
    hy_graph *g = s->graph;
    hy_local *local = hy_declare_local(s, name->name, name->at);
    if (!hy_is_set(local->value)) HY_APPEND(g->arena, hy_own_locals(s)->all, local);
    // One from before a region keeps its value in the other cells.
    if (g->within && !s->frame.locals && !local->in_region && hy_is_set(local->value)) {
        hy_value within = {g->within, .weak = true, .positional = true, .has_index = true,
                           .varying = name->at};
        value = hy_apply(g, name->at, HY_OP_SELECT, (hy_value[]){within, value, local->value}, 3);
    }
    local->value = value;
}

void hy_end_region_locals(hy_scope *s) {
    hy_count_work(s->b, s->graph->at, HY_WORK_PER_ITEM * s->locals.all.count);
    HY_EACH (local, s->locals.all)
        if ((*local)->in_region) hy_names_put(s->graph->arena, &s->locals.by_name, (*local)->name, NULL);
}
