#include "stage/stage.h"

void hy_stage_prepare(hy_run *run, int id) {
    const hy_stage *stage = run->program->stages.at[id];
    hy_ready_stage *ready = &run->stages[id];
    *ready = (hy_ready_stage){stage, &run->progress[id]};
    // A stencil that monitors every step never takes one without.
    static const hy_routine nothing = {0};
    bool unused = stage->kind == HY_STAGE_STENCIL && stage->stepping.monitor_every == 1;
    hy_routine_prepare(run, &ready->body, unused ? &nothing : &stage->body, stage, stage->name);
    hy_routine_prepare(run, &ready->before, &stage->stepping.before, stage, stage->name);
    hy_routine_prepare(run, &ready->monitor, &stage->stepping.monitor, stage, stage->name);
    if (stage->kind == HY_STAGE_STENCIL) hy_marches_prepare(run, &ready->marches, stage);
    if (stage->kind == HY_STAGE_PROBE) hy_probe_prepare(run, ready);
}

static void mark_time(const hy_run *run, hy_ready_stage *ready) {
    ready->counted_until.seconds = hy_clock();
    ready->counted_until.halo_seconds = run->halo_seconds;
    ready->counted_until.io_seconds = run->io_seconds;
}

void hy_stage_count_time(hy_run *run, hy_ready_stage *ready) {
    ready->progress->seconds += hy_clock() - ready->counted_until.seconds;
    ready->progress->halo_seconds += run->halo_seconds - ready->counted_until.halo_seconds;
    ready->progress->io_seconds += run->io_seconds - ready->counted_until.io_seconds;
    mark_time(run, ready);
}

void hy_stage_run(hy_run *run, hy_ready_stage *ready) {
    const hy_stage *stage = ready->stage;
    hy_progress *progress = ready->progress;
    if (!progress->active) {
        progress->active = true;
        progress->converged = progress->steps = progress->part = progress->monitors = progress->frames = 0;
        ready->row_count = 0;
    }
    run->device->mark(hy_stage_label(stage));
    mark_time(run, ready);
    run->slots[HY_SLOT_RUNS].f64 = (double)progress->runs;
    switch (stage->kind) {
    case HY_STAGE_STENCIL: hy_stencil_run(run, ready); break;
    case HY_STAGE_REPEAT: hy_repeat_run(run, ready); break;
    case HY_STAGE_PROBE: hy_probe_run(run, ready); break;
    default: hy_routine_run_as(run, &ready->body, stage, progress);
    }
    run->device->finish(run->device, HY_QUEUE_MAIN);
    hy_stage_count_time(run, ready);
    run->device->mark(NULL);
    progress->active = false;
    progress->runs++;
}
