#include "lower/axes/host.h"

#include "lower/graph/versions.h"

const hy_array *hy_host_field(const hy_graph *g, const hy_op *op) {
    const hy_array *array = op->opcode == HY_OP_LOAD ? hy_version_array(g, op->id) : NULL;
    return array && array->values && !hy_access_is_shifted(&op->access) ? array : NULL;
}

unsigned hy_axes_of(const hy_graph *g, const hy_op *op, const hy_shape *shape) {
    if (op->opcode == HY_OP_INDEX) return 1U << op->id;
    const hy_array *array = op->opcode == HY_OP_LOAD ? hy_version_array(g, op->id) : NULL;
    unsigned axes = 0;
    for (int own = 0; array && own < array->shape.axes; own++) {
        const int axis = shape->axes - array->shape.axes + own;
        if (array->values ? own == array->values_axis : array->shape.length[own] == shape->length[axis])
            axes |= 1U << axis;
    }
    return axes;
}

double hy_host_value(const hy_graph *g, const hy_ints *nodes, const hy_shape *shape, int64_t index,
                     hy_word *words) {
    HY_EACH (node, *nodes) {
        const hy_op *op = hy_code_op(&g->code, *node);
        const hy_array *array = hy_host_field(g, op);
        if (array)
            words[*node].f64 = array->values[array->shape.length[array->values_axis] > 1 ? index : 0];
        else if (op->opcode == HY_OP_INDEX || op->opcode == HY_OP_LENGTH)
            words[*node].f64 = (double)(op->opcode == HY_OP_INDEX ? index : shape->length[op->id]);
        else if (hy_op_is_known(op))
            words[*node] = op->value;
        else
            words[*node] =
                hy_op_evaluate(op, words[op->operand[0]], words[op->operand[1]], words[op->operand[2]]);
    }
    return words[nodes->at[nodes->count - 1]].f64;
}
