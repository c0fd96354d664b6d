// Stencils and repeats: steps, with their monitors, snapshots and `until`.
#include "stage/pause.h"
#include "stage/stage.h"

#include <inttypes.h>

static int64_t next_multiple(int64_t after, int64_t period, int64_t end) {
    return period ? HY_MIN(end, (after / period + 1) * period) : INT64_MAX;
}

static bool is_monitored(const hy_stepping *stepping, int64_t step) {
    return next_multiple(step, stepping->monitor_every, stepping->steps) == step + 1;
}

static void set_step(hy_run *run, const hy_progress *progress, int64_t step) {
    run->slots[HY_SLOT_STEP].f64 = (double)step;
    run->slots[HY_SLOT_RUNS].f64 = (double)progress->runs;
}

static const char *result_name(const hy_program *program, int slot) {
    for (int n = 0; n < program->results.count; n++)
        if (program->results.at[n].slot == slot) return program->results.at[n].name;
    return "a result";
}

static void test_until(hy_run *run, const hy_ready_stage *ready) {
    const hy_code *until = &ready->stage->stepping.until;
    for (int n = 1; n < until->ops.count; n++) {
        const hy_op *op = hy_code_op(until, n);
        // If a rank has failed, that is the cause, so its message comes first.
        if (op->opcode != HY_OP_SCALAR || !isnan(run->slots[op->id].f64) || !hy_run_agree(run)) continue;
        hy_fail(run->error, HY_FAILED, "'%s' blew up at step %" PRId64 ": %s = nan, which its 'until' reads",
                ready->stage->name, ready->progress->steps, result_name(run->program, op->id));
        run->ended = true;
    }
    hy_word truth = {0};
    if (until->ops.count) hy_code_run(until, run->slots, &truth);
    ready->progress->converged = truth.f64 != 0;
}

// In a stencil, this takes the step too. `steps` already counts it.
static void monitor(hy_run *run, hy_ready_stage *ready) {
    set_step(run, ready->progress, ready->progress->steps - 1);
    hy_routine_run(run, &ready->monitor);
    hy_history_monitor(run, ready);
    if (!run->ended) test_until(run, ready);
}

static void begin(hy_run *run, hy_ready_stage *ready) {
    const hy_stepping *stepping = &ready->stage->stepping;
    if (stepping->snapshot_every && !ready->progress->frames) hy_history_snapshot(run, ready);
    if (stepping->steps || !stepping->monitor_every) return;
    hy_routine_run(run, &ready->before);
    monitor(run, ready);
}

static bool goes_on(const hy_run *run, const hy_ready_stage *ready) {
    return !run->ended && !ready->progress->converged &&
           ready->progress->steps < ready->stage->stepping.steps;
}

static void after_steps(hy_run *run, hy_ready_stage *ready) {
    const hy_stepping *stepping = &ready->stage->stepping;
    if (run->ended) return;
    if (stepping->snapshot_every && ready->progress->steps % stepping->snapshot_every == 0)
        hy_history_snapshot(run, ready);
    if (goes_on(run, ready) || ready->stage->repeated) hy_pause_now_and_then(run, &ready->beat);
}

// Inside a repeat, once is enough.
static void end(hy_run *run, hy_ready_stage *ready) {
    if (run->ended || ready->progress->converged || !ready->stage->stepping.until.ops.count || ready->warned)
        return;
    ready->warned = true;
    hy_log_warn(run->log, "'%s' took all its %" PRId64 " steps, and its 'until' never came true",
                ready->stage->name, ready->progress->steps);
}

void hy_stencil_run(hy_run *run, hy_ready_stage *ready) {
    const hy_stepping *stepping = &ready->stage->stepping;
    hy_progress *progress = ready->progress;
    for (begin(run, ready); goes_on(run, ready); after_steps(run, ready)) {
        int64_t step = progress->steps,
                end = HY_MIN(stepping->steps, next_multiple(step, stepping->snapshot_every, INT64_MAX));
        int64_t plain = HY_MIN(end, next_multiple(step, stepping->monitor_every, stepping->steps) - 1) - step;
        int fused = hy_marches_run(run, &ready->marches, step, plain);
        progress->steps += HY_MAX(fused, 1);
        set_step(run, progress, step);
        if (!plain)
            monitor(run, ready);
        else if (!fused)
            hy_routine_run(run, &ready->body);
    }
    end(run, ready);
}

void hy_repeat_run(hy_run *run, hy_ready_stage *ready) {
    const hy_stage *stage = ready->stage;
    hy_progress *progress = ready->progress;
    run->slots[stage->round_slot].f64 = (double)progress->steps;
    for (begin(run, ready); goes_on(run, ready); after_steps(run, ready)) {
        bool monitored = is_monitored(&stage->stepping, progress->steps);
        if (!progress->part && monitored) hy_routine_run(run, &ready->before);
        for (progress->part = HY_MAX(progress->part, 1); progress->part <= stage->stages.count && !run->ended;
             progress->part++)
            hy_stage_run(run, &run->stages[stage->stages.at[progress->part - 1]]);
        if (run->ended) return;
        progress->part = 0;
        run->slots[stage->round_slot].f64 = (double)++progress->steps;
        if (monitored) monitor(run, ready);
    }
    end(run, ready);
}
