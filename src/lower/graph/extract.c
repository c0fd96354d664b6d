#include "lower/graph/extract.h"

#include <stdlib.h>

void hy_mark_operands(const hy_op *op, int *copy) {
    for (int k = 0; k < 3; k++) copy[op->operand[k]] = 1;
}

int *hy_mark_needed(const hy_graph *g, int node) {
    int *needed = hy_allocate((size_t)node + 1, sizeof *needed);
    needed[node] = 1;
    for (int n = node; n > 0; n--)
        if (needed[n]) hy_mark_operands(hy_code_op(&g->code, n), needed);
    return needed;
}

hy_ints hy_nodes_under(const hy_graph *g, int node) {
    hy_ints nodes = {0};
    int *needed = hy_mark_needed(g, node);
    for (int n = 1; n <= node; n++)
        if (needed[n]) HY_APPEND(g->arena, nodes, n);
    free(needed);
    return nodes;
}

int hy_copy_op(hy_code *code, hy_op op, const int *copy, const hy_shape *shape) {
    if (op.opcode == HY_OP_LENGTH) return hy_code_constant(code, HY_F64, (double)shape->length[op.id]);
    for (int k = 0; k < 3; k++) op.operand[k] = op.operand[k] ? copy[op.operand[k]] : 0;
    return hy_code_add(code, op);
}

hy_code hy_extract_scalars(hy_graph *g, const hy_shape *shape, const int *nodes, const int *slots,
                           int count) {
    hy_code code = {.arena = g->arena};
    int *copy = hy_allocate((size_t)g->code.ops.count, sizeof *copy);
    for (int n = 0; n < count; n++) copy[nodes[n]] = 1;
    for (int n = g->code.ops.count - 1; n > 0; n--)
        if (copy[n]) hy_mark_operands(hy_code_op(&g->code, n), copy);
    for (int n = 1; n < g->code.ops.count; n++)
        if (copy[n]) copy[n] = hy_copy_op(&code, *hy_code_op(&g->code, n), copy, shape);
    for (int n = 0; n < count; n++)
        hy_code_add(&code, (hy_op){HY_OP_STORE,
                                   hy_code_op(&g->code, nodes[n])->type,
                                   {copy[nodes[n]]},
                                   .id = slots ? slots[n] : n});
    free(copy);
    HY_EACH (op, code.ops)
        if (hy_op_is_varied(op)) op->opcode = HY_OP_PARAMETER;
    hy_code_finish(&code);
    return code;
}
