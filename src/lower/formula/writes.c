#include "lower/formula/writes.h"

#include "lower/formula/braces.h"
#include "lower/formula/expressions.h"
#include "lower/graph/regions.h"
#include "lower/graph/versions.h"
#include "lower/value/components.h"

typedef struct {
    hy_array_ref target;
    hy_subscripts indices;
    hy_value value;
    hy_value all; // what is known of the value and the indices together
} write;

static write lower_sides(hy_scope *s, const hy_statement *statement) {
    const hy_formula *call = statement->targets;
    write w = {call->child ? hy_lower_array(s, call->child) : (hy_array_ref){0}};
    if (!w.target.name && call->child && !hy_has_for(call))
        hy_lower_any(s, call->child); // reports a misspelt name
    if (!w.target.name || w.target.items)
        hy_reject_in(s, call->at, "%s() takes the name of an array, then an index for each axis", call->name);
    for (const hy_formula *argument = call->child; argument; argument = argument->next)
        if (argument->keyword)
            hy_reject_in(s, argument->at, "%s() takes no argument named '%.100s'", call->name,
                         argument->keyword);
    w.indices = hy_lower_subscripts(s, call->child->next);
    hy_element_of(s, call, 0, s->b->program->arrays.at[w.target.array]->shape.axes,
                  &w.indices); // counts them
    w.value = hy_lower_right_side(s, statement).at[0];
    w.all = hy_value_summary(s->graph, statement->at, w.value);
    for (int axis = 0; axis < w.indices.count; axis++)
        hy_value_merge(s->graph, statement->at, &w.all, w.indices.value[axis]);
    return w;
}

static void check_place(hy_scope *s, const hy_statement *statement) {
    const hy_graph *g = s->graph;
    const char *place = s->frame.calls  ? "a function"
                        : s->loop       ? "a 'for' loop"
                        : g->within     ? "a region"
                        : g->scan.given ? "a [scan]"
                                        : NULL;
    if (place) hy_reject_in(s, statement->at, "%s cannot write to %s()", place, statement->name);
    hy_opcode opcode = statement->assign.opcode;
    if (opcode && opcode != HY_OP_ADD && opcode != HY_OP_SUBTRACT)
        hy_reject_in(s, statement->assign.at, "%s() takes only '+=' and '-=' here", statement->name);
    if (!opcode && (statement->name[0] == 'i' || g->over_streams))
        hy_reject_in(s, statement->assign.at, "%s can only add to an array: write '+='",
                     g->over_streams ? "with at() or interp(), a [map]" : "interp()");
}

// Lowers the statement once to learn its shape, and then again with the indices and lengths of that shape.
static write lower_in_own_shape(hy_scope *s, const hy_statement *statement, hy_shape *shape) {
    hy_graph *g = s->graph;
    const hy_shape stage = g->shape;
    int random_calls = s->random_calls, operations = g->operations;
    s->in_write = true;
    write w = lower_sides(s, statement);
    s->in_write = false;
    *shape = w.all.shape;
    if (!shape->axes && w.all.has_index) *shape = stage;
    bool foreign = !hy_shape_equal(shape, &stage);
    if (foreign && w.all.has_offsets)
        hy_reject_in(s, statement->at, "this statement has offsets, so it needs the stage's shape %s, not %s",
                     hy_shape_spell(&stage).text, hy_shape_spell(shape).text);
    if (w.all.index.axes > shape->axes)
        hy_reject_in(s, w.all.index.at,
                     "'%s' belongs to axis %d, but the statement that writes to '%s' has the shape %s",
                     hy_span_string(&s->b->reader, w.all.index.at), w.all.index.axes - 1, w.target.name,
                     hy_shape_spell(shape).text);
    if (!shape->axes) return w;
    s->random_calls = random_calls;
    g->operations = operations;
    g->shape = *shape;
    w = lower_sides(s, statement);
    g->shape = stage;
    return w;
}

// The first axis of the statement that is not, by itself, one of the indices; or -1.
static int axis_that_may_collide(const hy_graph *g, const hy_element *element, const hy_shape *shape) {
    for (int axis = 0; axis < shape->axes; axis++) {
        bool stands_alone = shape->length[axis] == 1;
        for (int own = 0; own < hy_version_array(g, element->version)->shape.axes; own++) {
            const hy_op *index = hy_code_op(&g->code, element->index[own].node);
            stands_alone |= index->opcode == HY_OP_INDEX && index->id == axis;
        }
        if (!stands_alone) return axis;
    }
    return -1;
}

static void write_part(hy_scope *s, const hy_statement *statement, hy_array_use use,
                       const hy_subscripts *indices, hy_value value, const hy_shape *shape) {
    hy_graph *g = s->graph;
    const hy_element element = hy_element_of(s, statement->targets, use.version, indices->count, indices);
    hy_check_element(s, use, &element, indices);
    hy_state_of(g, g->versions.at[element.version].array)->scattered_at = statement->at;

    int axis = axis_that_may_collide(g, &element, shape);
    if (axis >= 0 && !statement->assign.opcode)
        hy_reject_in(
            s, statement->assign.at,
            "two writes could meet here: with '=', %c must stand by itself as one of the indices, since "
            "the statement has the shape %s; to add them up, write '+='",
            'i' + axis, hy_shape_spell(shape).text);
    if (statement->assign.opcode == HY_OP_SUBTRACT) value = hy_unary(g, statement->at, HY_OP_NEGATE, value);
    bool may_meet = axis >= 0 || element.interpolates || g->over_streams;
    hy_scatter(g, &element, value,
               may_meet                   ? HY_SCATTER_SUM
               : statement->assign.opcode ? HY_SCATTER_ADD
                                          : HY_SCATTER_ASSIGN,
               shape->axes ? shape : &(hy_shape){1, {1}});
}

void hy_lower_write(hy_scope *s, const hy_statement *statement) {
    hy_graph *g = s->graph;
    check_place(s, statement);
    hy_count_operations(g, statement->at, 1);
    hy_shape shape;
    write w = lower_in_own_shape(s, statement, &shape);
    const hy_array *array = s->b->program->arrays.at[w.target.array];
    if (array->is_stream)
        hy_reject_in(s, statement->at, "'%s' is a stream, which %s() cannot write to; make it a [field]",
                     array->name, statement->name);
    if (g->over_streams &&
        (!shape.axes || shape.length[0] != g->shape.length[0] || !(w.all.streams || w.all.has_index)))
        hy_reject_in(s, statement->at,
                     "in a [map], this statement must run over the tasks; otherwise use a [loop]");
    if (hy_exceeds_cell_limit(&shape))
        hy_reject_in(s, statement->at, "this statement runs over more than the limit of 2^50 elements");
    hy_refuse_skipping_all(g, statement->at, &w.all.fixed);
    const hy_values parts = hy_split_into_parts(g, statement->at, array->name, &w.target.components, w.value);
    hy_count_operations(g, statement->at, parts.count - 1);
    for (int n = 0; n < parts.count; n++) {
        parts.at[n].fixed = w.all.fixed;
        write_part(s, statement, hy_use_part(s, statement->at, &w.target, n), &w.indices, parts.at[n],
                   &shape);
    }
}
