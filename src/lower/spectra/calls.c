#include "lower/spectra/calls.h"

#include "lower/formula/dimensions.h"
#include "lower/formula/expressions.h"
#include "lower/graph/extract.h"
#include "lower/graph/versions.h"
#include "lower/spectra/along.h"
#include "lower/spectra/request.h"
#include "lower/value/operators.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Finding transforms.

typedef struct {
    hy_builder *b;
    hy_formula_visitor *visit;
    void *context;
    hy_names seen; // functions
    HY_LIST(const hy_statement *) bodies;
} search;

static void visit_formulas(search *v, const hy_formula *first) {
    for (const hy_formula *formula = first; formula; formula = formula->next) {
        hy_count_work(v->b, formula->at, HY_WORK_PER_ITEM);
        v->visit(v->context, formula);
        visit_formulas(v, formula->child);
        hy_function *function =
            formula->kind == HY_FORMULA_CALL ? hy_names_find(&v->b->functions, formula->name) : NULL;
        if (!function || hy_names_find(&v->seen, formula->name)) continue;
        hy_names_put(v->b->arena, &v->seen, formula->name, function);
        HY_APPEND(v->b->arena, v->bodies, function->body);
    }
}

static void visit_statements(search *v, const hy_statement *first) {
    for (const hy_statement *statement = first; statement; statement = statement->next) {
        visit_formulas(v, statement->targets);
        visit_formulas(v, statement->value);
        visit_formulas(v, statement->condition);
        visit_statements(v, statement->body);
    }
}

void hy_visit_formulas(hy_builder *b, const hy_statement *first, hy_formula_visitor *visit, void *context) {
    search v = {b, visit, context};
    visit_statements(&v, first);
    for (int n = 0; n < v.bodies.count; n++) visit_statements(&v, v.bodies.at[n]);
}

typedef struct {
    const hy_builder *b;
    bool found;
} finding;

static void note_transform(void *context, const hy_formula *formula) {
    finding *f = context;
    f->found |= formula->kind == HY_FORMULA_CALL && hy_find_transform(formula->name) &&
                !hy_names_find(&f->b->functions, formula->name);
}

bool hy_have_transforms(hy_builder *b, const hy_statement *first) {
    finding f = {b};
    hy_visit_formulas(b, first, note_transform, &f);
    return f.found;
}

// Dimensions.

static void take_dimension(hy_source *origin, int axis, const hy_source *from, int own) {
    origin->dimensions[axis] = from && own >= 0 ? from->dimensions[own] : (hy_dimension){0};
    origin->derived[axis] =
        origin->dimensions[axis].name[0] ? hy_axis_origin_of(from, own) : (hy_axis_origin){0};
}

static void make_dimension(hy_builder *b, hy_source *origin, int axis, const hy_waves *waves) {
    const char *before = waves->before ? waves->before->dimensions[waves->axis_before].name : "";
    hy_dimension *dimension = &origin->dimensions[axis];
    *dimension = (hy_dimension){.has_coordinates = true, .type = HY_F64};
    if (*before)
        snprintf(dimension->name, sizeof dimension->name, "freq_%.200s", before);
    else
        snprintf(dimension->name, sizeof dimension->name, "freq_%d", axis);
    const int64_t count = hy_band_count(waves->band);
    double *numbers = HY_NEW(b->arena, double, count);
    for (int64_t n = 0; n < count; n++) numbers[n] = (double)(n < waves->band.low ? n : n - count);
    hy_made_dimension *made = HY_NEW(b->arena, hy_made_dimension, 1);
    *made = (hy_made_dimension){hy_arena_print(b->arena, "%s", dimension->name), {numbers, .count = count}};
    origin->derived[axis] = (hy_axis_origin){.made = made};
}

const hy_source *hy_origin_of_spectrum(hy_builder *b, const hy_spectrum *spectrum, const hy_shape *shape,
                                       const hy_source *cells, bool to_be_saved) {
    const int64_t longest = to_be_saved ? 1 << 28 : 1 << 20;
    hy_source *origin = HY_NEW(b->arena, hy_source, 1);
    origin->is_derived = true;
    for (int axis = 0; axis < shape->axes; axis++) {
        const hy_waves waves = hy_waves_along(spectrum, shape->axes, axis);
        if (!waves.kind)
            take_dimension(origin, axis, cells, axis);
        else if (shape->length[axis] == hy_band_count(waves.band) && shape->length[axis] <= longest)
            make_dimension(b, origin, axis, &waves);
    }
    return origin;
}

static hy_source *dimensions_of(hy_scope *s, hy_value value, const hy_shape *shape) {
    hy_source *cells = HY_NEW(s->b->arena, hy_source, 1);
    *cells = hy_dimensions_in(s, shape, &(hy_ints){&hy_parts_in(s->graph, value).at[0].node, 1});
    return cells;
}

