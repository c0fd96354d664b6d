#include "lower/graph/shift.h"

#include "lower/graph/handover.h"
#include "lower/graph/versions.h"

#include <inttypes.h>
#include <stdlib.h>

static void add_offset(hy_graph *g, hy_span at, const char *name, hy_index *index, int axis, int64_t cells) {
    cells += index->offset;
    if (llabs(cells) > HY_OFFSET_LIMIT)
        hy_reject(&g->b->reader, at, "the offsets of '%s' add up to %" PRId64 ", past the limit of %d", name,
                  cells, HY_OFFSET_LIMIT);
    *index = (hy_index){(int8_t)(axis - g->shape.axes), (int8_t)cells};
}

static void require_boundary(hy_graph *g, hy_span at, const char *name, int version) {
    const hy_boundaries *boundaries = hy_boundaries_of(g, g->versions.at[version].array);
    if (!boundaries->count)
        hy_reject(&g->b->reader, at,
                  "offsets need a 'boundary' in this section, to say what lies beyond '%s'", name);
    if (!boundaries->fits_stage) hy_refuse_boundaries(g, boundaries, g->shape.axes);
}

void hy_shift_access(hy_graph *g, hy_span at, const char *name, int version, hy_access *access,
                     hy_offsets by) {
    const hy_array *array = hy_version_array(g, version);
    const int lacking = g->shape.axes - array->shape.axes;
    for (int axis = 0; axis < g->shape.axes; axis++) {
        if (!by.cells[axis]) continue;
        hy_index *index = &access->index[axis < lacking ? array->shape.axes + axis : axis - lacking];
        add_offset(g, at, name, index, axis, by.cells[axis]);
        if (axis == 0 && array->is_stream && !g->scan.given)
            hy_reject(&g->b->reader, at, "tasks cannot read each other: the offset along axis 0 must be 0");
        if (axis >= lacking)
            require_boundary(g, at, name, version);
        else if (!index->offset)
            *index = (hy_index){0};
        else if (!hy_copies_cells(hy_side_of_version(g, version, axis, index->offset > 0)))
            hy_note_change(g->b, at,
                           "a broadcast array takes the boundary; to keep the old values, take it out of the "
                           "shifted value");
    }
}

static bool is_periodic(const hy_graph *g, const hy_boundaries *boundaries, int axis) {
    return hy_boundary_at(boundaries, g->shape.axes, axis, HY_LOW) == HY_BOUNDARY_PERIODIC;
}

static hy_value shift_load(hy_graph *g, hy_span at, hy_op load, hy_offsets by) {
    hy_version version = g->versions.at[load.id];
    if (version.handover) {
        for (int axis = 0; axis < g->shape.axes; axis++)
            by.cells[axis] += hy_access_offset(&load.access, g->shape.axes, axis);
        hy_value read = hy_read_handed_over(g, at, load.id, by);
        return read.node ? read : hy_shift(g, at, (hy_value){version.value}, by);
    }
    hy_shift_access(g, at, hy_version_array(g, load.id)->name, load.id, &load.access, by);
    bool is_gone = hy_load_phase(g, &load) > version.until;
    return hy_load(g, is_gone ? hy_version_kept(g, load.id) : load.id, &load.access);
}

static int shift_index(hy_graph *g, int node, int axis, int64_t cells) {
    hy_code *code = &g->code;
    bool wraps = is_periodic(g, &g->boundary, axis);
    if (wraps && g->has_transforms) {
        const int length = hy_code_add(
                      code, (hy_op){HY_OP_LENGTH, HY_F64, .id = axis, .whole_below = HY_CELL_LIMIT}),
                  moved =
                      hy_code_apply(code, HY_OP_ADD, node, hy_code_constant(code, HY_F64, (double)cells), 0);
        return hy_code_apply(code, HY_OP_MODULO, moved, length, 0);
    }
    int64_t length = g->shape.length[axis];
    if (wraps) cells %= length;
    if (!cells) return node;
    int moved = hy_code_apply(code, HY_OP_ADD, node, hy_code_constant(code, HY_F64, (double)cells), 0);
    if (!wraps) return moved;
    int64_t side = cells < 0 ? 0 : length, back = cells < 0 ? length : -length;
    int beyond = hy_code_apply(code, cells < 0 ? HY_OP_LESS : HY_OP_GREATER_EQUAL, moved,
                               hy_code_constant(code, HY_F64, (double)side), 0);
    int image = hy_code_apply(code, HY_OP_ADD, moved, hy_code_constant(code, HY_F64, (double)back), 0);
    return hy_code_apply(code, HY_OP_SELECT, beyond, image, moved);
}

static int shift_operation(hy_graph *g, hy_span at, hy_op op, hy_offsets by, hy_value *whole) {
    switch (op.opcode) {
    case HY_OP_UNIFORM:
        hy_reject(&g->b->reader, at,
                  "a random number takes no offsets; assign it to a field, and read that field's neighbours");
    case HY_OP_INDEX: return shift_index(g, hy_code_add(&g->code, op), op.id, by.cells[op.id]);
    case HY_OP_WHILE: op.margin = whole->fixed; break;
    case HY_OP_PLACE:
    case HY_OP_GATHER:
        // The shifted indices may come too late for the array.
        if (g->versions.at[op.id].until < whole->phase) op.id = hy_version_kept(g, op.id);
        break;
    default: break;
    }
    return hy_code_add(&g->code, op);
}

