#include "farm/batch.h"

#include "farm/collect.h"

// Why single tasks are better, or NULL.
static const char *drawback_of(const hy_resident_plan *plan) {
    const double repays_compiling = 200, sweeps_per_task = 10, fills_card = 1 << 20, few_tasks = 16,
                 long_lines = 1 << 13;
    const double tasks = (double)plan->tasks;
    if (plan->choice.mode == HY_RESIDENT_ALWAYS) return NULL;
    if (tasks < 2) return "a group has one task";
    if (tasks * (plan->sweeps_run + sweeps_per_task) * hy_expected_runs(plan->root) < repays_compiling)
        return "so few passes would not repay the compiling";
    if ((double)plan->largest > fills_card) return "one task fills the GPU";
    HY_EACH (sweep, plan->sweeps)
        if (sweep->serial_axes && tasks < few_tasks && (double)plan->largest > long_lines)
            return "it has a scan, or reduces along an axis";
    return NULL;
}

bool hy_task_batch_consider(hy_task_batch *batch, hy_group *group, const hy_stage *farm) {
    hy_resident_plan *plan = &batch->resident.plan;
    *batch = (hy_task_batch){group};
    if (!hy_resident_consider(&batch->resident, &group->executor.runtime, farm,
                              hy_divide_up(farm->farm.tasks, group->count)))
        return false;
    plan->obstacle = drawback_of(plan);
    return !plan->obstacle;
}

// What is collected lies as in the output, with all its parts.
static int64_t bytes_of(const hy_task_batch *batch, const hy_farm_item *item) {
    const int64_t bytes = hy_farm_item_bytes(batch->group->executor.runtime.program, item);
    return item->summed ? bytes : item->part ? 0 : bytes * hy_part_count(&item->components);
}

static int64_t report_bytes(int64_t tasks) { return (1 + tasks) * (int64_t)sizeof(hy_task_report); }

void hy_task_batch_prepare(hy_task_batch *batch) {
    const int64_t most_bytes = 256 << 20, most_tasks = 1 << 20;
    const hy_resident_plan *plan = &batch->resident.plan;
    const hy_farm *farm = &plan->root->farm;
    hy_pool *pool = &batch->group->pool;
    hy_resident_prepare(&batch->resident);
    int64_t task_bytes = 1, bytes = 0;
    HY_EACH (item, farm->items) task_bytes += bytes_of(batch, item);
    batch->capacity =
        HY_MIN(HY_MIN(HY_MAX(most_bytes / task_bytes, plan->teams), most_tasks), HY_MAX(farm->tasks, 1));
    batch->offsets = HY_NEW(plan->arena, int64_t, farm->items.count);
    for (int n = 0; n < farm->items.count; n++) {
        const hy_farm_item *item = &farm->items.at[n];
        batch->offsets[n] = bytes_of(batch, item) ? bytes : batch->offsets[n - 1];
        bytes += hy_round_up(batch->capacity * bytes_of(batch, item), HY_ALIGNMENT);
    }
    hy_pool_reserve(pool, &batch->results, bytes, HY_MEMORY_PLAIN);
    hy_pool_reserve(pool, &batch->states, plan->teams * hy_resident_state_bytes(plan), HY_MEMORY_PLAIN);
    hy_pool_reserve(pool, &batch->workspaces, plan->teams * plan->workspace_bytes, HY_MEMORY_PLAIN);
    hy_pool_reserve(pool, &batch->reports, report_bytes(batch->capacity), HY_MEMORY_PLAIN);
    hy_pool_reserve(pool, &batch->host_reports, report_bytes(batch->capacity), HY_MEMORY_PINNED);
}

// Several groups get a few tickets each, so that they end together, but enough tasks to fill their cards.
int64_t hy_task_batch_ticket_size(const hy_task_batch *batch) {
    const hy_resident_plan *plan = &batch->resident.plan;
    const int64_t tickets = batch->group->count > 1 ? 4 : 1;
    if (!batch->resident.kernel) return 1;
    return HY_MIN(batch->capacity, HY_MAX(plan->teams, hy_divide_up(plan->tasks, tickets)));
}

// In a repeat, the tasks start from other values than the last time.
void hy_task_batch_begin_farm(hy_task_batch *batch) {
    batch->harmless.count = 0;
    batch->allows_unsettled = false;
}

void hy_task_batch_begin_tasks(hy_task_batch *batch, hy_range tasks) {
    const hy_resident *resident = &batch->resident;
    const hy_resident_plan *plan = &resident->plan;
    hy_device *device = batch->group->process.device;
    batch->tasks = tasks;
    batch->has_stale_start = true;
    device->clear(device, HY_QUEUE_MAIN, batch->states, plan->teams * hy_resident_state_bytes(plan));
    device->clear(device, HY_QUEUE_MAIN, batch->reports, report_bytes(hy_range_length(tasks)));
    hy_resident_set_word(resident, HY_WORD_STATES, (uintptr_t)batch->states);
    hy_resident_set_word(resident, HY_WORD_WORKSPACES, (uintptr_t)batch->workspaces);
    hy_resident_set_word(resident, HY_WORD_REPORTS, (uintptr_t)batch->reports);
    hy_resident_set_word(resident, HY_WORD_FIRST_TASK, (uint64_t)tasks.first);
    hy_resident_set_word(resident, HY_WORD_TASKS, (uint64_t)hy_range_length(tasks));
    for (int n = 0; n < plan->items.count; n++)
        hy_resident_set_word(resident, plan->items.at[n].word,
                             (uintptr_t)(batch->results + batch->offsets[n]));
}