// A spectrum remembers the dimensions that it has replaced, and an inverse gives them back.
static const hy_source *origin_of_result(hy_scope *s, const hy_transform_request *request, bool inverse,
                                         hy_source *cells, const hy_value *argument, const hy_shape *shape) {
    const hy_array *like = request->like;
    for (int n = 0; n < request->count; n++) {
        const int axis = request->axes[n];
        const hy_waves waves = hy_waves_along(argument->spectrum, shape->axes, axis);
        if (like)
            take_dimension(cells, axis, like->origin, axis + like->shape.axes - shape->axes);
        else if (inverse)
            take_dimension(cells, axis, waves.length == shape->length[axis] ? waves.before : NULL,
                           waves.axis_before);
        if (inverse) continue;
        request->spectrum->from_last[shape->axes - 1 - axis].before = cells;
        request->spectrum->from_last[shape->axes - 1 - axis].axis_before = axis;
    }
    return hy_origin_of_spectrum(s->b, request->spectrum, shape, cells, false);
}

// The argument.

static void check_place(hy_scope *s, const hy_formula *call) {
    if (s->context == HY_IN_CONSTANT || s->context == HY_IN_UNTIL)
        hy_reject_in(s, call->at, "%s() gives an array, which cannot stand here", call->name);
    if (s->graph->scan.given)
        hy_reject_in(s, call->at,
                     "a [scan] takes one cell after another, so %s() must stand in a [loop] before it",
                     call->name);
    for (const hy_loop *loop = s->loop; loop; loop = loop->outer)
        if (loop->has_while)
            hy_reject_in(s, call->at, "%s() cannot stand in a loop with 'while'; use a [repeat] with 'until'",
                         call->name);
}

// It is computed in every cell of its own shape, whatever conditions and shapes stand around it.
static hy_value lower_argument(hy_scope *s, const hy_formula *argument) {
    hy_graph *g = s->graph;
    const int guard = g->guard;
    const bool had_transforms = g->has_transforms;
    g->guard = 0;
    g->has_transforms = true;
    hy_value value = hy_lower_any(s, argument);
    hy_place_all_results(g, argument->at, &value, &(hy_shape){0});
    g->guard = guard;
    g->has_transforms = had_transforms;
    return value;
}

static void check_argument(hy_scope *s, const hy_formula *call, const hy_value *all) {
    const hy_graph *g = s->graph;
    const hy_span at = call->child->at;
    const hy_phrase shape = hy_shape_spell(&all->shape);
    if (!all->shape.axes) hy_reject_in(s, at, "%s() names no array to transform", call->name);
    if (all->index.axes > all->shape.axes)
        hy_reject_in(s, all->index.at, "'%s' belongs to axis %d, but %s() runs over the shape %s",
                     hy_span_string(&s->b->reader, all->index.at), all->index.axes - 1, call->name,
                     shape.text);
    if (!hy_reach_is_none(&all->fixed))
        hy_reject_in(s, at, "%s() needs every cell, but a 'fixed' side skips some; choose another 'boundary'",
                     call->name);
    if (all->has_offsets && g->shape.axes && all->shape.axes != g->shape.axes)
        hy_reject_in(s, at, "this has offsets, so it needs the stage's %d axes, but its shape is %s",
                     g->shape.axes, shape.text);
    if (hy_exceeds_cell_limit(&all->shape))
        hy_reject_in(s, at, "%s() runs over more than the limit of 2^50 elements", call->name);
    if (s->context == HY_IN_INIT && g->over_streams && !all->streams)
        hy_reject_in(s, at,
                     "in the init of a stream, %s() must read a stream; give this a [field] of its own",
                     call->name);
}

// One that reads no array has the stage's shape. A formula of freq() has that of the spectrum.
static hy_value summarize(hy_scope *s, const hy_formula *call, hy_value value) {
    const hy_graph *g = s->graph;
    hy_value all = hy_value_summary(s->graph, call->at, value);
    if (!all.shape.axes) {
        all.shape = g->shape;
        all.streams = g->over_streams;
    }
    for (int axis = 0; axis < all.shape.axes; axis++) {
        const hy_waves waves = hy_waves_along(all.spectrum, all.shape.axes, axis);
        if (waves.kind && all.shape.length[axis] == 1) all.shape.length[axis] = hy_band_count(waves.band);
    }
    check_argument(s, call, &all);
    return all;
}

// The transform.

typedef struct {
    hy_scope *s;
    const hy_formula *call;
    hy_value argument;
    hy_transform_request request;
    const hy_source *origin;
} application;

static hy_value part_of_argument(const application *a, hy_value part) {
    hy_graph *g = a->s->graph;
    part = hy_value_cast(g, part, hy_value_real_type(g, part));
    part.shape = a->argument.shape;
    part.streams = a->argument.streams;
    return part;
}

