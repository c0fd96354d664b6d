// A store moves to a later loop where that saves memory traffic, if only reduces that do not care lie
// between.
#include "ir/splice.h"
#include "pass/pass.h"

// The only sweep of a loop, if each of its cells needs nothing but its own values.
static const hy_sweep *pointwise_sweep(const hy_stage *stage) {
    if (stage->kind != HY_STAGE_LOOP || !stage->only_in || stage->body.count != 1) return NULL;
    const hy_sweep *sweep = hy_sweep_of(stage->body.at, HY_SWEEP_PLAIN);
    if (!sweep || sweep->folds.count || hy_sweep_is_indexed(sweep) || hy_code_uses(&sweep->code, HY_OP_FIT) ||
        hy_code_uses(&sweep->code, HY_OP_LOOP) || hy_code_reads_scalar(&sweep->arguments, HY_SLOT_RUNS))
        return NULL;
    HY_EACH (operand, sweep->operands)
        if (!hy_reach_is_none(&operand->reach)) return NULL;
    return sweep;
}

// The operations of a sweep that the store into one operand needs, or else those that the other stores do.
static bool *needed_for(const hy_sweep *sweep, int operand, bool its_own, hy_arena *arena) {
    bool *needed = HY_NEW(arena, bool, sweep->code.ops.count);
    for (int n = 1; n < sweep->code.ops.count; n++)
        needed[n] = hy_code_op(&sweep->code, n)->opcode == HY_OP_STORE &&
                    (hy_code_op(&sweep->code, n)->id == operand) == its_own;
    hy_code_mark_needed(&sweep->code, needed);
    return needed;
}

static hy_sweep *part_of(const hy_sweep *sweep, const bool *needed, hy_arena *arena) {
    const hy_splice splice = hy_splice_from(hy_sweep_like(sweep, arena), sweep);
    hy_splice_ops(&splice, needed, false);
    hy_splice_ops(&splice, needed, true);
    return splice.to;
}

// It must find the same values later, and need no array that the later sweep does not read.
static bool pays_to_postpone(const hy_effects *moved, const hy_effects *kept, const hy_effects *late) {
    bool saves = false;
    HY_EACH (own, moved->arrays) {
        const hy_effect there = hy_effect_on(&late->arrays, own->id);
        if (own->writes ? there.reads || there.writes : !there.reads) return false;
        saves |= !own->writes && !hy_effect_on(&kept->arrays, own->id).reads;
    }
    return saves && kept->arrays.count && !hy_effects_conflict(&moved->arrays, &kept->arrays);
}

// Nor may it pause for a checkpoint, as pipelines and quantiles do.
static bool leaves_alone(const hy_stage *reduce, const hy_effects *moved, hy_arena *arena) {
    const hy_effects own = hy_effects_of_routine(&reduce->body, arena);
    return !hy_routine_may_pause(&reduce->body) && !hy_effects_conflict(&moved->arrays, &own.arrays) &&
           !hy_effects_conflict(&moved->slots, &own.slots);
}

static bool can_move(const hy_program *program, hy_ints stages, const hy_sweep *early, int operand,
                     const hy_sweep *late) {
    hy_arena scratch = {0};
    const hy_effects moved = hy_effects_of_sweep(
                         part_of(early, needed_for(early, operand, true, &scratch), &scratch), &scratch),
                     kept = hy_effects_of_sweep(
                         part_of(early, needed_for(early, operand, false, &scratch), &scratch), &scratch),
                     there = hy_effects_of_sweep(late, &scratch);
    bool can = pays_to_postpone(&moved, &kept, &there);
    for (int between = 1; can && between < stages.count - 1; between++)
        can = leaves_alone(program->stages.at[stages.at[between]], &moved, &scratch);
    hy_arena_free(&scratch);
    return can;
}

// `stages` lists two loops and the reduces between them. True if it has moved a store.
static bool postpone_one(const hy_pass_context *context, hy_ints stages) {
    hy_arena *arena = context->arena;
    hy_stage *first = context->program->stages.at[stages.at[0]],
             *last = context->program->stages.at[stages.at[stages.count - 1]];
    const hy_sweep *early = pointwise_sweep(first), *late = pointwise_sweep(last);
    if (!early || !late || !hy_shape_equal(&early->shape, &late->shape) ||
        hy_sweep_words(early) + hy_sweep_words(late) > HY_WORDS_PER_SWEEP)
        return false;
    for (int n = 0; n < early->operands.count; n++) {
        if (!early->operands.at[n].written || !can_move(context->program, stages, early, n, late)) continue;
        hy_sweep *both = hy_sweep_like(late, arena);
        const hy_splice own = hy_splice_from(both, late), moved = hy_splice_from(both, early);
        const bool *needed = needed_for(early, n, true, arena);
        for (int outcomes = 0; outcomes < 2; outcomes++) {
            hy_splice_ops(&own, NULL, outcomes);
            hy_splice_ops(&moved, needed, outcomes);
        }
        hy_replace_last_sweep(&last->body, both);
        hy_replace_last_sweep(&first->body, part_of(early, needed_for(early, n, false, arena), arena));
        return true;
    }
    return false;
}

void hy_postpone_stores(const hy_pass_context *context) {
    HY_EACH (outer, context->program->stages) {
        const hy_ints *order = &(*outer)->stages;
        for (int first = 0, last = 1; last < order->count; last++) {
            if (context->program->stages.at[order->at[last]]->kind == HY_STAGE_REDUCE) continue;
            while (postpone_one(context, (hy_ints){order->at + first, last - first + 1})) continue;
            first = last;
        }
    }
}
