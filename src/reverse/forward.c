#include "reverse/forward.h"

#include "exec/history.h"
#include "exec/stage.h"
#include "exec/stepping.h"
#include "reverse/stack.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    hy_gradient_run *run;
    bool records;
    int64_t bytes; // at which to stop, unless it records
} walk;

// A member, while it runs.
typedef struct {
    const walk *w;
    hy_gradient_run *run;
    const hy_member *member;
    hy_ready_stage *ready;
    const hy_stepping *stepping;
    hy_progress *cursor;
    bool is_first; // run of the gradient's stages
} visit;

void hy_take_steps(hy_gradient_run *run, const hy_ready_stage *ready, hy_piece_kind kind,
                   const hy_ready_march *march, int64_t step) {
    hy_runtime *runtime = run->stages->runtime;
    const hy_ready_routine *routine = kind == HY_PIECE_BODY     ? &ready->body
                                      : kind == HY_PIECE_BEFORE ? &ready->before
                                                                : &ready->monitor;
    if (routine != run->latest) hy_trails_settle(runtime, NULL);
    if (!march) hy_marches_settle(&ready->marches);
    run->latest = routine;
    runtime->slots[HY_SLOT_STEP].f64 = (double)step;
    if (march)
        hy_march_run(runtime, march, step);
    else
        hy_routine_run(routine);
}

// A checkpoint has no tape. If runs could stop just before they read theirs, they might never get further.
void hy_offer_pause(hy_gradient_run *run, hy_ready_stage *pacing) {
    const hy_position *at = &run->position;
    if (at->is_reversing && at->has_now && at->now.pieces == at->end.pieces) return;
    if (hy_pause_comes_next(&pacing->timer)) hy_trails_settle(run->stages->runtime, NULL);
    hy_pause_now_and_then(&run->stages->pauses, &pacing->timer);
}

void hy_run_unseen(hy_gradient_run *run, hy_ready_stage *ready, int64_t runs) {
    hy_stages *stages = run->stages;
    hy_output *output = stages->output;
    const size_t bytes = (size_t)stages->count * sizeof(hy_progress);
    hy_trails_settle(stages->runtime, NULL);
    HY_EACH (id, ready->stage->stages) hy_history_flush(stages, &stages->at[*id]);
    hy_progress *progress = memcpy(hy_allocate(bytes, 1), stages->state.progress, bytes);
    stages->output = NULL;
    stages->pauses.are_held = true;
    ready->progress->runs = runs;
    hy_stage_run(stages, ready);
    stages->pauses.are_held = false;
    stages->output = output;
    memcpy(stages->state.progress, progress, bytes);
    free(progress);
}

// Pieces.

static int64_t most_before_stop(const visit *v, int64_t frame) {
    const hy_gradient_run *run = v->run;
    const hy_position *at = &run->position;
    const int64_t left = at->end.pieces - at->now.pieces;
    if (v->w->records) return frame ? HY_MIN(left, (run->budget.memory - run->top) / frame) : left;
    if (at->now.bytes >= v->w->bytes) return 0;
    return frame ? HY_MIN(left, (v->w->bytes - at->now.bytes - 1) / frame + 1) : left;
}

static void note_recorded(const visit *v, hy_piece_kind kind, int64_t step, int64_t steps) {
    hy_gradient_run *run = v->run;
    hy_arena *arena = &run->stages->runtime->process->arena;
    const hy_piece *piece = &v->member->pieces[kind];
    hy_recorded *last = run->recorded.count ? &run->recorded.at[run->recorded.count - 1] : NULL;
    if (last && last->member == v->member && last->kind == kind && last->step + last->count == step &&
        !piece->changes_slots && last->start.pieces + last->count == run->position.now.pieces) {
        last->count += steps;
    } else if (piece->adjoints.count || piece->ends.count) {
        HY_APPEND(arena, run->recorded,
                  (hy_recorded){v->member, kind, step, steps, run->position.now, run->top, run->words.count});
        HY_EACH (slot, piece->slots) HY_APPEND(arena, run->words, run->stages->runtime->slots[*slot]);
    }
    run->top += steps * hy_frame_bytes(run, v->member, kind);
}

static bool run_whole(const visit *v) {
    if (v->is_first)
        hy_stage_run(v->run->stages, v->ready);
    else
        hy_run_unseen(v->run, v->ready, v->cursor->runs++);
    return !hy_has_ended(v->run);
}

