#include "lower/formula/loops.h"

#include "lower/formula/expressions.h"
#include "lower/formula/locals.h"
#include "lower/formula/names.h"

#include <string.h>

// A local that a loop assigns.
typedef struct {
    hy_local *local;
    hy_value before; // no node if the loop is first to assign it
    hy_value within; // its type, and all that is known of it, as any iteration begins
    int node;        // its HY_OP_VARIABLE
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
        for (const hy_formula *target = statement->targets; target && target->kind == HY_FORMULA_NAME;
             target = target->next) {
            // An argument that the loop assigns enters it with the caller's value.
            bool is_argument = !hy_find_function_local(s, target->name) && hy_find_argument(s, target->name);
            hy_value given = is_argument ? hy_lower(s, target) : (hy_value){0};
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

// Whether an outer loop is about to be lowered again, unrolled. Until then this loop's bounds may be a 0 that
// hy_lower_whole gave in their place.
static bool is_within_failed_try(const loop *lp) {
    for (const hy_loop *outer = lp->frame.outer; outer; outer = outer->outer)
        if (outer->must_unroll && !outer->unrolling) return true;
    return false;
}

// Lowers the loop without unrolling it. False if it must be tried again.
static bool try_rolled(hy_scope *s, loop *lp) {
    hy_code *code = &s->graph->code;
    const hy_statement *statement = lp->statement;
    hy_count_work(s->b, s->graph->at, 2 * (1 + lp->variables.count));
    for (int n = 0; n < lp->variables.count; n++) {
        loop_variable *v = &lp->variables.at[n];
        if (!v->before.node) continue;
        hy_type type = hy_value_real_type(s->graph, v->within);
        v->node = hy_code_add(code, (hy_op){HY_OP_VARIABLE, type, {hy_value_as(s->graph, v->before, type)}});
    }
    double bound = fmax(fabs((double)lp->first), fabs((double)lp->last)) + 1;
    int head = hy_code_add(code, (hy_op){HY_OP_LOOP,
                                         HY_F64,
                                         {lp->bounds[0], lp->bounds[1]},
                                         .whole_below = bound <= 0x1p52 ? bound : 0});
    for (int n = 0; n < lp->variables.count; n++) {
        loop_variable *v = &lp->variables.at[n];
        if (!v->before.node) continue;
        v->local->value = v->within;
        v->local->value.node = hy_code_apply(code, HY_OP_CURRENT, v->node, head, 0);
    }
    begin_iteration(s, lp, (hy_value){.node = head, .weak = true, .counter = lp->frame.depth});

    hy_value condition = {0};
    int effect = head;
    if (statement->condition) {
        condition = hy_lower(s, statement->condition);
        effect = hy_code_add(code, (hy_op){HY_OP_WHILE,
                                           HY_BOOL,
                                           {hy_value_as(s->graph, condition, HY_BOOL), head},
                                           .margin = condition.fixed});
    }
    int guard = s->graph->guard;
    if (statement->condition)
        s->graph->guard = hy_both(s->graph, guard, hy_value_as(s->graph, condition, HY_BOOL));
    lp->lower_block(s, statement->body);
    s->graph->guard = guard;

    bool widened = false;
    for (int n = 0; n < lp->variables.count; n++) {
        loop_variable *v = &lp->variables.at[n];
        hy_value left = v->local->value;
        if (!left.node) continue;
        hy_value_merge(s->graph, statement->at, &left, condition);
        left.counter = HY_MIN(left.counter, lp->frame.depth - 1);
        if (v->before.node) {
            widened |= widen(s, statement->at, &v->within, left);
        } else {
            v->within = left;
            v->node = hy_code_add(code, (hy_op){HY_OP_VARIABLE, hy_value_real_type(s->graph, left)});
        }
        effect = hy_code_apply(code, HY_OP_ASSIGN, v->node,
                               hy_value_as(s->graph, left, hy_code_op(code, v->node)->type), effect);
    }
    int end = hy_code_apply(code, HY_OP_END, effect, 0, 0);
    bool surely_runs = !statement->condition && (lp->first <= lp->last || is_within_failed_try(lp));
    for (int n = 0; n < lp->variables.count; n++) {
        loop_variable *v = &lp->variables.at[n];
        bool assigned = v->before.node || (surely_runs && v->local->value.node);
        v->local->value = v->within;
        v->local->value.needs_kernel = true;
        v->local->value.node = assigned ? hy_code_apply(code, HY_OP_FINAL, v->node, end, 0) : 0;
    }
    return !widened && !lp->frame.must_unroll;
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
