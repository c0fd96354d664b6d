// If a repeat holds only loops and single steps, its round is a list of sweeps, as a stencil's step is.
#include "pass/pass.h"
#include "pass/splice.h"

#include <stdlib.h>

enum { MOST_OPERATIONS = 2000 }; // no march takes more, and merging would take quadratic time

// The constant sides that a load may reach beyond.
static hy_reach reach_outside(const hy_sweep *sweep, const hy_op *load) {
    hy_reach reach = {0};
    for (int axis = 0; load->opcode == HY_OP_LOAD && axis < sweep->shape.axes; axis++) {
        const int offset = hy_access_offset(&load->access, sweep->shape.axes, axis);
        if (sweep->operands.at[load->id].boundary[axis][offset > 0] == HY_BOUNDARY_CONSTANT)
            reach.cells[axis][offset > 0] = (int8_t)abs(offset);
    }
    return reach;
}

// A march has the `outside` of its first sweep, so one with another value chooses its own at each load.
static const hy_sweep *with_own_outside(const hy_sweep *sweep, hy_arena *arena) {
    const hy_splice splice = hy_splice_from(hy_sweep_like(sweep, arena), sweep);
    for (int n = 1; n < sweep->code.ops.count; n++) {
        const hy_op *op = hy_code_op(&sweep->code, n);
        const hy_reach reach = reach_outside(sweep, op);
        const int value = hy_splice_op(&splice, n);
        if (hy_reach_is_none(&reach)) continue;
        const int inside = hy_sweep_add(splice.to, (hy_op){HY_OP_INSIDE, HY_BOOL, .margin = reach}),
                  outside = hy_sweep_add(
                      splice.to,
                      (hy_op){sweep->outside_argument < 0 ? HY_OP_CONSTANT : HY_OP_PARAMETER, op->type,
                              .id = sweep->outside_argument < 0 ? 0 : sweep->outside_argument + (int)op->type,
                              .value.f64 = hy_type_round(op->type, sweep->outside)});
        splice.copies[n] = hy_sweep_add(splice.to, (hy_op){HY_OP_SELECT, op->type, {inside, value, outside}});
    }
    return splice.to;
}

// As in a stencil, a sweep ends only before a read at an offset of a field that it assigns.
static void add_to_round(hy_round *round, const hy_sweep *sweep, int part, hy_arena *arena) {
    hy_round_sweep *last = round->count ? &round->at[round->count - 1] : NULL;
    hy_stage_arguments arguments = {&sweep->arguments, .part = part};
    if (last && !hy_sweep_is_indexed(sweep) && !hy_sweep_is_indexed(last->sweep) &&
        hy_sweeps_can_merge(last->sweep, sweep)) {
        arguments.first_word = last->sweep->argument_count;
        last->sweep = hy_sweeps_merged(last->sweep, sweep, arena);
    } else {
        HY_APPEND(arena, *round, (hy_round_sweep){sweep});
    }
    HY_APPEND(arena, round->at[round->count - 1].arguments, arguments);
}

static void list_round(const hy_pass_context *context, hy_stage *repeat) {
    hy_round round = {0};
    int operations = 0;
    for (int part = 0; part < repeat->stages.count; part++) {
        const hy_stage *stage = context->program->stages.at[repeat->stages.at[part]];
        if (!hy_stage_runs_once(stage) || stage->stepping.snapshot_every) return;
        HY_EACH (action, stage->body) {
            const hy_sweep *sweep = hy_sweep_of(action, HY_SWEEP_PLAIN),
                           *first = round.count ? round.at->sweep : sweep;
            if (!sweep || !hy_shape_equal(&sweep->shape, &first->shape)) return;
            operations += sweep->code.ops.count;
            if (operations > MOST_OPERATIONS) return;
            if (hy_bits_of(sweep->outside) != hy_bits_of(first->outside))
                sweep = with_own_outside(sweep, context->arena);
            add_to_round(&round, sweep, part, context->arena);
        }
    }
    if (!round.count || round.at->sweep->shape.axes > 3) return;
    repeat->round = round;
    repeat->shape = round.at->sweep->shape;
}

void hy_list_rounds(const hy_pass_context *context) {
    HY_EACH (stage, context->program->stages)
        if ((*stage)->kind == HY_STAGE_REPEAT) list_round(context, *stage);
}
