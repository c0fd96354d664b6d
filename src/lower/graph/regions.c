#include "lower/graph/regions.h"
#include "lower/graph/indexing.h"

#include <stdlib.h>

enum { LARGE_SHARE = 5 }; // a region with a fifth of the cells

static int compare(hy_graph *g, hy_opcode opcode, int node, int64_t number) {
    return hy_code_apply(&g->code, opcode, node, hy_code_constant(&g->code, HY_F64, (double)number), 0);
}

static int is_within(hy_graph *g, const hy_region *region) {
    int within = 0;
    for (int axis = 0; axis < region->box.axes; axis++) {
        hy_range along = region->box.along[axis];
        int64_t step = region->step[axis], after = g->shape.length[axis] - along.end;
        const int index = hy_index_node(g, axis);
        if (along.first) within = hy_both(g, within, compare(g, HY_OP_GREATER_EQUAL, index, along.first));
        if (after) within = hy_both(g, within, compare(g, HY_OP_LESS, index, along.end));
        if (step > 1)
            within =
                hy_both(g, within,
                        compare(g, HY_OP_EQUAL, compare(g, HY_OP_MODULO, index, step), along.first % step));
    }
    return within ? within : hy_code_constant(&g->code, HY_BOOL, 1);
}

void hy_region_enter(hy_graph *g, const hy_region *region) {
    hy_shape shape = hy_region_shape(region);
    int64_t cells = hy_shape_cells(&shape);
    g->within = cells ? is_within(g, region) : hy_code_constant(&g->code, HY_BOOL, 0);
    g->guard = g->within;
    g->on = *region;
    if (g->over_streams || g->scan.given || LARGE_SHARE * cells >= hy_shape_cells(&g->shape)) return;
    g->region = *region;
    g->phase++;
}

void hy_region_leave(hy_graph *g) {
    if (g->region.box.axes) g->plain_since = ++g->phase;
    g->region = g->on = (hy_region){0};
    g->within = g->guard = 0;
}

void hy_refuse_skipping_all(hy_graph *g, hy_span at, const hy_reach *fixed) {
    if (g->on.box.axes && hy_box_is_empty(&g->on.box)) return;
    for (int axis = 0; axis < g->shape.axes; axis++) {
        hy_range left = {fixed->cells[axis][HY_LOW], g->shape.length[axis] - fixed->cells[axis][HY_HIGH]};
        if (left.first < left.end && g->on.box.axes) left = hy_region_within(&g->on, axis, left);
        if (left.first >= left.end)
            hy_reject(
                &g->b->reader, at,
                "a 'fixed' boundary skips every cell here, since each would read beyond a side of axis %d of "
                "the shape %s; change the offsets, or the boundary along that axis",
                axis, hy_shape_spell(&g->shape).text);
    }
}

static bool lands_in_region(const hy_sweep *sweep, const hy_operand *operand, int axis, int offset) {
    const hy_region *region = &sweep->region;
    hy_range along = region->box.along[axis];
    if (hy_region_has(region, axis, along.first + abs(offset))) return true;
    // Only the cells near a side can be turned back or wrapped into it.
    hy_boundary boundary = operand->boundary[axis][offset > 0];
    int64_t length = sweep->shape.length[axis];
    for (int near = 0;
         near < abs(offset) && boundary != HY_BOUNDARY_FIXED && boundary != HY_BOUNDARY_CONSTANT; near++) {
        int64_t cell = offset < 0 ? near : length - 1 - near;
        if (hy_region_has(region, axis, cell) &&
            hy_region_has(region, axis, hy_boundary_index(boundary, boundary, cell + offset, length)))
            return true;
    }
    return false;
}

bool hy_region_reads_own_stores(const hy_sweep *sweep, int array) {
    HY_EACH (op, sweep->code.ops) {
        bool reads =
            op->opcode == HY_OP_GATHER || (op->opcode == HY_OP_LOAD && hy_access_is_shifted(&op->access));
        if (!reads || sweep->operands.at[op->id].array != array) continue;
        for (int axis = 0; axis < sweep->shape.axes && op->opcode == HY_OP_LOAD; axis++)
            reads &= lands_in_region(sweep, &sweep->operands.at[op->id], axis,
                                     hy_access_offset(&op->access, sweep->shape.axes, axis));
        if (reads) return true;
    }
    return false;
}
