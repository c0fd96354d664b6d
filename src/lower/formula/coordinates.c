#include "lower/formula/coordinates.h"

#include "grid/calendar.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { COORD, FUNCTIONS = 6 };
static const char *const names[FUNCTIONS] = {"coord", "year", "month", "day", "hour", "dayofyear"};

static int function_named(const char *name) {
    int function = FUNCTIONS - 1;
    while (function >= 0 && strcmp(name, names[function]) != 0) function--;
    return function;
}

bool hy_is_coordinate_function(const char *name) { return function_named(name) >= 0; }
bool hy_is_calendar_function(const char *name) { return function_named(name) > COORD; }

void hy_offer_coordinate_functions(hy_guess *guess) {
    for (int n = 0; n < FUNCTIONS; n++) hy_guess_offer(guess, names[n]);
}

static const hy_dimension *dimension_of(const hy_array *array, int axis) {
    static const hy_dimension unknown;
    const hy_source *origin = array->origin ? array->origin : array->source;
    return origin ? &origin->dimensions[axis] : &unknown;
}

int hy_axis_named(const hy_array *array, const char *name) {
    for (int axis = 0; axis < array->shape.axes; axis++)
        if (!strcmp(dimension_of(array, axis)->name, name)) return axis;
    return -1;
}

// "its dimensions are time, lat", with the nearest to `word`.
static const char *list_dimensions(hy_scope *s, const hy_array *array, const char *word) {
    hy_guess guess = {.word = word};
    const char *list = NULL;
    for (int axis = 0; axis < array->shape.axes; axis++) {
        const char *name = dimension_of(array, axis)->name;
        if (!name[0]) continue;
        hy_guess_offer(&guess, name);
        list = hy_arena_print(s->b->arena, "%s%s%s", list ? list : "its dimensions are ", list ? ", " : "",
                              name);
    }
    if (list) return hy_arena_print(s->b->arena, "%s%s", list, hy_guess_hint(&guess).text);
    return "dimensions come from an array's file, or from the array that it is 'like'";
}

static int named_axis(hy_scope *s, const hy_formula *dimension, const hy_array *array) {
    int axis = hy_axis_named(array, dimension->name);
    if (axis < 0)
        hy_reject_in(s, dimension->at, "'%s' has no dimension '%.100s'; %s", array->name, dimension->name,
                     list_dimensions(s, array, dimension->name));
    if (!dimension_of(array, axis)->has_coordinates)
        hy_reject_in(s, dimension->at, "the dimension '%s' of '%s' has no numbers as its coordinates",
                     dimension->name, array->name);
    return axis;
}

// Of several, such as a forecast's start and its time, the one that is named so.
static int find_time(hy_scope *s, const hy_formula *call, const hy_array *array, bool auxiliary) {
    int found = -1, other = -1;
    for (int axis = 0; axis < array->shape.axes; axis++) {
        const hy_dimension *own = dimension_of(array, axis);
        if (!(auxiliary ? own->time[0] : own->is_time)) continue;
        if (!strcmp(own->name, "time")) return axis;
        *(found < 0 ? &found : &other) = axis;
    }
    if (other >= 0)
        hy_reject_in(s, call->at, "'%s' has two dimensions of time, '%s' and '%s'; 'select' can drop one",
                     array->name, dimension_of(array, found)->name, dimension_of(array, other)->name);
    return found;
}

static int time_axis(hy_scope *s, const hy_formula *call, const hy_array *array) {
    int found = find_time(s, call, array, false);
    if (found < 0) found = find_time(s, call, array, true);
    if (found < 0)
        hy_reject_in(s, call->at,
                     "%s() needs a time coordinate, with units such as 'days since 2000-01-01', and '%s' has "
                     "none; %s",
                     call->name, array->name, list_dimensions(s, array, ""));
    return found;
}

// 0.3.0 took a time as it was stamped and stored.
static void note_change(const hy_source *source) {
    hy_source *own = (hy_source *)source; // it is the builder's
    if (!own->reads_otherwise)
        own->reads_otherwise = "has times that count within their bounds, or are rounded to their precision";
}

