#include "lower/formula/coordinates.h"

#include "grid/made.h"
#include "grid/units.h"
#include "lower/axes/host.h"
#include "lower/axes/positions.h"
#include "lower/formula/dimensions.h"
#include "lower/formula/names.h"
#include "lower/graph/indexing.h"
#include "lower/graph/versions.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

// The periods are in the order of hy_period_length.
enum { COORD, FIRST_PERIOD = 7, FUNCTIONS = 11 };
static const char *const names[FUNCTIONS] = {"coord",  "year", "month",  "day",     "hour", "dayofyear",
                                             "season", "days", "months", "seasons", "years"};

static int function_named(const char *name) {
    int function = FUNCTIONS - 1;
    while (function >= 0 && strcmp(name, names[function]) != 0) function--;
    return function;
}

bool hy_is_coordinate_function(const char *name) { return function_named(name) >= 0; }
static bool is_calendar_function(const char *name) { return function_named(name) > COORD; }
bool hy_is_part_of_date(const char *name) {
    return is_calendar_function(name) && function_named(name) < FIRST_PERIOD;
}

void hy_offer_coordinate_functions(hy_guess *guess) {
    for (int n = 0; n < FUNCTIONS; n++) hy_guess_offer(guess, names[n]);
    hy_guess_offer(guess, "position");
}

static const hy_dimension *dimension_of(const hy_array *array, int axis) {
    static const hy_dimension unknown;
    return array->origin ? &array->origin->dimensions[axis] : &unknown;
}

static int axis_named(const hy_array *array, const char *name) {
    for (int axis = 0; axis < array->shape.axes; axis++)
        if (!strcmp(dimension_of(array, axis)->name, name)) return axis;
    return -1;
}

// "its dimensions are time, lat", with the nearest to `word`.
static const char *list_dimensions(hy_builder *b, const hy_array *array, const char *word) {
    hy_guess guess = {.word = word};
    const char *list = NULL;
    for (int axis = 0; axis < array->shape.axes; axis++) {
        const char *name = dimension_of(array, axis)->name;
        if (!name[0]) continue;
        hy_guess_offer(&guess, name);
        list =
            hy_arena_print(b->arena, "%s%s%s", list ? list : "its dimensions are ", list ? ", " : "", name);
    }
    if (list) return hy_arena_print(b->arena, "%s%s", list, hy_guess_hint(&guess).text);
    return HY_WHENCE_DIMENSIONS;
}

int hy_require_axis(hy_builder *b, hy_span at, const hy_array *array, const char *name) {
    int axis = axis_named(array, name);
    if (axis < 0)
        hy_reject(&b->reader, at, "'%s' has no dimension '%.100s'; %s", array->name, name,
                  list_dimensions(b, array, name));
    return axis;
}

// A function's argument may pass the name in. But one that has a value does not hide a dimension of the
// array.
static int axis_with_coordinates(hy_scope *s, const hy_formula *dimension, const hy_array *array) {
    const hy_argument *argument = hy_passed_argument(s, dimension);
    if (argument && argument->written->kind == HY_FORMULA_NAME &&
        (hy_holds_dimensions(argument) || axis_named(array, dimension->name) < 0))
        dimension = argument->written;
    int axis = hy_require_axis(s->b, dimension->at, array, dimension->name);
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
                     call->name, array->name, list_dimensions(s->b, array, ""));
    return found;
}

// 0.3.0 took a time as it was stamped and stored.
static void note_change(const hy_source *source) {
    hy_source *own = (hy_source *)source; // it is the builder's
    if (!own->reads_otherwise)
        own->reads_otherwise = "has times that count within their bounds, or are rounded to their precision";
}

// For the caller to keep and to change.
static hy_axis_values read_coordinates(hy_scope *s, hy_span at, hy_axis_origin from, bool auxiliary) {
    hy_builder *b = s->b;
    hy_axis_values read;
    hy_error error = {0};
    if (from.made) {
        read = from.made->coordinates;
        read.values =
            memcpy(HY_NEW(b->arena, double, read.count), read.values, (size_t)read.count * sizeof(double));
    } else if (!b->read_axis(b->read_context, from.source, from.axis, auxiliary, &read, &error)) {
        hy_reject_in(s, at, "%s", error.message);
    }
    return read;
}

static hy_time_units require_dates(hy_scope *s, hy_span at, const hy_array *array,
                                   const hy_axis_values *times) {
    hy_time_units clock;
    const char *fault = hy_axis_clock(times, &clock);
    if (fault)
        hy_reject_in(s, at, "the times of '%s' have the units '%s' and the calendar '%s': %s", array->name,
                     times->units, times->calendar[0] ? times->calendar : "standard", fault);
    for (int64_t n = 0; n < times->count; n++)
        if (isnan(hy_axis_moment(times, &clock, n)))
            hy_reject_in(
                s, at,
                "the time of '%s' at index %" PRId64 " is %s, which is no date; a slice can leave it out",
                array->name, n, isnan(times->values[n]) ? "missing" : hy_spell_number(times->values[n]).text);
    return clock;
}

