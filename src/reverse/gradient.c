#include "reverse/gradient.h"

#include "array/field.h"
#include "array/memory.h"
#include "ir/solve.h"
#include "reverse/forward.h"
#include "reverse/stack.h"

#include <string.h>

static hy_gradient_run *run_of(const hy_ready_stage *ready) { return ready->gradient.context; }

// The way back.

static void hold_derivatives(hy_gradient_run *run, const hy_piece *piece) {
    hy_arrays *arrays = run->stages->runtime->arrays;
    HY_EACH (array, piece->needs) {
        if (!run->holds[*array].bits) hy_field_zero(arrays->process->device, &arrays->at[*array]);
        run->holds[*array].bits = true;
    }
}

// Gives how many steps it has taken back, from the last that is left.
static int64_t run_adjoints(hy_gradient_run *run, const hy_recorded *recorded) {
    const hy_piece *piece = &recorded->member->pieces[recorded->kind];
    const int64_t frame = hy_frame_bytes(run, recorded->member, recorded->kind), last = recorded->count - 1,
                  from_the_end = run->stages->at[recorded->member->id].stage->stepping.steps - 1 -
                                 (recorded->step + last);
    int64_t steps = recorded->count;
    HY_EACH (id, piece->adjoints) {
        if (hy_has_ended(run)) break;
        hy_ready_stage *ready = &run->stages->at[*id];
        const hy_ready_march *march =
            ready->stage->kind == HY_STAGE_STENCIL ? hy_march_for(&ready->marches, recorded->count) : NULL;
        steps = march ? march->plan.size.depth : 1;
        hy_tape_bind(run, piece, (int)steps, recorded->offset + last * frame, -frame);
        const hy_word runs = run->stages->runtime->slots[HY_SLOT_RUNS];
        if (ready->stage->solve)
            hy_run_unseen(run, ready, 0);
        else
            hy_take_steps(run, ready, HY_PIECE_BODY, march, from_the_end);
        run->stages->runtime->slots[HY_SLOT_RUNS] = runs;
    }
    // A sweep that trails would find the next frame.
    if ((frame && steps == 1) || steps == recorded->count) hy_trails_settle(run->stages->runtime, NULL);
    return steps;
}

static void take_back(hy_gradient_run *run, hy_recorded *recorded) {
    const hy_piece *piece = &recorded->member->pieces[recorded->kind];
    hy_position *at = &run->position;
    for (int n = 0; n < piece->slots.count; n++)
        run->stages->runtime->slots[piece->slots.at[n]] = run->words.at[recorded->words + n];
    while (recorded->count && !hy_has_ended(run)) {
        hold_derivatives(run, piece);
        const int64_t steps = run_adjoints(run, recorded);
        recorded->count -= steps;
        run->left[hy_piece_number(run, recorded->member, recorded->kind)].bits -= (uint64_t)steps;
        HY_EACH (array, piece->gives) run->holds[*array].bits = true;
        HY_EACH (array, piece->ends) run->holds[*array].bits = false;
        at->end = (hy_instant){recorded->start.pieces + recorded->count,
                               recorded->start.bytes +
                                   recorded->count * hy_frame_bytes(run, recorded->member, recorded->kind)};
        run->ready->progress->steps = 2 * run->longest.pieces - at->end.pieces;
        hy_offer_pause(run, piece->adjoints.count ? &run->stages->at[piece->adjoints.at[0]] : run->ready);
    }
}

// The schedule.

static bool has_room_for_state(const hy_gradient_run *run) {
    return run->budget.memory - run->top >= run->budget.state + run->budget.frame;
}

static bool rest_fits(const hy_gradient_run *run) {
    return run->position.end.bytes - run->position.now.bytes <= run->budget.memory - run->top;
}

// Where there is room, the schedule counts whole passes of the deepest march, so that no single steps are
// left.
static hy_budget free_budget(const hy_gradient_run *run) {
    hy_budget free = run->budget;
    int depth = 1;
    HY_EACH (member, run->gradient->members) {
        const int recording = member->pieces[HY_PIECE_BODY].recording;
        depth = HY_MAX(depth, run->stages->at[member->id].marches.full.plan.size.depth);
        if (recording) depth = HY_MAX(depth, run->stages->at[recording].marches.full.plan.size.depth);
    }
    free.memory -= run->top;
    if (free.memory >= free.state + 3 * free.frame * depth) free.frame *= depth;
    return free;
}

