#include "lower/spectra/request.h"

#include "lower/formula/dimensions.h"
#include "lower/formula/expressions.h"
#include "lower/formula/names.h"
#include "lower/value/lists.h"

#include <math.h>
#include <string.h>

#define FAMILY(name, family)                                                                                 \
    {#name, family}, {"i" #name, family, true}, {#name "n", family, false, true}, {                          \
        "i" #name "n", family, true, true                                                                    \
    }

static const hy_transform_function functions[] = {FAMILY(fft, HY_OF_COMPLEX), FAMILY(rfft, HY_OF_REAL),
                                                  FAMILY(dct, HY_OF_COSINES), FAMILY(dst, HY_OF_SINES)};

const hy_transform_function *hy_find_transform(const char *name) {
    for (int n = 0; n < HY_COUNT(functions); n++)
        if (!strcmp(name, functions[n].name)) return &functions[n];
    return NULL;
}

typedef struct {
    hy_scope *s;
    const hy_formula *call;
    const hy_transform_function *function;
    const hy_value *argument;
    const hy_source *cells;
    const hy_formula *axes, *type, *keep, *like; // the keywords that it has
    hy_shape like_shape;
} reader;

static const char *advice_for(const reader *r, const char *keyword) {
    const hy_transform_function *function = r->function;
    if (!strcmp(keyword, "axis") || !strcmp(keyword, "axes"))
        return function->has_axes ? "; write axes={0, 1}" : "; write axis=0, or add an 'n' to its name";
    if (!strcmp(keyword, "norm"))
        return "; only an inverse is scaled, so multiply by the factor that you want";
    if (!strcmp(keyword, "n") || !strcmp(keyword, "s"))
        return function->inverse ? "; for the lengths of an array u, write like=u"
                                 : "; to pad or cut an array, assign it to another through at()";
    return "";
}

static void find_keywords(reader *r) {
    const hy_transform_function *function = r->function;
    const char *axes = function->has_axes ? "axes" : "axis";
    for (const hy_formula *item = r->call->child->next; item; item = item->next) {
        if (!item->keyword)
            hy_reject_in(r->s, item->at, "%s() takes one formula, and the rest by name, as in %s=%s",
                         function->name, axes, function->has_axes ? "{0, 1}" : "0");
        const hy_formula **own = !strcmp(item->keyword, axes)                          ? &r->axes
                                 : !strcmp(item->keyword, "keep")                      ? &r->keep
                                 : !strcmp(item->keyword, "like") && function->inverse ? &r->like
                                 : !strcmp(item->keyword, "type") && function->family >= HY_OF_COSINES
                                     ? &r->type
                                     : NULL;
        if (!own)
            hy_reject_in(r->s, item->at, "%s() takes no argument named '%.100s'%s", function->name,
                         item->keyword, advice_for(r, item->keyword));
        if (*own) hy_reject_in(r->s, item->at, "'%s' is given twice", item->keyword);
        *own = item;
    }
}

// An axis of waves answers to its own dimension, and to the one that it has replaced.
static hy_named_axes names_of(hy_scope *s, const hy_value *of, const hy_source *cells) {
    hy_named_axes names = {0};
    for (int axis = 0; axis < of->shape.axes; axis++) {
        const hy_waves waves = hy_waves_along(of->spectrum, of->shape.axes, axis);
        if (waves.kind && waves.before)
            HY_APPEND(s->graph->arena, names,
                      (hy_named_axis){waves.before->dimensions[waves.axis_before].name, axis});
        if (cells) HY_APPEND(s->graph->arena, names, (hy_named_axis){cells->dimensions[axis].name, axis});
    }
    return names;
}

hy_ints hy_read_axes(hy_scope *s, const hy_formula *call, const hy_formula *formula, const hy_value *of,
                     const hy_source *cells) {
    const hy_given_axes listed = hy_lower_axes(s, formula);
    const hy_named_axes names = names_of(s, of, cells);
    const char *user = hy_arena_print(s->graph->arena, "%s()", call->name);
    hy_ints axes = {0};
    HY_EACH (given, listed)
        HY_APPEND(s->graph->arena, axes, hy_find_axis(s->b, *given, &of->shape, &names, user));
    return axes;
}

