#include "kernel/guards.h"

// In instructions. A branch costs a few, and keeps the compiler from mixing the work of several cells.
enum { DEAR_SIDE = 60 };

// Sides form a tree. Side 0 is the whole formula.
typedef struct {
    hy_guard guard;
    int parent, depth;
    int cost; // of the operations that it guards
} side;

typedef HY_LIST(side) side_list;

static bool is_same(hy_guard a, hy_guard b) { return a.condition == b.condition && a.holds == b.holds; }

// The innermost that both lie in.
static int common_side(const side *sides, int a, int b) {
    while (a && b && !is_same(sides[a].guard, sides[b].guard))
        *(sides[a].depth > sides[b].depth ? &a : &b) = sides[sides[a].depth > sides[b].depth ? a : b].parent;
    if (!a || !b || a == b) return a && b ? a : 0;
    // One condition may stand in several choices. Outside it, they may differ.
    const int outer = common_side(sides, sides[a].parent, sides[b].parent);
    return outer == sides[a].parent ? a : outer == sides[b].parent ? b : outer;
}

// Under which an operation uses this operand.
static hy_guard guard_of_operand(const hy_op *op, int k) {
    const bool chooses = op->opcode == HY_OP_SELECT || op->opcode == HY_OP_AND || op->opcode == HY_OP_OR;
    return chooses && k ? (hy_guard){op->operand[0], k == 1 && op->opcode != HY_OP_OR} : (hy_guard){0};
}

hy_guard *hy_guards_of(const hy_code *code, hy_arena *arena) {
    const int count = code->ops.count;
    side_list sides = {0};
    HY_APPEND(arena, sides, (side){0});
    int *side_of = HY_NEW(arena, int, count);
    bool *used = HY_NEW(arena, bool, count);
    for (int n = count - 1; n > 0; n--) {
        const hy_op *op = hy_code_op(code, n);
        if (hy_kind_of(op->opcode) < HY_KIND_SPECIAL || op->type == HY_BITS) side_of[n] = 0;
        while (sides.at[side_of[n]].guard.condition >= n) side_of[n] = sides.at[side_of[n]].parent;
        sides.at[side_of[n]].cost += hy_operations[op->opcode].cost;
        for (int k = 0; k < HY_COUNT(op->operand) && op->operand[k]; k++) {
            const hy_guard guard = guard_of_operand(op, k);
            const int input = op->operand[k], outer = side_of[n];
            const int own = guard.condition
                                ? HY_APPEND(arena, sides, (side){guard, outer, sides.at[outer].depth + 1})
                                : outer;
            side_of[input] = used[input] ? common_side(sides.at, side_of[input], own) : own;
            used[input] = true;
        }
    }
    hy_guard *guards = HY_NEW(arena, hy_guard, count);
    for (int n = 1; n < count; n++) {
        const side *own = &sides.at[side_of[n]];
        while (own->depth && own->cost < DEAR_SIDE) own = &sides.at[own->parent];
        guards[n] = own->guard;
    }
    return guards;
}
