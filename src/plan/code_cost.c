#include "plan/code_cost.h"

double hy_code_cost(const hy_code *code) { return hy_code_cost_of(code, NULL); }

double hy_code_cost_of(const hy_code *code, const bool *counted) {
    enum { DEEPEST = 256 };
    double cost = 0, passes[DEEPEST] = {1};
    for (int n = 1, depth = 0; n < code->ops.count; n++) {
        const hy_op *op = hy_code_op(code, n);
        if (op->opcode == HY_OP_LOOP) {
            passes[depth + 1] =
                fmin(1e30, passes[depth] * fmax(0, hy_code_op(code, op->operand[1])->value.f64 -
                                                       hy_code_op(code, op->operand[0])->value.f64 + 1));
            depth++;
        }
        if (op->opcode == HY_OP_END) depth--;
        if (!counted || counted[n]) cost += passes[depth] * hy_operations[op->opcode].cost;
    }
    return cost;
}

int hy_code_registers(const hy_code *code, hy_arena *arena) {
    int *held = HY_NEW(arena, int, code->ops.count + 1), live = 0, most = 0;
    for (int n = code->ops.count - 1; n > 0; n--) {
        live -= held[n];
        for (int k = 0; k < 3; k++) {
            int input = hy_code_op(code, n)->operand[k];
            const hy_op *op = hy_code_op(code, input);
            if (!input || held[input] || hy_op_is_known(op)) continue;
            live += held[input] = op->type == HY_F64 ? 2 : 1;
        }
        most = HY_MAX(most, live);
    }
    return most;
}
