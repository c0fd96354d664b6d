#include "exec/stage.h"

#include "base/clock.h"
#include "exec/history.h"
#include "exec/probe.h"
#include "exec/residence.h"
#include "exec/solve.h"
#include "exec/stepping.h"

#include <string.h>

static void prepare_routine(hy_stages *stages, const hy_stage *stage, hy_ready_routine *ready,
                            const hy_routine *routine) {
    hy_routine_prepare(stages->runtime, &stages->sets, ready, routine, stage, stage->name);
}

static void prepare_body(hy_stages *stages, hy_ready_stage *ready) {
    prepare_routine(stages, ready->stage, &ready->body, &ready->stage->body);
}

static void prepare_map(hy_stages *stages, hy_ready_stage *ready) {
    prepare_body(stages, ready);
    if (ready->stage->name)
        ready->task_table =
            hy_arena_print(&stages->runtime->process->arena, "%s/" HY_TASKS, ready->stage->name);
}

static void prepare_monitor(hy_stages *stages, hy_ready_stage *ready) {
    prepare_routine(stages, ready->stage, &ready->before, &ready->stage->stepping.before);
    prepare_routine(stages, ready->stage, &ready->monitor, &ready->stage->stepping.monitor);
}

// One that monitors every step never takes one without.
static void prepare_stencil(hy_stages *stages, hy_ready_stage *ready) {
    const hy_stepping *stepping = &ready->stage->stepping;
    if (stepping->monitor_every != 1) prepare_body(stages, ready);
    if (stepping->monitor_every != 1 && stepping->steps > 1) hy_routine_let_sweeps_trail(&ready->body);
    prepare_monitor(stages, ready);
}

static void run_body(hy_stages *stages, hy_ready_stage *ready) {
    ready->progress->part += ready->first_sweep_done;
    ready->first_sweep_done = false;
    hy_routine_run_supervised(&ready->body,
                              &(hy_supervision){ready->progress, &stages->pauses, &stages->state,
                                                ready->task_table, stages->output});
    // A fold may have taken the place of a store that was to be skipped.
    if (ready->stage->kind == HY_STAGE_REDUCE && !stages->runtime->process->ended)
        memset(stages->state.stores_done, 0,
               (size_t)stages->runtime->program->arrays.count * sizeof *stages->state.stores_done);
}

typedef struct {
    hy_stages *stages;
    const hy_ready_stage *repeat;
} round_context;

// With the slots as they would be if the stages ran one after another.
static void fill_for_round(const void *context, int round, int sweep, hy_word *words) {
    const round_context *own = context;
    const hy_stage *repeat = own->repeat->stage;
    hy_word *slots = own->stages->runtime->slots;
    slots[HY_SLOT_STEP].f64 = 0;
    slots[repeat->round_slot].f64 = (double)(own->repeat->progress->steps + round);
    HY_EACH (arguments, repeat->round.at[sweep].arguments) {
        const int id = repeat->stages.at[arguments->part];
        int64_t runs = own->stages->at[id].progress->runs;
        for (int part = 0; part < repeat->stages.count; part++)
            if (repeat->stages.at[part] == id) runs += round + (part < arguments->part);
        slots[HY_SLOT_RUNS].f64 = (double)runs;
        hy_code_run(arguments->code, slots, words + arguments->first_word);
    }
}

static void march_rounds(hy_stages *stages, hy_ready_stage *ready, const hy_ready_march *march) {
    const int rounds = march->plan.size.depth;
    hy_march_run_with(stages->runtime, march, fill_for_round, &(round_context){stages, ready});
    HY_EACH (id, ready->stage->stages) {
        hy_progress *inner = stages->at[*id].progress;
        inner->runs += rounds;
        inner->steps = stages->at[*id].stage->stepping.steps;
    }
    ready->progress->steps += rounds;
    stages->runtime->slots[ready->stage->round_slot].f64 = (double)ready->progress->steps;
}

static void run_repeat(hy_stages *stages, hy_ready_stage *ready) {
    const hy_stage *stage = ready->stage;
    const hy_process *process = stages->runtime->process;
    hy_progress *progress = ready->progress;
    hy_word *round = &stages->runtime->slots[stage->round_slot];
    round->f64 = (double)progress->steps;
    for (hy_steps_begin(stages, ready); hy_steps_go_on(stages, ready); hy_steps_end_one(stages, ready)) {
        if (hy_steps_take_resident(stages, ready)) continue;
        const hy_ready_march *march = progress->part ? NULL : hy_steps_next_march(stages, ready);
        if (march) {
            march_rounds(stages, ready, march);
            continue;
        }
        bool monitored = hy_step_is_monitored(&stage->stepping, progress->steps);
        if (!progress->part && monitored) hy_routine_run(&ready->before);
        for (progress->part = HY_MAX(progress->part, 1);
             progress->part <= stage->stages.count && !process->ended; progress->part++)
            hy_stage_run(stages, &stages->at[stage->stages.at[progress->part - 1]]);
        if (process->ended) return;
        progress->part = 0;
        round->f64 = (double)++progress->steps;
        if (monitored) hy_steps_monitor(stages, ready);
    }
    hy_steps_end(stages, ready);
}

static void run_farm(hy_stages *stages, hy_ready_stage *ready) {
    (void)stages;
    ready->farm.run(ready->farm.context);
}

static void run_solve(hy_stages *stages, hy_ready_stage *ready) { hy_solve_run(stages, ready, hy_stage_run); }
static void run_gradient(hy_stages *stages, hy_ready_stage *ready) {
    (void)stages;
    ready->gradient.run(ready->gradient.context);
}

