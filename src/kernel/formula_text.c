#include "kernel/formula_text.h"

#include <inttypes.h>
#include <stdio.h>

static const char *const type_names[] = {"f32", "f64", "truth", "bits"};

static const char *const infixes[] = {
    [HY_OP_ADD] = "+",    [HY_OP_SUBTRACT] = "-",    [HY_OP_MULTIPLY] = "*", [HY_OP_DIVIDE] = "/",
    [HY_OP_LESS] = "<",   [HY_OP_LESS_EQUAL] = "<=", [HY_OP_GREATER] = ">",  [HY_OP_GREATER_EQUAL] = ">=",
    [HY_OP_EQUAL] = "==", [HY_OP_NOT_EQUAL] = "!=",  [HY_OP_AND] = "&",      [HY_OP_OR] = "|",
};

// By opcode, counted from HY_OP_CANONICAL.
static const struct {
    const char *name;
    int operands;
} functions[] = {{"hy_canonical", 1},
#define FUNCTION(opcode, name, operands, function) [HY_OP_##opcode - HY_OP_CANONICAL] = {#function, operands},
                 HY_FUNCTIONS(FUNCTION)};

_Static_assert(HY_COUNT(functions) <= 64, "hy_formula_needs has a bit for each");

hy_phrase hy_spell_literal(double value) {
    hy_phrase phrase;
    if (isfinite(value))
        snprintf(phrase.text, sizeof phrase.text, "%a", value);
    else
        snprintf(phrase.text, sizeof phrase.text, "hy_from_bits(0x%" PRIX64 ")", hy_bits_of(value));
    return phrase;
}

// Those that only pick among values and signs, which a back end always has.
static bool is_pick(hy_opcode opcode) {
    return opcode == HY_OP_CANONICAL || opcode == HY_OP_ABS ||
           (opcode >= HY_OP_COPYSIGN && opcode <= HY_OP_MAXIMUM);
}

static void spell_call(hy_text *text, const hy_op *op, hy_formula_needs *needs) {
    int function = (int)op->opcode - HY_OP_CANONICAL;
    needs->long_calls +=
        hy_opcode_is_libm(op->opcode) || op->opcode == HY_OP_FMOD || op->opcode >= HY_OP_MODULO;
    if (!is_pick(op->opcode)) needs->called[op->type] |= (uint64_t)1 << function;
    hy_text_print(text, "HY_%s(%s%s)(", is_pick(op->opcode) ? "PICK" : "CALL", functions[function].name,
                  op->type == HY_F32 ? "f" : "");
    for (int n = 0; n < functions[function].operands; n++)
        hy_text_print(text, "%sV(%d)", n ? ", " : "", op->operand[n]);
    hy_text_print(text, ")");
}

static void spell_value(hy_text *text, const hy_code *code, const hy_op *op, hy_formula_needs *needs) {
    int a = op->operand[0], b = op->operand[1];
    const char *type = type_names[op->type], *from = type_names[hy_code_op(code, a)->type];
    switch (op->opcode) {
    case HY_OP_CONSTANT:
        if (op->type == HY_BITS)
            hy_text_print(text, "0x%" PRIX64, op->value.bits);
        else
            hy_text_print(text, "hy_%s_of(%s)", type, hy_spell_literal(op->value.f64).text);
        break;
    case HY_OP_SCALAR: hy_text_print(text, "hy_%s_in(HY_SCALAR(%d))", type, op->id); break;
    case HY_OP_LOAD:
        needs->loads++;
        hy_text_print(text, "HY_LOAD(%s, %d, %d, %d, %d, %d)", type, op->id, op->offset[0], op->offset[1],
                      op->offset[2], op->offset[3]);
        break;
    case HY_OP_INDEX: hy_text_print(text, "HY_INDEX(%d)", op->id); break;
    case HY_OP_FLAT: hy_text_print(text, "HY_FLAT"); break;
    case HY_OP_INSIDE:
        hy_text_print(text, "hy_truth_of(1)");
        for (int axis = 0; axis < HY_MAX_AXES; axis++) {
            const int8_t *margin = op->margin.cells[axis];
            if (margin[HY_LOW] || margin[HY_HIGH])
                hy_text_print(text, " & HY_INSIDE(%d, %d, %d)", axis, margin[HY_LOW], margin[HY_HIGH]);
        }
        break;
    case HY_OP_CURRENT:
    case HY_OP_FINAL: hy_text_print(text, "V(%d)", a); break;
    case HY_OP_UNIFORM:
        hy_text_print(text, "HY_UNIFORM(0x%" PRIX64 ", V(%d), V(%d), %d)", op->value.bits, a, b, op->id);
        break;
    case HY_OP_MIX: hy_text_print(text, "hy_mix(V(%d), (int64_t)HY_FIRST(V(%d)))", a, b); break;
    case HY_OP_CAST: hy_text_print(text, "HY_CAST(%s, %s, V(%d))", type, from, a); break;
    case HY_OP_SELECT:
        hy_text_print(text, "HY_SELECT(%s, V(%d), V(%d), V(%d))", type, a, b, op->operand[2]);
        break;
    case HY_OP_NEGATE: hy_text_print(text, "-V(%d)", a); break;
    case HY_OP_NOT: hy_text_print(text, "HY_NOT(V(%d))", a); break;
    default:
        if (op->opcode < HY_OP_ADD || op->opcode > HY_OP_OR)
            spell_call(text, op, needs);
        else
            hy_text_print(text, op->type == HY_BOOL ? "HY_TRUTH(V(%d) %s V(%d))" : "V(%d) %s V(%d)", a,
                          infixes[op->opcode], b);
    }
}

