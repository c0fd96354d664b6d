#include "farm/farm.h"

#include "array/memory.h"
#include "base/clock.h"
#include "farm/batch.h"
#include "farm/collect.h"
#include "farm/sums.h"
#include "mpi/dealer.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// How long a free group may wait for rank 0 to look up from its own task.
#define DEALING_SECONDS 0.002

enum { IDLE_MICROSECONDS = 50 };

typedef struct {
    hy_group *group;
    hy_effect_list uses;
    hy_farm_sums sums;
    hy_task_batch batch;
    hy_ready_stage *ready;
    hy_process *outer;

    // While it runs:
    volatile sig_atomic_t wants_meeting; // the group's next pause makes that all its ranks' wish
    bool over;
    hy_dealer *dealer; // on a group's first rank
    hy_range next_tasks;
    bool summoned;
    bool *done; // on rank 0, by task
} farm;

typedef struct {
    int64_t task;
    double seconds;
    int32_t group, rank;
} task_row;

static void record(farm *f, const hy_report *report) {
    const hy_column columns[] = {HY_COLUMN_OF(task_row, task, INT64), HY_COLUMN_OF(task_row, group, INT32),
                                 HY_COLUMN_OF(task_row, rank, INT32),
                                 HY_COLUMN_OF(task_row, seconds, FLOAT64)};
    hy_output *output = f->group->outer->stages.output;
    const hy_range tasks = report->ticket.tasks;
    const int64_t count = hy_range_length(tasks);
    task_row *rows = hy_allocate((size_t)count, sizeof *rows);
    for (int64_t n = 0; n < count; n++) {
        rows[n] = (task_row){tasks.first + n, report->compute / (double)count, report->rank,
                             report->rank * f->group->ranks.size};
        f->done[tasks.first + n] = true;
    }
    f->ready->progress->tasks += count;
    if (output)
        hy_output_write_rows(
            output, &(hy_output_table){f->ready->farm.table, columns, HY_COUNT(columns), sizeof *rows}, tasks,
            rows);
    free(rows);
}

static bool hear(farm *f, hy_report *report, bool wait) {
    if (!hy_dealer_hear(f->dealer, report, wait)) return false;
    if (hy_range_length(report->ticket.tasks)) {
        hy_collect_serve(f->group, report->rank, hy_range_length(report->ticket.tasks));
        record(f, report);
    }
    f->wants_meeting |= report->wants_meeting;
    return true;
}

static void take_tickets(farm *f) {
    for (hy_ticket ticket; !f->summoned && hy_dealer_take(f->dealer, &ticket, false);) {
        f->summoned = ticket.number == HY_SUMMONS;
        if (!f->summoned) f->next_tasks = ticket.tasks;
    }
}

// Not collective.
static void look_up(farm *f) {
    const hy_pauses *pauses = &f->group->outer->stages.pauses;
    if (hy_process_leads(f->outer)) {
        for (hy_report report; hear(f, &report, false);) continue;
        hy_pauses_show_tasks(pauses, f->ready->progress->tasks, f->group->stage->farm.tasks);
        f->wants_meeting |= f->ready->progress->tasks == f->group->stage->farm.tasks;
    } else if (f->dealer) {
        take_tickets(f);
    }
    f->wants_meeting |= f->summoned || hy_pause_is_due(pauses);
}

// Afterwards no message of the dealer's is under way.
static void summon_groups(farm *f) {
    hy_dealer_summon(f->dealer);
    hy_report report;
    for (int present = 1; present < f->group->count && hear(f, &report, true);) present += report.present;
}

static void answer_summons(farm *f) {
    take_tickets(f);
    if (!f->summoned)
        hy_dealer_report(f->dealer, &(hy_report){.rank = f->group->number, .wants_meeting = true});
    for (; !f->summoned; take_tickets(f)) usleep(IDLE_MICROSECONDS);
    hy_dealer_report(f->dealer, &(hy_report){.rank = f->group->number, .present = true});
    f->summoned = false;
}

