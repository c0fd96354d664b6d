// Code: a list of typed operations, each after its operands. Adding one folds constants and finds
// repeats, and changes no result: nothing is reordered or fused.
#pragma once

#include "base/arithmetic.h"
#include "base/memory.h"
#include "base/shape.h"

// X(opcode, name, operands, float64 function). The float32 function has the suffix f.
#define HY_LIBM_FUNCTIONS(X)                                                                                 \
    X(SIN, sin, 1, sin)                                                                                      \
    X(COS, cos, 1, cos)                                                                                      \
    X(TAN, tan, 1, tan)                                                                                      \
    X(ASIN, asin, 1, asin)                                                                                   \
    X(ACOS, acos, 1, acos)                                                                                   \
    X(ATAN, atan, 1, atan)                                                                                   \
    X(ATAN2, atan2, 2, atan2)                                                                                \
    X(SINH, sinh, 1, sinh)                                                                                   \
    X(COSH, cosh, 1, cosh)                                                                                   \
    X(TANH, tanh, 1, tanh)                                                                                   \
    X(ASINH, asinh, 1, asinh)                                                                                \
    X(ACOSH, acosh, 1, acosh)                                                                                \
    X(ATANH, atanh, 1, atanh)                                                                                \
    X(EXP, exp, 1, exp)                                                                                      \
    X(EXP2, exp2, 1, exp2)                                                                                   \
    X(EXPM1, expm1, 1, expm1)                                                                                \
    X(LOG, log, 1, log)                                                                                      \
    X(LOG2, log2, 1, log2)                                                                                   \
    X(LOG10, log10, 1, log10)                                                                                \
    X(LOG1P, log1p, 1, log1p)                                                                                \
    X(CBRT, cbrt, 1, cbrt)                                                                                   \
    X(HYPOT, hypot, 2, hypot)                                                                                \
    X(POW, pow, 2, pow)                                                                                      \
    X(ERF, erf, 1, erf)                                                                                      \
    X(ERFC, erfc, 1, erfc)

// These give the same bits everywhere.
#define HY_EXACT_FUNCTIONS(X)                                                                                \
    X(SQRT, sqrt, 1, sqrt)                                                                                   \
    X(ABS, abs, 1, fabs)                                                                                     \
    X(FLOOR, floor, 1, floor)                                                                                \
    X(CEIL, ceil, 1, ceil)                                                                                   \
    X(TRUNC, trunc, 1, trunc)                                                                                \
    X(ROUND, round, 1, rint)                                                                                 \
    X(FMOD, fmod, 2, fmod)                                                                                   \
    X(FMA, fma, 3, fma)                                                                                      \
    X(COPYSIGN, copysign, 2, hy_copysign)                                                                    \
    X(MINIMUM, minimum, 2, hy_minimum)                                                                       \
    X(MAXIMUM, maximum, 2, hy_maximum)                                                                       \
    X(MODULO, mod, 2, hy_modulo)                                                                             \
    X(FLOOR_DIVIDE, floor_divide, 2, hy_floor_divide)

#define HY_FUNCTIONS(X) HY_LIBM_FUNCTIONS(X) HY_EXACT_FUNCTIONS(X)

typedef enum {
    HY_OP_NONE,
    // Leaves.
    HY_OP_CONSTANT, // `value`
    HY_OP_SCALAR,   // slot `id`
    HY_OP_LOAD,     // operand `id`, at `offset`
    HY_OP_INDEX,    // along axis `id`
    HY_OP_LENGTH,   // of axis `id`, while the shape is still unknown
    HY_OP_FLAT,     // the cell's index in the flattened array
    HY_OP_INSIDE,   // whether the cell is at least `margin` from each side
    // Loops. Effects are chained through their last operand, so every dependence points back.
    HY_OP_VARIABLE, // (first value)
    HY_OP_LOOP,     // the counter, from `value` to `last`
    HY_OP_CURRENT,  // (variable, loop): its value as a pass begins
    HY_OP_WHILE,    // (condition, effect), for the cells at least `margin` from each side
    HY_OP_ASSIGN,   // (variable, value, effect)
    HY_OP_END,      // (effect)
    HY_OP_FINAL,    // (variable, end)
    // Outcomes. They come after all loads.
    HY_OP_STORE, // (value) into operand or slot `id`
    HY_OP_FOLD,  // (value, selected) into fold `id`
    // Pure functions of their operands.
    HY_OP_UNIFORM, // (tick, flat): half `id` of the Philox block under the key `value`
    HY_OP_MIX,     // (hash, whole number)
    HY_OP_CAST,
    HY_OP_CANONICAL, // any NaN becomes the one that files hold
    HY_OP_SELECT,
    HY_OP_NEGATE,
    HY_OP_ADD,
    HY_OP_SUBTRACT,
    HY_OP_MULTIPLY,
    HY_OP_DIVIDE,
    HY_OP_LESS,
    HY_OP_LESS_EQUAL,
    HY_OP_GREATER,
    HY_OP_GREATER_EQUAL,
    HY_OP_EQUAL,
    HY_OP_NOT_EQUAL,
    HY_OP_AND,
    HY_OP_OR,
    HY_OP_NOT,
#define HY_OPCODE_OF(opcode, name, operands, function) HY_OP_##opcode,
    HY_FUNCTIONS(HY_OPCODE_OF)
} hy_opcode;

static inline bool hy_opcode_is_libm(hy_opcode opcode) { return opcode >= HY_OP_SIN && opcode <= HY_OP_ERFC; }

enum { HY_LOW, HY_HIGH }; // the two sides of an axis

// Cells on each side of each axis.
typedef struct {
    int8_t cells[HY_MAX_AXES][2];
} hy_reach;

hy_reach hy_reach_of(const int8_t offset[HY_MAX_AXES]);
void hy_reach_widen(hy_reach *reach, const hy_reach *other);
bool hy_reach_is_none(const hy_reach *reach);

// Has no padding, since repeats are found by comparing bytes.
typedef struct {
    hy_opcode opcode;
    hy_type type;
    int operand[3]; // earlier operations; 0 for none
    int id;
    hy_word value; // a float32 or a truth value is kept as the float64 that equals it
    union {
        int8_t offset[HY_MAX_AXES];
        hy_reach margin;
        int64_t last;
    };
    double whole_below; // if not 0, the result is a whole number smaller than this in size
} hy_op;

// Operation 0 is a blank. Start from (hy_code){.arena = arena}.
typedef struct {
    hy_arena *arena;
    HY_LIST(hy_op) ops;
    struct hy_code_index *index;
    hy_word *values; // the evaluator's, set aside by hy_code_finish
} hy_code;

int hy_code_add(hy_code *code, hy_op op);
// The type follows from the opcode and the operands, which must agree.
int hy_code_apply(hy_code *code, hy_opcode opcode, int a, int b, int c);
int hy_code_constant(hy_code *code, hy_type type, double value);
int hy_code_cast(hy_code *code, int value, hy_type type);
int hy_code_inside(hy_code *code, hy_reach margin);

static inline const hy_op *hy_code_op(const hy_code *code, int value) { return &code->ops.at[value]; }
bool hy_code_uses(const hy_code *code, hy_opcode opcode);
hy_reach hy_code_margin(const hy_code *code); // the widest that it asks a cell to be inside of

// Runs finished code of scalars on the host. `outputs` may be `inputs`.
void hy_code_finish(hy_code *code);
void hy_code_run(const hy_code *code, const hy_word *inputs, hy_word *outputs);
hy_word hy_op_evaluate(const hy_op *op, hy_word a, hy_word b, hy_word c);
