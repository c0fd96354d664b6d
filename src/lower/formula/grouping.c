#include "lower/formula/grouping.h"

#include "lower/formula/dimensions.h"
#include "lower/graph/extract.h"
#include "lower/graph/versions.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MOST_INDICES = 1 << 28, MOST_RUNS = 1 << 24 };

// Evaluating a number is much less work than lowering an operation.
#define WORK_PER_NUMBER 0x1p-12

static hy_span place_of(const hy_scope *s) { return s->keys.by_key->value; }

static const hy_op *op_of(const hy_scope *s, int node) { return hy_code_op(&s->graph->code, node); }

static hy_ints nodes_of_by(hy_scope *s) {
    hy_ints nodes = {0};
    int *needed = hy_mark_needed(s->graph, s->keys.by.node);
    for (int n = 1; n <= s->keys.by.node; n++)
        if (needed[n]) HY_APPEND(s->graph->arena, nodes, n);
    free(needed);
    return nodes;
}

// The axis that an operation varies along by itself, or -1.
static int axis_of(hy_scope *s, const hy_op *op, const hy_shape *shape) {
    if (op->opcode == HY_OP_INDEX) return op->id;
    const hy_array *array = op->opcode == HY_OP_LOAD ? hy_version_array(s->graph, op->id) : NULL;
    if (array && array->values) return shape->axes - array->shape.axes + array->values_axis;
    if (array || op->opcode == HY_OP_SCALAR || hy_kind_of(op->opcode) == HY_KIND_CELL ||
        hy_kind_of(op->opcode) == HY_KIND_LOOP)
        hy_reject_in(s, place_of(s),
                     "'by' must be known before the run, so it can read only indices, parameters and "
                     "coordinates, not %s",
                     array ? hy_arena_print(s->graph->arena, "the values of '%s'", array->name)
                           : "results, rounds or random numbers");
    return -1;
}

static int find_axis(hy_scope *s, const hy_ints *nodes, const hy_shape *shape) {
    int found = -1;
    HY_EACH (node, *nodes) {
        int axis = axis_of(s, op_of(s, *node), shape);
        if (axis >= 0 && found >= 0 && axis != found)
            hy_reject_in(s, place_of(s), "'by' must vary along one axis, not along axes %d and %d",
                         HY_MIN(axis, found), HY_MAX(axis, found));
        found = HY_MAX(axis, found);
    }
    if (found < 0)
        hy_reject_in(s, place_of(s), "'by' must vary along one axis, as month(sst) or i // 24 does");
    return found;
}

// `values` has a place for each node.
static double key_at(const hy_scope *s, const hy_ints *nodes, const hy_shape *shape, int64_t index,
                     hy_word *values) {
    HY_EACH (node, *nodes) {
        const hy_op *op = op_of(s, *node);
        const hy_array *array = op->opcode == HY_OP_LOAD ? hy_version_array(s->graph, op->id) : NULL;
        if (array)
            values[*node].f64 = array->values[array->shape.length[array->values_axis] > 1 ? index : 0];
        else if (op->opcode == HY_OP_INDEX || op->opcode == HY_OP_LENGTH)
            values[*node].f64 = (double)(op->opcode == HY_OP_INDEX ? index : shape->length[op->id]);
        else if (hy_op_is_known(op))
            values[*node] = op->value;
        else
            values[*node] =
                hy_op_evaluate(op, values[op->operand[0]], values[op->operand[1]], values[op->operand[2]]);
    }
    return values[s->keys.by.node].f64;
}

static hy_grouping make_groups(hy_scope *s, const hy_shape *shape) {
    hy_ints nodes = nodes_of_by(s);
    int axis = find_axis(s, &nodes, shape);
    int64_t length = shape->length[axis];
    if (length > MOST_INDICES)
        hy_reject_in(s, place_of(s), "'by' runs along %" PRId64 " indices, past the limit of 2^28", length);
    hy_count_work(s->b, place_of(s), (double)length * nodes.count * WORK_PER_NUMBER);
    hy_groups *groups = HY_NEW(s->b->arena, hy_groups, 1);
    groups->name = s->keys.by_name;
    groups->origin = hy_origin_of_value(s, s->keys.by);
    hy_word *values = HY_NEW(s->graph->arena, hy_word, s->keys.by.node + 1);
    for (int64_t index = 0; index < length; index++) {
        hy_groups_add(groups, key_at(s, &nodes, shape, index, values), s->b->arena);
        if (groups->runs.count > MOST_RUNS)
            hy_reject_in(s, place_of(s), "'by' changes its value more often than the limit of 2^24 times");
    }
    if (!groups->runs.count)
        hy_reject_in(s, place_of(s), "'by' is NaN at every index, so there are no groups");
    hy_groups_finish(groups, s->b->arena);
    return (hy_grouping){groups, axis};
}

hy_grouping hy_grouping_for(hy_scope *s, const hy_formula *call, const hy_shape *shape) {
    hy_shape both = *shape;
    if (!hy_shape_broadcast(&both, &s->keys.by.shape) || !hy_shape_equal(&both, shape))
        hy_reject_in(s, place_of(s),
                     "'by' has the shape %s, which does not broadcast to the shape %s that %s() runs over",
                     hy_shape_spell(&s->keys.by.shape).text, hy_shape_spell(shape).text, call->name);
    // Reductions share a pass only if they have the very same groups.
    HY_EACH (known, s->groupings)
        if (hy_shape_equal(&known->shape, shape)) return known->by;
    hy_lines made = {*shape, .by = make_groups(s, shape)};
    HY_APPEND(s->graph->arena, s->groupings, made);
    return made.by;
}
