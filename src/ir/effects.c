#include "ir/effects.h"

#include "ir/gradient.h"

#include <stdlib.h>

typedef struct {
    int id, order;
    bool writes;
} use;

typedef HY_LIST(use) uses;

// Every use, in the order in which they happen.
typedef struct {
    hy_arena scratch;
    uses arrays, slots;
    bool with_rounds;
} trace;

static void note(trace *t, uses *list, int id, bool writes) {
    const int order = list->count;
    HY_APPEND(&t->scratch, *list, (use){id, order, writes});
}

static void trace_slots(trace *t, const hy_code *code, bool stores_slots) {
    HY_EACH (op, code->ops)
        if (op->opcode == HY_OP_SCALAR || (op->opcode == HY_OP_STORE && stores_slots))
            note(t, &t->slots, op->id, op->opcode == HY_OP_STORE);
}

static void trace_sweep(trace *t, const hy_sweep *sweep) {
    trace_slots(t, &sweep->arguments, false);
    HY_EACH (lookup, sweep->lookups) {
        note(t, &t->arrays, lookup->array, false);
        HY_EACH (array, lookup->places) note(t, &t->arrays, *array, false);
        HY_EACH (array, lookup->values) note(t, &t->arrays, *array, true);
    }
    HY_EACH (operand, sweep->operands)
        if (operand->read) note(t, &t->arrays, operand->array, false);
    HY_EACH (operand, sweep->operands)
        if (operand->written) note(t, &t->arrays, operand->array, true);
    HY_EACH (fold, sweep->folds)
        note(t, sweep->kind == HY_SWEEP_AXIS ? &t->arrays : &t->slots, fold->result, true);
}

static void trace_routine(trace *t, const hy_routine *routine) {
    HY_EACH (action, *routine) {
        HY_EACH (sweep, action->sweeps) trace_sweep(t, *sweep);
        switch (action->kind) {
        case HY_ACTION_SWEEP:
        case HY_ACTION_PIPELINE: break;
        case HY_ACTION_SCALARS: trace_slots(t, &action->code, true); break;
        case HY_ACTION_SELECT: note(t, &t->arrays, action->array, false); break;
        case HY_ACTION_SHARE:
        case HY_ACTION_COLLECT:
        case HY_ACTION_FETCH:
            note(t, &t->arrays, action->array, false);
            note(t, action->kind == HY_ACTION_FETCH ? &t->slots : &t->arrays, action->target, true);
            break;
        }
        if (action->selection)
            HY_EACH (quantile, action->selection->quantiles) note(t, &t->arrays, quantile->result, true);
    }
}

static void trace_derivatives(trace *t, const hy_gradient *gradient) {
    HY_EACH (array, gradient->derivative_arrays) note(t, &t->arrays, *array, true);
    HY_EACH (slot, gradient->derivative_slots) note(t, &t->slots, *slot, true);
}

static void trace_states(trace *t, const hy_gradient *gradient) {
    HY_EACH (kept, gradient->kept) {
        note(t, &t->arrays, kept->last, true);
        if (!kept->first) continue;
        note(t, &t->arrays, kept->array, false);
        note(t, &t->arrays, kept->first, true);
    }
}

// `seen` marks the inner stages that are done; with NULL, none is traced.
static void trace_stage(trace *t, const hy_program *program, const hy_stage *stage, bool *seen) {
    if (stage->gradient) trace_derivatives(t, stage->gradient);
    trace_routine(t, &stage->stepping.before);
    trace_routine(t, &stage->body);
    HY_EACH (id, stage->stages) {
        if (!seen || seen[*id]) continue;
        seen[*id] = true;
        trace_stage(t, program, program->stages.at[*id], seen);
    }
    for (int n = 0; t->with_rounds && n < stage->round.count; n++) trace_sweep(t, stage->round.at[n].sweep);
    trace_routine(t, &stage->stepping.monitor);
    trace_slots(t, &stage->stepping.until, false);
    if (stage->gradient) trace_states(t, stage->gradient);
    HY_EACH (item, stage->farm.items)
        for (int writes = 0; writes <= item->summed; writes++)
            note(t, item->array < 0 ? &t->slots : &t->arrays, item->array < 0 ? item->slot : item->array,
                 writes);
}

static int by_id_and_order(const void *a, const void *b) {
    const use *one = a, *other = b;
    return one->id != other->id ? one->id - other->id : one->order - other->order;
}

static hy_effect_list sum_up(uses *all, hy_arena *arena) {
    hy_effect_list list = {0};
    if (all->count) qsort(all->at, (size_t)all->count, sizeof *all->at, by_id_and_order);
    HY_EACH (one, *all) {
        if (!list.count || list.at[list.count - 1].id != one->id)
            HY_APPEND(arena, list, (hy_effect){one->id, .reads_first = !one->writes});
        list.at[list.count - 1].reads += !one->writes;
        list.at[list.count - 1].writes += one->writes;
    }
    return list;
}

static hy_effects finish(trace *t, hy_arena *arena) {
    hy_effects effects = {sum_up(&t->arrays, arena), sum_up(&t->slots, arena)};
    hy_arena_free(&t->scratch);
    return effects;
}

hy_effects hy_effects_of_sweep(const hy_sweep *sweep, hy_arena *arena) {
    trace t = {0};
    trace_sweep(&t, sweep);
    return finish(&t, arena);
}

hy_effects hy_effects_of_routine(const hy_routine *routine, hy_arena *arena) {
    trace t = {0};
    trace_routine(&t, routine);
    return finish(&t, arena);
}

hy_effects hy_effects_of_stage(const hy_program *program, const hy_stage *stage, bool inner,
                               hy_arena *arena) {
    trace t = {0};
    trace_stage(&t, program, stage,
                inner && stage->stages.count ? HY_NEW(&t.scratch, bool, program->stages.count) : NULL);
    return finish(&t, arena);
}

hy_effects hy_effects_with_rounds(const hy_program *program, const hy_stage *stage, hy_arena *arena) {
    trace t = {.with_rounds = true};
    trace_stage(&t, program, stage, HY_NEW(&t.scratch, bool, program->stages.count));
    return finish(&t, arena);
}

static int by_id(const void *id, const void *effect) {
    return *(const int *)id - ((const hy_effect *)effect)->id;
}

hy_effect hy_effect_on(const hy_effect_list *list, int id) {
    const hy_effect *found =
        list->count ? bsearch(&id, list->at, (size_t)list->count, sizeof *found, by_id) : NULL;
    return found ? *found : (hy_effect){id};
}

bool hy_effects_conflict(const hy_effect_list *one, const hy_effect_list *other) {
    HY_EACH (own, *one) {
        const hy_effect theirs = hy_effect_on(other, own->id);
        if (theirs.writes || (own->writes && theirs.reads)) return true;
    }
    return false;
}

bool hy_is_read_outside(const hy_program *program, int array, const hy_stage *stage) {
    bool is_read = program->settings.keeps_fields && !program->arrays.at[array]->hidden;
    for (int id = 0; id < program->stages.count && !is_read; id++) {
        if (program->stages.at[id] == stage || program->stages.at[id]->only_in == stage) continue;
        hy_arena scratch = {0};
        const hy_effects effects = hy_effects_of_stage(program, program->stages.at[id], false, &scratch);
        is_read = hy_effect_on(&effects.arrays, array).reads;
        hy_arena_free(&scratch);
    }
    return is_read;
}
