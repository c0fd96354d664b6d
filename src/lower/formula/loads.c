#include "lower/formula/loads.h"

#include "lower/formula/names.h"
#include "lower/graph/nested.h"
#include "lower/graph/versions.h"

#include <inttypes.h>
#include <stdlib.h>

static bool is_elementwise(const hy_scope *s) {
    return s->context == HY_IN_INIT || s->context == HY_IN_STATEMENTS;
}

// An array that keeps the initial values of this one.
static int initial_array(hy_builder *b, hy_symbol *symbol) {
    const hy_array *array = hy_array_of(b, symbol);
    if (!array->assigned) return symbol->id;
    if (!symbol->initial_copy) {
        hy_array copy = {array->name,
                         hy_arena_print(b->arena, "%s/initial", array->name),
                         array->type,
                         array->shape,
                         array->is_stream,
                         .hidden = true,
                         .source = array->source,
                         .chunk_rows = array->chunk_rows,
                         .initial_of = array};
        symbol->initial_copy = hy_array_add(b, copy);
    }
    return symbol->initial_copy;
}

// The array that a formula may read under this name, where it stands.
static int readable_array(hy_scope *s, hy_span at, hy_symbol *symbol) {
    if (s->context == HY_IN_CONSTANT || s->context == HY_IN_UNTIL)
        hy_reject_in(s, at, "'%s' is an array, but only %s can stand here", symbol->name,
                     s->context == HY_IN_UNTIL ? "results and parameters" : "numbers and parameters");
    const hy_array *array = hy_array_of(s->b, symbol);
    if (is_elementwise(s) && array->is_stream && !s->graph->over_streams)
        hy_reject_in(s, at, "'%s' is a stream, which only a map, a reduction or another stream can read",
                     symbol->name);
    if (s->context != HY_IN_INIT) return symbol->id;
    if (array->is_result)
        hy_reject_in(s, at, "'%s' is the result of a stage, and 'init' comes before all stages; use a [loop]",
                     symbol->name);
    if (symbol->position >= s->own->position)
        hy_reject_in(s, at, "'init' can read only arrays declared above it, and '%s' is not", symbol->name);
    const hy_program *program = s->b->program;
    int writer = array->first_writer;
    bool runs_above = writer >= 0 && s->b->stages.at[program->order.at[writer]]->position < s->own->position;
    if (runs_above || symbol->assigner_position < s->own->position)
        hy_reject_in(s, at,
                     "a stage above assigns '%s', but 'init' would see its initial values; "
                     "move this section up, or use a [loop]",
                     symbol->name);
    // A field's init runs before all stages. A stream's runs later, when stages may have changed its inputs.
    return s->graph->over_streams ? initial_array(s->b, symbol) : symbol->id;
}

hy_array_use hy_named_array(hy_scope *s, const hy_formula *name) {
    if (hy_find_function_local(s, name->name)) return (hy_array_use){0};
    const hy_argument *argument = hy_find_argument(s, name->name);
    if (argument) return argument->array;
    hy_symbol *symbol = hy_names_find(&s->b->symbols, name->name);
    if (!symbol || symbol->kind != HY_SYMBOL_ARRAY) return (hy_array_use){0};
    hy_refuse_double_meaning(s, name, "your array");
    int array = readable_array(s, name->at, symbol);
    hy_state_of(s->graph, array)->in_where |= s->context == HY_IN_WHERE;
    return (hy_array_use){hy_version_current(s->graph, array), symbol->name};
}

static hy_value load(hy_scope *s, hy_span at, hy_array_use use, const hy_access *access) {
    const hy_array *array = hy_version_array(s->graph, use.version);
    hy_shape both = s->graph->shape;
    hy_state_of(s->graph, s->graph->versions.at[use.version].array)->read_at = at;
    if (is_elementwise(s) && !s->has_writes &&
        (!hy_shape_broadcast(&both, &array->shape) || !hy_shape_equal(&both, &s->graph->shape)))
        hy_reject_in(s, at, "'%s' has the shape %s, which does not broadcast to %s", use.name,
                     hy_shape_spell(&array->shape).text, hy_shape_spell(&s->graph->shape).text);
    hy_value value = hy_load(s->graph, use.version, access);
    if (s->in_right_side) value = hy_unplaced(value);
    if (!array->is_result || !s->keys.axis_key) value.varying = at;
    return value;
}

hy_value hy_read_array(hy_scope *s, hy_span at, hy_array_use use) { return load(s, at, use, NULL); }

static bool takes_offsets(const hy_stage *stage) {
    return stage &&
           (stage->kind == HY_STAGE_STENCIL || stage->kind == HY_STAGE_MAP || stage->kind == HY_STAGE_SCAN);
}

