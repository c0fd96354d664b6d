#include "pass/pass.h"

void hy_each_pair(const hy_pass_context *context, hy_pair_call *call) {
    hy_stage *const *stages = context->program->stages.at;
    HY_EACH (outer, context->program->stages)
        for (int n = 0; n + 1 < (*outer)->stages.count; n++) {
            hy_stage *stage = stages[(*outer)->stages.at[n]];
            if (stage->only_in) call(context, stage, stages[(*outer)->stages.at[n + 1]]);
        }
}

void hy_each_shared_routine(const hy_pass_context *context, hy_routine_call *call) {
    hy_program *program = context->program;
    int64_t in_tasks = 1;
    HY_EACH (stage, program->stages)
        in_tasks = HY_MAX(in_tasks, HY_MIN((*stage)->farm.ranks, context->ranks));
    HY_EACH (each, program->stages) {
        hy_stage *stage = *each;
        const int ranks = stage->only_in_tasks ? (int)in_tasks : context->ranks;
        hy_routine *routines[] = {&stage->body, &stage->stepping.before, &stage->stepping.monitor};
        for (int n = 0; n < HY_COUNT(routines) && ranks > 1; n++)
            if (!hy_routine_may_pause(routines[n])) call(context, stage, routines[n], ranks);
    }
    // A pass may add arrays, which moves the list.
    for (int n = 0; n < program->arrays.count && context->ranks > 1; n++)
        if (!program->arrays.at[n]->is_stream)
            call(context, NULL, &program->arrays.at[n]->init, context->ranks);
}

const hy_sweep *hy_sweep_of(const hy_action *action, hy_sweep_kind kind) {
    return action->kind == HY_ACTION_SWEEP && action->sweeps.at[0]->kind == kind ? action->sweeps.at[0]
                                                                                 : NULL;
}

bool hy_stage_runs_once(const hy_stage *stage) {
    return stage->kind == HY_STAGE_LOOP ||
           (stage->kind == HY_STAGE_STENCIL && stage->stepping.steps == 1 && !stage->stepping.monitor_every);
}

bool hy_is_steady(const hy_program *program, const hy_stage *stage, int array) {
    if (program->arrays.at[array]->frames) return false;
    const hy_stage *outer =
        stage->stepping.steps > 1 ? stage : program->stages.at[program->order.at[stage->top]];
    hy_arena scratch = {0};
    const hy_effects effects = hy_effects_of_stage(program, outer, true, &scratch);
    const bool steady = !hy_effect_on(&effects.arrays, array).writes;
    hy_arena_free(&scratch);
    return steady;
}

bool hy_is_footprint_word(const hy_sweep *sweep, int argument) {
    HY_EACH (operand, sweep->operands)
        if (operand->indexing && argument >= operand->footprint &&
            argument < operand->footprint + HY_FOOTPRINT_WORDS)
            return true;
    return false;
}

static bool slot_is_steady(const hy_stage *stage, int slot) {
    HY_EACH (result, stage->stepping.monitored)
        if (result->slot == slot) return false;
    if (stage->stepping.steps < 2) return false;
    return stage->kind == HY_STAGE_REPEAT ? slot != HY_SLOT_RUNS && slot != stage->round_slot
                                          : slot != HY_SLOT_STEP;
}

static bool argument_is_steady(const hy_stage *stage, const hy_code *arguments, int id) {
    hy_arena scratch = {0};
    bool *needed = HY_NEW(&scratch, bool, arguments->ops.count), steady = true;
    for (int n = 1; n < arguments->ops.count; n++)
        needed[n] = hy_code_op(arguments, n)->opcode == HY_OP_STORE && hy_code_op(arguments, n)->id == id;
    hy_code_mark_needed(arguments, needed);
    for (int n = 1; n < arguments->ops.count; n++) {
        const hy_op *op = hy_code_op(arguments, n);
        steady &= !needed[n] || op->opcode != HY_OP_SCALAR || slot_is_steady(stage, op->id);
    }
    hy_arena_free(&scratch);
    return steady;
}

bool hy_input_is_steady(const hy_program *program, const hy_stage *stage, const hy_sweep *sweep,
                        const hy_op *op) {
    if (op->opcode == HY_OP_LOAD || op->opcode == HY_OP_GATHER)
        return hy_is_steady(program, stage, sweep->operands.at[op->id].array);
    return op->opcode != HY_OP_SCALAR || hy_is_footprint_word(sweep, op->id) ||
           argument_is_steady(stage, &sweep->arguments, op->id);
}

bool hy_values_are_steady(const hy_program *program, const hy_stage *stage, const hy_sweep *sweep,
                          bool *wanted) {
    hy_code_mark_needed(&sweep->code, wanted);
    for (int n = 1; n < sweep->code.ops.count; n++)
        if (wanted[n] && !hy_input_is_steady(program, stage, sweep, hy_code_op(&sweep->code, n)))
            return false;
    return true;
}

int hy_add_hidden_field(const hy_pass_context *context, const hy_stage *stage, hy_type type, hy_shape shape) {
    hy_array *array = HY_NEW(context->arena, hy_array, 1);
    *array = (hy_array){stage ? stage->name : "init", NULL, type, shape, .hidden = true,
                        .first_writer = -1,           -1,   -1};
    return HY_APPEND(context->arena, context->program->arrays, array);
}
