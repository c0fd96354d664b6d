#include "ir/derivative.h"

#include <stdlib.h>

// One partial derivative: of y = f(x[0], x[1], x[2]) by x[by], times `change`.
typedef struct {
    hy_code *code;
    hy_type type;
    int y, x[3], by, change;
} partial;

static bool is_number(const hy_code *code, int node, double value) {
    return hy_code_op(code, node)->opcode == HY_OP_CONSTANT && hy_code_op(code, node)->value.f64 == value;
}

static bool is_zero(const hy_code *code, int node) { return !node || is_number(code, node, 0); }

static int negated(hy_code *code, int node) {
    const hy_op *op = hy_code_op(code, node);
    return op->opcode == HY_OP_NEGATE ? op->operand[0] : hy_code_apply(code, HY_OP_NEGATE, node, 0, 0);
}

int hy_change_sum(hy_code *code, int a, int b) {
    if (is_zero(code, a)) return is_zero(code, b) ? 0 : b;
    if (is_zero(code, b)) return a;
    const int sum = hy_code_op(code, b)->opcode == HY_OP_NEGATE
                        ? hy_code_apply(code, HY_OP_SUBTRACT, a, negated(code, b), 0)
                        : hy_code_apply(code, HY_OP_ADD, a, b, 0);
    return is_zero(code, sum) ? 0 : sum;
}

int hy_change_times(hy_code *code, int change, int factor) {
    if (is_zero(code, change) || is_zero(code, factor)) return 0;
    if (is_number(code, change, 1)) return factor;
    if (is_number(code, factor, 1)) return change;
    if (is_number(code, change, -1)) return negated(code, factor);
    return hy_code_apply(code, HY_OP_MULTIPLY, change, factor, 0);
}

static int number(const partial *p, double value) { return hy_code_constant(p->code, p->type, value); }
static int unary(const partial *p, hy_opcode opcode, int a) {
    return hy_code_apply(p->code, opcode, a, 0, 0);
}
static int binary(const partial *p, hy_opcode opcode, int a, int b) {
    return hy_code_apply(p->code, opcode, a, b, 0);
}
static int with(const partial *p, hy_opcode opcode, int a, double b) {
    return binary(p, opcode, a, number(p, b));
}
static int product(const partial *p, int a, int b) { return binary(p, HY_OP_MULTIPLY, a, b); }
static int square(const partial *p, int a) { return product(p, a, a); }
static int one_minus(const partial *p, int a) { return binary(p, HY_OP_SUBTRACT, number(p, 1), a); }
static int choose(const partial *p, int condition, int a, int b) {
    return hy_code_apply(p->code, HY_OP_SELECT, condition, a, b);
}
static int zero_at_zero(const partial *p, int tested, int value) {
    return choose(p, with(p, HY_OP_EQUAL, tested, 0), number(p, 0), value);
}

static int times(const partial *p, int factor) { return hy_change_times(p->code, p->change, factor); }
static int over(const partial *p, int divisor) { return binary(p, HY_OP_DIVIDE, p->change, divisor); }
static int minus(const partial *p, int change) { return change ? negated(p->code, change) : 0; }

// It goes to the first of two operands where the condition holds, and else to the second.
static int if_chosen(const partial *p, int condition, bool is_first) {
    return choose(p, condition, is_first ? p->change : number(p, 0), is_first ? number(p, 0) : p->change);
}

static int signed_as(const partial *p, int a) {
    return zero_at_zero(p, a, choose(p, with(p, HY_OP_LESS, a, 0), minus(p, p->change), p->change));
}

// As (1 - x) * (1 + x), which keeps its digits near 1.
static int one_minus_square(const partial *p, int x) {
    return product(p, one_minus(p, x), with(p, HY_OP_ADD, x, 1));
}

static int of_power(const partial *p) {
    const int base = p->x[0], exponent = p->x[1];
    if (p->by) return times(p, zero_at_zero(p, base, product(p, p->y, unary(p, HY_OP_LOG, base))));
    const int lower = binary(p, HY_OP_POW, base, with(p, HY_OP_SUBTRACT, exponent, 1));
    return times(p, zero_at_zero(p, exponent, product(p, exponent, lower)));
}

// The radius divides twice, since its square may overflow.
static int of_angle(const partial *p) {
    const int radius = binary(p, HY_OP_HYPOT, p->x[0], p->x[1]),
              share = binary(p, HY_OP_DIVIDE, binary(p, HY_OP_DIVIDE, p->x[!p->by], radius), radius),
              change = times(p, zero_at_zero(p, radius, share));
    return p->by ? minus(p, change) : change;
}