static void take_part_of_dates(const char *name, const hy_source *source, const hy_axis_values *times,
                               const hy_time_units *clock) {
    for (int64_t n = 0; n < times->count; n++) {
        double part = hy_date_part(name, clock->calendar, hy_axis_moment(times, clock, n));
        if (source && clock->form == HY_TIME_IN_SECONDS &&
            part !=
                hy_date_part(name, clock->calendar, clock->epoch + times->values[n] * clock->seconds + 1e-5L))
            note_change(source);
        times->values[n] = part;
    }
}

static int add_field(hy_scope *s, const hy_formula *call, const hy_array *array, int axis, const char *key) {
    hy_builder *b = s->b;
    const hy_dimension *dimension = dimension_of(array, axis);
    const int function = function_named(call->name);
    const hy_axis_origin from = hy_axis_origin_of(array->origin, axis);
    const hy_axis_values read = read_coordinates(s, call->at, from, function > COORD && !dimension->is_time);
    const hy_time_units clock =
        function > COORD ? require_dates(s, call->at, array, &read) : (hy_time_units){0};
    if (function >= FIRST_PERIOD)
        hy_names_put(b->arena, &b->periods, key,
                     hy_resample(dimension->is_time ? dimension->name : "time", &read,
                                 (hy_period_length)(function - FIRST_PERIOD), b->arena));
    else if (function > COORD)
        take_part_of_dates(call->name, from.source, &read, &clock);
    hy_shape shape = {array->shape.axes, {1, 1, 1, 1}};
    shape.length[axis] = read.count;
    hy_source *origin = HY_NEW(b->arena, hy_source, 1);
    origin->is_derived = true;
    origin->derived[axis] = from;
    origin->dimensions[axis] = *dimension;
    origin->aligns_by_position = array->origin->aligns_by_position;
    return hy_array_add(b, (hy_array){array->name, key, HY_F64, shape, .hidden = true, .origin = origin,
                                      .values = read.values, .values_axis = axis});
}

int hy_coordinate_field(hy_scope *s, const hy_formula *call, const hy_array *array) {
    bool of_time = is_calendar_function(call->name);
    const hy_formula *dimension = array ? call->child->next : NULL;
    if (of_time && (!array || dimension))
        hy_reject_in(s, call->at, "%s() takes the name of an array, and reads its time coordinate",
                     call->name);
    if (!of_time && (!dimension || dimension->next || dimension->kind != HY_FORMULA_NAME))
        hy_reject_in(s, call->at, "coord() takes the name of an array, then that of one of its dimensions");
    int axis = of_time ? time_axis(s, call, array) : axis_with_coordinates(s, dimension, array);
    const char *key = hy_arena_print(s->b->arena, "%s/%s/%d", array->name, call->name, axis);
    int *field = hy_names_find(&s->b->host_fields, key);
    if (field) return *field;
    field = HY_NEW(s->b->arena, int, 1);
    *field = add_field(s, call, array, axis, key);
    hy_names_put(s->b->arena, &s->b->host_fields, key, field);
    return *field;
}

hy_value hy_coordinate_typed(hy_scope *s, const hy_formula *call, int field, hy_value load) {
    const hy_array *own = s->b->program->arrays.at[field];
    const hy_made_dimension *made = own->origin->derived[own->values_axis].made;
    load.weak = is_calendar_function(call->name) || (made && made->holds_keys);
    return load.weak ? load : hy_value_cast(s->graph, load, dimension_of(own, own->values_axis)->type);
}

// The field that the value is, if it is a plain coord(); or NULL.
static const hy_array *plain_coordinates(hy_scope *s, hy_value value) {
    const hy_op *op = hy_code_op(&s->graph->code, value.node);
    if (op->opcode == HY_OP_CAST) op = hy_code_op(&s->graph->code, op->operand[0]);
    const hy_array *field = hy_host_field(s->graph, op);
    return field && strstr(field->key, "/coord/") ? field : NULL;
}