typedef void stage_call(hy_stages *stages, hy_ready_stage *ready);

static const struct {
    stage_call *prepare, *run;
} kinds[] = {
    [HY_STAGE_LOOP] = {prepare_body, run_body},
    [HY_STAGE_MAP] = {prepare_map, run_body},
    [HY_STAGE_STENCIL] = {prepare_stencil, hy_stencil_run},
    [HY_STAGE_REDUCE] = {prepare_body, run_body},
    [HY_STAGE_REPEAT] = {prepare_monitor, run_repeat},
    [HY_STAGE_FARM] = {NULL, run_farm},
    [HY_STAGE_PROBE] = {hy_probe_prepare, hy_probe_run},
    [HY_STAGE_SCAN] = {prepare_body, run_body},
    [HY_STAGE_SOLVE] = {hy_solve_prepare, run_solve},
    [HY_STAGE_GRADIENT] = {NULL, run_gradient},
};

// A stencil whose rounds are fused takes only those that are left over.
static void prepare_marches(hy_stages *stages, hy_ready_stage *ready) {
    const hy_stage *stage = ready->stage;
    const hy_ready_stage *outer = stage->only_in ? &stages->at[stage->only_in->id] : NULL;
    if (stage->joined_reduce)
        ready->marches.full.plan.obstacle = "it takes one step, with the sums of the next stage";
    else if (!outer || !outer->marches.full.plan.size.depth)
        hy_marches_prepare(stages->runtime, &ready->marches, stage);
}

void hy_stages_prepare(hy_stages *stages, hy_runtime *runtime) {
    const hy_program *program = runtime->program;
    hy_arena *arena = &runtime->process->arena;
    stages->runtime = runtime;
    stages->count = program->stages.count;
    stages->at = HY_NEW(arena, hy_ready_stage, stages->count);
    stages->state = (hy_state){.progress = HY_NEW(arena, hy_progress, stages->count),
                               .finite = HY_NEW(arena, hy_finiteness, program->arrays.count),
                               .stores_done = HY_NEW(arena, int64_t, program->arrays.count)};
    for (int n = 0; n < stages->count; n++)
        stages->at[n] = (hy_ready_stage){program->stages.at[n], &stages->state.progress[n]};
    HY_EACH (ready, *stages) {
        bool runs_here = hy_runs_here(program, stages->of_tasks, ready->stage->id);
        if (runs_here && kinds[ready->stage->kind].prepare) kinds[ready->stage->kind].prepare(stages, ready);
    }
    for (int stencils = 0; stencils < 2; stencils++)
        HY_EACH (ready, *stages)
            if (hy_runs_here(program, stages->of_tasks, ready->stage->id) &&
                (ready->stage->kind == HY_STAGE_STENCIL ? stencils : !stencils && ready->stage->round.count))
                prepare_marches(stages, ready);
    hy_residence_prepare(stages);
    hy_histories_prepare(stages);
    hy_buffer_sets_reserve(&stages->sets, runtime->arrays);
}

static void count_time(const hy_process *process, hy_ready_stage *ready) {
    ready->progress->seconds += hy_clock() - ready->counted_until.seconds;
    ready->progress->halo_seconds += process->halo_seconds - ready->counted_until.halo_seconds;
    ready->progress->io_seconds += process->io_seconds - ready->counted_until.io_seconds;
    hy_ready_stage_mark_time(ready, process);
}

// Waiting for a GPU takes as long as a small stage does. In a repeat, its time goes to whichever waits next.
static bool is_worth_timing(const hy_stage *stage) {
    const double small = 1 << 23;
    return !stage->repeated ||
           (double)hy_shape_cells(&stage->shape) * (double)HY_MAX(stage->stepping.steps, 1) > small;
}

void hy_stage_begin(hy_stages *stages, hy_ready_stage *ready) {
    hy_process *process = stages->runtime->process;
    hy_progress *progress = ready->progress;
    if (!progress->active) {
        progress->active = true;
        progress->converged = progress->steps = progress->part = progress->monitors = progress->frames = 0;
        ready->row_count = 0;
    }
    process->device->mark(hy_stage_label(ready->stage));
    hy_ready_stage_mark_time(ready, process);
    stages->runtime->slots[HY_SLOT_RUNS].f64 = (double)progress->runs;
    // A checkpoint does not keep joined folds. If the step came before it, the reduce makes its own pass.
    if (ready->stage->joined_reduce)
        stages->at[ready->stage->joined_reduce->id].first_sweep_done = !progress->steps;
}

void hy_stage_end(hy_stages *stages, hy_ready_stage *ready) {
    hy_process *process = stages->runtime->process;
    hy_progress *progress = ready->progress;
    if (ready->stage == stages->pauses.top) hy_backlog_finish(&stages->pauses.backlog);
    if (is_worth_timing(ready->stage)) process->device->finish(process->device, HY_QUEUE_MAIN);
    // An error stops this rank's device. Within rounds it waits for a pause, so that all ranks stop together.
    if (!ready->stage->repeated) hy_faults_report(&stages->runtime->faults);
    count_time(process, ready);
    process->device->mark(NULL);
    if (process->ended) return;
    progress->active = false;
    progress->runs++;
}

void hy_stage_run(hy_stages *stages, hy_ready_stage *ready) {
    hy_stage_begin(stages, ready);
    kinds[ready->stage->kind].run(stages, ready);
    hy_stage_end(stages, ready);
}

void hy_stages_settle(hy_stages *stages) {
    HY_EACH (ready, *stages) {
        if (ready->progress->active) count_time(stages->runtime->process, ready);
        hy_history_flush(stages, ready);
    }
}
