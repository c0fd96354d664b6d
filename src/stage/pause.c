#include "stage/pause.h"

#include "stage/checkpoint.h"
#include "stage/report.h"

static bool is_out_of_time(const hy_run *run) {
    const double slow_disk_rate = 2e8;
    double walltime = run->program->settings.walltime;
    if (walltime == 0 || !hy_run_leads(run)) return false;
    double writing = run->pace.checkpoint_seconds > 0
                         ? 2 * run->pace.checkpoint_seconds
                         : (double)hy_checkpoint_field_bytes(run) / slow_disk_rate;
    double margin = fmin(0.05 * walltime, 60) + writing + run->pace.longest_gap;
    return hy_clock() - run->start_time + fmin(margin, walltime / 2) >= walltime;
}

static bool wants_to_stop(const hy_run *run) { return *run->signalled || is_out_of_time(run); }

static bool wants_checkpoint(const hy_run *run) {
    double every = run->program->settings.checkpoint_every;
    return every > 0 && hy_run_leads(run) && hy_clock() - run->pace.checkpoint_time >= every;
}

bool hy_pause_is_due(const hy_run *run) { return wants_to_stop(run) || wants_checkpoint(run); }

// Aims at a pause every tenth of a second, but grows slowly, since steps may differ in cost.
static double next_interval(const hy_run *run, double gap) {
    double every = run->program->settings.checkpoint_every, aim = every > 0 ? fmin(0.1, every / 2) : 0.1;
    double ticks = (double)run->pace.ticks;
    return fmax(1, fmin(4 * ticks, ticks * aim / gap));
}

void hy_pause(hy_run *run) {
    hy_pace *pace = &run->pace;
    run->device->finish(run->device, HY_QUEUE_MAIN);
    double gap = hy_clock() - pace->last_time;
    if (pace->ticks) pace->longest_gap = fmax(pace->longest_gap, gap);
    enum { FAILED, STOP, CHECKPOINT, INTERVAL, VOTES };
    double votes[VOTES] = {!hy_ok(run->error), wants_to_stop(run), wants_checkpoint(run),
                           hy_run_leads(run) ? next_interval(run, gap) : 0};
    hy_world_maximum(run->world, votes, VOTES);
    pace->ticks = 0;
    pace->ticks_between = (int64_t)votes[INTERVAL];
    if (votes[FAILED] > 0) {
        hy_run_agree(run);
    } else if (votes[STOP] > 0 || votes[CHECKPOINT] > 0) {
        double start = hy_clock();
        hy_checkpoint_write(run);
        pace->checkpoint_time = hy_clock();
        pace->checkpoint_seconds = pace->checkpoint_time - start;
    }
    if (votes[STOP] > 0 && !run->ended) {
        hy_fail(run->error, HY_STOPPED, "stopped, with a checkpoint in '%s'; add --resume to go on",
                run->checkpoint_path);
        run->ended = true;
    }
    pace->last_time = hy_clock();
}

void hy_pause_now_and_then(hy_run *run) {
    if (run->ended || ++run->pace.ticks < run->pace.ticks_between) return;
    hy_pause(run);
    hy_report_steps(run);
}