// A checkpoint has a byte for each task, and the sums of those that are done.
static void pause_all(farm *f) {
    hy_stages *stages = &f->group->outer->stages;
    hy_partials *saved = &stages->state.partials;
    if (f->done) hy_partials_add(saved, "tasks", f->done, f->group->stage->farm.tasks);
    hy_sums_save(&f->sums, saved);
    hy_pause(&stages->pauses);
    hy_partials_free(saved);
}

static void meet(farm *f) {
    hy_progress *progress = f->ready->progress;
    int64_t tasks = f->group->stage->farm.tasks;
    if (f->dealer) (f->group->number ? answer_summons : summon_groups)(f);
    hy_group_pass_on_times(f->group);
    hy_world_broadcast(f->outer->world, 0, &progress->tasks, sizeof progress->tasks);
    if (hy_process_agree(f->outer) && progress->tasks < tasks) pause_all(f);
    f->wants_meeting = false;
    f->group->process.ended = f->outer->ended;
    f->over = f->outer->ended || progress->tasks == tasks;
    if (!f->over && hy_process_leads(f->outer)) hy_dealer_adjourn(f->dealer);
}

static void meet_in_pause(void *context, bool to_stop) {
    (void)to_stop;
    meet(context);
}

static void look_up_in_pause(void *context, const hy_stage *stage, int64_t done, int64_t all,
                             const char *unit) {
    (void)stage, (void)done, (void)all, (void)unit;
    look_up(context);
}

// None if a meeting comes first. Tasks that are at hand go before that, or frequent checkpoints could keep
// them from ever starting.
static hy_range wait_for_tasks(farm *f) {
    hy_ticket ticket;
    if (hy_process_leads(f->outer) && hy_dealer_take(f->dealer, &ticket, false)) f->next_tasks = ticket.tasks;
    for (look_up(f); f->dealer && !hy_range_length(f->next_tasks) && !f->wants_meeting; look_up(f))
        usleep(IDLE_MICROSECONDS);
    hy_range tasks = f->next_tasks;
    f->next_tasks = (hy_range){0};
    hy_world_broadcast(&f->group->ranks, 0, &tasks, sizeof tasks);
    return tasks;
}

// After the last of a ticket's tasks, the group gets another.
static void report(farm *f, hy_range tasks, bool ends_ticket, double seconds) {
    hy_report own = {{tasks}, f->group->number, .done = ends_ticket, .compute = seconds};
    if (hy_process_leads(f->outer))
        record(f, &own);
    else if (f->dealer)
        hy_dealer_report(f->dealer, &own);
}

static void blame_task(farm *f, int64_t task) {
    hy_error cause = *f->outer->error;
    *f->outer->error = (hy_error){0};
    hy_fail(f->outer->error, cause.status, "task %" PRId64 " of '%s' failed: %.1700s", task,
            f->group->stage->name, cause.message);
    f->outer->error->keeps_work = cause.keeps_work;
}

static void run_task(farm *f, int64_t task, bool ends_ticket) {
    hy_group *group = f->group;
    double start = hy_clock();
    hy_group_begin_task(group, task);
    HY_EACH (id, group->stage->stages) {
        if (!group->process.ended) hy_pause(&group->executor.stages.pauses);
        if (!group->process.ended) hy_executor_run(&group->executor, *id);
        if (!group->process.ended) look_up(f);
    }
    // A fault in the last kernel shows only once that has ended.
    if (!group->process.ended) hy_pause(&group->executor.stages.pauses);
    if (f->over) return;
    if (group->process.ended) {
        blame_task(f, task);
        meet(f);
        return;
    }
    hy_sums_add_task(&f->sums);
    report(f, (hy_range){task, task + 1}, ends_ticket, hy_clock() - start);
    hy_collect_task(group, f->ready->farm.offsets, task);
}

