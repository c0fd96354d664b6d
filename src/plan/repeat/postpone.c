#include "plan/repeat/postpone.h"

#include "plan/repeat/splice.h"

// The only sweep of a loop, if each of its cells needs nothing but its own values.
static const hy_sweep *plain_sweep(const hy_stage *stage, const hy_routine *body) {
    if (stage->kind != HY_STAGE_LOOP || body->count != 1 || body->at[0].kind != HY_ACTION_SWEEP) return NULL;
    const hy_sweep *sweep = body->at[0].sweeps.at[0];
    bool plain = !sweep->region.box.axes && !sweep->folds.count && !hy_sweep_is_indexed(sweep) &&
                 !hy_code_uses(&sweep->code, HY_OP_LOOP) &&
                 !hy_code_reads_scalar(&sweep->arguments, HY_SLOT_RUNS);
    HY_EACH (operand, sweep->operands) plain &= hy_reach_is_none(&operand->reach);
    return plain ? sweep : NULL;
}

// By operation: whether the store into this operand needs it, or else whether the other stores do.
static bool *needed_for(const hy_sweep *sweep, int operand, bool its_own, hy_arena *arena) {
    bool *needed = HY_NEW(arena, bool, sweep->code.ops.count);
    for (int n = sweep->code.ops.count - 1; n > 0; n--) {
        const hy_op *op = hy_code_op(&sweep->code, n);
        needed[n] |= op->opcode == HY_OP_STORE && (op->id == operand) == its_own;
        for (int k = 0; needed[n] && k < 3; k++) needed[op->operand[k]] = true;
    }
    return needed;
}

static bool loads(const hy_sweep *sweep, const bool *needed, int operand) {
    for (int n = 1; n < sweep->code.ops.count; n++)
        if (needed[n] && hy_code_op(&sweep->code, n)->opcode == HY_OP_LOAD &&
            hy_code_op(&sweep->code, n)->id == operand)
            return true;
    return false;
}

static const hy_operand *use_of(const hy_sweep *sweep, int array) {
    HY_EACH (operand, sweep->operands)
        if (operand->array == array) return operand;
    return NULL;
}

// Nor may it pause for a checkpoint, as pipelines and quantiles do.
static bool leaves_alone(const hy_stage *reduce, const hy_sweep *sweep, int array) {
    bool alone = reduce->kind == HY_STAGE_REDUCE;
    HY_EACH (action, reduce->body) {
        alone &= action->kind == HY_ACTION_SWEEP || action->kind == HY_ACTION_SCALARS;
        HY_EACH (op, action->code.ops)
            alone &= op->opcode != HY_OP_STORE || !hy_code_reads_scalar(&sweep->arguments, op->id);
        HY_EACH (folding, action->sweeps) {
            alone &= !use_of(*folding, array) && !(*folding)->reduced_axes &&
                     !hy_code_uses(&(*folding)->code, HY_OP_STORE);
            HY_EACH (fold, (*folding)->folds) alone &= !hy_code_reads_scalar(&sweep->arguments, fold->result);
        }
    }
    return alone;
}

// It must find the same values later, and need no array that the later sweep does not read.
static bool pays_to_postpone(const hy_sweep *early, int operand, const hy_sweep *late, hy_arena *arena) {
    const bool *moved = needed_for(early, operand, true, arena),
               *kept = needed_for(early, operand, false, arena);
    bool saves = false, keeps_a_store = false;
    for (int n = 0; n < early->operands.count; n++)
        keeps_a_store |= n != operand && early->operands.at[n].written;
    if (!keeps_a_store || loads(early, kept, operand) || use_of(late, early->operands.at[operand].array))
        return false;
    for (int n = 0; n < early->operands.count; n++) {
        if (n == operand || !loads(early, moved, n)) continue;
        const hy_operand *there = use_of(late, early->operands.at[n].array);
        if (early->operands.at[n].written || !there || !there->read) return false;
        saves |= !loads(early, kept, n);
    }
    return saves;
}

// Appends the needed operations that are stores, or those that are not. Its scalars start at `first`.
static void append_needed(hy_sweep *to, const hy_sweep *from, const bool *needed, bool stores, int first,
                          int *copies) {
    for (int n = 1; n < from->code.ops.count; n++) {
        hy_op op = *hy_code_op(&from->code, n);
        if (!needed[n] || stores != (op.opcode == HY_OP_STORE)) continue;
        if (op.opcode == HY_OP_SCALAR || op.opcode == HY_OP_PARAMETER) op.id += first;
        if (op.opcode == HY_OP_LOAD || stores)
            op.id = hy_splice_operand(to, &from->operands.at[op.id], to->code.arena);
        copies[n] = hy_splice_op(&to->code, op, copies);
    }
}

// The needed parts of one or two sweeps, as one.
static hy_sweep *splice(const hy_sweep *const *sweeps, const bool *const *needed, int count,
                        hy_arena *arena) {
    hy_sweep *spliced = HY_NEW(arena, hy_sweep, 1);
    *spliced =
        (hy_sweep){sweeps[0]->shape, sweeps[0]->cells, .outside_argument = -1, .code = {arena}, {arena}};
    int *copies[2];
    for (int n = 0; n < count; n++) {
        copies[n] = HY_NEW(arena, int, sweeps[n]->code.ops.count);
        append_needed(spliced, sweeps[n], needed[n], false, spliced->argument_count, copies[n]);
        hy_splice_arguments(&spliced->arguments, &sweeps[n]->arguments, spliced->argument_count);
        spliced->argument_count += sweeps[n]->argument_count;
    }
    for (int n = 0; n < count; n++) append_needed(spliced, sweeps[n], needed[n], true, 0, copies[n]);
    hy_code_finish(&spliced->arguments);
    return spliced;
}

bool hy_postpone_stores(const hy_program *program, hy_ints stages, hy_routine *early, hy_routine *late,
                        hy_arena *arena) {
    const hy_sweep *from = plain_sweep(program->stages.at[stages.at[0]], early),
                   *to = plain_sweep(program->stages.at[stages.at[stages.count - 1]], late);
    if (!from || !to || !hy_shape_equal(&from->shape, &to->shape) ||
        hy_sweep_words(from) + hy_sweep_words(to) > HY_WORDS_PER_SWEEP)
        return false;
    for (int n = 0; n < from->operands.count; n++) {
        bool moves = from->operands.at[n].written && pays_to_postpone(from, n, to, arena);
        for (int between = 1; moves && between < stages.count - 1; between++)
            moves = leaves_alone(program->stages.at[stages.at[between]], from, from->operands.at[n].array);
        if (!moves) continue;
        const bool *both[] = {needed_for(to, -1, false, arena), needed_for(from, n, true, arena)},
                   *kept = needed_for(from, n, false, arena);
        *late = hy_splice_last_sweep(late, splice((const hy_sweep *[]){to, from}, both, 2, arena), arena);
        *early = hy_splice_last_sweep(early, splice(&from, &kept, 1, arena), arena);
        return true;
    }
    return false;
}