// By node, counting back from the last: a bit for each axis whose index it is computed from. A read or a loop
// in between hides the index.
static const unsigned *axes_followed(const hy_rewrite *r) {
    unsigned *axes = HY_NEW(r->g->arena, unsigned, r->last - r->nodes.at[0] + 1);
    HY_EACH (node, r->nodes) {
        const hy_op op = hy_op_to_shift(r, *node);
        unsigned *own = &axes[r->last - *node];
        if (op.opcode == HY_OP_INDEX) *own = 1U << op.id;
        if (op.opcode == HY_OP_GATHER || hy_kind_of(op.opcode) == HY_KIND_LOOP) continue;
        for (int k = 0; k < (op.opcode == HY_OP_CHECK ? 1 : HY_COUNT(op.operand)); k++)
            if (op.operand[k] >= r->nodes.at[0]) *own |= axes[r->last - op.operand[k]];
    }
    return axes;
}

static bool interpolates(const hy_graph *g, const hy_op *gather) {
    return hy_code_op(&g->code, gather->operand[0])->subscript.interpolates;
}

// `axes` are those that its indices follow. Along the others, an at() that follows any is a broadcast array.
static hy_access shift_gather_access(hy_graph *g, hy_span at, const hy_op *gather, unsigned axes,
                                     hy_offsets by) {
    const char *name = hy_version_array(g, gather->id)->name;
    hy_access access = gather->access;
    for (int axis = 0; axis < g->shape.axes; axis++) {
        hy_index *index = &access.index[axis];
        bool follows = axes >> axis & 1, is_element = axes && !interpolates(g, gather);
        if (!by.cells[axis] || !(follows || is_element)) continue;
        add_offset(g, at, name, index, axis, by.cells[axis]);
        if (follows && is_element) require_boundary(g, at, name, gather->id);
        hy_boundary boundary = hy_side_of_version(g, gather->id, axis, index->offset > 0);
        bool was_same = !is_element ? boundary != HY_BOUNDARY_FIXED
                        : follows   ? boundary == HY_BOUNDARY_PERIODIC && is_periodic(g, &g->boundary, axis)
                                    : hy_copies_cells(boundary);
        if (!was_same)
            hy_note_change(g->b, at,
                           "a shifted at() or interp() takes the boundary; to keep the old values, write the "
                           "offset into its index");
        if (!index->offset) *index = (hy_index){0};
    }
    return access;
}

// A second copy of the place of a shifted at(), in which indices take the array's boundary. The rest of the
// formula has been copied up to there.
static int place_within_boundary(hy_rewrite *r, const unsigned *followed, int place, const hy_op *gather,
                                 hy_span at, hy_value *whole) {
    hy_graph *g = r->g;
    hy_rewrite own = hy_rewrite_start(g, place);
    HY_EACH (node, own.nodes) {
        if (!followed[r->last - *node]) continue;
        hy_op op = hy_rewrite_op(r, *node);
        for (int k = 0; k < (op.opcode == HY_OP_CHECK ? 1 : HY_COUNT(op.operand)); k++) {
            int operand = hy_code_op(&g->code, *node)->operand[k];
            if (operand >= own.nodes.at[0] && *hy_rewrite_copy(&own, operand))
                op.operand[k] = *hy_rewrite_copy(&own, operand);
        }
        if (op.opcode == HY_OP_INDEX) {
            bool moves = hy_access_offset(&gather->access, g->shape.axes, op.id);
            op.access = moves ? gather->access : (hy_access){0};
            op.value.bits = moves ? (uint64_t)g->versions.at[gather->id].array : 0;
        }
        *hy_rewrite_copy(&own, *node) = shift_operation(g, at, op, (hy_offsets){0}, whole);
    }
    return hy_rewrite_result(&own);
}

hy_value hy_shift(hy_graph *g, hy_span at, hy_value value, hy_offsets by) {
    hy_rewrite r = hy_rewrite_start_shift(g, value.node);
    if (r.in_open_loop) return (hy_value){0};
    const unsigned *followed = r.nodes.count ? axes_followed(&r) : NULL;
    // The reads go first, since loops must know how far all of them reach.
    value.fixed = (hy_reach){0};
    value.positional = value.has_offsets = true;
    HY_EACH (node, r.nodes) {
        hy_op op = hy_op_to_shift(&r, *node);
        if (op.opcode == HY_OP_GATHER) {
            op.access = shift_gather_access(g, at, &op, followed[r.last - op.operand[0]], by);
            hy_reach fixed = hy_fixed_reach(g, op.id, &op.access);
            hy_reach_widen(&value.fixed, &fixed);
        }
        if (op.opcode != HY_OP_LOAD) continue;
        hy_value load = shift_load(g, at, op, by);
        hy_reach_widen(&value.fixed, &load.fixed);
        value.phase = HY_MAX(value.phase, load.phase);
        *hy_rewrite_copy(&r, *node) = load.node;
    }
    int before = g->code.ops.count;
    HY_EACH (node, r.nodes) {
        if (*hy_rewrite_copy(&r, *node)) continue;
        hy_op op = hy_rewrite_op(&r, *node);
        int place = op.opcode == HY_OP_GATHER ? hy_code_op(&g->code, *node)->operand[0] : 0;
        if (place) op.access = shift_gather_access(g, at, &op, followed[r.last - place], by);
        if (place && followed[r.last - place] && !interpolates(g, &op))
            op.operand[0] = place_within_boundary(&r, followed, place, &op, at, &value);
        int copy = shift_operation(g, at, op, by, &value);
        *hy_rewrite_copy(&r, *node) = copy;
    }
    int handed = hy_rewrite_result(&r) == value.node ? 0 : hy_hand_over(&r, at, by, &value);
    if (!handed) hy_count_operations(g, at, g->code.ops.count - before);
    value.node = handed ? handed : hy_rewrite_result(&r);
    return value;
}