void hy_task_batch_advance(hy_task_batch *batch, double seconds) {
    hy_resident *resident = &batch->resident;
    const hy_runtime *runtime = resident->runtime;
    hy_device *device = runtime->process->device;
    const int64_t tasks = hy_range_length(batch->tasks);
    if (batch->has_stale_start) hy_group_begin_task(batch->group, batch->tasks.first);
    batch->has_stale_start = false;
    hy_resident_set_word(resident, HY_WORD_FIRST_SERIAL,
                         (uint64_t)runtime->slots[runtime->program->task_slot].f64);
    hy_resident_begin_state(resident);
    hy_resident_run(resident, HY_MIN(hy_resident_teams(resident), tasks), seconds, batch->states);
    hy_device_copy(device, HY_QUEUE_MAIN, batch->host_reports, batch->reports, report_bytes(tasks));
    device->finish(device, HY_QUEUE_MAIN);
}

static const hy_task_report *report_of(const hy_task_batch *batch, int64_t task) {
    return (const hy_task_report *)batch->host_reports + 1 + (task - batch->tasks.first);
}

// All tasks start alike. So if one has left NaN in the same cells after each stage as one that has passed, as
// a mask makes them do, it passes too.
hy_task_verdict hy_task_batch_verdict(const hy_task_batch *batch, int64_t task) {
    const hy_task_report *report = report_of(batch, task);
    const bool is_watched = !batch->group->executor.watch.is_off;
    if (!hy_ok(batch->group->process.error)) return HY_TASK_IS_UNDER_WAY;
    if (report->flags & HY_TASK_FAILED) return HY_TASK_IS_SUSPECT;
    if (!(report->flags & HY_TASK_DONE))
        return is_watched && report->flags & HY_TASK_UNSETTLED && !batch->allows_unsettled
                   ? HY_TASK_IS_SUSPECT
                   : HY_TASK_IS_UNDER_WAY;
    HY_EACH (signature, batch->harmless)
        if (*signature == report->signature) return HY_TASK_IS_DONE;
    return is_watched && report->flags & HY_TASK_DOUBTFUL ? HY_TASK_IS_SUSPECT : HY_TASK_IS_DONE;
}

void hy_task_batch_acquit(hy_task_batch *batch, int64_t task) {
    const int most_signatures = 256;
    const hy_task_report *report = report_of(batch, task);
    batch->has_stale_start = true;
    batch->allows_unsettled |= report->flags & HY_TASK_UNSETTLED;
    if (report->flags & HY_TASK_DONE && batch->harmless.count < most_signatures)
        HY_APPEND(batch->resident.plan.arena, batch->harmless, report->signature);
}

static char *download(const hy_task_batch *batch, int item, int64_t offset, int64_t bytes) {
    hy_device *device = batch->group->process.device;
    char *staging = batch->group->arrays.staging;
    hy_device_copy(device, HY_QUEUE_MAIN, staging, batch->results + batch->offsets[item] + offset, bytes);
    device->finish(device, HY_QUEUE_MAIN);
    return staging;
}

static hy_type type_of(const hy_task_batch *batch, const hy_farm_item *item) {
    return item->array >= 0 ? batch->group->arrays.at[item->array].array->type : HY_F64;
}

// A piece is some whole tasks, or some cells of one.
void hy_task_batch_add_to_sums(const hy_task_batch *batch, const hy_farm_sums *sums, hy_range tasks) {
    HY_EACH (sum, sums->list) {
        const int item = (int)(sum->item - batch->group->stage->farm.items.at);
        const hy_type type = type_of(batch, sum->item);
        const int64_t size = hy_type_size(type), cells = bytes_of(batch, sum->item) / size,
                      room = HY_STAGING_BYTES / size, together = HY_MAX(room / HY_MAX(cells, 1), 1);
        for (int64_t task = tasks.first; task < tasks.end; task += together)
            for (int64_t first = 0; first < cells; first += room) {
                const int64_t count = HY_MIN(together, tasks.end - task), own = HY_MIN(room, cells - first);
                const char *values = download(
                    batch, item, ((task - batch->tasks.first) * cells + first) * size, count * own * size);
                hy_sums_add_values(sums, sum, (hy_range){first, first + own}, type, values, count);
            }
    }
}

void hy_task_batch_collect(const hy_task_batch *batch, const int64_t *offsets, hy_range tasks) {
    const hy_farm *farm = &batch->group->stage->farm;
    for (int n = 0; n < farm->items.count; n++) {
        const hy_farm_item *item = &farm->items.at[n];
        const hy_type type = type_of(batch, item);
        const int64_t each = item->summed ? 0 : bytes_of(batch, item);
        for (int64_t at = tasks.first * each; at < tasks.end * each; at += HY_STAGING_BYTES) {
            const int64_t bytes = HY_MIN(HY_STAGING_BYTES, tasks.end * each - at);
            char *values = download(batch, n, at - batch->tasks.first * each, bytes);
            hy_type_make_canonical(type, values, bytes / hy_type_size(type));
            hy_collect_bytes(batch->group, offsets[n] + at, values, bytes);
        }
    }
}
