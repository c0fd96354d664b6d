#include "plan/stack.h"

#include "plan/code_cost.h"

enum { MOST_TRANSPOSED = 4, MOST_STATEMENTS = 400, MOST_WORDS = 24, WARP = 32 };

// By operation, a bit for each axis that its value may vary along.
static unsigned *axes_of_values(const hy_sweep *sweep, hy_arena *arena) {
    unsigned *axes = HY_NEW(arena, unsigned, sweep->code.ops.count);
    for (int n = 1; n < sweep->code.ops.count; n++) {
        const hy_op *op = hy_code_op(&sweep->code, n);
        axes[n] = axes[op->operand[0]] | axes[op->operand[1]] | axes[op->operand[2]];
        if (op->opcode == HY_OP_INDEX) axes[n] = 1U << op->id;
        if (op->opcode == HY_OP_FLAT || op->opcode == HY_OP_INSIDE || op->opcode == HY_OP_VARIABLE)
            axes[n] = ~0U;
        for (int axis = 0; op->opcode == HY_OP_LOAD && axis < sweep->shape.axes; axis++)
            axes[n] |= (unsigned)(sweep->operands.at[op->id].array_axis[axis] >= 0) << axis;
    }
    return axes;
}

// The axis along which the cells of a gather or a scatter lie closest, if it is not the last; else -1.
static int transposed_axis(const hy_sweep *sweep, const unsigned *axes, const hy_op *op) {
    if (op->opcode != HY_OP_GATHER && (op->opcode != HY_OP_SCATTER || sweep->scatter >= HY_SCATTER_COUNT))
        return -1;
    const int last = sweep->shape.axes - 1, whole = op->operand[op->opcode == HY_OP_SCATTER];
    const hy_op *place = hy_code_op(&sweep->code, whole);
    while (place->subscript.axis && !axes[place->operand[0]])
        place = hy_code_op(&sweep->code, hy_code_op(&sweep->code, place->operand[1])->operand[0]);
    const unsigned fastest = axes[place->operand[0]];
    return fastest && !(fastest >> last) && axes[whole] >> last & 1 ? 31 - __builtin_clz(fastest) : -1;
}

// Threads wait for each other at each trade, so they must be few, and outside loops.
static bool choose_transposes(hy_stack *stack, const hy_sweep *sweep, const unsigned *axes,
                              const hy_shape *block, hy_arena *arena) {
    bool *transposed = HY_NEW(arena, bool, sweep->code.ops.count);
    int count = 0, chosen = -1;
    for (int n = 1, depth = 0; n < sweep->code.ops.count; n++) {
        const hy_op *op = hy_code_op(&sweep->code, n);
        const int axis = transposed_axis(sweep, axes, op);
        depth += (op->opcode == HY_OP_LOOP) - (op->opcode == HY_OP_END);
        if (axis < 0 || depth || 2 * block->length[axis] < WARP || (count && axis != chosen)) continue;
        transposed[n] = true;
        chosen = axis;
        count++;
    }
    if (!count || count > MOST_TRANSPOSED || 2 * block->length[block->axes - 1] < WARP) return false;
    *stack = (hy_stack){block->length[chosen] >= 256 && count == 1 && !sweep->folds.count ? 8 : 4, chosen,
                        WARP, chosen, transposed};
    return true;
}

static double cost_apart_from(const hy_sweep *sweep, const unsigned *axes, int axis, hy_arena *arena) {
    bool *counted = HY_NEW(arena, bool, sweep->code.ops.count);
    for (int n = 1; n < sweep->code.ops.count; n++) counted[n] = !(axes[n] >> axis & 1);
    return hy_code_cost_of(&sweep->code, counted);
}

// A thread waits for the loads of all its cells at once. Too many take the registers that other warps need.
static int items_that_fit(const hy_sweep *sweep, const unsigned *axes, int axis, int items) {
    int words = 0;
    for (int n = 1; n < sweep->code.ops.count; n++) {
        const hy_op *op = hy_code_op(&sweep->code, n);
        if ((op->opcode == HY_OP_LOAD || op->opcode == HY_OP_GATHER) && axes[n] >> axis & 1)
            words += hy_type_registers(op->type);
    }
    while (items > 1 && items * words > MOST_WORDS) items /= 2;
    return items;
}

hy_shape hy_stack_tile(const hy_stack *stack, int axes, int threads) {
    hy_shape tile = {axes, {1, 1, 1, 1}};
    tile.length[axes - 1] = stack->columns;
    tile.length[stack->row_axis] = threads / stack->columns;
    tile.length[stack->axis] *= stack->items;
    return tile;
}

// The share of the threads' cells that exist.
static double fill_of(const hy_stack *stack, const hy_shape *block, int threads) {
    const hy_shape tile = hy_stack_tile(stack, block->axes, threads);
    double fill = 1;
    for (int axis = 0; axis < block->axes; axis++)
        fill *= (double)block->length[axis] / (double)hy_round_up(block->length[axis], tile.length[axis]);
    return fill;
}

hy_stack hy_stack_of(const hy_sweep *sweep, const hy_shape *block, int threads, int items, hy_arena *arena) {
    const hy_code *code = &sweep->code;
    const int last = block->axes - 1;
    hy_stack best = {0};
    if ((sweep->kind != HY_SWEEP_PLAIN && sweep->kind != HY_SWEEP_SCATTER) || !last ||
        !hy_sweep_is_indexed(sweep) || hy_code_uses(code, HY_OP_WHILE) || code->ops.count > MOST_STATEMENTS ||
        sweep->folds.count > 4)
        return best;
    const unsigned *axes = axes_of_values(sweep, arena);
    if (choose_transposes(&best, sweep, axes, block, arena)) return best;

    // The cost of a cell decides, if a stack's common work counts once. Tall stacks must still fill the card.
    const double all = hy_code_cost(code) + 1, cells_to_fill = 1 << 17;
    double least = 1.15 * all;
    // Memory streams best in long lines, but the gathers of a loop gain more from a square tile.
    const int best_columns = hy_code_uses(code, HY_OP_LOOP) ? WARP : 2 * WARP;
    for (int axis = last - 1; axis >= 0; axis--) {
        const double common = cost_apart_from(sweep, axes, axis, arena);
        const int most_items =
            4 * common > all && !sweep->folds.count && sweep->scatter != HY_SCATTER_SUM ? 8 : items;
        for (int tried = items_that_fit(sweep, axes, axis, most_items); tried >= 1; tried--) {
            if (tried > items && (double)hy_shape_cells(block) < tried * cells_to_fill) continue;
            for (int columns = WARP; columns <= threads; columns *= 2) {
                const hy_stack stack = {tried, axis, columns, last - 1};
                const double cost = (all - common + common / tried) * (tried < items ? 1.1 : 1) *
                                    (columns < best_columns ? 1.05 : 1) / fill_of(&stack, block, threads);
                if (cost < 0.97 * least) best = stack, least = cost;
            }
        }
    }
    return best;
}
