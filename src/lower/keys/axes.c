#include "lower/keys/axes.h"

#include "lower/formula/dimensions.h"
#include "lower/keys/keys.h"

#include <string.h>
#include <strings.h>

static hy_given_axis read_item(hy_builder *b, const hy_formula *item) {
    const hy_symbol *symbol = item->kind == HY_FORMULA_NAME ? hy_names_find(&b->symbols, item->name) : NULL;
    const bool is_parameter = symbol && symbol->kind == HY_SYMBOL_PARAMETER;
    if (item->kind == HY_FORMULA_NAME && !is_parameter && strcasecmp(item->name, "true") != 0 &&
        strcasecmp(item->name, "false") != 0)
        return (hy_given_axis){item->at, item->name};
    return (hy_given_axis){item->at, is_parameter && hy_is_bare_name(item) ? item->name : NULL, true,
                           hy_count_of(b, "axis", item, -HY_MAX_AXES)};
}

hy_given_axes hy_read_reduce_axes(hy_builder *b, const hy_entry *key) {
    hy_given_axes axes = {0};
    for (const hy_formula *item = hy_parse_list(&b->reader, key->value); item; item = item->next) {
        if (axes.count == HY_MAX_AXES)
            hy_reject(&b->reader, item->at, "'axis' takes at most %d values", HY_MAX_AXES);
        HY_APPEND(b->arena, axes, read_item(b, item));
    }
    return axes;
}

typedef struct {
    hy_builder *b;
    const char *sought;
    int axes;
    hy_named_axes names;
    bool is_found;
} search;

// The first array that has the dimension decides, since a function may read a later one through at().
static void add_names(void *context, const hy_array *array) {
    search *s = context;
    if (s->is_found || !array->origin) return;
    for (int own = HY_MAX(0, array->shape.axes - s->axes); own < array->shape.axes; own++) {
        const char *name = array->origin->dimensions[own].name;
        HY_APPEND(s->b->arena, s->names, (hy_named_axis){name, own + s->axes - array->shape.axes});
        s->is_found |= !strcmp(name, s->sought);
    }
}

static void search_statements(search *s, const hy_statement *first) {
    for (const hy_statement *statement = first; statement; statement = statement->next) {
        hy_visit_aligned_arrays(s->b, statement->targets, add_names, s);
        hy_visit_aligned_arrays(s->b, statement->value, add_names, s);
        search_statements(s, statement->body);
    }
}

int hy_read_scan_axis(hy_builder *b, const hy_entry *key, const hy_shape *shape, const hy_statement *first) {
    const hy_given_axis given = read_item(b, hy_parse_formula(&b->reader, key->value));
    search s = {b, given.name, shape->axes};
    if (given.name) search_statements(&s, first);
    return hy_find_axis(b, given, shape, &s.names, "this [scan]");
}
