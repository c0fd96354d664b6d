#include "stage/pause.h"

#include "stage/checkpoint.h"
#include "stage/meter.h"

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

void hy_pause(hy_run *run) {
    hy_pace *pace = &run->pace;
    run->device->finish(run->device, HY_QUEUE_MAIN);
    enum { FAILED, STOP, CHECKPOINT, VOTES };
    double votes[VOTES] = {!hy_ok(run->error), wants_to_stop(run), wants_checkpoint(run)};
    hy_world_maximum(run->world, votes, VOTES);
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
                run->paths.checkpoint);
        run->ended = true;
    }
    pace->last_time = hy_clock();
}

// Aims at a pause every tenth of a second, but grows slowly, since steps may differ in cost.
static int64_t next_interval(const hy_run *run, const hy_beat *beat) {
    double every = run->program->settings.checkpoint_every, aim = every > 0 ? fmin(0.1, every / 2) : 0.1;
    double ticks = (double)beat->ticks;
    return (int64_t)fmax(1, fmin(4 * ticks, ticks * aim / (hy_clock() - beat->last_time)));
}

void hy_pause_now_and_then(hy_run *run, hy_beat *beat) {
    if (run->ended || ++beat->ticks < beat->interval) return;
    run->device->finish(run->device, HY_QUEUE_MAIN);
    run->pace.longest_gap = fmax(run->pace.longest_gap, hy_clock() - run->pace.last_time);
    int64_t interval = next_interval(run, beat);
    hy_world_broadcast(run->world, 0, &interval, sizeof interval);
    hy_pause(run);
    *beat = (hy_beat){.interval = interval, .last_time = hy_clock()};
    hy_meter_show_steps(run);
}
