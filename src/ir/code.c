#include "ir/code.h"

#include <string.h>

_Static_assert(sizeof(hy_op) == 48, "hy_op must have no padding");

// Hash chains, newest first. Only operations that are still in scope are on them.
struct hy_code_index {
    int *newest, chains; // a power of two
    hy_ints older, in_scope;
};

static int *chain_of(hy_code *code, const hy_op *op) {
    uint64_t words[sizeof *op / 8], hash = 0;
    memcpy(words, op, sizeof *op);
    for (int n = 0; n < HY_COUNT(words); n++) hash = hy_mix(hash, words[n]);
    return &code->index->newest[hash & (uint64_t)(code->index->chains - 1)];
}

static void link_op(hy_code *code, int value) {
    int *chain = chain_of(code, hy_code_op(code, value));
    code->index->older.at[value] = *chain;
    *chain = value;
}

static void add_chains(hy_code *code) {
    struct hy_code_index *index = code->index;
    index->chains = HY_MAX(16, 4 * index->chains);
    index->newest = HY_NEW(code->arena, int, index->chains);
    for (int n = 0; n < index->in_scope.count; n++) link_op(code, index->in_scope.at[n]);
}

// Operations inside a loop go out of scope at its end, so later ones must not be merged with them.
static void close_scope(hy_code *code) {
    struct hy_code_index *index = code->index;
    const hy_op *op;
    do {
        int value = index->in_scope.at[--index->in_scope.count];
        op = hy_code_op(code, value);
        *chain_of(code, op) = index->older.at[value];
    } while (op->opcode != HY_OP_LOOP);
}

static int intern(hy_code *code, const hy_op *op) {
    if (!code->index) {
        code->index = HY_NEW(code->arena, struct hy_code_index, 1);
        HY_APPEND(code->arena, code->ops, (hy_op){0});
        HY_APPEND(code->arena, code->index->older, 0);
    }
    if (op->opcode == HY_OP_END) close_scope(code);
    if (code->index->in_scope.count >= code->index->chains) add_chains(code);
    bool unique = op->opcode == HY_OP_VARIABLE || op->opcode == HY_OP_LOOP || op->opcode == HY_OP_STORE ||
                  op->opcode == HY_OP_SCATTER;
    for (int value = *chain_of(code, op); value && !unique; value = code->index->older.at[value])
        if (!memcmp((const char *)hy_code_op(code, value), (const char *)op, sizeof *op)) return value;
    int value = HY_APPEND(code->arena, code->ops, *op);
    HY_APPEND(code->arena, code->index->older, 0);
    HY_APPEND(code->arena, code->index->in_scope, value);
    link_op(code, value);
    return value;
}

static double whole_below(const hy_op *op, const hy_op *a, const hy_op *b) {
    bool both = a->whole_below > 0 && b->whole_below > 0;
    double bound = 0;
    switch (op->opcode) {
    case HY_OP_CAST: bound = a->type == HY_BOOL ? 2 : a->whole_below; break;
    case HY_OP_NEGATE:
    case HY_OP_ABS: bound = a->whole_below; break;
    case HY_OP_ADD: bound = both ? a->whole_below + b->whole_below : 0; break;
    // A copy of a spelt remainder keeps its bound, which its terms do not show.
    case HY_OP_SUBTRACT:
        bound = op->whole_below > 0 ? op->whole_below : both ? a->whole_below + b->whole_below : 0;
        break;
    case HY_OP_MULTIPLY: bound = a->whole_below * b->whole_below; break;
    default: bound = op->whole_below;
    }
    return op->type == HY_F64 && bound <= 0x1p52 ? bound : 0;
}

