#include "lower/keys/dimensions.h"

#include "base/hash.h"
#include "grid/made.h"
#include "grid/units.h"
#include "lower/formula/coordinates.h"
#include "lower/formula/expressions.h"
#include "lower/keys/keys.h"
#include "lower/keys/saving.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { MOST_VALUES = 1 << 24 };

static double number_in(hy_builder *b, hy_span text) {
    return hy_evaluate_number(b, hy_parse_formula(&b->reader, text));
}

static double coordinate_in(hy_builder *b, hy_span text, const hy_axis_values *axis) {
    double time;
    return hy_read_date(b, text, axis, &time) ? time : number_in(b, text);
}

// As numpy.linspace, if the steps reach the end but for rounding.
static void read_range(hy_builder *b, const hy_entry *entry, const hy_span sides[2], hy_axis_values *axis) {
    hy_span rest[2] = {sides[1]};
    const double step = hy_split_at_word(sides[1], "by", rest) ? number_in(b, rest[1]) : 1;
    const double first = coordinate_in(b, sides[0], axis), last = coordinate_in(b, rest[0], axis),
                 steps = (last - first) / step;
    if (!(steps >= 0 && steps < MOST_VALUES && isfinite(step)))
        hy_reject(&b->reader, entry->value, "steps of %s must lead from %s to %s, in at most 2^24 values",
                  hy_spell_number(step).text, hy_spell_number(first).text, hy_spell_number(last).text);
    const bool reaches = fabs(steps - rint(steps)) < 1e-7;
    axis->count = 1 + (int64_t)(reaches ? rint(steps) : floor(steps));
    axis->values = HY_NEW(b->arena, double, axis->count);
    for (int64_t n = 0; n < axis->count; n++) axis->values[n] = first + (double)n * step;
    if (reaches) axis->values[axis->count - 1] = last;
}

static void read_list(hy_builder *b, const hy_entry *entry, hy_axis_values *axis) {
    HY_LIST(double) values = {0};
    for (hy_span rest = hy_unbracket(entry->value), item; hy_next_item(&rest, ',', &item);) {
        hy_numbers numbers = {0};
        if (!hy_read_date(b, item, axis, &numbers.value))
            numbers = hy_evaluate_any(b, hy_parse_formula(&b->reader, item));
        for (int n = 0; n < HY_MAX(numbers.count, 1); n++) {
            const hy_numbers *own = numbers.count ? &numbers.items[n] : &numbers;
            if (numbers.is_complex || own->count || !isfinite(own->value))
                hy_reject(&b->reader, item, "the 'values' of a dimension are finite real numbers");
            HY_APPEND(b->arena, values, own->value);
        }
    }
    if (!values.count) hy_reject(&b->reader, entry->value, "'values' has no value");
    axis->values = values.at;
    axis->count = values.count;
}

static void copy_text(hy_builder *b, const hy_entry *entry, char *text, size_t size) {
    if (entry && (size_t)snprintf(text, size, "%s", hy_key_text(b, entry)) >= size)
        hy_reject(&b->reader, entry->value, "'%s' has at most %zu characters", entry->key, size - 1);
}

static void read_labels(hy_builder *b, const hy_section *section, hy_made_dimension *made) {
    hy_axis_values *axis = &made->coordinates;
    const hy_entry *units = hy_ini_entry(section, "units"),
                   *standard = hy_ini_entry(section, "attr.standard_name");
    const hy_attributes attributes = hy_read_attributes(b, section);
    if (!hy_ini_entry(section, "values") && (units || attributes.count))
        hy_reject(&b->reader, section->header,
                  "'units' and 'attr' describe the 'values' of a dimension, but '%s' has only a 'length'",
                  made->name);
    if (hy_ini_entry(section, "attr.bounds"))
        hy_reject(&b->reader, hy_ini_entry(section, "attr.bounds")->key_at,
                  "the attribute 'bounds' is kept for hyapp's own use");
    copy_text(b, units, axis->units, sizeof axis->units);
    copy_text(b, hy_ini_entry(section, "attr.calendar"), axis->calendar, sizeof axis->calendar);
    hy_time_units clock;
    if (units && hy_units_are_of_time(axis->units) && hy_axis_clock(axis, &clock))
        hy_reject(&b->reader, units->value, "these units do not go with the calendar '%s': %s",
                  axis->calendar[0] ? axis->calendar : "standard", hy_axis_clock(axis, &clock));
    axis->is_longitude = hy_are_longitudes(made->name, axis->units, standard ? hy_key_text(b, standard) : "");
    const char **texts = HY_NEW(b->arena, const char *, 2 * attributes.count + 1);
    made->attributes = texts;
    HY_EACH (attribute, attributes) {
        *texts++ = attribute->name;
        *texts++ = attribute->text;
    }
}

