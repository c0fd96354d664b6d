#include "lower/value/lists.h"

#include <stdio.h>
#include <string.h>

static hy_compound *new_compound(hy_graph *g, hy_span at, const hy_value *items, int count) {
    hy_count_work(g->b, at, count);
    hy_compound *made = hy_arena_allocate(g->arena, 1, sizeof *made + (size_t)count * sizeof *items);
    g->has_lists = true;
    made->count = count;
    made->entries = 1;
    memcpy(made->items, items, (size_t)count * sizeof *items);
    return made;
}

void hy_check_entries(hy_graph *g, hy_span at, double entries) {
    if (entries > HY_ENTRY_LIMIT)
        hy_reject(&g->b->reader, at, "this list passes the limit of %d entries in all", HY_ENTRY_LIMIT);
}

hy_value hy_list_of(hy_graph *g, hy_span at, const hy_value *items, int count) {
    for (int n = 1; n < count; n++)
        if (!hy_same_list_shape(items[0], items[n]))
            hy_reject(&g->b->reader, at,
                      "a list's entries have one shape, but entry 0 is %s, and entry %d is %s",
                      hy_spell_form(items[0]).text, n, hy_spell_form(items[n]).text);
    hy_check_entries(g, at, (double)count * hy_entry_count(items[0]));
    hy_compound *list = new_compound(g, at, items, count);
    list->entries = count * hy_entry_count(items[0]);
    list->depth = 1 + (items[0].compound ? items[0].compound->depth : 0);
    if (list->depth > HY_LIST_DEPTH_LIMIT)
        hy_reject(&g->b->reader, at, "these lists are nested deeper than the limit of %d",
                  HY_LIST_DEPTH_LIMIT);
    return (hy_value){.compound = list};
}

static hy_compound *new_pair(hy_graph *g, hy_span at, hy_value real, hy_value imaginary) {
    hy_value parts[2] = {real, imaginary};
    hy_type type = hy_type_promote(real.weak ? HY_BOOL : hy_value_type(g, real),
                                   imaginary.weak ? HY_BOOL : hy_value_type(g, imaginary));
    for (int n = 0; n < 2; n++) {
        parts[n].weak = real.weak && imaginary.weak;
        parts[n].node = hy_value_as(g, parts[n], parts[n].weak ? HY_F64 : type);
        hy_value_merge(g, at, &parts[n], parts[!n]);
    }
    return new_compound(g, at, parts, 2);
}

hy_value hy_complex(hy_graph *g, hy_span at, hy_value real, hy_value imaginary) {
    return (hy_value){.compound = new_pair(g, at, real, imaginary)};
}

hy_value hy_imaginary(hy_graph *g, hy_span at, hy_value zero, hy_value imaginary) {
    hy_compound *pair = new_pair(g, at, zero, imaginary);
    pair->imaginary = true;
    return (hy_value){.compound = pair};
}

bool hy_same_list_shape(hy_value a, hy_value b) {
    for (; hy_is_list(a) && hy_is_list(b); a = a.compound->items[0], b = b.compound->items[0])
        if (a.compound->count != b.compound->count) return false;
    return hy_is_list(a) == hy_is_list(b);
}

bool hy_holds_complex(hy_value value) {
    for (int n = 0; hy_is_list(value) && n < value.compound->count; n++)
        if (hy_holds_complex(value.compound->items[n])) return true;
    return hy_is_complex(value);
}

bool hy_is_known(const hy_graph *g, hy_value value) {
    for (int n = 0; value.compound && n < value.compound->count; n++)
        if (!hy_is_known(g, value.compound->items[n])) return false;
    return value.compound || hy_op_is_known(hy_code_op(&g->code, value.node));
}

