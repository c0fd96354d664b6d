#include "lower/value/tables.h"

#include "lower/graph/versions.h"
#include "lower/value/complex.h"

static double number_in(hy_graph *g, hy_value known) {
    int node = hy_value_as(g, known, HY_F64);
    return hy_code_op(&g->code, node)->value.f64;
}

hy_numbers hy_numbers_of(hy_graph *g, hy_value known) {
    const hy_compound *compound = known.compound;
    if (!compound) return (hy_numbers){number_in(g, known)};
    hy_count_work(g->b, g->at, compound->count);
    hy_numbers *items = HY_NEW(g->b->arena, hy_numbers, compound->count);
    for (int n = 0; n < compound->count; n++) items[n] = hy_numbers_of(g, compound->items[n]);
    return (hy_numbers){0, hy_is_complex(known), compound->imaginary, compound->count, items};
}

static hy_value table_value(hy_graph *g, hy_span at, const hy_numbers *numbers) {
    if (!numbers->count) {
        hy_value entry = hy_value_number(g, numbers->value);
        entry.from_table = true;
        entry.vanishes = numbers->value == 0;
        return entry;
    }
    hy_value *items = HY_NEW(g->arena, hy_value, numbers->count);
    for (int n = 0; n < numbers->count; n++) items[n] = table_value(g, at, &numbers->items[n]);
    if (!numbers->is_complex) return hy_list_of(g, at, items, numbers->count);
    items[0].vanishes = items[1].vanishes = items[0].vanishes && items[1].vanishes;
    return (numbers->imaginary ? hy_imaginary : hy_complex)(g, at, items[0], items[1]);
}

hy_value hy_parameter_value(hy_graph *g, hy_span at, const char *name, const hy_numbers *numbers) {
    if (!numbers->is_complex) return table_value(g, at, numbers);
    hy_value real = hy_value_parameter(g, name, numbers->items[0].value);
    hy_value imaginary =
        hy_value_parameter(g, hy_arena_print(g->arena, "imag(%s)", name), numbers->items[1].value);
    return (numbers->imaginary ? hy_imaginary : hy_complex)(g, at, real, imaginary);
}

typedef struct {
    hy_graph *g;
    const char *name;
    hy_element element;
    hy_shape shape;
} lookup;

// Without a read from memory, steps can be fused. An offset would not take the boundary, so the index must
// not follow the cell's own.
enum { LONGEST_CHOICE = 8 };

static hy_value choose_among(hy_graph *g, const hy_element *element, const double *values, int count) {
    const hy_value index = hy_checked_index(g, element);
    hy_value value = hy_value_number(g, values[0]);
    for (int n = count > 1; n < count; n++) {
        hy_value is_it = hy_binary(g, element->at, HY_OP_EQUAL, index, hy_value_number(g, n));
        value = hy_select(g, element->at, is_it, hy_value_number(g, values[n]), value);
    }
    value.from_data = true;
    return value;
}

static hy_value read_part(const lookup *l, const hy_value *entries, bool imaginary) {
    hy_graph *g = l->g;
    const int count = (int)hy_shape_cells(&l->shape);
    double *values = HY_NEW(g->b->arena, double, count);
    hy_count_work(g->b, l->element.at, count / 8.0);
    for (int n = 0; n < count; n++)
        values[n] = number_in(g, imaginary ? hy_imaginary_part(g, entries[n]) : hy_real_part(entries[n]));
    hy_element element = l->element;
    element.version = hy_version_current(
        g, hy_field_of_values(g->b, l->name, (hy_array){l->name, .shape = l->shape, .values = values}));
    const bool is_short =
        count <= LONGEST_CHOICE && l->shape.axes == 1 && !element.interpolates && !element.index[0].has_index;
    hy_value value = is_short ? choose_among(g, &element, values, count) : hy_gather(g, &element);
    if (!hy_real_part(entries[0]).weak)
        return hy_value_cast(g, value, hy_value_type(g, hy_real_part(entries[0])));
    value.weak = true;
    return value;
}

static hy_value read_entry(void *context, hy_value *entries) {
    const lookup *l = context;
    bool is_complex = false;
    for (int64_t n = 0; n < hy_shape_cells(&l->shape); n++) is_complex |= hy_is_complex(entries[n]);
    hy_value real = read_part(l, entries, false);
    return is_complex ? hy_complex(l->g, l->element.at, real, read_part(l, entries, true)) : real;
}

static void collect_items(hy_graph *g, hy_value list, int axes, hy_values *items) {
    if (!axes) HY_APPEND(g->arena, *items, list);
    for (int n = 0; axes && n < list.compound->count; n++)
        collect_items(g, list.compound->items[n], axes - 1, items);
}

hy_value hy_read_table(hy_graph *g, const char *name, hy_value table, const hy_element *element, int axes) {
    lookup l = {g, name, *element};
    for (hy_value list = table; l.shape.axes < axes; list = list.compound->items[0])
        l.shape.length[l.shape.axes++] = list.compound->count;
    hy_values items = {0};
    collect_items(g, table, axes, &items);
    hy_count_work(g->b, element->at, items.count);
    return hy_map_entries(g, element->at, items.at, items.count, read_entry, &l);
}
