#include "plan/repeat/join.h"

#include "plan/repeat/splice.h"

static bool can_join(const hy_sweep *writing, const hy_sweep *folding) {
    if (!hy_shape_equal(&writing->shape, &folding->shape) ||
        hy_box_cells(&folding->cells) != hy_shape_cells(&folding->shape) || folding->reduced_axes ||
        hy_code_uses(&folding->code, HY_OP_STORE) || hy_code_uses(&writing->code, HY_OP_LOOP))
        return false;
    if (writing->region.box.axes || writing->scatter || hy_sweep_is_indexed(folding)) return false;
    // Those two slots would be the wrong stage's.
    return hy_sweep_words(writing) + hy_sweep_words(folding) <= HY_WORDS_PER_SWEEP &&
           !hy_code_reads_scalar(&folding->arguments, HY_SLOT_STEP) &&
           !hy_code_reads_scalar(&folding->arguments, HY_SLOT_RUNS);
}

// Appends the operations that are outcomes, or those that are not.
static void append_writing(hy_sweep *joined, const hy_sweep *writing, bool outcomes, int *copies) {
    for (int n = 1; n < writing->code.ops.count; n++)
        if (outcomes == (hy_code_op(&writing->code, n)->opcode == HY_OP_STORE))
            copies[n] = hy_splice_op(&joined->code, *hy_code_op(&writing->code, n), copies);
}

static int stored_value(const hy_sweep *sweep, int operand) {
    HY_EACH (op, sweep->code.ops)
        if (op->opcode == HY_OP_STORE && op->id == operand) return op->operand[0];
    return 0;
}

static hy_sweep *join(const hy_sweep *writing, const hy_sweep *folding, hy_arena *arena) {
    hy_sweep *joined = HY_NEW(arena, hy_sweep, 1);
    *joined = (hy_sweep){writing->shape,
                         writing->cells,
                         .outside = writing->outside,
                         writing->outside_argument,
                         .code = {arena},
                         {arena},
                         writing->argument_count + folding->argument_count,
                         .fault_argument = writing->fault_argument};
    HY_EACH (operand, writing->operands) HY_APPEND(arena, joined->operands, *operand);
    HY_EACH (fold, folding->folds) HY_APPEND(arena, joined->folds, *fold);
    hy_splice_arguments(&joined->arguments, &writing->arguments, 0);
    hy_splice_arguments(&joined->arguments, &folding->arguments, writing->argument_count);
    hy_code_finish(&joined->arguments);

    int *written = HY_NEW(arena, int, writing->code.ops.count),
        *copies = HY_NEW(arena, int, folding->code.ops.count);
    append_writing(joined, writing, false, written);
    for (int n = 1; n < folding->code.ops.count; n++) {
        hy_op op = *hy_code_op(&folding->code, n);
        if (op.opcode == HY_OP_SCALAR || op.opcode == HY_OP_PARAMETER) op.id += writing->argument_count;
        if (op.opcode == HY_OP_LOAD) {
            op.id = hy_splice_operand(joined, &folding->operands.at[op.id], arena);
            copies[n] = written[stored_value(writing, op.id)];
            joined->operands.at[op.id].read |= !copies[n];
        }
        if (op.opcode != HY_OP_FOLD && !copies[n]) copies[n] = hy_splice_op(&joined->code, op, copies);
    }
    append_writing(joined, writing, true, written);
    HY_EACH (op, folding->code.ops)
        if (op->opcode == HY_OP_FOLD) hy_splice_op(&joined->code, *op, copies);
    return joined;
}

hy_routine hy_join_reduce(const hy_stage *stage, const hy_routine *body, const hy_stage *next,
                          hy_arena *arena) {
    const hy_stepping *stepping = &stage->stepping;
    bool runs_once = stage->kind == HY_STAGE_LOOP ||
                     (stage->kind == HY_STAGE_STENCIL && stepping->steps == 1 && !stepping->monitor_every);
    if (!runs_once || !body->count || next->kind != HY_STAGE_REDUCE || !next->body.count ||
        next->body.at[0].kind != HY_ACTION_SWEEP)
        return (hy_routine){0};
    const hy_sweep *writing = body->at[body->count - 1].sweeps.at[0],
                   *folding = next->body.at[0].sweeps.at[0];
    return can_join(writing, folding) ? hy_splice_last_sweep(body, join(writing, folding, arena), arena)
                                      : (hy_routine){0};
}
