#include "plan/repeat/splice.h"

#include <string.h>

int hy_splice_op(hy_code *code, hy_op op, const int *copies) {
    for (int k = 0; k < 3; k++) op.operand[k] = copies[op.operand[k]];
    if (!code->ops.count) HY_APPEND(code->arena, code->ops, (hy_op){0});
    return HY_APPEND(code->arena, code->ops, op);
}

void hy_splice_arguments(hy_code *code, const hy_code *more, int first) {
    int *copies = HY_NEW(code->arena, int, more->ops.count + 1);
    for (int n = 1; n < more->ops.count; n++) {
        hy_op op = *hy_code_op(more, n);
        if (op.opcode == HY_OP_STORE) op.id += first;
        copies[n] = hy_splice_op(code, op, copies);
    }
}

int hy_splice_operand(hy_sweep *sweep, const hy_operand *operand, hy_arena *arena) {
    for (int n = 0; n < sweep->operands.count; n++) {
        const hy_operand *other = &sweep->operands.at[n];
        if (other->array == operand->array && !other->indexing &&
            !memcmp(other->array_axis, operand->array_axis, sizeof other->array_axis))
            return n;
    }
    return HY_APPEND(arena, sweep->operands, *operand);
}

hy_routine hy_splice_last_sweep(const hy_routine *routine, hy_sweep *sweep, hy_arena *arena) {
    hy_routine changed = {0};
    for (int n = 0; n + 1 < routine->count; n++) HY_APPEND(arena, changed, routine->at[n]);
    hy_action last = {HY_ACTION_SWEEP};
    HY_APPEND(arena, last.sweeps, sweep);
    HY_APPEND(arena, changed, last);
    return changed;
}
