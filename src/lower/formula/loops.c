#include "lower/formula/loops.h"

#include "lower/formula/expressions.h"
#include "lower/formula/names.h"
#include "lower/value/known_loops.h"
#include "lower/value/operators.h"

#include <string.h>

// A local that a loop assigns.
typedef struct {
    hy_local *local;
    hy_value before; // not set if the loop is first to assign it
    hy_value within; // its type, and all that is known of it, as any iteration begins
    hy_ints nodes;   // the HY_OP_VARIABLE of each part
} loop_variable;

typedef struct {
    const hy_statement *statement;
    hy_block_lowering *lower_block;
    hy_loop frame;
    hy_local *counter;
    int bounds[2]; // nodes
    int64_t first, last;
    HY_LIST(loop_variable) variables;
    int random_counter, random_calls, operations; // as they were before the loop
} loop;

static void find_variables(hy_scope *s, loop *lp, const hy_statement *statement) {
    for (; statement; statement = statement->next) {
        hy_count_work(s->b, s->graph->at, 4);
        find_variables(s, lp, statement->body);
        for (const hy_formula *target = statement->targets; target && statement->kind == HY_STATEMENT_ASSIGN;
             target = target->next) {
            // An argument that the loop assigns enters it with the caller's value.
            bool is_argument = !hy_find_function_local(s, target->name) && hy_find_argument(s, target->name);
            hy_value given = is_argument ? hy_lower_any(s, hy_picked_from(target)) : (hy_value){0};
            hy_local *local = hy_declare_local(s, target->name, target->at);
            if (is_argument) local->value = given;
            if (local->last_loop == s->loops) continue;
            local->last_loop = s->loops;
            HY_APPEND(s->graph->arena, lp->variables, (loop_variable){local, local->value, local->value});
        }
    }
}

static void begin_iteration(hy_scope *s, const loop *lp, hy_value counter) {
    lp->counter->value = counter;
    if (lp->random_counter)
        s->random_counter = hy_code_apply(&s->graph->code, HY_OP_MIX, lp->random_counter, counter.node, 0);
    s->random_calls = lp->random_calls;
}

// A loop is lowered again when its types widen or it must be unrolled, and only the last try counts.
static void start_over(hy_scope *s, const loop *lp) {
    s->graph->operations = lp->operations;
    for (int n = 0; n < lp->variables.count; n++)
        lp->variables.at[n].local->value = lp->variables.at[n].before;
}

// Widens a variable's type and reach to hold what an iteration leaves in it. True if they changed.
static bool widen(hy_scope *s, hy_span at, hy_value *within, hy_value left) {
    hy_value was = *within;
    *within = hy_binary(s->graph, at, HY_OP_ADD, was, left);
    return within->weak != was.weak || within->from_data != was.from_data ||
           hy_value_real_type(s->graph, *within) != hy_value_real_type(s->graph, was) ||
           memcmp(&within->fixed, &was.fixed, sizeof was.fixed) != 0;
}

static void declare_variable(hy_graph *g, hy_span at, loop_variable *v) {
    const hy_values within = hy_parts_in(g, v->within),
                    first = hy_parts_in(g, hy_widen_to(g, at, v->before, v->within));
    v->nodes.count = 0;
    for (int n = 0; n < within.count; n++) {
        hy_type type = hy_value_real_type(g, within.at[n]);
        int node = hy_code_add(&g->code, (hy_op){HY_OP_VARIABLE, type, {hy_value_as(g, first.at[n], type)}});
        HY_APPEND(g->arena, v->nodes, node);
    }
}

// `opcode` is HY_OP_CURRENT or HY_OP_FINAL, and `when` the loop or its end. Without one, the nodes are
// values.
static hy_value read_variable(hy_graph *g, hy_span at, const loop_variable *v, hy_opcode opcode, int when) {
    const hy_values parts = hy_parts_in(g, v->within);
    for (int n = 0; n < parts.count; n++) {
        hy_value *part = &parts.at[n];
        part->node = opcode ? hy_code_apply(&g->code, opcode, v->nodes.at[n], when, 0) : v->nodes.at[n];
        part->needs_kernel |= opcode == HY_OP_FINAL;
        part->from_table = part->vanishes = false;
    }
    return hy_join_like(g, at, v->within, &(const hy_value *){parts.at});
}