static void take_part_of_dates(hy_scope *s, const hy_formula *call, const hy_array *array,
                               const hy_source *source, const hy_axis_values *times) {
    hy_time_units clock;
    const char *fault = hy_axis_clock(times, &clock);
    if (fault)
        hy_reject_in(s, call->at, "the times of '%s' have the units '%s' and the calendar '%s': %s",
                     array->name, times->units, times->calendar[0] ? times->calendar : "standard", fault);
    for (int64_t n = 0; n < times->count; n++) {
        double part = hy_date_part(call->name, clock.calendar, hy_axis_moment(times, &clock, n));
        if (isnan(part))
            hy_reject_in(
                s, call->at,
                "the time of '%s' at index %" PRId64 " is %s, which is no date; a slice can leave it out",
                array->name, n, isnan(times->values[n]) ? "missing" : hy_spell_number(times->values[n]).text);
        if (clock.form == HY_TIME_IN_SECONDS &&
            part != hy_date_part(call->name, clock.calendar,
                                 clock.epoch + times->values[n] * clock.seconds + 1e-5L))
            note_change(source);
        times->values[n] = part;
    }
}

static int add_field(hy_scope *s, const hy_formula *call, const hy_array *array, int axis, const char *key) {
    hy_builder *b = s->b;
    const hy_dimension *dimension = dimension_of(array, axis);
    bool of_time = hy_is_calendar_function(call->name);
    hy_axis_values read;
    hy_error error = {0};
    hy_axis_origin from = hy_axis_origin_of(array->origin ? array->origin : array->source, axis);
    if (from.groups)
        read = (hy_axis_values){from.groups->keys, .count = from.groups->count};
    else if (!b->read_axis(b->read_context, from.source, from.axis, of_time && !dimension->is_time, &read,
                           &error))
        hy_reject_in(s, call->at, "%s", error.message);
    if (of_time) take_part_of_dates(s, call, array, from.source, &read);
    hy_shape shape = {array->shape.axes, {1, 1, 1, 1}};
    shape.length[axis] = read.count;
    hy_source *origin = HY_NEW(b->arena, hy_source, 1);
    origin->is_derived = true;
    origin->derived[axis] = from;
    origin->dimensions[axis] = *dimension;
    origin->aligns_by_position = (array->origin ? array->origin : array->source)->aligns_by_position;
    return hy_array_add(b, (hy_array){array->name, key, HY_F64, shape, .hidden = true, .origin = origin,
                                      .values = read.values, .values_axis = axis});
}

int hy_coordinate_field(hy_scope *s, const hy_formula *call, const hy_array *array) {
    bool of_time = hy_is_calendar_function(call->name);
    const hy_formula *dimension = array ? call->child->next : NULL;
    if (of_time && (!array || dimension))
        hy_reject_in(s, call->at, "%s() takes the name of an array, and reads its time coordinate",
                     call->name);
    if (!of_time && (!dimension || dimension->next || dimension->kind != HY_FORMULA_NAME))
        hy_reject_in(s, call->at, "coord() takes the name of an array, then that of one of its dimensions");
    int axis = of_time ? time_axis(s, call, array) : named_axis(s, dimension, array);
    const char *key = hy_arena_print(s->b->arena, "%s/%s/%d", array->name, call->name, axis);
    int *field = hy_names_find(&s->b->coordinate_fields, key);
    if (field) return *field;
    field = HY_NEW(s->b->arena, int, 1);
    *field = add_field(s, call, array, axis, key);
    hy_names_put(s->b->arena, &s->b->coordinate_fields, key, field);
    return *field;
}

hy_value hy_coordinate_typed(hy_scope *s, const hy_formula *call, int field, hy_value load) {
    const hy_array *own = s->b->program->arrays.at[field];
    load.weak = hy_is_calendar_function(call->name) || own->origin->derived[own->values_axis].groups;
    return load.weak ? load : hy_value_cast(s->graph, load, dimension_of(own, own->values_axis)->type);
}