static void advance_until_rest_fits(hy_gradient_run *run) {
    const hy_position *at = &run->position;
    while (!rest_fits(run) && !hy_has_ended(run)) {
        const hy_budget free = free_budget(run);
        hy_go_forward(run, at->now.bytes + hy_schedule_advance(&free, at->end.bytes - at->now.bytes));
        if (!rest_fits(run) && has_room_for_state(run)) hy_state_push(run);
    }
}

static void begin_reversing(hy_gradient_run *run) {
    hy_word *slots = run->stages->runtime->slots;
    hy_state_keep_last(run);
    run->position.is_reversing = true;
    run->position.end = run->position.now;
    memcpy(run->left, run->done, (size_t)hy_piece_count(run) * sizeof *run->left);
    HY_EACH (array, run->gradient->derivative_arrays) run->holds[*array].bits = false;
    HY_EACH (slot, run->gradient->derivative_slots) slots[*slot].f64 = *slot == run->gradient->seed;
}

// While an `until` leaves the end unknown, there is no schedule to follow. The run is recorded as long as
// that fits.
static void reverse_last_stretch(hy_gradient_run *run) {
    hy_position *at = &run->position;
    if (at->is_reversing || !run->may_end_early) advance_until_rest_fits(run);
    hy_instant start = at->now;
    run->recorded.count = 0;
    if (!hy_record_stretch(run) && !at->is_reversing && !hy_has_ended(run)) {
        hy_go_forward(run, INT64_MAX);
        run->recorded.count = 0;
        start = at->now;
    }
    if (hy_has_ended(run)) return;
    if (!at->is_reversing) begin_reversing(run);
    at->has_now = false;
    while (run->recorded.count && !hy_has_ended(run))
        take_back(run, &run->recorded.at[--run->recorded.count]);
    if (!hy_has_ended(run)) at->end = start;
}

// Blocks differ from rank to rank, but the schedule must not.
static void plan_memory(hy_gradient_run *run) {
    double least = -(double)run->stack_bytes;
    hy_stack_measure(run);
    hy_world_maximum(run->stages->runtime->process->world, &least, 1);
    run->budget.memory = (int64_t)-least;
    run->is_planned = true;
    run->longest = hy_longest_run(run, &run->may_end_early);
}

static void time_marches_of(hy_gradient_run *run, int stage) {
    hy_marches *marches = &run->stages->at[stage].marches;
    if (marches->rivals.count) hy_marches_time(run->stages->runtime, marches);
}

// The stack is still empty, so its first frames can stand in for all.
static void time_marches(hy_gradient_run *run) {
    HY_EACH (member, run->gradient->members) {
        const hy_piece *step = &member->pieces[HY_PIECE_BODY];
        const int64_t frame = hy_frame_bytes(run, member, HY_PIECE_BODY);
        const int frames =
            step->tape.count ? run->stages->runtime->program->arrays.at[step->tape.at[0]]->frames : 0;
        hy_tape_bind(run, step, frames, 0, frames * frame <= run->budget.memory ? frame : 0);
        time_marches_of(run, member->id);
        if (step->recording) time_marches_of(run, step->recording);
        HY_EACH (id, step->adjoints) time_marches_of(run, *id);
    }
}

static int64_t bytes_of_runs(const hy_gradient_run *run, const hy_word *runs) {
    int64_t bytes = 0;
    for (int piece = 0; piece < hy_piece_count(run); piece++)
        bytes += (int64_t)runs[piece].bits * run->frame_bytes[piece];
    return bytes;
}

static bool is_within_solve(const hy_gradient_run *run) {
    HY_EACH (member, run->gradient->members)
        if (member->mode == HY_RUN_WHOLE && run->stages->at[member->id].progress->active) return true;
    return false;
}

// The checkpoint that it goes on from may have been made by other ranks, with other frames.
static void start(hy_gradient_run *run) {
    hy_position *at = &run->position;
    run->top = run->states.count = run->words.count = 0;
    memset(run->is_entered, 0, (size_t)run->gradient->members.count * sizeof *run->is_entered);
    if (!run->ready->progress->part) {
        run->ready->progress->part = 1;
        *at = (hy_position){.has_now = true};
        memset(run->done, 0, (size_t)hy_piece_count(run) * sizeof *run->done);
        hy_state_keep_first(run);
    }
    at->now.bytes = bytes_of_runs(run, run->done);
    at->end.bytes = bytes_of_runs(run, run->left);
    if (!at->is_reversing) at->end = run->longest;
    if (at->has_now && at->now.pieces && !is_within_solve(run) && has_room_for_state(run)) hy_state_push(run);
}