void hy_check_offsets(hy_scope *s, const hy_formula *formula, hy_array_use use, const hy_shape *shape) {
    // This refuses u[0,0] too, since a NumPy user would mean one element by it.
    if (!takes_offsets(s->stage))
        hy_reject_in(
            s, formula->at,
            "[ ] holds offsets to a neighbour, which only a [stencil], a [map] or a [scan] can read; "
            "for one element, use at()");
    int count = hy_formula_count(formula->child->next), axes = s->graph->shape.axes;
    if (use.version && count != shape->axes)
        hy_reject_in(s, formula->at, "'%s' has the shape %s, so it takes one offset for each of %d axes",
                     use.name, hy_shape_spell(shape).text, shape->axes);
    if (!use.version && count != axes && (count != shape->axes || !count))
        hy_reject_in(s, formula->at, "this value takes one offset for each of the stage's %d axes", axes);
}

hy_offsets hy_line_up_offsets(hy_scope *s, const hy_formula *formula, const int64_t *offsets) {
    hy_graph *g = s->graph;
    hy_offsets by = {0};
    int axis = g->shape.axes - hy_formula_count(formula->child->next);
    for (const hy_formula *item = formula->child->next; item; item = item->next, axis++) {
        int64_t cells = *offsets++;
        if (!cells) continue;
        if (llabs(cells) > HY_OFFSET_LIMIT)
            hy_reject_in(s, item->at, "the offset %" PRId64 " is past the limit of %d", cells,
                         HY_OFFSET_LIMIT);
        if (axis < 0)
            hy_reject_in(s, formula->at, "'%s' has more axes than this stage, so it takes no offsets",
                         hy_span_string(&s->b->reader, formula->child->at));
        if (axis == 0 && g->over_streams)
            hy_reject_in(s, item->at, "tasks cannot read each other: the offset along axis 0 must be 0");
        if (g->scan.given && axis != g->scan.axis)
            hy_reject_in(s, item->at, "this scan runs along axis %d, so the offset along axis %d must be 0",
                         g->scan.axis, axis);
        by.cells[axis] = cells;
    }
    return by;
}

hy_value hy_read_at_offsets(hy_scope *s, const hy_formula *formula, hy_array_use use, hy_offsets by) {
    hy_access access = hy_access_own(hy_version_array(s->graph, use.version)->shape.axes, 0, 0);
    hy_shift_access(s->graph, formula->at, use.name, use.version, &access, by);
    return load(s, formula->at, use, &access);
}

void hy_check_element(hy_scope *s, const hy_formula *call, hy_array_use use, const hy_element *element) {
    hy_graph *g = s->graph;
    const hy_array *array = hy_version_array(g, use.version);
    const hy_formula *item = call->child->next;
    const hy_op *first = hy_code_op(&g->code, element->index[0].node);
    if (array->is_stream && (first->opcode != HY_OP_INDEX || first->id != 0))
        hy_reject_in(s, item->at,
                     "'%s' is a stream, whose tasks cannot read each other: its first index must be i",
                     use.name);
    for (int axis = 0; axis < array->shape.axes; axis++)
        if (element->index[axis].has_index && hy_value_type(g, element->index[axis]) == HY_F32 &&
            array->shape.length[axis] > 1 << 24)
            hy_reject_in(s, call->at,
                         "the index along axis %d is a float32, which cannot tell the cells of '%s' apart; "
                         "write float64() around the arrays in it",
                         axis, use.name);
    if (g->guard || (element->interpolates && hy_interp_has_boundary(g, g->versions.at[use.version].array)))
        return;
    for (int axis = 0; item; item = item->next, axis++) {
        const hy_op *index = hy_code_op(&g->code, element->index[axis].node);
        double length = (double)array->shape.length[axis], value = index->value.f64;
        if (!hy_op_is_known(index)) continue;
        if (element->interpolates && (value < -1 || value > length))
            hy_reject_in(s, item->at,
                         "the position %s is more than a cell outside '%s', whose shape is %s; positions "
                         "count cells, and to go beyond them, give a 'boundary' or clip() the position",
                         hy_spell_number(value).text, use.name, hy_shape_spell(&array->shape).text);
        if (element->interpolates || (value == floor(value) && value >= -length && value < length)) continue;
        hy_reject_in(s, item->at, "the index %s is %s '%s', whose shape is %s", hy_spell_number(value).text,
                     value == floor(value) ? "outside" : "not whole, so interp() must read it from", use.name,
                     hy_shape_spell(&array->shape).text);
    }
}