// A real transform halves the axis that is listed last. Gives that one.
static int read_axes(const reader *r, unsigned *axes) {
    hy_scope *s = r->s;
    const hy_shape *shape = &r->argument->shape;
    const bool streams = r->argument->streams;
    int last = shape->axes - 1;
    *axes = r->axes ? 0 : 1U << last;
    for (int axis = streams; axis < last && !r->axes && r->function->has_axes; axis++) *axes |= 1U << axis;
    const hy_ints listed = r->axes ? hy_read_axes(s, r->call, r->axes, r->argument, r->cells) : (hy_ints){0};
    if (listed.count > 1 && !r->function->has_axes)
        hy_reject_in(s, r->axes->at, "%1$s() takes one axis; for several, write %1$sn(..., axes={0, 1})",
                     r->function->name);
    HY_EACH (axis, listed) {
        last = *axis;
        if (*axes >> last & 1) hy_reject_in(s, r->axes->at, "axis %d is repeated", last);
        *axes |= 1U << last;
    }
    if (streams && *axes & 1)
        hy_reject_in(
            s, r->axes ? r->axes->at : r->call->at,
            "tasks cannot read each other, so %s() cannot run along axis 0 of a stream; make it a [field]",
            r->function->name);
    return last;
}

const hy_array *hy_declared_array(hy_scope *s, const hy_formula *formula) {
    const bool is_declared = formula->kind == HY_FORMULA_NAME && !hy_find_argument(s, formula->name) &&
                             !hy_find_function_local(s, formula->name);
    const hy_symbol *symbol = is_declared ? hy_names_find(&s->b->symbols, formula->name) : NULL;
    return symbol && symbol->kind == HY_SYMBOL_ARRAY ? hy_array_of(s->b, symbol) : NULL;
}

static hy_transform_kind read_kind(const reader *r, bool is_halved) {
    const bool inverse = r->function->inverse;
    if (r->function->family < HY_OF_COSINES)
        return is_halved ? (inverse ? HY_REAL_BACKWARD : HY_REAL_FORWARD)
               : inverse ? HY_BACKWARD
                         : HY_FORWARD;
    const int64_t type = r->type ? hy_whole_number(r->s, r->type->at, hy_lower(r->s, r->type), "type") : 2;
    if (r->type && (type < 1 || type > 4)) hy_reject_in(r->s, r->type->at, "'type' is 1, 2, 3 or 4");
    return (hy_transform_kind)(HY_TYPE_1 + (inverse && (type == 2 || type == 3) ? 5 - type : type) - 1);
}

static hy_band kept_of(const reader *r, hy_waves waves) {
    const int64_t length = waves.length, all = waves.kind == HY_HALF_WAVES ? length / 2 + 1 : length;
    if (!r->keep)
        return waves.kind == HY_ALL_WAVES ? (hy_band){(length + 1) / 2, length / 2} : (hy_band){all};
    const int node = hy_value_as(r->s->graph, hy_lower(r->s, r->keep), HY_F64);
    const hy_op *known = hy_code_op(&r->s->graph->code, node);
    const double fraction = known->value.f64;
    if (!hy_op_is_known(known) || !(fraction > 0))
        hy_reject_in(r->s, r->keep->at,
                     "'keep' is a fraction above 0, and a formula of numbers and parameters");
    const int64_t below = (int64_t)fmin(fmax(ceil(fraction * (double)length / 2), 1), (double)length + 1);
    if (waves.kind != HY_ALL_WAVES) return (hy_band){HY_MIN(below, all)};
    return (hy_band){HY_MIN(below, (length + 1) / 2), HY_MIN(below - 1, length / 2)};
}

// A plain array that is short of waves has those that some `keep` would leave.
static hy_waves waves_for_like(const reader *r, hy_waves waves, int axis) {
    const hy_shape *shape = &r->argument->shape;
    const int own = axis + r->like_shape.axes - shape->axes;
    const int64_t count = shape->length[axis];
    waves.length = own >= 0 ? r->like_shape.length[own] : 0;
    const hy_band all = own >= 0 ? kept_of(r, waves) : (hy_band){0};
    waves.band = waves.kind == HY_ALL_WAVES ? (hy_band){(count + 1) / 2, count / 2} : (hy_band){count};
    if (count != hy_band_count(all) &&
        (r->keep || count > hy_band_count(all) || (waves.kind == HY_ALL_WAVES && count % 2 == 0)))
        hy_reject_in(r->s, r->like->at, "along axis %d, the shape %s is no spectrum of the shape %s", axis,
                     hy_shape_spell(shape).text, hy_shape_spell(&r->like_shape).text);
    return waves;
}

