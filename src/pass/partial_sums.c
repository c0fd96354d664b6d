// A sum over a box takes one plane after another. If a march adds each plane's terms as that plane arrives,
// it keeps one partial sum for each cell, and not whole planes with their borders. The order stays as it is.
#include "ir/splice.h"
#include "pass/pass.h"

enum { NO_PLANE = -128 };

typedef struct {
    const hy_pass_context *context;
    const hy_stage *stage;
    const hy_sweep *sweep;
    int *plane;   // by operation: the highest offset along axis 0 that it depends on
    int *carrier; // by operation: the array that takes it to a later plane, or 0
    hy_ints ends; // the partial sums, one for each plane but the last
} cutter;

static const hy_op *op_of(const cutter *c, int n) { return hy_code_op(&c->sweep->code, n); }

static int offset_of(const hy_op *load, int axis) { return hy_access_offset(&load->access, 3, axis); }

static bool reads_border(const hy_op *op) {
    return op->opcode == HY_OP_LOAD && (offset_of(op, 1) || offset_of(op, 2));
}

// A side that turns reads back needs the planes together.
static bool may_be_cut(const hy_sweep *sweep) {
    HY_EACH (operand, sweep->operands)
        for (int side = HY_LOW; side <= HY_HIGH; side++)
            if (operand->reach.cells[0][side] && hy_boundary_turns_back(operand->boundary[0][side]))
                return false;
    return sweep->kind == HY_SWEEP_PLAIN && sweep->shape.axes == 3 && !hy_sweep_is_indexed(sweep) &&
           !hy_code_uses(&sweep->code, HY_OP_LOOP) && !hy_code_uses(&sweep->code, HY_OP_FIT);
}

// Without offsets, a value can be had in any plane. Outcomes come last.
static void find_planes(const cutter *c) {
    int last = NO_PLANE;
    c->plane[0] = NO_PLANE;
    for (int n = 1; n < c->sweep->code.ops.count; n++) {
        const hy_op *op = op_of(c, n);
        c->plane[n] =
            op->opcode == HY_OP_LOAD && hy_access_is_shifted(&op->access) ? offset_of(op, 0) : NO_PLANE;
        for (int k = 0; k < 3; k++) c->plane[n] = HY_MAX(c->plane[n], c->plane[op->operand[k]]);
        last = HY_MAX(last, c->plane[n]);
    }
    for (int n = 1; n < c->sweep->code.ops.count; n++)
        if (hy_kind_of(op_of(c, n)->opcode) == HY_KIND_OUTCOME) c->plane[n] = last;
}

// False unless each plane leaves just one number to the later ones, and several have borders to be rid of.
static bool find_ends(cutter *c, hy_arena *scratch) {
    int end_of[256] = {0}, border_planes = 0;
    bool has_border[256] = {0};
    for (int n = 1; n < c->sweep->code.ops.count; n++) {
        has_border[c->plane[n] - NO_PLANE] |= reads_border(op_of(c, n));
        for (int k = 0; k < 3; k++) {
            const int input = op_of(c, n)->operand[k];
            int *end = &end_of[c->plane[input] - NO_PLANE];
            if (c->plane[input] == NO_PLANE || c->plane[input] == c->plane[n]) continue;
            if (reads_border(op_of(c, input)) || op_of(c, input)->type >= HY_ARRAY_TYPES ||
                (*end && *end != input))
                return false;
            *end = input;
        }
    }
    for (int n = 0; n < HY_COUNT(end_of); n++) {
        border_planes += has_border[n];
        if (end_of[n]) HY_APPEND(scratch, c->ends, end_of[n]);
    }
    return border_planes > 2;
}

// The sweep that computes a partial sum, or with 0 the outcomes, from the partial sums before it.
static const hy_sweep *part_for(const cutter *c, int end) {
    const hy_code *code = &c->sweep->code;
    hy_arena *arena = c->context->arena;
    const hy_splice splice = hy_splice_from(hy_sweep_like(c->sweep, arena), c->sweep);
    bool *needed = HY_NEW(arena, bool, code->ops.count);
    for (int n = code->ops.count - 1; n > 0; n--) {
        needed[n] |= end ? n == end : hy_kind_of(op_of(c, n)->opcode) == HY_KIND_OUTCOME;
        if (needed[n] && c->carrier[n])
            splice.copies[n] = hy_sweep_add_own_cell(splice.to, c->context->program, c->carrier[n], 0);
        for (int k = 0; needed[n] && !c->carrier[n] && k < 3; k++) needed[op_of(c, n)->operand[k]] = true;
    }
    hy_splice_ops(&splice, needed, false);
    hy_splice_ops(&splice, needed, true);
    if (!end) return splice.to;
    c->carrier[end] = hy_add_hidden_field(c->context, c->stage, op_of(c, end)->type, c->sweep->shape);
    hy_array *carrier = c->context->program->arrays.at[c->carrier[end]];
    carrier->transient = carrier->is_virtual = true;
    hy_sweep_add_own_cell(splice.to, c->context->program, c->carrier[end], splice.copies[end]);
    return splice.to;
}

static const hy_sweep *with_parts(const hy_pass_context *context, const hy_stage *stage,
                                  const hy_sweep *sweep) {
    if (!may_be_cut(sweep)) return sweep;
    hy_arena scratch = {0};
    cutter c = {context, stage, sweep, HY_NEW(&scratch, int, sweep->code.ops.count),
                HY_NEW(&scratch, int, sweep->code.ops.count)};
    find_planes(&c);
    if (find_ends(&c, &scratch)) {
        hy_sweep *cut = HY_NEW(context->arena, hy_sweep, 1);
        *cut = *sweep;
        HY_EACH (end, c.ends) HY_APPEND(context->arena, cut->by_planes, part_for(&c, *end));
        HY_APPEND(context->arena, cut->by_planes, part_for(&c, 0));
        sweep = cut;
    }
    hy_arena_free(&scratch);
    return sweep;
}

static void cut_routine(const hy_pass_context *context, const hy_stage *stage, const hy_routine *routine) {
    HY_EACH (action, *routine)
        if (action->kind == HY_ACTION_SWEEP)
            action->sweeps.at[0] = (hy_sweep *)with_parts(context, stage, action->sweeps.at[0]);
}

void hy_keep_partial_sums(const hy_pass_context *context) {
    HY_EACH (each, context->program->stages) {
        hy_stage *stage = *each;
        HY_EACH (own, stage->round)
            if (own->role == HY_ROLE_MARCHES) own->sweep = with_parts(context, stage, own->sweep);
        if (stage->kind != HY_STAGE_STENCIL || stage->round.count) continue;
        cut_routine(context, stage,
                    stage->stepping.monitor_every == 1 ? &stage->stepping.monitor : &stage->body);
    }
}
