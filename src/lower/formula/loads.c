#include "lower/formula/loads.h"

#include "lower/formula/coordinates.h"
#include "lower/formula/names.h"
#include "lower/formula/reductions.h"
#include "lower/graph/nested.h"
#include "lower/graph/versions.h"
#include "lower/value/components.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static bool is_elementwise(const hy_scope *s) {
    return s->context == HY_IN_INIT || s->context == HY_IN_STATEMENTS;
}

// An array that keeps the initial values of this one.
static int initial_array(hy_builder *b, hy_symbol *symbol) {
    if (!hy_array_of(b, symbol)->assigned) return symbol->id;
    if (symbol->initial_copy) return symbol->initial_copy;
    symbol->initial_copy = b->program->arrays.count;
    for (int part = 0; part < hy_part_count(&hy_array_of(b, symbol)->components); part++) {
        const hy_array *array = b->program->arrays.at[symbol->id + part];
        hy_array_add(b, (hy_array){array->name, hy_arena_print(b->arena, "%s/initial", array->key),
                                   array->type, array->shape, array->is_stream, .hidden = true,
                                   .source = array->source, .origin = array->origin,
                                   .chunk_rows = array->chunk_rows, .initial_of = array});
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

hy_array_ref hy_named_array(hy_scope *s, const hy_formula *name) {
    if (hy_find_function_local(s, name->name)) return (hy_array_ref){0};
    const hy_argument *argument = hy_find_argument(s, name->name);
    if (argument) return argument->array;
    hy_symbol *symbol = hy_names_find(&s->b->symbols, name->name);
    if (!symbol || symbol->kind != HY_SYMBOL_ARRAY) return (hy_array_ref){0};
    hy_refuse_double_meaning(s, name, "your array");
    int array = readable_array(s, name->at, symbol);
    return (hy_array_ref){symbol->name, array, hy_array_of(s->b, symbol)->components};
}

int hy_ref_length(const hy_array_ref *ref) {
    return ref->items ? ref->count : ref->components.shape.axes ? (int)ref->components.shape.length[0] : 0;
}

hy_array_ref hy_ref_item(const hy_array_ref *ref, int index) {
    hy_array_ref item = ref->items ? ref->items[index] : *ref;
    item.is_old |= ref->is_old;
    if (ref->items) return item;
    hy_shape *shape = &item.components.shape;
    shape->axes--;
    for (int axis = 0; axis < shape->axes; axis++) shape->length[axis] = shape->length[axis + 1];
    item.array += index * hy_part_count(&item.components);
    return item;
}

hy_array_use hy_use_part(hy_scope *s, hy_span at, const hy_array_ref *ref, int part) {
    hy_graph *g = s->graph;
    const int id = ref->array + part;
    const hy_array *array = s->b->program->arrays.at[id];
    hy_state_of(g, id)->in_where |= s->context == HY_IN_WHERE;
    hy_array_use use = {hy_version_current(g, id), ref->name};
    if (!ref->is_old) return use;
    if (array->is_stream) hy_reject_in(s, at, "old() takes the name of a field");
    use.version =
        s->stage->kind == HY_STAGE_REPEAT ? hy_version_before_round(g, id) : hy_version_before_step(g, id);
    return use;
}

typedef hy_value array_reader(void *context, hy_array_use use);

// Calls `read` for each real array, and joins what it gives into lists and complex numbers.
static hy_value map_arrays(hy_scope *s, hy_span at, const hy_array_ref *ref, array_reader *read,
                           void *context) {
    if (!ref->items && !hy_has_parts(&ref->components)) return read(context, hy_use_part(s, at, ref, 0));
    const int count = ref->items ? ref->count : hy_part_count(&ref->components);
    hy_value *made = HY_NEW(s->graph->arena, hy_value, count);
    for (int n = 0; n < count; n++) {
        const hy_array_ref item = ref->items ? hy_ref_item(ref, n) : *ref;
        made[n] =
            ref->items ? map_arrays(s, at, &item, read, context) : read(context, hy_use_part(s, at, ref, n));
    }
    return ref->items ? hy_list_of(s->graph, at, made, count)
                      : hy_join_parts(s->graph, at, &ref->components, made);
}

static hy_value load(hy_scope *s, hy_span at, hy_array_use use, const hy_access *access) {
    const hy_array *array = hy_version_array(s->graph, use.version);
    hy_state_of(s->graph, s->graph->versions.at[use.version].array)->read_at = at;
    if (is_elementwise(s) && !s->has_writes && !s->graph->has_transforms &&
        !hy_shape_broadcasts_to(&array->shape, &s->graph->shape))
        hy_reject_in(s, at, "'%s' has the shape %s, which does not broadcast to %s", use.name,
                     hy_shape_spell(&array->shape).text, hy_shape_spell(&s->graph->shape).text);
    hy_value value = hy_load(s->graph, use.version, access);
    if (s->in_right_side) value = hy_unplaced(value);
    if (!array->is_result || !s->keys.axis_key) value.varying = at;
    return value;
}

hy_value hy_read_array(hy_scope *s, hy_span at, hy_array_use use) { return load(s, at, use, NULL); }

typedef struct {
    hy_scope *s;
    hy_span at;
} reading;

static hy_value read_part(void *context, hy_array_use use) {
    const reading *r = context;
    return hy_read_array(r->s, r->at, use);
}

hy_value hy_read_arrays(hy_scope *s, hy_span at, const hy_array_ref *ref) {
    return map_arrays(s, at, ref, read_part, &(reading){s, at});
}

void hy_check_place_of_offsets(hy_scope *s, const hy_formula *formula) {
    const hy_stage_kind kind = s->stage ? s->stage->kind : HY_STAGE_LOOP;
    // This refuses u[0,0] too, since a NumPy user would mean one element by it.
    if (kind == HY_STAGE_REDUCE ? !s->finds_shape && !s->graph->shape.axes
                                : kind == HY_STAGE_LOOP || kind == HY_STAGE_REPEAT)
        hy_reject_in(s, formula->at,
                     "[ ] holds offsets to a neighbour, which only a [stencil], a [map], a [scan] or the "
                     "reductions of a "
                     "[reduce] can read; for one element, use at()");
}

void hy_take_shape_for_offsets(hy_scope *s, const hy_shape *shape) {
    hy_graph *g = s->graph;
    bool has_boundary = g->boundary.count;
    HY_EACH (state, g->arrays) has_boundary |= (*state)->boundary.count;
    if (!has_boundary)
        hy_reject_in(s, s->offsets_at,
                     "[ ] holds offsets to a neighbour, which need a 'boundary' in this section; for one "
                     "element, use at()");
    if (!shape->axes) hy_reject_in(s, s->offsets_at, "this value reads no array, so it takes no offsets");
    if (s->offsets_shape.axes && s->offsets_shape.axes != shape->axes)
        hy_reject_in(s, s->offsets_at,
                     "the offsets of one [reduce] go by one number of axes, but here the shape is %s, and "
                     "above it is %s; start another [reduce]",
                     hy_shape_spell(shape).text, hy_shape_spell(&s->offsets_shape).text);
    g->shape = s->offsets_shape = *shape;
    hy_fit_boundaries(g);
}

static hy_offsets line_up_offsets(hy_scope *s, const hy_formula *formula, const hy_subscripts *offsets) {
    hy_graph *g = s->graph;
    hy_offsets by = {0};
    for (int n = 0, axis = g->shape.axes - offsets->count; n < offsets->count; n++, axis++) {
        const hy_span at = offsets->at[n];
        int64_t cells = hy_whole_number(s, at, offsets->value[n], "offset");
        if (!cells) continue;
        if (llabs(cells) > HY_OFFSET_LIMIT)
            hy_reject_in(s, at, "the offset %" PRId64 " is past the limit of %d", cells, HY_OFFSET_LIMIT);
        if (axis < 0)
            hy_reject_in(s, formula->at, "'%s' has more axes than this stage, so it takes no offsets",
                         hy_span_string(&s->b->reader, formula->child->at));
        if (axis == 0 && g->over_streams && !g->scan.given)
            hy_reject_in(s, at, "tasks cannot read each other: the offset along axis 0 must be 0");
        if (g->scan.given && axis != g->scan.axis)
            hy_reject_in(s, at, "this scan runs along axis %d, so the offset along axis %d must be 0",
                         g->scan.axis, axis);
        by.cells[axis] = cells;
    }
    return by;
}

typedef struct {
    hy_scope *s;
    const hy_formula *formula;
    const hy_subscripts *offsets;
} shifting;

static void refuse_own_result(hy_scope *s, hy_span at, const hy_reduced *result) {
    if (result)
        hy_reject_in(s, at,
                     "a result along an axis takes no offsets in the [reduce] that makes it; start another");
}

static hy_value read_part_at_offsets(void *context, hy_array_use use) {
    const shifting *by = context;
    hy_scope *s = by->s;
    const hy_span at = by->formula->at;
    const hy_shape *shape = &hy_version_array(s->graph, use.version)->shape;
    refuse_own_result(s, at, s->graph->versions.at[use.version].reduced);
    if (by->offsets->count != shape->axes)
        hy_reject_in(s, at, "'%s' has the shape %s, so it takes one offset for each of %d axes", use.name,
                     hy_shape_spell(shape).text, shape->axes);
    hy_access access = hy_access_own(shape->axes);
    hy_shift_access(s->graph, at, use.name, use.version, &access,
                    line_up_offsets(s, by->formula, by->offsets));
    return load(s, at, use, &access);
}

hy_value hy_read_at_offsets(hy_scope *s, const hy_formula *formula, const hy_array_ref *ref,
                            const hy_subscripts *offsets) {
    return map_arrays(s, formula->at, ref, read_part_at_offsets, &(shifting){s, formula, offsets});
}

static hy_value shift_part(void *context, hy_value *value) {
    const shifting *by = context;
    hy_scope *s = by->s;
    const hy_span at = by->formula->at;
    const int count = by->offsets->count, axes = s->graph->shape.axes;
    refuse_own_result(s, at, value->reduced);
    if (count != axes && (count != value->shape.axes || !count))
        hy_reject_in(s, at, "this value takes one offset for each of the stage's %d axes", axes);
    hy_value shifted = hy_shift(s->graph, at, *value, line_up_offsets(s, by->formula, by->offsets));
    if (shifted.node) return shifted;
    // The value changes from one iteration to the next, and each must be shifted by itself.
    for (hy_loop *loop = s->loop; loop; loop = loop->outer) {
        if (loop->unrolling) continue;
        if (loop->has_while)
            hy_reject_in(s, at, "a value that a loop with 'while' changes takes no offsets inside it");
        loop->must_unroll = true;
        break;
    }
    return *value;
}

hy_value hy_shift_value(hy_scope *s, const hy_formula *formula, hy_value value,
                        const hy_subscripts *offsets) {
    return hy_map_parts(s->graph, formula->at, value, shift_part, &(shifting){s, formula, offsets});
}

hy_element hy_element_of(hy_scope *s, const hy_formula *call, int version, int axes,
                         const hy_subscripts *indices) {
    if (indices->count != axes)
        hy_reject_in(s, call->at, "%s() takes %d arguments, not %d", call->name, axes + 1,
                     indices->count + 1);
    hy_element element = {call->at, version, !strcmp(call->name, "interp")};
    for (int axis = 0; axis < axes; axis++) element.index[axis] = indices->value[axis];
    return element;
}

void hy_check_element(hy_scope *s, hy_array_use use, const hy_element *element,
                      const hy_subscripts *indices) {
    hy_graph *g = s->graph;
    const hy_array *array = hy_version_array(g, use.version);
    const hy_op *first = hy_code_op(&g->code, element->index[0].node);
    if (array->is_stream && (first->opcode != HY_OP_INDEX || first->id != 0))
        hy_reject_in(s, indices->at[0],
                     "'%s' is a stream, whose tasks cannot read each other: its first index must be i",
                     use.name);
    for (int axis = 0; axis < array->shape.axes; axis++)
        if (element->index[axis].has_index && hy_value_type(g, element->index[axis]) == HY_F32 &&
            array->shape.length[axis] > 1 << 24)
            hy_reject_in(s, element->at,
                         "the index along axis %d is a float32, which cannot tell the cells of '%s' apart; "
                         "write float64() around the arrays in it",
                         axis, use.name);
    if (element->interpolates) hy_wrap_longitudes(s, element->at, g->versions.at[use.version].array);
    if (g->guard || (element->interpolates && hy_interp_has_boundary(g, g->versions.at[use.version].array)))
        return;
    for (int axis = 0; axis < array->shape.axes; axis++) {
        const hy_op *index = hy_code_op(&g->code, element->index[axis].node);
        double length = (double)array->shape.length[axis], value = index->value.f64;
        if (!hy_op_is_known(index)) continue;
        if (element->interpolates && (value < -1 || value > length))
            hy_reject_in(s, indices->at[axis],
                         "the position %s is more than a cell outside '%s', whose shape is %s; positions "
                         "count cells, and to go beyond them, give a 'boundary' or clip() the position",
                         hy_spell_number(value).text, use.name, hy_shape_spell(&array->shape).text);
        if (element->interpolates || (value == floor(value) && value >= -length && value < length)) continue;
        hy_reject_in(s, indices->at[axis], "the index %s is %s '%s', whose shape is %s",
                     hy_spell_number(value).text,
                     value == floor(value) ? "outside" : "not whole, so interp() must read it from", use.name,
                     hy_shape_spell(&array->shape).text);
    }
}

typedef struct {
    hy_scope *s;
    const hy_formula *call;
    const hy_subscripts *indices;
} gathering;

// Among reductions, an element at constant indices is a scalar. No node for any other.
static hy_value fetch_element(const gathering *from, hy_array_use use) {
    hy_scope *s = from->s;
    const hy_subscripts *indices = from->indices;
    const hy_shape *shape = &hy_version_array(s->graph, use.version)->shape;
    for (int axis = 0; axis < shape->axes; axis++)
        if (!hy_is_known(s->graph, indices->value[axis])) return (hy_value){0};
    int64_t cell = 0;
    for (int axis = 0; axis < shape->axes; axis++) {
        int64_t index = hy_whole_number(s, indices->at[axis], indices->value[axis], "index"),
                length = shape->length[axis];
        if (index < -length || index >= length)
            hy_reject_in(s, indices->at[axis], "the index %" PRId64 " is outside '%s', whose shape is %s",
                         index, use.name, hy_shape_spell(shape).text);
        cell = cell * length + (index < 0 ? index + length : index);
    }
    return hy_fetch_cell(s, from->call, use, cell);
}

// If all name a cell before the run. A kernel then needs no arithmetic to find it.
static bool make_indices_constant(hy_graph *g, hy_element *element, const hy_shape *shape) {
    hy_element constant = *element;
    for (int axis = 0; axis < shape->axes; axis++) {
        const hy_op *op = hy_code_op(&g->code, element->index[axis].node);
        const double index = op->value.f64, length = (double)shape->length[axis];
        if (!hy_op_is_known(op) || index != floor(index) || index < -length || index >= length) return false;
        constant.index[axis] = hy_value_number(g, index < 0 ? index + length : fabs(index));
    }
    *element = constant;
    return true;
}

static hy_value read_element_of_part(void *context, hy_array_use use) {
    const gathering *from = context;
    hy_scope *s = from->s;
    hy_graph *g = s->graph;
    const hy_shape *shape = &hy_version_array(g, use.version)->shape;
    hy_element element = hy_element_of(s, from->call, use.version, shape->axes, from->indices);
    bool may_fetch = s->context == HY_IN_REDUCTIONS && !element.interpolates;
    hy_value fetched = may_fetch ? fetch_element(from, use) : (hy_value){0};
    if (fetched.node) return fetched;
    hy_check_element(s, use, &element, from->indices);
    hy_array_state *state = hy_state_of(g, g->versions.at[use.version].array);
    state->read_at = state->gathered_at = element.at;
    const bool is_weight =
        hy_is_unrolling(s) && !element.interpolates && make_indices_constant(g, &element, shape);
    int before = g->code.ops.count;
    hy_value value = hy_gather(g, &element);
    hy_count_operations(g, element.at, is_weight ? 0 : g->code.ops.count - before);
    return value;
}

hy_value hy_read_elements(hy_scope *s, const hy_formula *call, const hy_array_ref *ref,
                          const hy_subscripts *indices) {
    return map_arrays(s, call->at, ref, read_element_of_part, &(gathering){s, call, indices});
}

// The entry at known whole indices, which count from the end if they are negative. Not set for any others.
static hy_value known_entry(hy_scope *s, const char *name, hy_value table, const hy_subscripts *indices) {
    for (int axis = 0; axis < indices->count; axis++) {
        if (!hy_is_known(s->graph, indices->value[axis])) return (hy_value){0};
        int node = hy_value_as(s->graph, indices->value[axis], HY_F64);
        const hy_op *op = hy_code_op(&s->graph->code, node);
        const double index = op->value.f64, length = table.compound->count;
        const bool is_entry = index == floor(index) && index >= -length && index < length;
        if (!is_entry && s->graph->guard) return (hy_value){0};
        if (!is_entry)
            hy_reject_in(s, indices->at[axis], "the index %s is %s '%s', which is %s",
                         hy_spell_number(index).text,
                         index == floor(index) ? "outside" : "not whole, so interp() must read it from", name,
                         hy_spell_form(table).text);
        table = table.compound->items[(int)(index < 0 ? index + length : index)];
    }
    return table;
}

hy_value hy_read_entries(hy_scope *s, const hy_formula *call, hy_value table, const hy_subscripts *indices) {
    hy_graph *g = s->graph;
    const char *name = call->child->name ? call->child->name : "the table";
    const int most = HY_MIN(table.compound->depth, HY_MAX_AXES);
    const hy_element element = hy_element_of(s, call, 0, HY_MAX(1, HY_MIN(indices->count, most)), indices);
    hy_value value = element.interpolates ? (hy_value){0} : known_entry(s, name, table, indices);
    if (hy_is_set(value)) return value;
    if (s->context == HY_IN_CONSTANT || s->context == HY_IN_UNTIL)
        hy_reject_in(s, call->at,
                     "only at() can read a table here, and at indices that are formulas of parameters");
    if (!hy_is_known(g, table))
        hy_reject_in(s, call->child->at,
                     "at a computed index, %s() reads only an array or a list of constants; "
                     "to choose among values, write 'c ? a : b'",
                     call->name);
    int before = g->code.ops.count;
    value = hy_read_table(g, name, table, &element, indices->count);
    hy_count_operations(g, call->at, g->code.ops.count - before);
    return value;
}