hy_phrase hy_spell_form(hy_value value) {
    hy_phrase phrase;
    int length = snprintf(phrase.text, sizeof phrase.text, "%s",
                          hy_is_list(value)      ? "a list of"
                          : hy_is_complex(value) ? "a complex number"
                                                 : "one number");
    for (const char *times = ""; hy_is_list(value); value = value.compound->items[0], times = " x")
        length += snprintf(phrase.text + length, sizeof phrase.text - (size_t)length, "%s %d", times,
                           value.compound->count);
    return phrase;
}

hy_value hy_entry_at(hy_value value, int entry) {
    while (hy_is_list(value)) {
        const int each = value.compound->entries / value.compound->count;
        value = value.compound->items[entry / each];
        entry %= each;
    }
    return value;
}

static void append_parts(hy_graph *g, hy_value value, hy_values *parts) {
    if (!value.compound) HY_APPEND(g->arena, *parts, value);
    hy_count_work(g->b, g->at, value.compound ? value.compound->count : 0);
    for (int n = 0; value.compound && n < value.compound->count; n++)
        append_parts(g, value.compound->items[n], parts);
}

hy_values hy_parts_in(hy_graph *g, hy_value value) {
    hy_values parts = {0};
    append_parts(g, value, &parts);
    return parts;
}

static hy_value next_part(void *parts, hy_value *model) {
    (void)model;
    return *(*(const hy_value **)parts)++;
}

hy_value hy_join_like(hy_graph *g, hy_span at, hy_value model, const hy_value **parts) {
    return hy_map_parts(g, at, model, next_part, (void *)parts);
}

hy_value hy_value_summary(hy_graph *g, hy_span at, hy_value value) {
    hy_value all = {0};
    if (!value.compound) hy_value_merge(g, at, &all, value);
    for (int n = 0; value.compound && n < value.compound->count; n++)
        hy_value_merge(g, at, &all, hy_value_summary(g, at, value.compound->items[n]));
    return all;
}

// The first of the operands that is a list; or NULL. Rejects lists of different shapes.
static const hy_value *common_list(hy_graph *g, hy_span at, const hy_value *operands, int count) {
    const hy_value *list = NULL;
    for (int n = 0; n < count; n++) {
        const hy_value *each = &operands[n];
        if (!hy_is_list(*each)) continue;
        if (list && !hy_same_list_shape(*list, *each))
            hy_reject(&g->b->reader, at, "%s and %s do not go together: lists need the same shape",
                      hy_spell_form(*list).text, hy_spell_form(*each).text);
        list = each;
    }
    return list;
}

hy_value hy_map_entries(hy_graph *g, hy_span at, const hy_value *operands, int count, hy_entry_maker *make,
                        void *context) {
    const hy_value *list = common_list(g, at, operands, count);
    hy_value few[3], *own = count <= HY_COUNT(few) ? few : HY_NEW(g->arena, hy_value, count);
    if (!list) return make(context, count ? memcpy(own, operands, (size_t)count * sizeof *own) : own);
    hy_value *made = HY_NEW(g->arena, hy_value, list->compound->count);
    hy_count_work(g->b, at, list->compound->count * (double)count);
    for (int item = 0; item < list->compound->count; item++) {
        for (int n = 0; n < count; n++)
            own[n] = hy_is_list(operands[n]) ? operands[n].compound->items[item] : operands[n];
        int nodes = g->code.ops.count;
        made[item] = hy_map_entries(g, at, own, count, make, context);
        // The caller has counted the first.
        hy_count_operations(g, at, item && nodes < g->code.ops.count && !hy_is_known(g, made[item]));
    }
    return hy_list_of(g, at, made, list->compound->count);
}

hy_value hy_map_parts(hy_graph *g, hy_span at, hy_value value, hy_entry_maker *make, void *context) {
    if (!value.compound) return make(context, &value);
    hy_value *made = HY_NEW(g->arena, hy_value, value.compound->count);
    for (int n = 0; n < value.compound->count; n++)
        made[n] = hy_map_parts(g, at, value.compound->items[n], make, context);
    return hy_is_list(value) ? hy_list_of(g, at, made, value.compound->count)
                             : hy_complex(g, at, made[0], made[1]);
}