// A plain value may become a list, and a real one complex. True if the loop must be tried again.
static bool widen_form(hy_scope *s, loop *lp, loop_variable *v) {
    hy_graph *g = s->graph;
    const hy_span at = lp->statement->at;
    if (hy_is_list(v->within) && !hy_same_list_shape(v->within, v->local->value)) {
        if (lp->frame.has_while)
            hy_reject_in(s, at, "a loop with 'while' cannot change '%s' from %s to %s", v->local->name,
                         hy_spell_form(v->within).text, hy_spell_form(v->local->value).text);
        return lp->frame.must_unroll = true;
    }
    hy_value wide = hy_widen_to(g, at, v->within, v->local->value);
    if (hy_same_list_shape(wide, v->within) && hy_parts_in(g, wide).count == v->nodes.count) return false;
    v->within = wide;
    return true;
}

// Assigns what an iteration leaves in a variable, after `*effect`. True if the loop must be tried again.
static bool assign_variable(hy_scope *s, loop *lp, loop_variable *v, hy_value condition, int *effect) {
    hy_graph *g = s->graph;
    const hy_span at = lp->statement->at;
    const bool is_new = !hy_is_set(v->before);
    if (is_new) {
        v->within = v->local->value;
        v->nodes.count = 0;
    } else if (widen_form(s, lp, v)) {
        return true;
    }
    const hy_values within = hy_parts_in(g, v->within),
                    left = hy_parts_in(g, hy_widen_to(g, at, v->local->value, v->within));
    bool widened = false;
    for (int n = 0; n < left.count; n++) {
        hy_value part = left.at[n];
        hy_value_merge(g, at, &part, condition);
        part.counter = HY_MIN(part.counter, lp->frame.depth - 1);
        if (is_new) {
            within.at[n] = part;
            HY_APPEND(g->arena, v->nodes,
                      hy_code_add(&g->code, (hy_op){HY_OP_VARIABLE, hy_value_real_type(g, part)}));
        } else {
            widened |= widen(s, at, &within.at[n], part);
        }
        int node = hy_value_as(g, part, hy_code_op(&g->code, v->nodes.at[n])->type);
        *effect = hy_code_apply(&g->code, HY_OP_ASSIGN, v->nodes.at[n], node, *effect);
    }
    v->within = hy_join_like(g, at, v->within, &(const hy_value *){within.at});
    return widened;
}

// If the host can run the loop, the variables' nodes become their last values.
static bool run_if_known(hy_scope *s, loop *lp, int first_node, int end) {
    hy_ints nodes = {0};
    HY_EACH (v, lp->variables)
        for (int n = 0; hy_is_set(v->local->value) && n < v->nodes.count; n++)
            HY_APPEND(s->graph->arena, nodes, v->nodes.at[n]);
    if (!hy_run_known_loop(s->graph, first_node, end, &nodes)) return false;
    const int *value = nodes.at;
    HY_EACH (v, lp->variables)
        for (int n = 0; value && hy_is_set(v->local->value) && n < v->nodes.count; n++)
            v->nodes.at[n] = *value++;
    return true;
}