// Times are brought to the units of those that are looked for. Other units must agree.
static void meet_units(hy_scope *s, hy_span at, const hy_axis_values *marks, const hy_array *sought) {
    const hy_axis_values other =
        read_coordinates(s, at, hy_axis_origin_of(sought->origin, sought->values_axis), false);
    hy_time_units own_clock, other_clock;
    if (!hy_axis_clock(marks, &own_clock) && !hy_axis_clock(&other, &other_clock)) {
        if (!hy_calendars_agree(own_clock.calendar, other_clock.calendar))
            hy_reject_in(s, at, "these times are of another calendar than those that position() looks among");
        if (strcmp(marks->units, other.units) != 0)
            hy_times_convert(marks->values, marks->count, &own_clock, &other_clock);
    } else if (marks->units[0] && other.units[0] && !hy_units_agree(marks->units, other.units) &&
               !(marks->is_longitude && other.is_longitude) && strcmp(marks->units, "degrees") != 0 &&
               strcmp(other.units, "degrees") != 0) {
        hy_reject_in(s, at,
                     "these coordinates are in '%s', but position() looks among some in '%s'; multiply them "
                     "by the factor between the two",
                     other.units, marks->units);
    }
}

bool hy_read_date(hy_builder *b, hy_span text, const hy_axis_values *axis, double *time) {
    const char *date = hy_span_string(&b->reader, text), *digits = "0123456789";
    if (strspn(date, digits) != 4 || date[4] != '-' || strspn(date + 5, digits) != 2 ||
        (date[7] && date[7] != '-'))
        return false;
    hy_time_units clock;
    hy_period period;
    if (hy_axis_clock(axis, &clock))
        hy_reject(
            &b->reader, text,
            "this looks like a date, but the dimension has no units such as 'days since 2000-01-01'; for "
            "a difference, put spaces around the minus");
    if (!hy_period_read(clock.calendar, date, &period))
        hy_reject(&b->reader, text, "'%.100s' is no date of the calendar '%s'", date,
                  axis->calendar[0] ? axis->calendar : "standard");
    *time = hy_time_of(&clock, period.first);
    return true;
}

// A formula's place is its first word. This is the text of a chain up to its last number, if only numbers
// come before that.
static hy_span leading_numbers(const hy_formula *formula) {
    hy_span text = formula->at;
    for (const hy_formula *item = formula->kind == HY_FORMULA_CHAIN ? formula->child : NULL;
         item && item->kind == HY_FORMULA_NUMBER; item = item->next)
        text.end = item->at.end;
    return text;
}

hy_value hy_position(hy_scope *s, const hy_formula *call, const hy_array *array, hy_value x) {
    const hy_formula *dimension = call->child->next;
    if (!array || dimension->kind != HY_FORMULA_NAME)
        hy_reject_in(
            s, call->at,
            "position() takes the name of an array, that of one of its dimensions, and a coordinate");
    const int axis = axis_with_coordinates(s, dimension, array);
    const hy_axis_values marks = read_coordinates(s, call->at, hy_axis_origin_of(array->origin, axis), false);
    hy_count_work(s->b, call->at, (double)marks.count * 0x1p-10);
    double time;
    if (hy_read_date(s->b, leading_numbers(dimension->next), &marks, &time)) {
        for (const hy_formula *item = dimension->next->child; item; item = item->next)
            if (item->kind != HY_FORMULA_NUMBER) hy_reject_in(s, item->at, "a date stands by itself");
        x = hy_value_parameter(s->graph, "(date)", time);
    }
    if (plain_coordinates(s, x)) meet_units(s, dimension->next->at, &marks, plain_coordinates(s, x));
    hy_ruler ruler;
    if (!hy_ruler_make(&marks, s->b->arena, &ruler))
        hy_reject_in(
            s, dimension->at,
            "position() needs coordinates that only rise or only fall, but those of '%s' along '%s' do not",
            array->name, dimension_of(array, axis)->name);
    s->finds_longitudes |= ruler.is_circle;
    return hy_position_on(s->graph, array->name, &ruler, x, hy_origin_of_value(s, x));
}

void hy_wrap_longitudes(hy_scope *s, hy_span at, int array_id) {
    const int64_t most_longitudes = 1 << 22;
    const hy_array *array = s->b->program->arrays.at[array_id];
    hy_array_state *state = hy_state_of(s->graph, array_id);
    if (hy_interp_has_boundary(s->graph, array_id) && !s->finds_longitudes) return;
    for (int axis = 0; axis < array->shape.axes; axis++) {
        const hy_dimension *dimension = dimension_of(array, axis);
        if (state->axes_examined >> axis & 1 || !dimension->has_coordinates || dimension->is_time ||
            array->shape.length[axis] > most_longitudes)
            continue;
        state->axes_examined |= 1U << axis;
        const hy_axis_values marks = read_coordinates(s, at, hy_axis_origin_of(array->origin, axis), false);
        hy_ruler ruler;
        if (!marks.is_longitude || !hy_ruler_make(&marks, s->graph->arena, &ruler) || !ruler.is_circle)
            continue;
        state->round_axes |= 1U << axis;
        hy_note_change(s->b, at,
                       "interp() wraps round a whole circle of longitudes; to keep the old values, add "
                       "'boundary = nearest'");
    }
}