// fmod is slow and scalar. For whole numbers below 2^52, such as indices, floor(a / b) is exact.
static int divide_whole_numbers(hy_code *code, hy_op op) {
    int a = op.operand[0], b = op.operand[1];
    hy_op floor = {HY_OP_FLOOR,
                   HY_F64,
                   {hy_code_apply(code, HY_OP_DIVIDE, a, b, 0)},
                   .whole_below = hy_code_op(code, a)->whole_below};
    int quotient = hy_code_add(code, floor);
    if (op.opcode == HY_OP_FLOOR_DIVIDE) return quotient;
    hy_op rest = {HY_OP_SUBTRACT,
                  HY_F64,
                  {a, hy_code_apply(code, HY_OP_MULTIPLY, quotient, b, 0)},
                  .whole_below = hy_code_op(code, b)->whole_below};
    return intern(code, &rest);
}

const hy_op *hy_code_division_behind(const hy_code *code, const hy_op *op) {
    const hy_op *product = hy_code_op(code, op->operand[1]), *floor = hy_code_op(code, product->operand[0]),
                *quotient = hy_code_op(code, floor->operand[0]);
    bool is_one = op->opcode == HY_OP_SUBTRACT && op->whole_below > 0 && product->opcode == HY_OP_MULTIPLY &&
                  floor->opcode == HY_OP_FLOOR && quotient->opcode == HY_OP_DIVIDE &&
                  quotient->operand[0] == op->operand[0] && quotient->operand[1] == product->operand[1];
    return is_one ? quotient : NULL;
}

// Squares an even power, and multiplies an odd one by the base last. The manual promises this order.
static int multiply_out(hy_code *code, int base, int exponent) {
    if (exponent == 1) return base;
    bool odd = exponent % 2;
    int lower = multiply_out(code, base, odd ? exponent - 1 : exponent / 2);
    return hy_code_apply(code, HY_OP_MULTIPLY, lower, odd ? base : lower, 0);
}

// The powers that need no pow, which is slow and differs between devices; 0 for the others.
static int simple_power(hy_code *code, int base, double exponent) {
    hy_type type = hy_code_op(code, base)->type;
    if (exponent == 0.5) return hy_code_apply(code, HY_OP_SQRT, base, 0, 0);
    if (exponent == 0) return hy_code_constant(code, type, 1);
    if (exponent != floor(exponent) || fabs(exponent) > 5) return 0;
    int product = multiply_out(code, base, (int)fabs(exponent));
    if (exponent > 0) return product;
    return hy_code_apply(code, HY_OP_DIVIDE, hy_code_constant(code, type, 1), product, 0);
}

static int shortcut(hy_code *code, const hy_op *op, const hy_op *a, const hy_op *b) {
    switch (op->opcode) {
    case HY_OP_CAST:
        if (a->opcode == HY_OP_CAST && hy_code_op(code, a->operand[0])->type == HY_BOOL)
            return hy_code_cast(code, a->operand[0], op->type);
        return a->type == op->type ? op->operand[0] : 0;
    case HY_OP_SELECT: return hy_op_is_known(a) ? op->operand[a->value.f64 != 0 ? 1 : 2] : 0;
    case HY_OP_AND: return hy_op_is_known(a) ? op->operand[a->value.f64 != 0 ? 1 : 0] : 0;
    case HY_OP_POW: return hy_op_is_known(b) ? simple_power(code, op->operand[0], b->value.f64) : 0;
    case HY_OP_MODULO:
    case HY_OP_FLOOR_DIVIDE: {
        bool whole = a->whole_below > 0 && b->whole_below > 0 && hy_op_is_known(b);
        return whole && b->value.f64 > 0 && !hy_op_is_known(a) ? divide_whole_numbers(code, *op) : 0;
    }
    default: return 0;
    }
}

static int fold_known(hy_code *code, const hy_op *op, const hy_op in[3]) {
    hy_word value = hy_op_evaluate(op, in[0].value, in[1].value, in[2].value);
    uint64_t identity = hy_mix(op->opcode, op->type);
    bool constant = true;
    for (int n = 0; n < 3; n++) {
        constant &= in[n].opcode != HY_OP_PARAMETER;
        identity = hy_mix(identity, in[n].opcode == HY_OP_PARAMETER ? in[n].identity : in[n].value.bits);
    }
    return constant ? hy_code_add(code, (hy_op){HY_OP_CONSTANT, op->type, .value = value})
                    : hy_code_parameter(code, op->type, value, identity);
}