static void run_gradient(void *context) {
    hy_gradient_run *run = context;
    const hy_position *at = &run->position;
    if (!run->is_planned) {
        plan_memory(run);
        time_marches(run);
        // As in other stages, timing the marches does not count.
        hy_ready_stage_mark_time(run->ready, run->stages->runtime->process);
    }
    start(run);
    while (!hy_has_ended(run) && (!at->is_reversing || at->end.pieces)) {
        if (!at->has_now) hy_state_go_back(run);
        reverse_last_stretch(run);
    }
    if (hy_has_ended(run)) return;
    hy_state_restore_last(run);
    hold_derivatives(run, &run->gradient->ending);
    HY_EACH (id, run->gradient->ending.adjoints)
        hy_take_steps(run, &run->stages->at[*id], HY_PIECE_BODY, NULL, 0);
}

// Preparing.

// Other programs may want some of the memory. Where `steps` is only a limit, most of it might never be used.
static int64_t choose_memory(const hy_gradient_run *run, double bytes_elsewhere) {
    const hy_arrays *arrays = run->stages->runtime->arrays;
    const hy_process *process = arrays->process;
    const double state = (double)run->budget.state, frame = (double)run->budget.frame;
    const double all = (double)process->device->info.free_bytes / process->sharers,
                 left = all - bytes_elsewhere - (double)hy_memory_needed(arrays);
    double bytes = all > 0 ? left * (process->card.is_gpu ? 0.8 : 0.5) : HY_INFINITY;
    if (run->may_end_early) bytes = fmin(bytes, fmax(0x1p28, 100 * state));
    if (run->gradient->states) bytes = (double)(run->gradient->states - 1) * state + frame;
    return (int64_t)fmin(fmax(bytes, frame), (double)run->longest.bytes);
}

static void prepare(hy_stages *stages, hy_ready_stage *ready, double bytes_elsewhere) {
    const hy_runtime *runtime = stages->runtime;
    const hy_gradient *gradient = ready->stage->gradient;
    hy_arena *arena = &runtime->process->arena;
    const int members = gradient->members.count;
    hy_gradient_run *run = HY_NEW(arena, hy_gradient_run, 1);
    *run = (hy_gradient_run){stages,
                             ready,
                             gradient,
                             .member_numbers = HY_NEW(arena, int, stages->count),
                             .is_in_no_state = HY_NEW(arena, bool, gradient->slot_count),
                             .frame_bytes = HY_NEW(arena, int64_t, members * HY_PIECES),
                             .holds = HY_NEW(arena, hy_word, runtime->arrays->count),
                             .last_slots = HY_NEW(arena, hy_word, gradient->slot_count),
                             .cursors = HY_NEW(arena, hy_progress, members + 1),
                             .done = HY_NEW(arena, hy_word, members * HY_PIECES),
                             .left = HY_NEW(arena, hy_word, members * HY_PIECES),
                             .is_entered = HY_NEW(arena, bool, members)};
    run->first_words = HY_NEW(arena, hy_word, hy_state_words(run));
    for (int n = 0; n < members; n++) run->member_numbers[gradient->members.at[n].id] = n;
    HY_EACH (slot, gradient->derivative_slots) run->is_in_no_state[*slot] = true;
    HY_EACH (stage, runtime->program->stages)
        for (int slot = 0; (*stage)->solve && slot < gradient->slot_count; slot++)
            run->is_in_no_state[slot] |=
                slot >= (*stage)->solve->own_slots.first && slot < (*stage)->solve->own_slots.end;
    hy_stack_measure(run);
    run->longest = hy_longest_run(run, &run->may_end_early);
    run->budget.memory = choose_memory(run, bytes_elsewhere);
    // A march that spills is planned again, which may deepen the halo of a frame.
    run->stack_bytes = run->budget.memory + run->budget.frame / 16;
    hy_pool_reserve(runtime->arrays->pool, &run->stack, run->stack_bytes, HY_MEMORY_PLAIN);
    ready->gradient = (hy_gradient_link){run_gradient, run};
}