// Gives how many times it has run, up to `most`; 0 if the walk stops before it.
static int64_t take_piece(const visit *v, hy_piece_kind kind, int64_t step, int64_t most) {
    hy_gradient_run *run = v->run;
    const hy_piece *piece = &v->member->pieces[kind];
    const int64_t frame = hy_frame_bytes(run, v->member, kind);
    most = HY_MIN(most, most_before_stop(v, frame));
    if (!most || hy_has_ended(run)) return 0;
    const bool has_recording = v->w->records && piece->recording;
    const hy_ready_stage *ready = has_recording ? &run->stages->at[piece->recording] : v->ready;
    const hy_ready_march *march = kind == HY_PIECE_BODY && ready->stage->kind == HY_STAGE_STENCIL
                                      ? hy_march_for(&ready->marches, most)
                                      : NULL;
    const int steps = march ? march->plan.size.depth : 1;
    const int64_t runs = v->cursor->runs;
    if (v->member->mode == HY_RUN_WHOLE && !run_whole(v)) return 0;
    run->stages->runtime->slots[HY_SLOT_RUNS].f64 = (double)runs;
    if (has_recording) hy_tape_bind(run, piece, steps, run->top, frame);
    if (has_recording || v->member->mode != HY_RUN_WHOLE)
        hy_take_steps(run, ready, has_recording ? HY_PIECE_BODY : kind, march, step);
    if (v->w->records) note_recorded(v, kind, step, steps);
    run->done[hy_piece_number(run, v->member, kind)].bits += (uint64_t)steps;
    run->position.now.pieces += steps;
    run->position.now.bytes += steps * frame;
    if (v->is_first) run->ready->progress->steps = run->position.now.pieces;
    return steps;
}

// Steps and rounds.

static bool goes_on(const visit *v) {
    return !hy_has_ended(v->run) && !v->cursor->converged && v->cursor->steps < v->stepping->steps;
}

static void judge_step(const visit *v) {
    hy_runtime *runtime = v->run->stages->runtime;
    hy_word truth = {0};
    if (v->is_first) {
        hy_steps_judge(v->run->stages, v->ready);
    } else if (v->stepping->until.ops.count) {
        hy_code_run(&v->stepping->until, runtime->slots, &truth);
        v->cursor->converged = truth.f64 != 0;
    }
}

static void end_step(const visit *v) {
    if (v->is_first) {
        hy_steps_end_one(v->run->stages, v->ready);
        return;
    }
    if (!goes_on(v)) hy_trails_settle(v->run->stages->runtime, NULL);
    hy_offer_pause(v->run, v->ready);
}

static int64_t until_multiple(int64_t step, int64_t period) {
    return period ? period - step % period : INT64_MAX;
}

static int64_t unwatched_steps(const visit *v) {
    const hy_stepping *stepping = v->stepping;
    const int64_t step = v->cursor->steps;
    const int64_t most = HY_MIN(stepping->steps - step, until_multiple(step, stepping->monitor_every)) -
                         (stepping->monitor_every > 0);
    if (!v->is_first) return most;
    return hy_watch_tries_steps(v->run->stages->pauses.watch, v->ready->stage)
               ? 1
               : HY_MIN(most, until_multiple(step, stepping->snapshot_every));
}

static bool walk_stencil(const visit *v) {
    for (; goes_on(v); end_step(v)) {
        const int64_t step = v->cursor->steps;
        const bool monitored = hy_step_is_monitored(v->stepping, step);
        const int64_t steps = monitored ? take_piece(v, HY_PIECE_MONITOR, step, 1)
                                        : take_piece(v, HY_PIECE_BODY, step, unwatched_steps(v));
        if (!steps) return false;
        v->cursor->steps += steps;
        if (monitored) judge_step(v);
    }
    return true;
}

static bool walk_stage(const walk *w, int id, bool is_watched);

static bool walk_repeat(const visit *v) {
    const hy_stage *stage = v->ready->stage;
    hy_progress *cursor = v->cursor;
    hy_word *round = &v->run->stages->runtime->slots[stage->round_slot];
    for (; goes_on(v); end_step(v)) {
        const bool monitored = hy_step_is_monitored(v->stepping, cursor->steps);
        round->f64 = (double)cursor->steps;
        if (!cursor->part && monitored && !take_piece(v, HY_PIECE_BEFORE, cursor->steps, 1)) return false;
        for (cursor->part = HY_MAX(cursor->part, 1); cursor->part <= stage->stages.count; cursor->part++)
            if (!walk_stage(v->w, stage->stages.at[cursor->part - 1], false)) return false;
        round->f64 = (double)(cursor->steps + 1);
        if (monitored && !take_piece(v, HY_PIECE_MONITOR, cursor->steps, 1)) return false;
        cursor->part = 0;
        cursor->steps++;
        if (monitored) judge_step(v);
    }
    return true;
}

// With no steps, a monitor still looks at the fields once.
static bool walk_without_steps(const visit *v) {
    const hy_stage *stage = v->ready->stage;
    if (stage->kind == HY_STAGE_REPEAT) v->run->stages->runtime->slots[stage->round_slot].f64 = 0;
    if (!v->stepping->monitor_every) return true;
    if (stage->kind == HY_STAGE_REPEAT && !v->cursor->part && !take_piece(v, HY_PIECE_BEFORE, -1, 1))
        return false;
    v->cursor->part = 1;
    if (!take_piece(v, HY_PIECE_MONITOR, -1, 1)) return false;
    judge_step(v);
    return true;
}

// Stages.

