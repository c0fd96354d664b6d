// A reduce often reads what the stage before it has just written, as a dot product reads a matrix product.
#include "pass/pass.h"
#include "pass/splice.h"

static bool can_join(const hy_sweep *writing, const hy_sweep *folding) {
    if (!writing || !folding || !hy_shape_equal(&writing->shape, &folding->shape) ||
        hy_box_cells(&folding->cells) != hy_shape_cells(&folding->shape) ||
        hy_code_uses(&folding->code, HY_OP_STORE) || hy_code_uses(&writing->code, HY_OP_LOOP) ||
        hy_sweep_is_indexed(folding))
        return false;
    // Those two slots would be the wrong stage's.
    return hy_sweep_words(writing) + hy_sweep_words(folding) <= HY_WORDS_PER_SWEEP &&
           !hy_code_reads_scalar(&folding->arguments, HY_SLOT_STEP) &&
           !hy_code_reads_scalar(&folding->arguments, HY_SLOT_RUNS);
}

// Or 0.
static int value_stored_in(const hy_sweep *sweep, int array) {
    HY_EACH (op, sweep->code.ops)
        if (op->opcode == HY_OP_STORE && sweep->operands.at[op->id].array == array) return op->operand[0];
    return 0;
}

static hy_sweep *join(const hy_sweep *writing, const hy_sweep *folding, hy_arena *arena) {
    hy_sweep *joined = hy_sweep_like(writing, arena);
    const hy_splice first = hy_splice_from(joined, writing), second = hy_splice_from(joined, folding);
    hy_splice_ops(&first, NULL, false);
    for (int n = 1; n < folding->code.ops.count; n++) {
        const hy_op *op = hy_code_op(&folding->code, n);
        if (op->opcode == HY_OP_LOAD)
            second.copies[n] = first.copies[value_stored_in(writing, folding->operands.at[op->id].array)];
    }
    hy_splice_ops(&second, NULL, false);
    hy_splice_ops(&first, NULL, true);
    hy_splice_ops(&second, NULL, true);
    return joined;
}

static void join_pair(const hy_pass_context *context, hy_stage *stage, hy_stage *next) {
    if (!hy_stage_runs_once(stage) || !stage->body.count || next->kind != HY_STAGE_REDUCE ||
        !next->body.count)
        return;
    const hy_sweep *writing = hy_sweep_of(&stage->body.at[stage->body.count - 1], HY_SWEEP_PLAIN),
                   *folding = hy_sweep_of(&next->body.at[0], HY_SWEEP_PLAIN);
    if (!can_join(writing, folding)) return;
    hy_replace_last_sweep(&stage->body, join(writing, folding, context->arena));
    stage->joined_reduce = next;
}

void hy_join_reduces(const hy_pass_context *context) { hy_each_pair(context, join_pair); }