// Hands in the first of the tasks, as far as they are done. Gives the next.
static int64_t harvest(farm *f, hy_range tasks, double *since) {
    hy_task_batch *batch = &f->batch;
    for (int64_t end; !f->over; tasks.first = end + 1) {
        for (end = tasks.first; end < tasks.end && hy_task_batch_verdict(batch, end) == HY_TASK_IS_DONE;)
            end++;
        const hy_range done = {tasks.first, end};
        if (hy_range_length(done)) {
            hy_task_batch_add_to_sums(batch, &f->sums, done);
            report(f, done, end == tasks.end, hy_clock() - *since);
            hy_task_batch_collect(batch, f->ready->farm.offsets, done);
            *since = hy_clock();
        }
        if (end == tasks.end || hy_task_batch_verdict(batch, end) != HY_TASK_IS_SUSPECT) return end;
        run_task(f, end, end + 1 == tasks.end);
        hy_task_batch_acquit(batch, end);
    }
    return tasks.first;
}

static void run_together(farm *f, hy_range tasks) {
    const hy_pauses *own = &f->group->executor.stages.pauses, *outer = &f->group->outer->stages.pauses;
    const double seconds = fmin(hy_pauses_seconds_apart(own), hy_pauses_seconds_apart(outer));
    double since = hy_clock();
    hy_task_batch_begin_tasks(&f->batch, tasks);
    while (!f->over && hy_range_length(tasks)) {
        hy_task_batch_advance(&f->batch, seconds);
        tasks.first = harvest(f, tasks, &since);
        if (f->over || !hy_range_length(tasks)) return;
        look_up(f);
        if (f->wants_meeting) meet(f);
    }
}

static void take_group(farm *f) {
    static const hy_settings no_clocks; // the groups leave checkpoints and the wall time to rank 0
    hy_pauses *pauses = &f->group->executor.stages.pauses;
    f->group->stage = f->ready->stage;
    f->group->uses = f->uses;
    pauses->settings = &no_clocks;
    pauses->hooks = (hy_hooks){f, meet_in_pause, look_up_in_pause};
    pauses->stop = &f->wants_meeting;
    if (f->group->count > 1) pauses->seconds_apart = DEALING_SECONDS;
}

static void begin(farm *f) {
    hy_partials *saved = &f->group->outer->stages.state.partials;
    int64_t tasks = f->group->stage->farm.tasks;
    f->done = hy_process_leads(f->outer) ? hy_allocate((size_t)tasks, sizeof *f->done) : NULL;
    hy_sums_clear(&f->sums);
    // With `stopped_run`, the checkpoint may be of a farm with other sums.
    const hy_saved done = hy_partials_take(saved, "tasks", tasks),
                   sums = hy_partials_take(saved, "sums", hy_partials_left(saved));
    if (f->done && (done.bytes != tasks || sums.bytes != hy_sums_saved_bytes(&f->sums)))
        f->ready->progress->tasks = 0;
    hy_world_broadcast(f->outer->world, 0, &f->ready->progress->tasks, sizeof f->ready->progress->tasks);
    if (f->ready->progress->tasks) {
        if (f->done) memcpy(f->done, done.data, (size_t)tasks);
        hy_sums_restore(&f->sums, sums.data);
    }
    hy_partials_free(saved);
    hy_group_copy_in(f->group);
    hy_task_batch_begin_farm(&f->batch);
    f->next_tasks = (hy_range){0};
    f->over = !hy_process_agree(f->outer);
}

