// A few writes that depend only on what all ranks can keep need no messages: each owner computes them for
// itself.
#include "grid/layout.h"
#include "ir/splice.h"
#include "pass/pass.h"
#include "plan/footprint.h"

enum { MOST_WRITES = 1 << 13 };

static bool suits_owners(const hy_program *program, const hy_stage *stage, const hy_sweep *sweep) {
    int64_t writes = 0;
    HY_EACH (op, sweep->code.ops) writes += (op->opcode == HY_OP_SCATTER) * hy_shape_cells(&sweep->shape);
    if (writes > MOST_WRITES || hy_sweep_words(sweep) + HY_MAX_AXES > HY_WORDS_PER_SWEEP) return false;
    HY_EACH (operand, sweep->operands)
        if (!operand->written && !(hy_is_small(program->arrays.at[operand->array]) &&
                                   hy_is_steady(program, stage, operand->array)))
            return false;
    return true;
}

// From a cell's flat number to its place in this rank's block, if it lies there.
static void confine_to_block(hy_sweep *sweep, const hy_shape *shape, int words, int *place, int *selected) {
    const hy_layout dense = hy_layout_dense(shape);
    int rest = *place;
    *place = hy_sweep_add_argument(sweep, words + HY_FOOTPRINT_ORIGIN);
    for (int axis = 0; axis < shape->axes; axis++) {
        const int stride = hy_sweep_add_number(sweep, (double)dense.stride[axis]),
                  index = hy_sweep_apply(sweep, HY_OP_FLOOR,
                                         hy_sweep_apply(sweep, HY_OP_DIVIDE, rest, stride), 0);
        rest =
            hy_sweep_apply(sweep, HY_OP_SUBTRACT, rest, hy_sweep_apply(sweep, HY_OP_MULTIPLY, index, stride));
        const int from = hy_sweep_apply(sweep, HY_OP_GREATER_EQUAL, index,
                                        hy_sweep_add_argument(sweep, words + HY_FOOTPRINT_FIRSTS + axis)),
                  below = hy_sweep_apply(sweep, HY_OP_LESS, index,
                                         hy_sweep_add_argument(sweep, sweep->ends_argument + axis));
        *selected =
            hy_sweep_apply(sweep, HY_OP_AND, *selected, hy_sweep_apply(sweep, HY_OP_AND, from, below));
        *place =
            hy_sweep_apply(sweep, HY_OP_ADD, *place,
                           hy_sweep_apply(sweep, HY_OP_MULTIPLY, index,
                                          hy_sweep_add_argument(sweep, words + HY_FOOTPRINT_STRIDES + axis)));
    }
}

static hy_sweep *for_owners(const hy_pass_context *context, const hy_sweep *original) {
    const hy_operand *target = hy_scatter_target(original);
    hy_sweep *sweep = hy_sweep_like(original, context->arena);
    const hy_splice splice = hy_splice_from(sweep, original);
    sweep->on_owners = true;
    sweep->ends_argument = sweep->argument_count;
    sweep->argument_count += HY_MAX_AXES;
    hy_splice_flat_places(&splice, context->program, (int)(target - original->operands.at));
    hy_splice_ops(&splice, NULL, false);
    for (int n = 1; n < original->code.ops.count; n++) {
        const hy_op *op = hy_code_op(&original->code, n);
        if (op->opcode != HY_OP_SCATTER) continue;
        int place = splice.copies[op->operand[1]], selected = splice.copies[op->operand[2]];
        confine_to_block(sweep, &context->program->arrays.at[target->array]->shape, target->footprint, &place,
                         &selected);
        const int scatter = hy_splice_op(&splice, n);
        sweep->code.ops.at[scatter].operand[1] = place;
        sweep->code.ops.at[scatter].operand[2] = selected;
    }
    HY_EACH (operand, sweep->operands) operand->whole = !operand->indexing;
    return sweep;
}

static void move_to_owners(const hy_pass_context *context, const hy_stage *stage, hy_routine *routine,
                           int ranks) {
    (void)ranks;
    HY_EACH (action, *routine) {
        const hy_sweep *sweep = hy_sweep_of(action, HY_SWEEP_SCATTER);
        if (sweep && suits_owners(context->program, stage, sweep))
            *action = hy_action_of(for_owners(context, sweep));
    }
}

void hy_scatter_on_owners(const hy_pass_context *context) { hy_each_shared_routine(context, move_to_owners); }