static int of_remainder(const partial *p) {
    if (!p->by) return p->change;
    const int quotient = binary(p, HY_OP_DIVIDE, binary(p, HY_OP_SUBTRACT, p->y, p->x[0]), p->x[1]);
    return times(p, unary(p, HY_OP_ROUND, quotient));
}

static int of_error_function(const partial *p, double sign) {
    const int bell = unary(p, HY_OP_EXP, unary(p, HY_OP_NEGATE, square(p, p->x[0])));
    return times(p, with(p, HY_OP_MULTIPLY, bell, sign * M_2_SQRTPI));
}

static int look_up(const partial *p, hy_opcode opcode) {
    const int x = p->x[0], y = p->y, by = p->by;
    switch (opcode) {
    case HY_OP_CAST:
    case HY_OP_CANONICAL:
    case HY_OP_HALF:
    case HY_OP_ADD: return p->change;
    case HY_OP_NEGATE: return minus(p, p->change);
    case HY_OP_SUBTRACT: return by ? minus(p, p->change) : p->change;
    case HY_OP_MULTIPLY: return times(p, p->x[!by]);
    case HY_OP_FMA: return by == 2 ? p->change : times(p, p->x[!by]);
    case HY_OP_DIVIDE: return by ? minus(p, hy_change_times(p->code, over(p, p->x[1]), y)) : over(p, p->x[1]);
    case HY_OP_FMOD:
    case HY_OP_MODULO: return of_remainder(p);

    case HY_OP_SELECT: return if_chosen(p, x, by == 1);
    case HY_OP_MAXIMUM: return if_chosen(p, binary(p, HY_OP_LESS, x, p->x[1]), by);
    case HY_OP_MINIMUM: return if_chosen(p, binary(p, HY_OP_GREATER, x, p->x[1]), by);
    case HY_OP_ABS: return signed_as(p, x);
    case HY_OP_COPYSIGN: return hy_change_times(p->code, signed_as(p, x), binary(p, opcode, number(p, 1), y));

    case HY_OP_SQRT: return over(p, binary(p, HY_OP_ADD, y, y));
    case HY_OP_CBRT: return over(p, with(p, HY_OP_MULTIPLY, square(p, y), 3));
    case HY_OP_HYPOT: return times(p, zero_at_zero(p, y, binary(p, HY_OP_DIVIDE, p->x[by], y)));
    case HY_OP_POW: return of_power(p);
    case HY_OP_EXP_OF_SUM:
    case HY_OP_EXP: return times(p, y);
    case HY_OP_EXP2: return times(p, with(p, HY_OP_MULTIPLY, y, M_LN2));
    case HY_OP_EXPM1: return times(p, unary(p, HY_OP_EXP, x));
    case HY_OP_LOG: return over(p, x);
    case HY_OP_LOG2: return over(p, with(p, HY_OP_MULTIPLY, x, M_LN2));
    case HY_OP_LOG10: return over(p, with(p, HY_OP_MULTIPLY, x, M_LN10));
    case HY_OP_LOG1P: return over(p, with(p, HY_OP_ADD, x, 1));
    case HY_OP_LOG_REST: return by ? minus(p, p->change) : over(p, x);

    case HY_OP_SIN: return times(p, unary(p, HY_OP_COS, x));
    case HY_OP_COS: return minus(p, times(p, unary(p, HY_OP_SIN, x)));
    case HY_OP_TAN: return times(p, with(p, HY_OP_ADD, square(p, y), 1));
    case HY_OP_ASIN: return over(p, unary(p, HY_OP_SQRT, one_minus_square(p, x)));
    case HY_OP_ACOS: return minus(p, over(p, unary(p, HY_OP_SQRT, one_minus_square(p, x))));
    case HY_OP_ATAN: return over(p, with(p, HY_OP_ADD, square(p, x), 1));
    case HY_OP_ATAN2: return of_angle(p);
    case HY_OP_SINH: return times(p, unary(p, HY_OP_COSH, x));
    case HY_OP_COSH: return times(p, unary(p, HY_OP_SINH, x));
    case HY_OP_TANH: return over(p, square(p, unary(p, HY_OP_COSH, x)));
    case HY_OP_ASINH: return over(p, binary(p, HY_OP_HYPOT, x, number(p, 1)));
    case HY_OP_ACOSH:
        return over(p, product(p, unary(p, HY_OP_SQRT, with(p, HY_OP_SUBTRACT, x, 1)),
                               unary(p, HY_OP_SQRT, with(p, HY_OP_ADD, x, 1))));
    case HY_OP_ATANH: return over(p, one_minus_square(p, x));
    case HY_OP_ERF: return of_error_function(p, 1);
    case HY_OP_ERFC: return of_error_function(p, -1);
    default: return HY_NO_DERIVATIVE;
    }
}