// What all the tasks of a map share is computed before them, and a checkpoint among them must keep it.
static hy_value part_of_result(const application *a, hy_value part) {
    hy_graph *g = a->s->graph;
    int *needed = hy_mark_needed(g, part.node);
    for (int n = 1; n <= part.node; n++) {
        const hy_op *op = hy_code_op(&g->code, n);
        if (!needed[n] || op->opcode != HY_OP_LOAD) continue;
        hy_array *array = g->b->program->arrays.at[g->versions.at[op->id].array];
        if (!hy_numbers_waves(array)) g->versions.at[op->id].origin = a->origin;
        if (!g->over_streams || array->is_stream || !hy_is_work_array(array)) continue;
        array->is_virtual = array->transient = false;
        array->key = hy_arena_print(g->b->arena, "%s/transform/%d", g->name, op->id);
    }
    free(needed);
    part.spectrum = a->request.spectrum;
    part.varying = a->call->at;
    return part;
}

static hy_pair through_axes(const application *a, hy_pair parts) {
    for (int n = 0; n < a->request.count; n++)
        parts = hy_transform_along(a->s->graph, a->call->at, &a->request.transforms[n], a->request.axes[n],
                                   parts);
    return parts;
}

static hy_value transform_entry(void *context, hy_value *entry) {
    const application *a = context;
    hy_graph *g = a->s->graph;
    const hy_transform_kind first = a->request.transforms[0].kind;
    hy_pair parts = {part_of_argument(a, hy_real_part(*entry))};
    if (hy_is_complex(*entry)) parts.im = part_of_argument(a, hy_imaginary_part(g, *entry));
    if (parts.im.node && first == HY_REAL_FORWARD)
        hy_reject_in(a->s, a->call->child->at, "%s() takes real values; write %s(), or real() around these",
                     a->call->name, a->call->name + 1);
    hy_count_operations(g, a->call->at, 4 * a->request.count);
    if (parts.im.node && first >= HY_TYPE_1)
        parts = (hy_pair){through_axes(a, (hy_pair){parts.re}).re, through_axes(a, (hy_pair){parts.im}).re};
    else
        parts = through_axes(a, parts);
    const hy_value real = part_of_result(a, parts.re);
    return parts.im.node ? hy_complex(g, a->call->at, real, part_of_result(a, parts.im)) : real;
}

static hy_value call_transform(hy_scope *s, const hy_formula *call, const hy_transform_function *function) {
    check_place(s, call);
    if (!call->child || call->child->keyword)
        hy_reject_in(s, call->at, "%s() takes the formula to transform first", call->name);
    const hy_value value = lower_argument(s, call->child);
    application a = {s, call, summarize(s, call, value)};
    hy_source *cells = dimensions_of(s, value, &a.argument.shape);
    a.request = hy_read_transform(s, call, &a.argument, cells);
    hy_shape shape = a.argument.shape;
    for (int n = 0; n < a.request.count; n++)
        shape.length[a.request.axes[n]] = hy_band_count(a.request.transforms[n].out);
    a.origin = origin_of_result(s, &a.request, function->inverse, cells, &a.argument, &shape);
    return hy_map_entries(s->graph, call->at, &value, 1, transform_entry, &a);
}

// No values are read, so an init may name its own array here.
static hy_value call_freq(hy_scope *s, const hy_formula *call) {
    const hy_formula *axis = call->child ? call->child->next : NULL;
    if (!call->child || call->child->keyword || (axis && axis->next) ||
        (axis && axis->keyword && strcmp(axis->keyword, "axis") != 0))
        hy_reject_in(s, call->at, "freq() takes a spectrum, and then an axis");
    if (s->context == HY_IN_CONSTANT || s->context == HY_IN_UNTIL)
        hy_reject_in(s, call->at, "freq() gives an array, which cannot stand here");
    const hy_array *array = hy_declared_array(s, call->child);
    const hy_value value = array ? (hy_value){.shape = array->shape, .spectrum = array->spectrum}
                                 : lower_argument(s, call->child),
                   of = array ? value : hy_value_summary(s->graph, call->at, value);
    if (!of.spectrum)
        hy_reject_in(
            s, call->child->at,
            "freq() takes a spectrum: a transform, a formula of one, or a field with 'like = fftn(u)'");
    int own = of.shape.axes - 1;
    if (axis) {
        const hy_ints axes =
            hy_read_axes(s, call, axis, &of, array ? array->origin : dimensions_of(s, value, &of.shape));
        if (axes.count != 1) hy_reject_in(s, axis->at, "freq() takes one axis");
        own = axes.at[0];
    }
    const hy_waves waves = hy_waves_along(of.spectrum, of.shape.axes, own);
    if (!waves.kind && hy_is_failed_try(s->loop))
        return hy_value_number(s->graph, 0); // the axis is a stand-in
    if (!waves.kind)
        hy_reject_in(s, axis ? axis->at : call->at, "this spectrum is not transformed along axis %d", own);
    hy_value numbers = hy_wave_numbers(s->graph, of.shape.axes, own, waves.band);
    numbers.spectrum = of.spectrum;
    numbers.varying = call->at;
    return numbers;
}

bool hy_lower_transform(hy_scope *s, const hy_formula *call, hy_value *value) {
    const hy_transform_function *function = hy_find_transform(call->name);
    if (!function && strcmp(call->name, "freq") != 0) return false;
    *value = function ? call_transform(s, call, function) : call_freq(s, call);
    return true;
}
