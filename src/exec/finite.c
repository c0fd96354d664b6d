#include "exec/finite.h"

#include "base/clock.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    TRIALS = 4,
    TIME_PER_LOOK = 200, // in looks
    // A ratio of two fields that start as zeros is NaN at first. If no step reads it, it may well mend.
    STEPS_TO_MEND = 10000,
};

static bool is_watched(const hy_stage *stage) {
    return hy_stage_takes_steps(stage) && stage->stepping.steps && !stage->stepping.allows_nonfinite;
}

void hy_watch_prepare(hy_finite_watch *watch, hy_runtime *runtime, hy_state *state) {
    const hy_program *program = runtime->program;
    hy_arena *arena = &runtime->process->arena;
    *watch = (hy_finite_watch){runtime, state, .effects = HY_NEW(arena, hy_effects, program->stages.count),
                               HY_NEW(arena, const char *, program->slot_count),
                               .allowances =
                                   HY_NEW(arena, hy_allowance, program->arrays.count + program->slot_count)};
    hy_nonfinite_prepare(&watch->counter, runtime);
    HY_EACH (result, program->results) watch->result_names[result->slot] = result->name;
    for (int id = 0; id < program->stages.count; id++) {
        watch->effects[id] = hy_effects_of_stage(program, program->stages.at[id], true, arena);
        if (!is_watched(program->stages.at[id])) continue;
        HY_EACH (effect, watch->effects[id].arrays)
            if (!program->arrays.at[effect->id]->is_stream)
                hy_nonfinite_request(&watch->counter, program->arrays.at[effect->id]);
    }
}

hy_allowance *hy_watch_allowance(const hy_finite_watch *watch, int array, int slot) {
    return &watch->allowances[array >= 0 ? array : watch->runtime->program->arrays.count + slot];
}

static hy_nonfinite count_in_slot(hy_word slot) {
    return (hy_nonfinite){isnan(slot.f64) && slot.bits != HY_UNASSIGNED_BITS, fabs(slot.f64) == HY_INFINITY};
}

// Renews what is found in those that are `chosen`.
static void count(hy_finite_watch *watch, const bool *chosen) {
    int *fields = hy_allocate((size_t)watch->watched.count + 1, sizeof *fields), field_count = 0;
    for (int n = 0; n < watch->watched.count; n++)
        if (chosen[n] && watch->watched.at[n].array >= 0) fields[field_count++] = watch->watched.at[n].array;
    const hy_nonfinite *found = hy_nonfinite_count(&watch->counter, fields, field_count);
    for (int n = 0; n < watch->watched.count; n++) {
        hy_watched *value = &watch->watched.at[n];
        if (chosen[n])
            value->found = value->array >= 0 ? *found++ : count_in_slot(watch->runtime->slots[value->slot]);
    }
    free(fields);
}

static int64_t total_of(hy_nonfinite found) { return (int64_t)(found.nans + found.infinities); }

static hy_effect effect_on(const hy_finite_watch *watch, int stage, const hy_watched *value) {
    const hy_effects *effects = &watch->effects[stage];
    return value->array >= 0 ? hy_effect_on(&effects->arrays, value->array)
                             : hy_effect_on(&effects->slots, value->slot);
}

static int top_id(const hy_finite_watch *watch) { return (int)(watch->progress - watch->state->progress); }

static const hy_stage *find_writer(const hy_finite_watch *watch, int id, const hy_watched *value) {
    const hy_stage *stage = watch->runtime->program->stages.at[id];
    HY_EACH (inner, stage->stages)
        if (effect_on(watch, *inner, value).writes) return find_writer(watch, *inner, value);
    return stage;
}

static bool has_blown_up(const hy_finite_watch *watch, const hy_watched *value) {
    const hy_allowance *allowed = hy_watch_allowance(watch, value->array, value->slot);
    return (value->found.nans && !(allowed->taint & HY_TAINT_NAN)) ||
           (value->found.infinities && !(allowed->taint & HY_TAINT_INFINITY)) ||
           (allowed->limit && total_of(value->found) >= allowed->limit);
}

bool hy_agree_on_faults(const hy_faults *faults) {
    hy_process *process = faults->process;
    process->device->finish(process->device, HY_QUEUE_MAIN);
    hy_faults_report(faults);
    return hy_process_agree(process);
}