static bool is_real(const hy_code *code, int node) {
    return node && hy_code_op(code, node)->type != HY_BOOL && hy_code_op(code, node)->type != HY_BITS;
}

bool hy_passes_change(const hy_code *code, int node, int operand) {
    const hy_op *op = hy_code_op(code, node);
    if (hy_kind_of(op->opcode) < HY_KIND_SPECIAL) return false;
    switch (op->opcode) {
    case HY_OP_FLOOR:
    case HY_OP_CEIL:
    case HY_OP_TRUNC:
    case HY_OP_ROUND:
    case HY_OP_FLOOR_DIVIDE:
    case HY_OP_UNIFORM: return false;
    case HY_OP_COPYSIGN: return !operand;
    default: return is_real(code, node) && is_real(code, op->operand[operand]);
    }
}

static bool is_product_with(const hy_code *code, int node, int k, int factor) {
    return hy_code_op(code, node)->opcode == HY_OP_MULTIPLY && hy_code_op(code, node)->operand[k] == factor;
}

// At a cell itself, interp() gives that cell's value alone. Its slope there is still that towards the next.
static bool interpolates(const hy_code *code, const hy_op *op) {
    const hy_op *test = hy_code_op(code, op->operand[0]), *sum = hy_code_op(code, op->operand[1]);
    if (op->opcode != HY_OP_SELECT || test->opcode != HY_OP_NOT_EQUAL || sum->opcode != HY_OP_ADD)
        return false;
    const int fraction = test->operand[0];
    const hy_op *rest = hy_code_op(code, hy_code_op(code, sum->operand[0])->operand[0]);
    return is_number(code, test->operand[1], 0) &&
           is_product_with(code, sum->operand[0], 1, op->operand[2]) &&
           is_product_with(code, sum->operand[1], 0, fraction) && rest->opcode == HY_OP_SUBTRACT &&
           is_number(code, rest->operand[0], 1) && rest->operand[1] == fraction;
}

int hy_chain(hy_code *code, int node, int operand, int change) {
    if (is_zero(code, change) || !hy_passes_change(code, node, operand)) return 0;
    const hy_op op = *hy_code_op(code, node);
    if (interpolates(code, &op)) return operand == 1 ? change : 0;
    const partial p = {code,    op.type,
                       node,    {op.operand[0], op.operand[1], op.operand[2]},
                       operand, hy_code_cast(code, change, op.type)};
    const int result = look_up(&p, op.opcode);
    return result > 0 && is_zero(code, result) ? 0 : result;
}

static int tangent_of(hy_code *code, int node, const int *tangents) {
    const hy_op op = *hy_code_op(code, node);
    int sum = 0;
    for (int k = 0; k < HY_COUNT(op.operand); k++) {
        const int change = tangents[op.operand[k]];
        if (!change) continue;
        if (hy_kind_of(op.opcode) == HY_KIND_LOOP) return HY_NO_DERIVATIVE;
        if (op.opcode == HY_OP_CHECK || op.opcode == HY_OP_FIT) return k ? 0 : change;
        if (change == HY_NO_DERIVATIVE && hy_passes_change(code, node, k)) return change;
        const int term = change == HY_NO_DERIVATIVE ? 0 : hy_chain(code, node, k, change);
        if (term == HY_NO_DERIVATIVE) return term;
        sum = hy_change_sum(code, sum, term);
    }
    return sum;
}

int hy_derivative(hy_code *code, int value, int leaf) {
    if (leaf > value) return 0;
    bool *needed = hy_allocate((size_t)value + 1, sizeof *needed);
    int *tangents = hy_allocate((size_t)value + 1, sizeof *tangents);
    needed[value] = true;
    for (int n = value; n > leaf; n--)
        for (int k = 0; needed[n] && k < 3; k++) needed[hy_code_op(code, n)->operand[k]] = true;
    tangents[leaf] = hy_code_constant(code, hy_code_op(code, leaf)->type, 1);
    for (int n = leaf + 1; n <= value; n++)
        if (needed[n]) tangents[n] = tangent_of(code, n, tangents);
    const int derivative = tangents[value];
    free(tangents);
    free(needed);
    return derivative;
}
