#include "lower/value/truth.h"

#include "lower/graph/rewrite.h"
#include "lower/graph/versions.h"

bool hy_may_be_nan(const hy_graph *g, int node) {
    const hy_op *op = hy_code_op(&g->code, node);
    return hy_op_is_known(op) ? isnan(op->value.f64) : op->type != HY_BOOL && op->whole_below == 0;
}

void hy_note_missing_truths(hy_graph *g, hy_span at, int node, const char *change) {
    const hy_rewrite r = hy_rewrite_start(g, node);
    HY_EACH (each, r.nodes) {
        const hy_op *op = hy_code_op(&g->code, *each);
        bool reads = op->opcode == HY_OP_LOAD || op->opcode == HY_OP_GATHER;
        const hy_source *source = reads ? hy_version_array(g, op->id)->source : NULL;
        if (source && source->has_missing) hy_note_change(g->b, at, change);
    }
}

// A truth with every NaN taken against it, and with every NaN taken for it.
typedef struct {
    int surely, maybe;
} bounds;

static bounds bounds_of_number(hy_graph *g, hy_span at, int number) {
    hy_code *code = &g->code;
    int truth = hy_code_cast(code, number, HY_BOOL);
    if (!hy_may_be_nan(g, number)) return (bounds){truth, truth};
    hy_note_missing_truths(g, at, number,
                           "NaN in 'where' selects nothing; to keep the old values, add '!= 0' to the mask");
    int size = hy_code_apply(code, HY_OP_ABS, number, 0, 0),
        zero = hy_code_constant(code, hy_code_op(code, number)->type, 0);
    return (bounds){hy_code_apply(code, HY_OP_GREATER, size, zero, 0), truth};
}

// `known` has those of the earlier nodes, or zeros for nodes that stand for themselves.
static bounds bounds_of(hy_graph *g, hy_span at, int node, const bounds *known) {
    hy_code *code = &g->code;
    const hy_op op = *hy_code_op(code, node);
    if (op.opcode == HY_OP_CAST && op.type == HY_BOOL) return bounds_of_number(g, at, op.operand[0]);
    if (hy_kind_of(op.opcode) != HY_KIND_LOGIC) return (bounds){0};
    bounds in[2];
    for (int k = 0; k < 2; k++)
        in[k] = known[op.operand[k]].surely ? known[op.operand[k]] : (bounds){op.operand[k], op.operand[k]};
    if (op.opcode == HY_OP_NOT) in[0] = (bounds){in[0].maybe, in[0].surely};
    return (bounds){hy_code_apply(code, op.opcode, in[0].surely, in[1].surely, 0),
                    hy_code_apply(code, op.opcode, in[0].maybe, in[1].maybe, 0)};
}

hy_value hy_surely_true(hy_graph *g, hy_span at, hy_value condition) {
    if (hy_value_type(g, condition) != HY_BOOL) {
        condition.node = bounds_of_number(g, at, condition.node).surely;
    } else {
        hy_rewrite r = hy_rewrite_start(g, condition.node);
        bounds *known = HY_NEW(g->arena, bounds, condition.node + 1);
        HY_EACH (node, r.nodes) known[*node] = bounds_of(g, at, *node, known);
        if (known[condition.node].surely) condition.node = known[condition.node].surely;
    }
    condition.weak = true;
    return condition;
}