static void read_dimension(hy_builder *b, const hy_section *section) {
    const hy_span at = section->names.at[0];
    hy_made_dimension *made = HY_NEW(b->arena, hy_made_dimension, 1);
    made->name = hy_span_string(&b->reader, at);
    const hy_symbol *symbol = hy_names_find(&b->symbols, made->name);
    if (hy_names_find(&b->dimensions, made->name) || (symbol && symbol->kind == HY_SYMBOL_PARAMETER))
        hy_reject(&b->reader, at, "'%s' is %s already", made->name, symbol ? "a parameter" : "a dimension");
    const hy_entry *values = hy_ini_entry(section, "values"), *length = hy_ini_entry(section, "length");
    if (!values == !length)
        hy_reject(&b->reader, length ? length->key_at : section->header,
                  "a dimension has either 'values' or a 'length'");
    read_labels(b, section, made);
    hy_axis_values *axis = &made->coordinates;
    hy_span sides[2];
    if (!values)
        axis->count = hy_key_count(b, length, 1, 1);
    else if (hy_split_at_word(values->value, "to", sides))
        read_range(b, values, sides, axis);
    else
        read_list(b, values, axis);
    if (values) hy_count_work(b, at, (double)axis->count * 0x1p-8);
    hy_names_put(b->arena, &b->dimensions, made->name, made);
    HY_APPEND(b->arena, b->meanings,
              hy_arena_print(b->arena, "dimension %s %" PRId64 " %016" PRIx64 " %s %s", made->name,
                             axis->count,
                             values ? hy_hash_of(axis->values, (size_t)axis->count * sizeof(double)).low : 0,
                             axis->units, axis->calendar));
}

void hy_read_dimensions(hy_builder *b) {
    HY_EACH (section, b->program->ini->sections)
        if ((*section)->kind == HY_SECTION_DIMENSION) read_dimension(b, *section);
}

// The ARRAY of ARRAY.DIM; empty for any other item.
static hy_span model_of(hy_span item) {
    const char *code = item.document->code;
    int end = item.first;
    while (end < item.end && (isalnum((unsigned char)code[end]) || code[end] == '_')) end++;
    item.end =
        end < item.end && code[end] == '.' && !isdigit((unsigned char)code[item.first]) ? end : item.first;
    return item;
}

const hy_entry **hy_models_of_shape(hy_builder *b, const hy_entry *shape) {
    HY_LIST(const hy_entry *) models = {0};
    for (hy_span rest = hy_unbracket(shape->value), item; hy_next_item(&rest, ',', &item);) {
        if (!hy_span_length(model_of(item))) continue;
        hy_entry *model = HY_NEW(b->arena, hy_entry, 1);
        *model = (hy_entry){shape->key, shape->key_at, model_of(item), model_of(item)};
        HY_APPEND(b->arena, models, model);
    }
    HY_APPEND(b->arena, models, NULL);
    return models.at;
}

static bool is_dimension(hy_builder *b, hy_span item) {
    return hy_span_length(model_of(item)) || hy_names_find(&b->dimensions, hy_span_string(&b->reader, item));
}

// Gives its length.
static int64_t take_dimension(hy_builder *b, hy_span item, hy_source *dimensions, int axis) {
    const hy_made_dimension *made = hy_names_find(&b->dimensions, hy_span_string(&b->reader, item));
    if (made) {
        dimensions->derived[axis].made = made;
        dimensions->dimensions[axis] = hy_dimension_of_made(made);
        return made->coordinates.count;
    }
    const hy_span name = model_of(item), dimension = {item.document, name.end + 1, item.end};
    const hy_array *model = hy_array_of(b, hy_find_array(b, name, hy_span_string(&b->reader, name)));
    const int own = hy_require_axis(b, item, model, hy_span_string(&b->reader, dimension));
    dimensions->derived[axis] = hy_axis_origin_of(model->origin, own);
    dimensions->dimensions[axis] = model->origin->dimensions[own];
    return model->shape.length[own];
}

hy_source *hy_read_shape(hy_builder *b, const hy_entry *entry, hy_shape *shape) {
    bool has_names = false;
    hy_span item;
    for (hy_span rest = hy_unbracket(entry->value); hy_next_item(&rest, ',', &item);)
        has_names |= is_dimension(b, item);
    if (!has_names) {
        shape->axes = hy_key_counts(b, entry, 1, shape->length, HY_MAX_AXES);
        return NULL;
    }
    hy_source *dimensions = HY_NEW(b->arena, hy_source, 1);
    dimensions->is_derived = true;
    shape->axes = 0;
    for (hy_span rest = hy_unbracket(entry->value); hy_next_item(&rest, ',', &item); shape->axes++) {
        if (shape->axes == HY_MAX_AXES)
            hy_reject(&b->reader, item, "'shape' takes at most %d values", HY_MAX_AXES);
        shape->length[shape->axes] = is_dimension(b, item)
                                         ? take_dimension(b, item, dimensions, shape->axes)
                                         : hy_count_of(b, entry->key, hy_parse_formula(&b->reader, item), 1);
    }
    return dimensions;
}

void hy_name_axes(hy_array *array, hy_source *dimensions) {
    const hy_source *own = array->origin;
    for (int axis = 0; own && axis < array->shape.axes; axis++) {
        if (dimensions->dimensions[axis].name[0]) continue;
        dimensions->derived[axis] = hy_axis_origin_of(own, axis);
        dimensions->dimensions[axis] = own->dimensions[axis];
    }
    dimensions->aligns_by_position = own && own->aligns_by_position;
    array->origin = dimensions;
}
