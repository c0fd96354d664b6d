#include "lower/formula/braces.h"

#include "lower/formula/functions.h"
#include "lower/formula/loads.h"
#include "lower/value/operators.h"

#include <inttypes.h>
#include <string.h>

typedef struct {
    hy_scope *s;
    hy_lowering *lower;
    hy_span at;
    bool is_list; // else they are terms to combine
    hy_values values;
    int entries;
} collection;

static void check_count(const collection *c, double more) {
    if (c->is_list) hy_check_entries(c->s->graph, c->at, c->entries + more);
    if (c->values.count + more > HY_OPERATION_LIMIT)
        hy_reject_in(c->s, c->at, "this passes the limit of %d,000 terms; write a 'for' statement",
                     HY_OPERATION_LIMIT / 1000);
}

static void collect_item(collection *c, const hy_formula *item) {
    hy_graph *g = c->s->graph;
    hy_value value = c->lower(c->s, item);
    g->has_lists = true;
    hy_count_work(g->b, c->at, 1 + HY_WORK_PER_ITEM * hy_entry_count(value));
    check_count(c, c->is_list ? hy_entry_count(value) : 1);
    c->entries += c->is_list ? hy_entry_count(value) : 0;
    HY_APPEND(g->arena, c->values, value);
}

// Random numbers are drawn as in a `for` statement.
static void collect(collection *c, const hy_formula *item) {
    if (item->kind != HY_FORMULA_FOR) {
        collect_item(c, item);
        return;
    }
    hy_scope *s = c->s;
    const hy_formula *from = item->child, *to = from->next;
    const int64_t first = hy_whole_number(s, from->at, c->lower(s, from), "bound");
    int64_t last = hy_whole_number(s, to->at, c->lower(s, to), "bound");
    if (hy_is_failed_try(s->loop)) last = HY_MAX(first, last); // a bound may be a 0 in place of the real one
    check_count(c, (double)(last - first + 1));
    const int random_counter = s->random_counter, random_calls = s->random_calls;
    hy_argument counter = {item->name, .next = s->frame.counters};
    s->frame.counters = &counter;
    s->comprehensions++;
    for (int64_t count = first; count <= last; count++) {
        hy_count_work(s->b, c->at, 1);
        counter.value = hy_value_number(s->graph, (double)count);
        if (random_counter)
            s->random_counter =
                hy_code_apply(&s->graph->code, HY_OP_MIX, random_counter, counter.value.node, 0);
        s->random_calls = random_calls;
        collect(c, to->next);
    }
    s->frame.counters = counter.next;
    s->comprehensions--;
    s->random_counter = random_counter;
}

hy_value hy_lower_list(hy_scope *s, const hy_formula *list, hy_lowering *lower) {
    collection c = {s, lower, list->at, .is_list = true};
    check_count(&c, hy_formula_count(list->child));
    for (const hy_formula *item = list->child; item; item = item->next) collect(&c, item);
    if (!c.values.count)
        // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the parser refuses empty braces
        hy_reject_in(s, list->child->at, "this 'for' never runs, and a list needs at least one entry");
    return hy_list_of(s->graph, list->at, c.values.at, c.values.count);
}

static hy_value join_terms(const collection *c, hy_opcode opcode) {
    hy_graph *g = c->s->graph;
    hy_value value = c->values.at[0];
    for (int n = 1; n < c->values.count; n++) {
        value = hy_apply_binary(g, c->at, opcode, value, c->values.at[n]);
        hy_count_operations(g, c->at, !hy_is_known(g, value));
    }
    return value;
}