// Those that an inverse takes.
static hy_waves waves_of_argument(const reader *r, hy_waves wanted, int axis) {
    const hy_shape *shape = &r->argument->shape;
    const hy_waves known = hy_waves_along(r->argument->spectrum, shape->axes, axis);
    const bool is_known = known.kind == wanted.kind;
    if (r->like) return waves_for_like(r, wanted, axis);
    if (r->keep)
        hy_reject_in(r->s, r->keep->at,
                     "an inverse takes 'keep' only with 'like': a spectrum knows what it keeps");
    if (is_known && known.length) return known;
    if (is_known)
        hy_reject_in(r->s, r->call->at,
                     "this mixes spectra of different lengths; to choose one, add like=ARRAY");
    if (wanted.kind == HY_HALF_WAVES)
        hy_reject_in(r->s, r->call->at,
                     "%s() must know the real length along axis %d, but this is no half spectrum there; %s",
                     r->function->name, axis,
                     r->argument->spectrum ? "give it the axes of the rfft, or add like=ARRAY"
                                           : "add like=ARRAY, with the shape that it came from");
    wanted.length = shape->length[axis];
    wanted.band = kept_of(r, wanted);
    return wanted;
}

// A band that is the whole line has no high end.
static hy_band as_stored(hy_band band, int64_t whole) {
    return hy_band_count(band) == whole ? (hy_band){whole} : band;
}

static void add_axis(const reader *r, hy_transform_request *request, hy_spectrum *spectrum, int axis,
                     bool is_halved) {
    const hy_transform_function *function = r->function;
    const hy_shape *shape = &r->argument->shape;
    hy_waves waves = {function->family >= HY_OF_COSINES ? HY_STANDING_WAVES
                      : is_halved                       ? HY_HALF_WAVES
                                                        : HY_ALL_WAVES,
                      shape->length[axis]};
    if (function->inverse)
        waves = waves_of_argument(r, waves, axis);
    else
        waves.band = kept_of(r, waves);
    hy_transform own =
        hy_transform_of(read_kind(r, is_halved), function->family == HY_OF_SINES, waves.length);
    if (!hy_core_length(&own))
        hy_reject_in(r->s, r->call->at, "%s() of type 1 needs 2 cells or more along axis %d", function->name,
                     axis);
    hy_band *band = function->inverse ? &own.in : &own.out;
    *band = as_stored(waves.band, band->low);
    const int64_t period = own.kind < HY_TYPE_1    ? own.length
                           : own.kind == HY_TYPE_1 ? 2 * hy_core_length(&own)
                                                   : 2 * own.length;
    if (function->inverse) own.scale = 1 / (double)period;
    spectrum->from_last[shape->axes - 1 - axis] = function->inverse ? (hy_waves){0} : waves;
    request->axes[request->count] = axis;
    request->transforms[request->count++] = own;
}

// An inverse goes back the way that a forward transform came, so the two can share a sweep where they meet.
hy_transform_request hy_read_transform(hy_scope *s, const hy_formula *call, const hy_value *argument,
                                       const hy_source *cells) {
    reader r = {s, call, hy_find_transform(call->name), argument, cells};
    hy_transform_request request = {0};
    find_keywords(&r);
    if (r.like) request.like = hy_declared_array(s, r.like);
    if (r.like)
        r.like_shape = request.like ? request.like->shape
                                    : hy_value_summary(s->graph, r.like->at, hy_lower_any(s, r.like)).shape;
    unsigned axes;
    const int last = read_axes(&r, &axes), count = argument->shape.axes;
    const int halved = r.function->family == HY_OF_REAL ? last : -1;
    hy_spectrum *spectrum = HY_NEW(s->b->arena, hy_spectrum, 1);
    if (argument->spectrum) *spectrum = *argument->spectrum;
    if (halved >= 0 && !r.function->inverse) add_axis(&r, &request, spectrum, halved, true);
    for (int n = 0; n < count; n++) {
        const int axis = r.function->inverse ? n : count - 1 - n;
        if (axes >> axis & 1 && axis != halved) add_axis(&r, &request, spectrum, axis, false);
    }
    if (halved >= 0 && r.function->inverse) add_axis(&r, &request, spectrum, halved, true);
    for (int axis = 0; axis < count; axis++)
        if (spectrum->from_last[axis].kind) request.spectrum = spectrum;
    return request;
}
