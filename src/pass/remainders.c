// An index such as (i + 5) % ni could be any along its axis. Taken as i + 5 going on around the end, it
// reaches only a few cells beyond a block.
#include "ir/splice.h"
#include "pass/pass.h"

// The dividend, if the place's index is a remainder by the length of its axis; else 0.
static int dividend_of(const hy_program *program, const hy_sweep *sweep, const hy_op *place) {
    if (place->opcode != HY_OP_PLACE || place->subscript.wraps) return 0;
    const hy_array *array = program->arrays.at[sweep->operands.at[place->id].array];
    const hy_op *index = hy_code_op(&sweep->code, place->operand[0]);
    if (index->opcode == HY_OP_CHECK) index = hy_code_op(&sweep->code, index->operand[0]);
    const hy_op *division =
        index->opcode == HY_OP_MODULO ? index : hy_code_division_behind(&sweep->code, index);
    if (!division || array->is_stream) return 0;
    const hy_op *divisor = hy_code_op(&sweep->code, division->operand[1]);
    const bool is_length =
        hy_op_is_known(divisor) && divisor->value.f64 == (double)array->shape.length[place->subscript.axis];
    return is_length ? division->operand[0] : 0;
}

// The footprint may begin before the axis does, or end after it. Gives what that adds to the place.
static int shift_into_footprint(hy_sweep *sweep, int index, int words, int axis, double length) {
    const int first = hy_sweep_add_argument(sweep, words + HY_FOOTPRINT_FIRSTS + axis),
              period = hy_sweep_add_number(sweep, length), back = hy_sweep_add_number(sweep, -length),
              none = hy_sweep_add_number(sweep, 0);
    const int too_low = hy_sweep_apply(sweep, HY_OP_LESS, index, first),
              too_high = hy_sweep_apply(sweep, HY_OP_GREATER_EQUAL, index,
                                        hy_sweep_apply(sweep, HY_OP_ADD, first, period));
    int shift = hy_sweep_add(sweep, (hy_op){HY_OP_SELECT, HY_F64, {too_high, back, none}});
    shift = hy_sweep_add(sweep, (hy_op){HY_OP_SELECT, HY_F64, {too_low, period, shift}});
    return hy_sweep_apply(sweep, HY_OP_MULTIPLY, shift,
                          hy_sweep_add_argument(sweep, words + HY_FOOTPRINT_STRIDES + axis));
}

static hy_sweep *with_wrapped_places(const hy_pass_context *context, const hy_sweep *original) {
    hy_sweep *sweep = hy_sweep_like(original, context->arena);
    const hy_splice splice = hy_splice_from(sweep, original);
    for (int n = 1; n < original->code.ops.count; n++) {
        const hy_op *op = hy_code_op(&original->code, n);
        const int dividend = dividend_of(context->program, original, op);
        int place = splice.copies[op->operand[1]];
        if (dividend) {
            const hy_operand *operand = &original->operands.at[op->id];
            const int axis = op->subscript.axis;
            place =
                hy_sweep_apply(sweep, HY_OP_ADD, place,
                               shift_into_footprint(
                                   sweep, splice.copies[op->operand[0]], operand->footprint, axis,
                                   (double)context->program->arrays.at[operand->array]->shape.length[axis]));
        }
        const int copy = hy_splice_op(&splice, n);
        if (!dividend) continue;
        hy_op *wrapped = &sweep->code.ops.at[copy];
        wrapped->operand[0] = splice.copies[dividend];
        wrapped->operand[1] = place;
        wrapped->subscript.wraps = wrapped->subscript.interpolates = true;
    }
    return sweep;
}

static bool can_wrap(const hy_program *program, const hy_sweep *sweep) {
    HY_EACH (op, sweep->code.ops)
        if (dividend_of(program, sweep, op)) return true;
    return false;
}

static void wrap(const hy_pass_context *context, const hy_stage *stage, hy_routine *routine, int ranks) {
    (void)stage, (void)ranks;
    HY_EACH (action, *routine) {
        const hy_sweep *sweep = action->kind == HY_ACTION_SWEEP ? action->sweeps.at[0] : NULL;
        if (sweep && can_wrap(context->program, sweep))
            *action = hy_action_of(with_wrapped_places(context, sweep));
    }
}

void hy_wrap_remainders(const hy_pass_context *context) { hy_each_shared_routine(context, wrap); }