static void run(void *context) {
    farm *f = context;
    hy_process *inner = &f->group->process;
    int64_t done_before = f->ready->progress->tasks;
    take_group(f);
    begin(f);
    if (!f->over && hy_process_leads(inner))
        f->dealer = hy_dealer_open_singly(&f->group->peers, f->group->stage->farm.tasks,
                                          hy_task_batch_ticket_size(&f->batch), f->done);
    while (!f->over) {
        const hy_range tasks = wait_for_tasks(f);
        if (!hy_range_length(tasks))
            meet(f);
        else if (f->batch.resident.kernel)
            run_together(f, tasks);
        else
            run_task(f, tasks.first, true);
    }
    if (f->dealer) hy_dealer_close(f->dealer);
    f->dealer = NULL;
    if (f->done && f->outer->error->keeps_work) // for the file of the failure
        hy_partials_add(&f->group->outer->stages.state.partials, "tasks", f->done,
                        f->group->stage->farm.tasks);
    free(f->done);
    f->outer->halo_seconds += inner->halo_seconds;
    f->outer->io_seconds += inner->io_seconds;
    inner->halo_seconds = inner->io_seconds = 0;
    if (f->outer->error->status == HY_STOPPED && f->ready->progress->tasks == done_before)
        hy_log_warn(f->outer->log,
                    "no task of '%s' finished in this run, and a checkpoint keeps only whole tasks",
                    f->group->stage->name);
    if (f->outer->ended) return;
    f->ready->progress->tasks = 0;
    hy_sums_assign(&f->sums);
}

static hy_group *group_of_size(hy_farms *farms, hy_executor *outer, int size) {
    hy_arena *arena = &outer->runtime.process->arena;
    HY_EACH (group, farms->groups)
        if ((*group)->ranks.size == size) return *group;
    hy_group *group = HY_NEW(arena, hy_group, 1);
    HY_APPEND(arena, farms->groups, group);
    hy_group_open(group, outer, size);
    return group;
}

void hy_farms_prepare(hy_farms *farms, hy_executor *outer) {
    hy_arena *arena = &outer->runtime.process->arena;
    HY_LIST(farm *) all = {0};
    HY_EACH (ready, outer->stages) {
        const hy_stage *stage = ready->stage;
        if (stage->kind != HY_STAGE_FARM) continue;
        farm *f = HY_NEW(arena, farm, 1);
        HY_APPEND(arena, all, f);
        *f = (farm){.uses = hy_farm_uses(outer->runtime.program, stage, arena),
                    .ready = ready,
                    outer->runtime.process};
        f->group = group_of_size(farms, outer, hy_group_choose_size(outer, stage, &f->uses));
        hy_group_add_farm(f->group, stage, &f->uses);
        ready->farm = (hy_farm_link){run,
                                     f,
                                     &f->group->executor.stages,
                                     f->group->count,
                                     HY_NEW(arena, int64_t, stage->farm.items.count),
                                     hy_arena_print(arena, "%s/" HY_TASKS, stage->name)};
    }
    HY_EACH (group, farms->groups) hy_executor_open(&(*group)->executor);
    HY_EACH (f, all) {
        const hy_stage *stage = (*f)->ready->stage;
        (*f)->group->batched[stage->id] = hy_task_batch_consider(&(*f)->batch, (*f)->group, stage);
        if ((*f)->group->batched[stage->id]) hy_task_batch_prepare(&(*f)->batch);
        (*f)->ready->farm.together = &(*f)->batch.resident;
    }
    HY_EACH (group, farms->groups) hy_group_prepare(*group);
    HY_EACH (f, all) hy_sums_prepare(&(*f)->sums, (*f)->group, &(*f)->ready->stage->farm);
}

bool hy_farms_build(const hy_farms *farms) {
    HY_EACH (group, farms->groups) {
        hy_executor_build(&(*group)->executor);
        if ((*group)->outer->runtime.process->ended) return false;
    }
    return true;
}

void hy_farms_allocate(const hy_farms *farms) {
    HY_EACH (group, farms->groups) hy_memory_allocate(&(*group)->arrays, false);
}

void hy_farms_close(const hy_farms *farms) {
    HY_EACH (group, farms->groups) hy_group_close(*group);
}
