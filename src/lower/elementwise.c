#include "lower/elementwise.h"

#include "lower/formula/statements.h"
#include "lower/graph/parameters.h"
#include "lower/graph/schedule.h"
#include "lower/keys/axes.h"
#include "lower/keys/boundaries.h"
#include "lower/keys/keys.h"
#include "lower/stepping.h"

// Blames the last statement, which is most likely the one meant to assign an array.
static _Noreturn void refuse_idle_stage(hy_scope *s, const hy_statement *last) {
    while (last->next || last->body) last = last->next ? last->next : last->body;
    if (hy_target_array(s->b, last->targets))
        hy_reject_in(s, last->at, "'%s' is an array, which a 'for' loop cannot assign",
                     hy_target_array(s->b, last->targets)->name);
    const hy_formula *written = last->kind == HY_STATEMENT_WRITE ? last->targets->child : NULL;
    if (written) hy_find_array(s->b, written->at, hy_span_string(&s->b->reader, written->at)); // rejects it
    const hy_symbol *other = hy_names_find(&s->b->symbols, last->name);
    hy_guess guess = {.word = last->name};
    if (!other) hy_names_offer(&s->b->symbols, &guess);
    hy_reject_in(s, last->at, "this [%s] assigns no array: '%.100s' is %s%s",
                 hy_stage_kind_name(s->stage->kind), last->name,
                 other ? hy_symbol_describe(s->b, other) : "not declared, and as a local it is never read",
                 hy_guess_hint(&guess).text);
}

typedef struct {
    hy_scope *s;
    const hy_symbol *assigned, *written; // the latest, and the first
} targets;

static void take_shape(void *context, const hy_statement *statement, hy_span at, hy_symbol *target) {
    targets *seen = context;
    hy_scope *s = seen->s;
    const hy_array *array = hy_array_of(s->b, target);
    if (statement->kind == HY_STATEMENT_WRITE) {
        if (!seen->written) seen->written = target;
        return;
    }
    if (s->stage->kind == HY_STAGE_SCAN && !seen->assigned) s->graph->over_streams = array->is_stream;
    if (s->stage->kind == HY_STAGE_SCAN && array->is_stream != s->graph->over_streams)
        hy_reject_in(s, at, "a [scan] assigns either fields or streams, but '%s' is %s and '%s' is not",
                     array->name, hy_symbol_describe(s->b, target), seen->assigned->name);
    if (array->is_stream != s->graph->over_streams)
        hy_reject_in(s, at, "'%s' is %s, which a [%s] cannot assign; use a [%s]", array->name,
                     hy_symbol_describe(s->b, target), hy_stage_kind_name(s->stage->kind),
                     array->is_stream ? "map" : "loop");
    const bool may_differ = s->graph->has_transforms &&
                            (!array->is_stream || array->shape.length[0] == s->graph->shape.length[0]);
    if (seen->assigned && !may_differ && !hy_shape_equal(&array->shape, &s->graph->shape))
        hy_reject_in(s, at,
                     "the arrays that a stage assigns have one shape, but '%s' is %s and '%s' is %s; use "
                     "another stage, or write through at()",
                     array->name, hy_shape_spell(&array->shape).text, seen->assigned->name,
                     hy_shape_spell(&s->graph->shape).text);
    if (s->stage->kind == HY_STAGE_STENCIL && array->shape.axes > 3)
        hy_reject_in(s, at, "a stencil takes fields of 1 to 3 axes, but '%s' has 4", array->name);
    seen->assigned = target;
    if (array->shape.axes >= s->graph->shape.axes) s->graph->shape = array->shape;
}

static void broadcast_with(void *graph, const hy_array *array) {
    hy_graph *g = graph;
    if (array->is_stream == g->over_streams) hy_shape_broadcast(&g->shape, &array->shape);
}

static void broadcast_with_statements(hy_scope *s, const hy_statement *first) {
    for (const hy_statement *statement = first; statement; statement = statement->next) {
        if (statement->kind == HY_STATEMENT_WRITE)
            hy_visit_aligned_arrays(s->b, statement->targets, broadcast_with, s->graph);
        hy_visit_aligned_arrays(s->b, statement->value, broadcast_with, s->graph);
        broadcast_with_statements(s, statement->body);
    }
}

// That of the arrays it assigns. If it only writes to at() and interp(), that of those it reads, or else
// writes to.
static void find_shape(hy_scope *s, const hy_statement *first) {
    targets seen = {s};
    hy_visit_targets(s->b, first, take_shape, &seen);
    s->has_writes = seen.written;
    if (!seen.assigned && !seen.written) refuse_idle_stage(s, first);
    if (!seen.assigned) broadcast_with_statements(s, first);
    if (!s->graph->shape.axes && seen.written) s->graph->shape = hy_array_of(s->b, seen.written)->shape;
    s->stage->shape = s->graph->shape;
}

static void read_scan(hy_graph *g, const hy_section *section, const hy_statement *first) {
    const hy_entry *key =
        g->shape.axes > 1 ? hy_key_required(g->b, section, "axis") : hy_ini_entry(section, "axis");
    g->scan = (hy_scan){true, hy_key_flag(g->b, hy_ini_entry(section, "reverse"), false),
                        key ? hy_read_scan_axis(g->b, key, &g->shape, first) : 0};
    g->boundary = (hy_boundaries){1, {{HY_BOUNDARY_CONSTANT, HY_BOUNDARY_CONSTANT}}, .fits_stage = true};
}

// A map's tasks and a scan's lines run in no order, so none may read what another writes.
static void check_independence(hy_scope *s) {
    const hy_graph *g = s->graph;
    HY_EACH (each, g->arrays) {
        const hy_array_state *state = *each;
        const char *name = s->b->program->arrays.at[state->array]->name;
        if (g->over_streams && state->scattered_at.document && state->read_at.document)
            hy_reject_in(s, state->read_at, "this [map] adds into '%s', so it cannot read it", name);
        if (g->scan.given && state->gathered_at.document && state->current != state->initial)
            hy_reject_in(s, state->gathered_at, "this [scan] assigns '%s', so it can read it only at offsets",
                         name);
    }
}

void hy_lower_elementwise(hy_builder *b, const hy_symbol *symbol) {
    hy_scope s = hy_stage_scope(b, symbol, HY_IN_STATEMENTS);
    s.graph->over_streams = s.stage->kind == HY_STAGE_MAP;
    s.graph->has_transforms = b->transforms->are_in(b, symbol->statements);
    find_shape(&s, symbol->statements);
    if (s.stage->kind == HY_STAGE_SCAN) read_scan(s.graph, symbol->section, symbol->statements);
    hy_read_boundaries(s.graph, symbol->section);
    hy_lower_statements(&s, symbol->statements);
    check_independence(&s);
    s.has_writes = false;
    s.stage->body = hy_schedule(s.graph);
    if (s.stage->kind == HY_STAGE_STENCIL) {
        hy_lower_stepping(&s, symbol);
        hy_divisors_to_constants(s.stage);
    }
    hy_check_boundaries(s.graph);
}
