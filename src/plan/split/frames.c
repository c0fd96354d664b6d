#include "plan/split/frames.h"

#include <stdlib.h>

enum { SAME_IN_ALL_CELLS = -1, VARIES = -2, UNSEEN = -3 };

typedef struct {
    hy_decomposition *decomposition;
    hy_arena *arena;
    hy_shapes fixed; // those that have a split of their own, or have been given one here
} search;

static bool is_fixed(const search *s, const hy_shape *shape) {
    HY_EACH (fixed, s->fixed)
        if (hy_shape_equal(fixed, shape)) return true;
    return false;
}

static void fix(search *s, const hy_shape *shape) {
    if (!is_fixed(s, shape)) HY_APPEND(s->arena, s->fixed, *shape);
}

static void fix_if_cells_meet(void *context, const hy_sweep *sweep, double runs) {
    (void)runs;
    bool cells_meet = sweep->kind == HY_SWEEP_SCAN && sweep->scan.axis;
    HY_EACH (operand, sweep->operands)
        cells_meet |= !hy_reach_is_none(&operand->reach) && sweep->kind != HY_SWEEP_SCAN;
    if (cells_meet) fix(context, &sweep->shape);
}

// For each axis of the operand, the axis of the sweep whose index it takes as it is, or one of the above.
static void find_axes(const hy_sweep *sweep, int operand, int axes[HY_MAX_AXES]) {
    int *source = hy_allocate((size_t)sweep->code.ops.count, sizeof *source);
    source[0] = SAME_IN_ALL_CELLS;
    for (int n = 1; n < sweep->code.ops.count; n++) {
        const hy_op *op = hy_code_op(&sweep->code, n);
        bool varies = hy_kind_of(op->opcode) == HY_KIND_CELL || hy_kind_of(op->opcode) == HY_KIND_LOOP;
        for (int k = 0; k < 3; k++) varies |= source[op->operand[k]] != SAME_IN_ALL_CELLS;
        source[n] = op->opcode == HY_OP_INDEX   ? op->id
                    : op->opcode == HY_OP_CHECK ? source[op->operand[0]]
                    : varies                    ? VARIES
                                                : SAME_IN_ALL_CELLS;
        if (op->opcode != HY_OP_PLACE || op->id != operand) continue;
        int *axis = &axes[op->subscript.axis];
        *axis = *axis == UNSEEN || *axis == source[op->operand[0]] ? source[op->operand[0]] : VARIES;
    }
    free(source);
}

// False unless the sweep's axes are some of the array's, in their order, and the others pick a frame.
static bool follow(const hy_partition *model, const int axes[HY_MAX_AXES], hy_partition *own) {
    const int last = own->shape.axes - 1;
    int next = 0;
    for (int axis = 0; axis <= last; axis++) {
        own->blocks[axis] = !axis;
        if (axes[axis] == SAME_IN_ALL_CELLS) continue;
        if (axes[axis] != next || own->shape.length[axis] != model->shape.length[next]) return false;
        const bool has_grain = next && next == model->shape.axes - 1 && !model->at_any_cell;
        if (model->blocks[next] && has_grain && axis != last) return false;
        own->at_any_cell = model->blocks[next] && !has_grain;
        own->blocks[axis] = HY_MAX(model->blocks[next], !axis);
        own->on_node[axis] = model->on_node[next++];
    }
    own->at_any_cell &= axes[last] >= 0;
    own->rank_at = model->rank_at;
    own->place_of = model->place_of;
    return next == model->shape.axes && next <= last;
}

static void cut_frames_of(void *context, const hy_sweep *sweep, double runs) {
    search *s = context;
    hy_decomposition *decomposition = s->decomposition;
    if (runs <= 1 || sweep->on_owners || hy_shape_cells(&sweep->shape) == 1) return;
    const hy_partition model = hy_partition_of(decomposition, &sweep->shape);
    for (int n = 0; n < sweep->operands.count; n++) {
        const hy_array *array = decomposition->program->arrays.at[sweep->operands.at[n].array];
        if (!sweep->operands.at[n].indexing || is_fixed(s, &array->shape)) continue;
        int axes[HY_MAX_AXES] = {UNSEEN, UNSEEN, UNSEEN, UNSEEN};
        find_axes(sweep, n, axes);
        hy_partition own = {array->shape, .follows = true};
        if (!follow(&model, axes, &own)) continue;
        fix(s, &array->shape);
        fix(s, &sweep->shape);
        int place = 0;
        while (place < decomposition->in_blocks.count &&
               !hy_shape_equal(&decomposition->in_blocks.at[place].shape, &own.shape))
            place++;
        if (place == decomposition->in_blocks.count) HY_APPEND(s->arena, decomposition->in_blocks, own);
        decomposition->in_blocks.at[place] = own;
    }
}

void hy_cut_frames(hy_decomposition *decomposition, const hy_decomposing *request, hy_arena *arena) {
    search s = {decomposition, arena};
    HY_EACH (stage, request->program->stages)
        if (hy_step_length(*stage)) fix(&s, &(*stage)->shape);
    hy_visit_sweeps(request, fix_if_cells_meet, &s);
    hy_visit_sweeps(request, cut_frames_of, &s);
}
