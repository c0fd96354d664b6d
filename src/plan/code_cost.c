#include "plan/code_cost.h"

static double op_cost(hy_opcode opcode) {
    if (hy_opcode_is_libm(opcode)) return 25;
    switch (opcode) {
    case HY_OP_UNIFORM:
    case HY_OP_FMOD:
    case HY_OP_MODULO:
    case HY_OP_FLOOR_DIVIDE: return 60;
    case HY_OP_DIVIDE:
    case HY_OP_SQRT: return 8;
    default: return opcode >= HY_OP_CAST;
    }
}

double hy_code_cost(const hy_code *code) {
    enum { DEEPEST = 256 };
    double cost = 0, passes[DEEPEST] = {1};
    for (int n = 1, depth = 0; n < code->ops.count; n++) {
        const hy_op *op = hy_code_op(code, n);
        if (op->opcode == HY_OP_LOOP) {
            passes[depth + 1] = fmin(1e30, passes[depth] * fmax(0, (double)op->last - op->value.f64 + 1));
            depth++;
        }
        if (op->opcode == HY_OP_END) depth--;
        cost += passes[depth] * op_cost(op->opcode);
    }
    return cost;
}