int hy_code_add(hy_code *code, hy_op op) {
    op.type = hy_type_computed(op.type);
    if (hy_op_is_known(&op) && op.type != HY_BITS) {
        double size = fabs(op.value.f64);
        op.whole_below = op.type == HY_F64 && size == floor(size) && size < 0x1p52 ? size + 1 : 0;
    }
    if (hy_kind_of(op.opcode) < HY_KIND_SPECIAL || op.opcode == HY_OP_UNIFORM) return intern(code, &op);

    hy_op in[3];
    bool known = true;
    for (int n = 0; n < 3; n++) {
        in[n] = *hy_code_op(code, op.operand[n]);
        known &= !op.operand[n] || hy_op_is_known(&in[n]);
    }
    // A choice among known values is folded into one parameter. Taking the chosen operand instead would make
    // the code depend on the condition's value.
    bool picks = op.opcode == HY_OP_SELECT || op.opcode == HY_OP_AND;
    int simpler = known && picks ? 0 : shortcut(code, &op, &in[0], &in[1]);
    if (simpler) return simpler;
    if (known) return fold_known(code, &op, in);
    op.whole_below = whole_below(&op, &in[0], &in[1]);
    return intern(code, &op);
}

int hy_code_apply(hy_code *code, hy_opcode opcode, int a, int b, int c) {
    hy_type type = hy_gives_truth(opcode) ? HY_BOOL : hy_code_op(code, opcode == HY_OP_SELECT ? b : a)->type;
    return hy_code_add(code, (hy_op){opcode, type, {a, b, c}});
}

int hy_code_constant(hy_code *code, hy_type type, double value) {
    return hy_code_add(
        code, (hy_op){HY_OP_CONSTANT, type, .value = {hy_type_round(hy_type_computed(type), value)}});
}

int hy_code_parameter(hy_code *code, hy_type type, hy_word value, uint64_t identity) {
    return hy_code_add(code, (hy_op){HY_OP_PARAMETER, type, .value = value, .identity = identity});
}

int hy_code_cast(hy_code *code, int value, hy_type type) {
    return hy_code_add(code, (hy_op){HY_OP_CAST, type, {value}});
}

int hy_code_inside(hy_code *code, hy_reach margin) {
    if (hy_reach_is_none(&margin)) return hy_code_constant(code, HY_BOOL, 1);
    return hy_code_add(code, (hy_op){HY_OP_INSIDE, HY_BOOL, .margin = margin});
}

bool hy_code_uses(const hy_code *code, hy_opcode opcode) {
    for (int n = 1; n < code->ops.count; n++)
        if (code->ops.at[n].opcode == opcode) return true;
    return false;
}

void hy_code_mark_needed(const hy_code *code, bool *marked) {
    for (int n = code->ops.count - 1; n > 0; n--)
        for (int k = 0; marked[n] && k < 3; k++) marked[hy_code_op(code, n)->operand[k]] = true;
}

bool hy_code_reads_scalar(const hy_code *code, int id) {
    HY_EACH (op, code->ops)
        if (op->opcode == HY_OP_SCALAR && op->id == id) return true;
    return false;
}

hy_reach hy_code_margin(const hy_code *code) {
    hy_reach margin = {0};
    for (int n = 1; n < code->ops.count; n++)
        if (code->ops.at[n].opcode == HY_OP_INSIDE) hy_reach_widen(&margin, &code->ops.at[n].margin);
    return margin;
}

int hy_code_loop_of(const hy_code *code, int effect) {
    for (const hy_op *op; (op = hy_code_op(code, effect))->opcode != HY_OP_LOOP;)
        effect = op->operand[op->opcode == HY_OP_WHILE ? 1 : 2];
    return effect;
}