static void enter(const visit *v, bool is_watched) {
    hy_stages *stages = v->run->stages;
    bool *is_entered = &v->run->is_entered[v->member - v->run->gradient->members.at];
    if (!v->is_first && !v->cursor->active) *v->cursor = (hy_progress){v->cursor->runs, .active = true};
    if (!v->is_first || *is_entered) return;
    *is_entered = true;
    if (is_watched) hy_watch_begin(stages->pauses.watch, v->member->id);
    hy_stage_begin(stages, v->ready);
    if (v->stepping->snapshot_every && !v->cursor->frames) hy_history_snapshot(stages, v->ready);
}

static void stop_watching(const hy_gradient_run *run) {
    hy_watch_end(run->stages->pauses.watch);
    run->stages->pauses.watch->progress = run->ready->progress;
}

static void leave(const visit *v, bool is_watched) {
    if (!v->is_first) {
        *v->cursor = (hy_progress){v->cursor->runs + 1};
        return;
    }
    hy_steps_end(v->run->stages, v->ready);
    hy_stage_end(v->run->stages, v->ready);
    v->run->is_entered[v->member - v->run->gradient->members.at] = false;
    if (is_watched) stop_watching(v->run);
}

static bool run_once(const visit *v, bool is_watched) {
    if (!v->is_first) return true;
    if (is_watched) hy_watch_begin(v->run->stages->pauses.watch, v->member->id);
    hy_stage_run(v->run->stages, v->ready);
    if (is_watched) stop_watching(v->run);
    return !hy_has_ended(v->run);
}

// True once it is done.
static bool walk_stage(const walk *w, int id, bool is_watched) {
    hy_gradient_run *run = w->run;
    hy_ready_stage *ready = &run->stages->at[id];
    const hy_stage *stage = ready->stage;
    const int number = run->member_numbers[id];
    const visit v = {w,
                     run,
                     &run->gradient->members.at[number],
                     ready,
                     &stage->stepping,
                     hy_cursor_of(run, number),
                     !run->position.is_reversing};
    if (v.member->mode == HY_RUN_ONCE) return run_once(&v, is_watched);
    if (v.member->mode == HY_RUN_WHOLE) return take_piece(&v, HY_PIECE_BODY, 0, 1);
    enter(&v, is_watched);
    const bool is_done = !hy_stage_takes_steps(stage)      ? take_piece(&v, HY_PIECE_BODY, 0, 1) > 0
                         : !stage->stepping.steps          ? walk_without_steps(&v)
                         : stage->kind == HY_STAGE_STENCIL ? walk_stencil(&v)
                                                           : walk_repeat(&v);
    if (is_done && !hy_has_ended(run)) leave(&v, is_watched);
    return is_done && !hy_has_ended(run);
}

// The stages of a top-level gradient are watched for blow-ups as they would be in its place.
static bool walk_stages(const walk *w) {
    hy_gradient_run *run = w->run;
    const hy_stage *stage = run->ready->stage;
    hy_progress *cursor = hy_cursor_of(run, -1);
    while (cursor->part <= run->gradient->listed &&
           walk_stage(w, stage->stages.at[cursor->part - 1], run->stages->pauses.top == stage))
        if (++cursor->part <= run->gradient->listed) hy_offer_pause(run, run->ready);
    if (!hy_has_ended(run)) hy_trails_settle(run->stages->runtime, NULL);
    return cursor->part > run->gradient->listed;
}

bool hy_go_forward(hy_gradient_run *run, int64_t bytes) { return walk_stages(&(walk){run, false, bytes}); }
bool hy_record_stretch(hy_gradient_run *run) { return walk_stages(&(walk){run, true}); }

typedef struct {
    double pieces, bytes;
} length;

static length length_of(const hy_gradient_run *run, const hy_ints *stages, bool *may_end_early) {
    length all = {0};
    HY_EACH (id, *stages) {
        const hy_member *member = &run->gradient->members.at[run->member_numbers[*id]];
        const hy_stage *stage = run->stages->at[*id].stage;
        if (member->mode == HY_RUN_ONCE) continue;
        *may_end_early |= stage->stepping.until.ops.count > 0;
        for (hy_piece_kind kind = 0; kind < HY_PIECES; kind++) {
            all.pieces += (double)hy_runs_of_piece(stage, kind);
            all.bytes += (double)hy_runs_of_piece(stage, kind) * (double)hy_frame_bytes(run, member, kind);
        }
        if (stage->kind != HY_STAGE_REPEAT) continue;
        const length round = length_of(run, &stage->stages, may_end_early);
        all.pieces += (double)stage->stepping.steps * round.pieces;
        all.bytes += (double)stage->stepping.steps * round.bytes;
    }
    return all;
}

hy_instant hy_longest_run(const hy_gradient_run *run, bool *may_end_early) {
    const length all =
        length_of(run, &(hy_ints){run->ready->stage->stages.at, run->gradient->listed}, may_end_early);
    return (hy_instant){(int64_t)fmin(all.pieces, 0x1p61), (int64_t)fmin(all.bytes, 0x1p62)};
}