// The loop that a chain of effects hangs from.
static int loop_of(const hy_code *code, int effect) {
    for (const hy_op *op; (op = hy_code_op(code, effect))->opcode != HY_OP_LOOP;)
        effect = op->operand[op->opcode == HY_OP_WHILE ? 1 : 2];
    return effect;
}

static void spell_statement(hy_text *text, const hy_code *code, int n, bool is_reducer,
                            hy_formula_needs *needs) {
    const hy_op *op = hy_code_op(code, n);
    const char *type = type_names[op->type];
    int a = op->operand[0], b = op->operand[1];
    switch (op->opcode) {
    case HY_OP_VARIABLE:
        if (a) hy_text_print(text, "HY_SET(%d, V(%d))", n, a);
        break;
    case HY_OP_LOOP: {
        bool narrow = fabs(op->value.f64) < INT32_MAX && fabs((double)op->last) < INT32_MAX;
        hy_text_print(text, "HY_LOOP(%d, %s, %.0f, %" PRId64 ")", n, narrow ? "int" : "int64_t",
                      op->value.f64, op->last);
        break;
    }
    case HY_OP_WHILE: hy_text_print(text, "HY_WHILE(%d, V(%d))", loop_of(code, n), a); break;
    case HY_OP_ASSIGN:
        hy_text_print(text, "HY_ASSIGN(%s, %d, %d, V(%d))", type, loop_of(code, n), a, b);
        break;
    case HY_OP_END: hy_text_print(text, "HY_END"); break;
    case HY_OP_STORE:
        if (is_reducer)
            hy_text_print(text, "HY_RETURN(V(%d))", a);
        else
            hy_text_print(text, "HY_EACH_WAY HY_STORE(%s, %d, V(%d));", type, op->id, a);
        break;
    case HY_OP_FOLD:
        hy_text_print(text, "HY_EACH_WAY HY_FOLD(%s, %d, V(%d), V(%d));", type, op->id, a, b);
        break;
    default:
        hy_text_print(text, "HY_LET(%s, %d, ", type, n);
        spell_value(text, code, op, needs);
        hy_text_print(text, ")");
    }
}

void hy_formula_spell(hy_text *text, const hy_code *code, bool is_reducer, hy_formula_needs *needs) {
    if (hy_code_uses(code, HY_OP_WHILE)) hy_text_print(text, "    HY_BEFORE_WHILES \\\n");
    // A variable that a loop is first to assign outlives the loop, so all stand at the top.
    for (int n = 1; n < code->ops.count; n++)
        if (code->ops.at[n].opcode == HY_OP_VARIABLE)
            hy_text_print(text, "    HY_LET(%1$s, %2$d, hy_%1$s_of(0)) \\\n",
                          type_names[code->ops.at[n].type], n);
    for (int n = 1; n < code->ops.count; n++) {
        const hy_op *op = hy_code_op(code, n);
        needs->has_f64 |= op->type == HY_F64 && op->opcode != HY_OP_LOOP && op->opcode != HY_OP_END;
        hy_text_print(text, "    ");
        spell_statement(text, code, n, is_reducer, needs);
        hy_text_print(text, " \\\n");
    }
}

void hy_formula_spell_needs(hy_text *text, const hy_formula_needs *needs) {
    hy_text_print(text, "#define HY_LOADS %d\n", needs->loads);
    hy_text_print(text, "#define HY_HAS_F64 %d\n#define HY_LONG_CALLS %d\n#define HY_CALLS(LIBM, EXACT)",
                  needs->has_f64, needs->long_calls);
    for (int type = HY_F32; type <= HY_F64; type++)
        for (int n = 0; n < HY_COUNT(functions); n++) {
            bool libm = hy_opcode_is_libm((hy_opcode)(n + HY_OP_CANONICAL));
            if (needs->called[type] >> n & 1)
                hy_text_print(text, " %s(%s, %s%s, %d)", libm ? "LIBM" : "EXACT", type_names[type],
                              functions[n].name, type == HY_F32 ? "f" : "", functions[n].operands);
        }
    hy_text_print(text, "\n");
}
