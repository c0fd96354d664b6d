// A fold along axes goes into a temporary. If its result is just a copy of that, the fold can write it.
#include "pass/pass.h"

// A stopped reduce may have to start again, and would then fold what it has overwritten.
static bool overwrites_its_input(const hy_program *program, const hy_effects *effects) {
    HY_EACH (effect, effects->arrays)
        if (effect->reads_first && effect->writes && program->arrays.at[effect->id]->key) return true;
    return false;
}

// Or NULL.
static hy_fold *fold_into(const hy_routine *body, int array) {
    HY_EACH (action, *body)
        HY_EACH (sweep, action->sweeps)
            HY_EACH (fold, (*sweep)->folds)
                if ((*sweep)->kind == HY_SWEEP_AXIS && fold->result == array) return fold;
    return NULL;
}

// The fold that a store copies, if nothing else needs its temporary or assigns its result. Else NULL.
static hy_fold *copied_fold(const hy_program *program, const hy_routine *body, const hy_effects *effects,
                            const hy_sweep *sweep, const hy_op *store) {
    const hy_op *value = hy_code_op(&sweep->code, store->operand[0]);
    if (value->opcode != HY_OP_LOAD || hy_access_is_shifted(&value->access)) return NULL;
    const int from = sweep->operands.at[value->id].array, to = sweep->operands.at[store->id].array;
    const hy_effect temporary = hy_effect_on(&effects->arrays, from);
    if (!program->arrays.at[from]->transient || temporary.reads != 1 || temporary.writes != 1 ||
        !program->arrays.at[to]->is_result || hy_effect_on(&effects->arrays, to).writes != 1 ||
        !hy_shape_equal(&program->arrays.at[from]->shape, &sweep->shape))
        return NULL;
    return fold_into(body, from);
}

// True if the sweep only copied folds, and those now write the results themselves.
static bool redirect(const hy_program *program, const hy_routine *body, const hy_effects *effects,
                     const hy_sweep *sweep, bool *freed) {
    int stores = 0;
    HY_EACH (op, sweep->code.ops) {
        if (op->opcode != HY_OP_STORE) continue;
        if (!copied_fold(program, body, effects, sweep, op)) return false;
        stores++;
    }
    if (sweep->folds.count || sweep->operands.count != 2 * stores) return false;
    HY_EACH (op, sweep->code.ops) {
        if (op->opcode != HY_OP_STORE) continue;
        hy_fold *fold = copied_fold(program, body, effects, sweep, op);
        freed[fold->result] = true;
        fold->result = sweep->operands.at[op->id].array;
    }
    return true;
}

static void drop_copies(const hy_pass_context *context, hy_routine *body, bool *freed) {
    const hy_effects effects = hy_effects_of_routine(body, context->arena);
    if (overwrites_its_input(context->program, &effects)) return;
    hy_routine kept = {0};
    HY_EACH (action, *body) {
        const hy_sweep *sweep = hy_sweep_of(action, HY_SWEEP_PLAIN);
        if (!sweep || !redirect(context->program, body, &effects, sweep, freed))
            HY_APPEND(context->arena, kept, *action);
    }
    *body = kept;
}

static void keep_used(hy_effects effects, bool *freed) {
    HY_EACH (effect, effects.arrays) freed[effect->id] = false;
}

void hy_fold_in_place(const hy_pass_context *context) {
    hy_program *program = context->program;
    hy_arena scratch = {0};
    bool *freed = HY_NEW(&scratch, bool, program->arrays.count);
    HY_EACH (stage, program->stages)
        if ((*stage)->kind == HY_STAGE_REDUCE && !(*stage)->in_gradient)
            drop_copies(context, &(*stage)->body, freed);
    // Sections share their temporaries.
    HY_EACH (stage, program->stages) keep_used(hy_effects_of_stage(program, *stage, false, &scratch), freed);
    HY_EACH (array, program->arrays) keep_used(hy_effects_of_routine(&(*array)->init, &scratch), freed);
    for (int n = 0; n < program->arrays.count; n++) program->arrays.at[n]->is_virtual |= freed[n];
    hy_arena_free(&scratch);
}