// Lowers the loop without unrolling it. False if it must be tried again.
static bool try_rolled(hy_scope *s, loop *lp) {
    hy_graph *g = s->graph;
    hy_code *code = &g->code;
    const hy_statement *statement = lp->statement;
    const int first_node = code->ops.count;
    hy_count_work(s->b, g->at, 2 * (1 + lp->variables.count));
    HY_EACH (v, lp->variables)
        if (hy_is_set(v->before)) declare_variable(g, statement->at, v);
    double bound = fmax(fabs((double)lp->first), fabs((double)lp->last)) + 1;
    int head = hy_code_add(code, (hy_op){HY_OP_LOOP,
                                         HY_F64,
                                         {lp->bounds[0], lp->bounds[1]},
                                         .whole_below = bound <= 0x1p52 ? bound : 0});
    HY_EACH (v, lp->variables)
        if (hy_is_set(v->before)) v->local->value = read_variable(g, statement->at, v, HY_OP_CURRENT, head);
    begin_iteration(s, lp, (hy_value){.node = head, .weak = true, .counter = lp->frame.depth});

    hy_value condition = {0};
    int effect = head, guard = g->guard;
    if (statement->condition) {
        condition = hy_lower(s, statement->condition);
        int holds = hy_value_as(g, condition, HY_BOOL);
        effect = hy_code_add(code, (hy_op){HY_OP_WHILE, HY_BOOL, {holds, head}, .margin = condition.fixed});
        g->guard = hy_both(g, guard, holds);
    }
    lp->lower_block(s, statement->body);
    g->guard = guard;

    bool widened = false;
    HY_EACH (v, lp->variables)
        if (hy_is_set(v->local->value)) widened |= assign_variable(s, lp, v, condition, &effect);
    int end = hy_code_apply(code, HY_OP_END, effect, 0, 0);
    if (widened || lp->frame.must_unroll) return false;
    // Within a failed try, the bounds may be a 0 that hy_known_whole gave in their place.
    bool surely_runs = !statement->condition && (lp->first <= lp->last || hy_is_failed_try(lp->frame.outer));
    const hy_opcode reading = run_if_known(s, lp, first_node, end) ? HY_OP_NONE : HY_OP_FINAL;
    HY_EACH (v, lp->variables) {
        bool assigned = hy_is_set(v->before) || (surely_runs && hy_is_set(v->local->value));
        v->local->value = assigned ? read_variable(g, statement->at, v, reading, end) : (hy_value){0};
    }
    return true;
}

static void read_bounds(hy_scope *s, loop *lp) {
    lp->bounds[0] = hy_lower_whole(s, lp->statement->first, "bound");
    lp->bounds[1] = hy_lower_whole(s, lp->statement->last, "bound");
    lp->first = (int64_t)hy_code_op(&s->graph->code, lp->bounds[0])->value.f64;
    lp->last = (int64_t)hy_code_op(&s->graph->code, lp->bounds[1])->value.f64;
}

// Only a loop that the host runs is unrolled with a `while`.
static bool goes_on(hy_scope *s, const hy_formula *condition) {
    if (!condition) return true;
    int node = hy_value_as(s->graph, hy_lower(s, condition), HY_BOOL);
    const hy_op *truth = hy_code_op(&s->graph->code, node);
    if (!hy_op_is_known(truth))
        hy_reject_in(s, condition->at,
                     "in an 'until' or a [reducer], a 'while' can test only numbers and parameters");
    return truth->value.f64 != 0;
}

void hy_lower_loop(hy_scope *s, const hy_statement *statement, hy_block_lowering *lower_block) {
    hy_names *locals = &hy_own_locals(s)->by_name;
    if (hy_names_find(locals, statement->name))
        hy_reject_in(s, statement->at, "'%s' is in use already, so it cannot count this loop",
                     statement->name);
    bool on_host = s->context == HY_IN_CONSTANT || s->context == HY_IN_UNTIL;
    loop lp = {
        statement, lower_block, {s->loop, s->loop ? s->loop->depth + 1 : 1, statement->condition, on_host}};
    read_bounds(s, &lp);
    hy_count_operations(s->graph, statement->at, 1);
    lp.random_counter = s->random_counter;
    lp.random_calls = s->random_calls;
    lp.operations = s->graph->operations;
    lp.counter = hy_declare_local(s, statement->name, statement->at);
    lp.counter->is_counter = true;
    s->loops++;
    find_variables(s, &lp, statement->body);

    s->loop = &lp.frame;
    lp.frame.must_unroll |= !lp.frame.has_while && s->b->transforms->are_in(s->b, statement->body);
    while (!lp.frame.must_unroll && !try_rolled(s, &lp)) start_over(s, &lp);
    lp.frame.unrolling = lp.frame.must_unroll;
    for (int64_t count = lp.first; lp.frame.must_unroll && count <= lp.last; count++) {
        begin_iteration(s, &lp, hy_value_number(s->graph, (double)count));
        if (!goes_on(s, statement->condition)) break;
        hy_count_work(s->b, statement->at, 1);
        lower_block(s, statement->body);
    }
    s->loop = lp.frame.outer;
    s->random_counter = lp.random_counter;
    hy_names_put(s->graph->arena, locals, statement->name, NULL);
}
