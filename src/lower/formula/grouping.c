#include "lower/formula/grouping.h"

#include "lower/axes/host.h"
#include "lower/axes/labels.h"
#include "lower/formula/dimensions.h"
#include "lower/graph/extract.h"
#include "lower/graph/versions.h"

#include <inttypes.h>

enum { MOST_INDICES = 1 << 28, MOST_RUNS = 1 << 24 };

// Evaluating a number is much less work than lowering an operation.
#define WORK_PER_NUMBER 0x1p-12

static hy_span place_of(const hy_scope *s) { return s->keys.by_key->value; }

static const hy_op *op_of(const hy_scope *s, int node) { return hy_code_op(&s->graph->code, node); }

// The axis that an operation varies along by itself, or -1.
static int axis_of(hy_scope *s, const hy_op *op, const hy_shape *shape) {
    if (op->opcode == HY_OP_INDEX || hy_host_field(s->graph, op))
        return __builtin_ctz(hy_axes_of(s->graph, op, shape));
    const hy_array *array = op->opcode == HY_OP_LOAD ? hy_version_array(s->graph, op->id) : NULL;
    if (op->opcode == HY_OP_SCALAR || hy_kind_of(op->opcode) == HY_KIND_CELL ||
        hy_kind_of(op->opcode) == HY_KIND_LOOP)
        hy_reject_in(s, place_of(s),
                     "'by' must be known before the run, so it can read only indices, parameters and "
                     "coordinates, not %s; for labels from 0 up, give their number as 'groups'",
                     !array                    ? "results, rounds or random numbers"
                     : hy_numbers_waves(array) ? "freq()"
                     : hy_is_work_array(array)
                         ? "a transform"
                         : hy_arena_print(s->graph->arena, "the values of '%s'", array->name));
    return -1;
}

static int find_axis(hy_scope *s, const hy_ints *nodes, const hy_shape *shape) {
    int found = -1;
    HY_EACH (node, *nodes) {
        int axis = axis_of(s, op_of(s, *node), shape);
        if (axis >= 0 && found >= 0 && axis != found)
            hy_reject_in(s, place_of(s),
                         "'by' must vary along one axis, not along axes %d and %d; for labels from 0 up, "
                         "give their number as 'groups'",
                         HY_MIN(axis, found), HY_MAX(axis, found));
        found = HY_MAX(axis, found);
    }
    if (found < 0)
        hy_reject_in(s, place_of(s), "'by' must vary along one axis, as month(sst) or i // 24 does");
    return found;
}

// Periods, or else the keys.
static const hy_made_dimension *dimension_of(hy_scope *s, const hy_groups *groups) {
    const hy_array *field = hy_host_field(s->graph, op_of(s, s->keys.by.node));
    const hy_made_dimension *periods = field ? hy_names_find(&s->b->periods, field->key) : NULL;
    if (periods) return periods;
    hy_made_dimension *keys = HY_NEW(s->b->arena, hy_made_dimension, 1);
    *keys = (hy_made_dimension){s->keys.by_name, {groups->keys, .count = groups->count}, .holds_keys = true};
    return keys;
}

static hy_grouping make_groups(hy_scope *s, const hy_shape *shape) {
    hy_ints nodes = hy_nodes_under(s->graph, s->keys.by.node);
    int axis = find_axis(s, &nodes, shape);
    int64_t length = shape->length[axis];
    if (length > MOST_INDICES)
        hy_reject_in(s, place_of(s), "'by' runs along %" PRId64 " indices, past the limit of 2^28", length);
    hy_count_work(s->b, place_of(s), (double)length * nodes.count * WORK_PER_NUMBER);
    hy_groups *groups = HY_NEW(s->b->arena, hy_groups, 1);
    groups->origin = hy_origin_of_value(s, s->keys.by);
    hy_word *values = HY_NEW(s->graph->arena, hy_word, s->keys.by.node + 1);
    for (int64_t index = 0; index < length; index++) {
        hy_groups_add(groups, hy_host_value(s->graph, &nodes, shape, index, values), s->b->arena);
        if (groups->runs.count > MOST_RUNS)
            hy_reject_in(s, place_of(s), "'by' changes its value more often than the limit of 2^24 times");
    }
    if (!groups->runs.count)
        hy_reject_in(s, place_of(s), "'by' is NaN at every index, so there are no groups");
    hy_groups_finish(groups, s->b->arena);
    groups->dimension = dimension_of(s, groups);
    return (hy_grouping){groups, axis};
}

hy_value hy_labelled_cells(hy_scope *s) {
    hy_graph *g = s->graph;
    hy_value labelled = hy_binary(g, place_of(s), HY_OP_GREATER_EQUAL, s->keys.by, hy_value_number(g, 0));
    labelled.node = hy_both(g, labelled.node, hy_code_inside(&g->code, labelled.fixed));
    return s->keys.where.node ? hy_binary(g, place_of(s), HY_OP_AND, s->keys.where, labelled) : labelled;
}

hy_grouping hy_grouping_for(hy_scope *s, const hy_formula *call, const hy_lines *lines) {
    const hy_shape *shape = &lines->shape;
    if (!hy_shape_broadcasts_to(&s->keys.by.shape, shape))
        hy_reject_in(s, place_of(s),
                     "'by' has the shape %s, which does not broadcast to the shape %s that %s() runs over",
                     hy_shape_spell(&s->keys.by.shape).text, hy_shape_spell(shape).text, call->name);
    // Reductions share a pass only if they have the very same groups.
    HY_EACH (known, s->groupings)
        if (hy_shape_equal(&known->shape, shape) && known->reduced_axes == lines->reduced_axes)
            return known->by;
    hy_lines made = *lines;
    made.by = s->keys.groups
                  ? hy_group_by_labels(s->graph, s->keys.by, hy_labelled_cells(s).node, s->keys.groups, lines)
                  : make_groups(s, shape);
    HY_APPEND(s->graph->arena, s->groupings, made);
    return made.by;
}