static void fail(hy_finite_watch *watch, const hy_watched *value) {
    hy_process *process = watch->runtime->process;
    const hy_stage *writer = find_writer(watch, top_id(watch), value);
    if (!hy_agree_on_faults(&watch->runtime->faults)) return;
    hy_fail_keeping_work(process->error, "'%s' blew up by step %" PRId64 ": '%s'", watch->top->name,
                         watch->progress->steps, value->name);
    if (writer != watch->top) hy_error_append(process->error, ", which '%s' assigns,", writer->name);
    hy_error_append(process->error,
                    " holds NaN or infinity that came from finite values; if that is meant, give '%s' the "
                    "key 'finite = no'",
                    hy_stage_takes_steps(writer) ? writer->name : watch->top->name);
    process->ended = true;
}

static bool cannot_mend(const hy_finite_watch *watch, const hy_watched *value) {
    return value->is_state || watch->progress->steps >= STEPS_TO_MEND;
}

// A stencil's scratch field is as good as a local, and fused steps do not even store it.
static bool is_scratch(const hy_finite_watch *watch, const hy_watched *value) {
    const hy_program *program = watch->runtime->program;
    const hy_array *array = value->array >= 0 ? program->arrays.at[value->array] : NULL;
    return array && !value->is_state && !array->save && !array->in_snapshots && !array->picture &&
           !hy_is_read_outside(program, value->array, find_writer(watch, top_id(watch), value));
}

static void judge(hy_finite_watch *watch, bool all) {
    HY_EACH (value, watch->watched)
        if (!watch->runtime->process->ended && (all || cannot_mend(watch, value)) &&
            has_blown_up(watch, value) && !is_scratch(watch, value))
            fail(watch, value);
}

// A slow machine's time for a look.
static double estimate_seconds(const hy_finite_watch *watch) {
    const hy_runtime *runtime = watch->runtime;
    double bytes = 0;
    HY_EACH (value, watch->watched) {
        if (value->array < 0) continue;
        const hy_local_array *field = &runtime->arrays->at[value->array];
        bytes += (double)(hy_box_cells(&field->block) * hy_type_size(field->array->type));
    }
    return 1e-4 + bytes / (runtime->process->card.is_gpu ? 5e11 : 4e9);
}

static void look(hy_finite_watch *watch, bool at_all) {
    bool *chosen = hy_allocate((size_t)watch->watched.count + 1, sizeof *chosen);
    for (int n = 0; n < watch->watched.count; n++)
        chosen[n] = at_all || cannot_mend(watch, &watch->watched.at[n]);
    double start = hy_clock(), estimate = estimate_seconds(watch);
    count(watch, chosen);
    // A look that was held up must not put off the next for long.
    double seconds = fmin(fmax(hy_clock() - start, estimate), 10 * estimate);
    watch->next_look = hy_clock() + TIME_PER_LOOK * seconds;
    free(chosen);
}

bool hy_watch_is_due(const hy_finite_watch *watch) { return watch->top && hy_clock() >= watch->next_look; }

void hy_watch_look(hy_finite_watch *watch, bool at_all) {
    if (!watch->top || watch->runtime->process->ended) return;
    look(watch, at_all);
    judge(watch, at_all);
}

// NaN can reach it, and only by the same ways at every step.
static bool may_come_to_rest(const hy_allowance *allowed) {
    return allowed->taint & HY_TAINT_NONFINITE && !(allowed->taint & HY_TAINT_LATE) && !allowed->limit;
}

void hy_watch_try_step(hy_finite_watch *watch) {
    size_t bytes = (size_t)watch->watched.count * sizeof(hy_watched);
    hy_watched *before = memcpy(hy_allocate(bytes, 1), watch->watched.at, bytes);
    look(watch, true);
    judge(watch, false);
    bool at_rest = true;
    for (int n = 0; n < watch->watched.count; n++)
        at_rest &= !may_come_to_rest(hy_watch_allowance(watch, before[n].array, before[n].slot)) ||
                   !memcmp(&before[n].found, &watch->watched.at[n].found, sizeof(hy_nonfinite));
    free(before);
    watch->trials = at_rest ? 0 : watch->trials - 1;
    HY_EACH (value, watch->watched) {
        hy_allowance *allowed = hy_watch_allowance(watch, value->array, value->slot);
        if (at_rest && may_come_to_rest(allowed)) allowed->limit = total_of(value->found) + 1;
    }
}

// Lists every field and named result that the stage finds values in or assigns, and counts in them.
static void look_at_start(hy_finite_watch *watch, const hy_effects *effects) {
    const hy_program *program = watch->runtime->program;
    hy_arena *arena = &watch->runtime->process->arena;
    watch->watched.count = 0;
    HY_EACH (effect, effects->arrays) {
        const hy_array *array = program->arrays.at[effect->id];
        if (!array->is_stream && !array->transient && (effect->reads_first || !array->hidden))
            HY_APPEND(arena, watch->watched, (hy_watched){array->hidden ? NULL : array->name, effect->id});
    }
    HY_EACH (effect, effects->slots)
        if (watch->result_names[effect->id])
            HY_APPEND(arena, watch->watched, (hy_watched){watch->result_names[effect->id], -1, effect->id});
    bool *chosen = hy_allocate((size_t)watch->watched.count + 1, sizeof *chosen);
    for (int n = 0; n < watch->watched.count; n++) {
        const int array = watch->watched.at[n].array;
        chosen[n] = array < 0 || watch->state->finite[array] != HY_FINITE_ALL;
    }
    count(watch, chosen);
    free(chosen);
}