hy_value hy_combine_terms(hy_scope *s, const hy_formula *call, hy_lowering *lower) {
    enum { SUM, PROD, MEAN, MIN, MAX, MEDIAN };
    static const char *const names[] = {"sum", "prod", "mean", "min", "max", "median"};
    hy_graph *g = s->graph;
    int way = 0;
    while (way < HY_COUNT(names) && strcmp(names[way], call->name) != 0) way++;
    if (way == HY_COUNT(names) || hy_names_find(&s->b->functions, call->name))
        hy_reject_in(
            s, call->child->at,
            "'for' goes only with the built-in sum, prod, mean, min, max and median; to make a list, "
            "put braces around it");
    collection c = {s, lower, call->at};
    collect(&c, call->child);
    const int count = c.values.count;
    if (way == SUM) return hy_sum_terms(g, call->at, c.values.at, count);
    if (way == PROD) return count ? join_terms(&c, HY_OP_MULTIPLY) : hy_value_number(g, 1);
    if (!count) hy_reject_in(s, call->child->at, "this 'for' never runs, so there is no %s", call->name);
    if (way == MEAN)
        return hy_apply_binary(g, call->at, HY_OP_DIVIDE, join_terms(&c, HY_OP_ADD),
                               hy_value_number(g, count));
    if (way == MEDIAN) return hy_apply_builtin(s, call->at, hy_find_builtin(call->name), c.values.at, count);
    return join_terms(&c, way == MIN ? HY_OP_MINIMUM : HY_OP_MAXIMUM);
}

// The indices of a pick, from the outermost list inwards.
typedef struct {
    int count;
    int64_t index[HY_LIST_DEPTH_LIMIT + 1];
    hy_span at[HY_LIST_DEPTH_LIMIT + 1];
} path;

static void extend_path(hy_scope *s, const hy_formula *pick, hy_lowering *lower, path *way) {
    for (const hy_formula *item = pick->child->next; item; item = item->next) {
        hy_value value = lower(s, item);
        const bool is_flat = hy_is_list(value) && value.compound->depth == 1;
        for (int n = 0; n < (is_flat ? value.compound->count : 1) && way->count < HY_COUNT(way->index); n++) {
            way->at[way->count] = item->at;
            way->index[way->count++] =
                hy_whole_number(s, item->at, is_flat ? value.compound->items[n] : value, "pick");
        }
    }
}

static int index_within(hy_scope *s, const path *way, int level, int length) {
    const int64_t index = way->index[level];
    if (!length)
        hy_reject_in(s, way->at[level],
                     level ? "the list has no level left for this index"
                           : "braces pick from a list or among components, and this value has neither; "
                             "offsets go in [ ], and an element is at(u, x, y)");
    if (index >= 0 && index < length) return (int)index;
    if (s->untaken || hy_is_failed_try(s->loop)) return 0; // the value is not used
    hy_reject_in(s, way->at[level], "there is no entry %" PRId64 " in a list of %d: they count from 0 to %d",
                 index, length, length - 1);
}

static int length_of(hy_value value) { return hy_is_list(value) ? value.compound->count : 0; }

hy_value hy_pick_entry(hy_scope *s, const hy_formula *pick, hy_value list, hy_lowering *lower) {
    path way = {0};
    extend_path(s, pick, lower, &way);
    for (int level = 0; level < way.count; level++) {
        const int index = index_within(s, &way, level, length_of(list));
        list = list.compound->items[index];
    }
    return list;
}

hy_array_ref hy_pick_arrays(hy_scope *s, const hy_formula *pick, hy_array_ref ref, hy_lowering *lower) {
    path way = {0};
    extend_path(s, pick, lower, &way);
    for (int level = 0; level < way.count; level++)
        ref = hy_ref_item(&ref, index_within(s, &way, level, hy_ref_length(&ref)));
    return ref;
}

static hy_value replace_along(hy_scope *s, const path *way, int level, hy_value list, hy_value value) {
    if (level == way->count) {
        if (hy_is_list(value) || !hy_is_list(list)) return value;
        return hy_widen_to(s->graph, way->at[0], value, list);
    }
    const int index = index_within(s, way, level, length_of(list)), count = list.compound->count;
    hy_value *items = HY_NEW(s->graph->arena, hy_value, count);
    memcpy(items, list.compound->items, (size_t)count * sizeof *items);
    items[index] = replace_along(s, way, level + 1, items[index], value);
    return hy_list_of(s->graph, way->at[level], items, count);
}

static void follow_picks(hy_scope *s, const hy_formula *target, hy_lowering *lower, path *way) {
    if (target->kind != HY_FORMULA_PICK) return;
    follow_picks(s, target->child, lower, way);
    extend_path(s, target, lower, way);
}

hy_value hy_replace_entry(hy_scope *s, const hy_formula *target, hy_value list, hy_value value,
                          hy_lowering *lower) {
    path way = {0};
    follow_picks(s, target, lower, &way);
    return replace_along(s, &way, 0, list, value);
}