void hy_gradients_prepare(hy_executor *executor, double bytes_elsewhere) {
    hy_arrays *arrays = executor->runtime.arrays;
    HY_EACH (field, *arrays)
        if (field->array->frames > 1) hy_fields_share_buffers(field, field + 1);
    hy_arrays_even_halos(arrays);
    HY_EACH (ready, executor->stages)
        if (ready->stage->gradient &&
            hy_runs_here(executor->runtime.program, executor->stages.of_tasks, ready->stage->id))
            prepare(&executor->stages, ready, bytes_elsewhere);
}

hy_gradient_plan hy_gradient_plan_of(const hy_ready_stage *ready) {
    const hy_gradient_run *run = run_of(ready);
    const hy_budget *budget = &run->budget;
    const bool keeps_all = run->longest.bytes <= budget->memory;
    return (hy_gradient_plan){
        budget->frame ? 1 + (budget->memory - budget->frame) / budget->state : 1, (double)budget->memory,
        hy_schedule_runs(budget, run->longest.bytes) + (run->may_end_early && !keeps_all), keeps_all,
        run->may_end_early};
}

// Checkpoints.

typedef struct {
    hy_word *words; // NULL only counts them
    int count;
    bool loads;
} transfer;

static void transfer_words(transfer *t, void *own, size_t bytes) {
    if (t->words) memcpy(t->loads ? own : t->words + t->count, t->loads ? t->words + t->count : own, bytes);
    t->count += (int)(bytes / sizeof(hy_word));
}

static void transfer_all(transfer *t, hy_gradient_run *run) {
    const hy_gradient *gradient = run->gradient;
    const size_t slots = (size_t)gradient->slot_count * sizeof(hy_word);
    transfer_words(t, &run->position, sizeof run->position);
    transfer_words(t, run->stages->runtime->slots, slots);
    transfer_words(t, run->last_slots, slots);
    transfer_words(t, run->first_words, (size_t)hy_state_words(run) * sizeof(hy_word));
    transfer_words(t, run->cursors, (size_t)(gradient->members.count + 1) * sizeof *run->cursors);
    transfer_words(t, run->done, (size_t)hy_piece_count(run) * sizeof(hy_word));
    transfer_words(t, run->left, (size_t)hy_piece_count(run) * sizeof(hy_word));
    HY_EACH (array, gradient->derivative_arrays) transfer_words(t, &run->holds[*array], sizeof(hy_word));
}

static int count_words(hy_gradient_run *run) {
    transfer t = {0};
    transfer_all(&t, run);
    return t.count;
}

// Other steps, or another lowering, would give the words another meaning.
static uint64_t layout_of(hy_gradient_run *run) {
    uint64_t hash = hy_mix((uint64_t)count_words(run), (uint64_t)run->longest.pieces);
    HY_EACH (array, run->gradient->derivative_arrays) hash = hy_mix(hash, (uint64_t)*array);
    HY_EACH (slot, run->gradient->derivative_slots) hash = hy_mix(hash, (uint64_t)*slot);
    return hash;
}

hy_word *hy_gradient_save(const hy_ready_stage *ready, size_t *bytes, hy_arena *arena) {
    hy_gradient_run *run = run_of(ready);
    transfer t = {HY_NEW(arena, hy_word, 1 + count_words(run)), 1};
    t.words[0].bits = layout_of(run);
    transfer_all(&t, run);
    *bytes = (size_t)t.count * sizeof(hy_word);
    return t.words;
}

bool hy_gradient_load(const hy_ready_stage *ready, hy_word *words) {
    if (words[0].bits != layout_of(run_of(ready))) return false;
    transfer_all(&(transfer){words, 1, .loads = true}, run_of(ready));
    return true;
}

void hy_gradient_find_idle_arrays(const hy_ready_stage *ready, const hy_program *program, int64_t *idle) {
    const hy_gradient *gradient = ready->stage->gradient;
    const bool is_active = ready->progress->active,
               is_reversing = is_active && run_of(ready)->position.is_reversing;
    HY_EACH (kept, gradient->kept) {
        if (kept->first) idle[kept->first] += !is_active;
        idle[kept->last] += !is_reversing;
    }
    HY_EACH (array, gradient->derivative_arrays)
        idle[*array] += program->arrays.at[*array]->hidden && !is_reversing;
}