static bool may_hold_anything(int64_t taint) { return taint & HY_TAINT_INFINITY && taint & HY_TAINT_LATE; }

// Streams are not looked at, so they may hold anything. A result is assigned whole, so its earlier value
// counts only if it is read. A resumed run keeps the checkpoint's taints, but may have gained `finite = no`.
static void find_taints(hy_finite_watch *watch, const hy_effects *effects) {
    const hy_program *program = watch->runtime->program;
    const int variables = program->arrays.count + program->slot_count;
    hy_taint *arrays = hy_allocate((size_t)variables, sizeof *arrays),
             *slots = arrays + program->arrays.count;
    HY_EACH (effect, effects->arrays)
        if (program->arrays.at[effect->id]->is_stream && effect->reads_first)
            arrays[effect->id] = HY_TAINT_NONFINITE;
    HY_EACH (value, watch->watched) {
        if (watch->resumed) break;
        if (value->array >= 0 && !total_of(value->found)) watch->state->finite[value->array] = HY_FINITE_ALL;
        bool is_result = value->array < 0 || program->arrays.at[value->array]->is_result;
        if (total_of(value->found) && (!is_result || effect_on(watch, top_id(watch), value).reads_first))
            *(value->array >= 0 ? &arrays[value->array] : &slots[value->slot]) =
                value->found.infinities ? HY_TAINT_NONFINITE : HY_TAINT_NAN;
    }
    hy_taints_spread(program, watch->top, arrays);
    for (int n = 0; n < variables; n++)
        if (!watch->resumed || may_hold_anything(arrays[n])) watch->allowances[n] = (hy_allowance){arrays[n]};
    free(arrays);
}

static void find_state(hy_finite_watch *watch, int id, bool *seen) {
    const hy_stage *stage = watch->runtime->program->stages.at[id];
    if (seen[id] || !hy_stage_takes_steps(stage)) return;
    seen[id] = true;
    HY_EACH (value, watch->watched) {
        const hy_effect effect = effect_on(watch, id, value);
        value->is_state |= stage->stepping.steps > 1 && effect.reads_first && effect.writes;
    }
    HY_EACH (inner, stage->stages) find_state(watch, *inner, seen);
}

// Keeps those that the stage assigns, and in which a blow-up can show.
static void choose_watched(hy_finite_watch *watch) {
    int kept = 0;
    HY_EACH (value, watch->watched) {
        const hy_allowance *allowed = hy_watch_allowance(watch, value->array, value->slot);
        if (!value->name || !effect_on(watch, top_id(watch), value).writes ||
            may_hold_anything(allowed->taint))
            continue;
        if (may_come_to_rest(allowed) && watch->top->stepping.steps > 2) watch->trials = TRIALS;
        watch->watched.at[kept++] = *value;
    }
    watch->watched.count = kept;
    bool *seen = hy_allocate((size_t)watch->runtime->program->stages.count, sizeof *seen);
    find_state(watch, top_id(watch), seen);
    free(seen);
}

void hy_watch_begin(hy_finite_watch *watch, int stage) {
    const hy_stage *top = watch->runtime->program->stages.at[stage];
    watch->progress = &watch->state->progress[stage];
    if (watch->is_off || !is_watched(top)) return;
    watch->top = top;
    look_at_start(watch, &watch->effects[stage]);
    find_taints(watch, &watch->effects[stage]);
    choose_watched(watch);
    // A stop does not wait for a look, so the run that goes on looks at once.
    watch->next_look = watch->progress->active ? 0 : hy_clock() + TIME_PER_LOOK * estimate_seconds(watch);
}

void hy_watch_end(hy_finite_watch *watch) {
    hy_finiteness *finite = watch->state->finite;
    hy_watch_look(watch, true);
    HY_EACH (effect, watch->effects[top_id(watch)].arrays)
        if (effect->writes) finite[effect->id] = HY_FINITE_UNKNOWN;
    HY_EACH (value, watch->watched)
        if (value->array >= 0 && !total_of(value->found)) finite[value->array] = HY_FINITE_ALL;
    watch->top = NULL;
    watch->resumed = false;
    watch->watched.count = watch->trials = 0;
}
