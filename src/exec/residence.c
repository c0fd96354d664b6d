#include "exec/residence.h"

#include "base/clock.h"
#include "exec/history.h"

#include <string.h>

static bool has_march(const hy_stages *stages, const hy_resident_plan *plan, int number) {
    return stages->at[plan->stage_ids.at[number]].marches.full.plan.size.depth > 1;
}

// Why single launches are better, or NULL.
static const char *drawback_of(const hy_stages *stages, const hy_resident_plan *plan) {
    const double repays_compiling = 200, one_block = 1 << 13, in_shared_memory = 1 << 20,
                 fills_card = 1 << 23, cells = (double)plan->largest;
    if (plan->choice.mode == HY_RESIDENT_ALWAYS) return NULL;
    if (stages->runtime->forced_fusion.depth) return "HYAPP_FUSE is set";
    if (plan->sweeps_run * hy_expected_runs(plan->root) < repays_compiling ||
        (plan->sweeps.count == 1 && plan->sweeps_run < 4))
        return "so few passes would not repay the compiling";
    if (cells > fills_card) return "its fields fill the GPU";
    for (int n = 0; n < plan->stages.count; n++)
        if (has_march(stages, plan, n) && cells > (n ? in_shared_memory : one_block))
            return "fused steps are faster";
    for (int n = 0; n < plan->sweeps.count; n++) {
        const hy_sweep *sweep = hy_resident_sweep_at(plan, n);
        const double own = (double)hy_shape_cells(&sweep->shape);
        if (plan->sweeps.at[n].serial_axes && own > one_block)
            return "it has a scan, or reduces along an axis";
        if (sweep->scatter >= HY_SCATTER_COUNT && own > in_shared_memory / 8)
            return "it adds into many cells through at() or interp()";
    }
    return NULL;
}

// A multigrid cycle has many sweeps, and the time to compile them together grows nearly with their square.
static bool repays_compiling_iteration(const hy_stage *solve, const hy_resident_plan *plan) {
    const int most_sweeps = 64;
    return plan->choice.mode == HY_RESIDENT_ALWAYS ||
           (solve->runs_often && plan->sweeps.count <= most_sweeps);
}

static void prepare(hy_stages *stages, hy_ready_stage *ready, const hy_stage *outer, bool *seen) {
    const hy_stage *stage = ready->stage;
    hy_residence *residence = &ready->residence;
    hy_resident_plan *plan = &residence->resident.plan;
    if (seen[stage->id] ||
        (stage->kind == HY_STAGE_FARM && (!stages->of_tasks || stages->batched[stage->id])))
        return;
    seen[stage->id] = true;
    if (hy_stage_takes_steps(stage) && !stage->joined_reduce && !stage->in_gradient &&
        hy_runs_here(stages->runtime->program, stages->of_tasks, stage->id) &&
        hy_resident_consider(&residence->resident, stages->runtime, stage, 1))
        plan->obstacle = outer && outer->solve && !repays_compiling_iteration(outer, plan)
                             ? "it would not repay the compiling"
                             : drawback_of(stages, plan);
    if (!plan->nodes.count || plan->obstacle) {
        HY_EACH (id, stage->stages) prepare(stages, &stages->at[*id], stage, seen);
        return;
    }
    hy_resident_prepare(&residence->resident);
    const int64_t bytes = plan->history_words * (int64_t)sizeof(hy_word);
    hy_pool_reserve(stages->runtime->arrays->pool, &residence->histories, bytes, HY_MEMORY_PLAIN);
    hy_pool_reserve(stages->runtime->arrays->pool, &residence->host_histories, bytes, HY_MEMORY_PINNED);
}

void hy_residence_prepare(hy_stages *stages) {
    hy_arena *arena = &stages->runtime->process->arena;
    bool *seen = HY_NEW(arena, bool, stages->count), *is_inner = HY_NEW(arena, bool, stages->count);
    HY_EACH (ready, *stages)
        HY_EACH (id, ready->stage->stages) is_inner[*id] = true;
    for (int id = 0; id < stages->count; id++)
        if (!is_inner[id]) prepare(stages, &stages->at[id], NULL, seen);
    // A farm may lie within a stage that a group does not run.
    HY_EACH (ready, *stages)
        if (stages->of_tasks && ready->stage->kind == HY_STAGE_FARM) prepare(stages, ready, NULL, seen);
}

static hy_ready_stage *stage_of(const hy_stages *stages, const hy_resident_plan *plan, int node) {
    return &stages->at[plan->stage_ids.at[plan->nodes.at[node].item]];
}

// The node at the end of whose step the run is, or -1 if no launch can start there.
static int find_position(const hy_stages *stages, const hy_resident_plan *plan) {
    for (int node = 0;;) {
        const hy_ready_stage *ready = stage_of(stages, plan, node);
        const hy_progress *progress = ready->progress;
        if (!plan->nodes.at[node].pauses || !progress->active || progress->converged ||
            progress->steps >= ready->stage->stepping.steps)
            return -1;
        if (!progress->part) return node;
        node = hy_node_child(plan, hy_node_child(plan, node, HY_BODY), (int)progress->part - 1);
    }
}

bool hy_residence_can_run(const hy_stages *stages, const hy_ready_stage *ready) {
    const hy_resident *resident = &ready->residence.resident;
    if (!resident->kernel || !hy_ok(stages->runtime->process->error)) return false;
    HY_EACH (field, *stages->runtime->arrays)
        if (field->vacant) return false;
    return find_position(stages, &resident->plan) >= 0;
}

static void take_fields(const hy_resident *resident) {
    const hy_resident_plan *plan = &resident->plan;
    const hy_word *state = hy_resident_state(resident);
    for (int n = 0; n < plan->fields.count; n++) {
        const int bit = plan->fields.at[n].bit;
        if (plan->fields.at[n].is_written)
            hy_local_changed(&resident->runtime->arrays->at[plan->array_ids.at[n]],
                             bit >= 0 && state[HY_STATE_BITS + bit / 32].bits >> bit % 32 & 1);
    }
}

static void take_history(hy_stages *stages, const hy_residence *residence, int number, int64_t rows) {
    const hy_resident_plan *plan = &residence->resident.plan;
    const hy_resident_stage *entry = &plan->stages.at[number];
    hy_ready_stage *ready = &stages->at[plan->stage_ids.at[number]];
    hy_device *device = stages->runtime->process->device;
    const int64_t columns = 1 + entry->history.count, offset = entry->first_row * (int64_t)sizeof(hy_word);
    if (!rows || !stages->output) return;
    hy_device_copy(device, HY_QUEUE_MAIN, residence->host_histories + offset, residence->histories + offset,
                   rows * columns * (int64_t)sizeof(hy_word));
    device->finish(device, HY_QUEUE_MAIN);
    const hy_word *row = (const hy_word *)(residence->host_histories + offset);
    for (int64_t n = 0; n < rows; n++, row += columns) {
        ready->progress->steps = (int64_t)row[0].bits;
        for (int k = 1; k < columns; k++)
            stages->runtime->slots[plan->numbers.at[entry->history.first + k - 1]] = row[k];
        hy_history_monitor(stages, ready);
    }
}

static void take_counters(hy_stages *stages, const hy_residence *residence, int number) {
    const hy_resident_plan *plan = &residence->resident.plan;
    const hy_word *counters = hy_resident_state(&residence->resident) + hy_state_counters(plan, number);
    hy_ready_stage *ready = &stages->at[plan->stage_ids.at[number]];
    hy_progress *progress = ready->progress;
    const hy_stepping *stepping = &ready->stage->stepping;
    const bool has_ended = (int64_t)counters[HY_COUNTER_RUNS].bits > progress->runs;
    if (counters[HY_COUNTER_BEGUN].bits) progress->monitors = ready->row_count = 0;
    take_history(stages, residence, number, (int64_t)counters[HY_COUNTER_ROWS].bits);
    progress->runs = (int64_t)counters[HY_COUNTER_RUNS].bits;
    progress->converged = (int64_t)counters[HY_COUNTER_CONVERGED].bits;
    progress->steps = (int64_t)counters[HY_COUNTER_STEPS].bits;
    if (has_ended && stepping->steps == 1 && !counters[HY_COUNTER_BEGUN].bits) progress->steps = 1;
    progress->active = false;
    progress->part = 0;
    ready->first_sweep_done = false;
}

// The stages on the way to a node are under way.
static void mark_position(const hy_stages *stages, const hy_resident_plan *plan, int position) {
    for (int node = 0;;) {
        hy_ready_stage *ready = stage_of(stages, plan, node);
        ready->progress->active = true;
        if (node) hy_ready_stage_mark_time(ready, stages->runtime->process);
        if (node == position) return;
        const int body = hy_node_child(plan, node, HY_BODY);
        do node = hy_node_child(plan, body, (int)ready->progress->part++);
        while (plan->nodes.at[node].end <= position);
    }
}

// No clock runs in the kernel, so the inner stages share the time by their costs.
static double share_time(const hy_stages *stages, const hy_resident_plan *plan, int node, double seconds) {
    const hy_node *own = &plan->nodes.at[node];
    const bool is_stage = own->kind == HY_NODE_STAGE || own->kind == HY_NODE_STEPS;
    double cost = 0;
    for (int child = node + 1; child < own->end; child = plan->nodes.at[child].end)
        cost += share_time(stages, plan, child, 0);
    for (int child = node + 1; child < own->end && seconds > 0; child = plan->nodes.at[child].end)
        share_time(stages, plan, child, seconds * share_time(stages, plan, child, 0) / fmax(cost, 1));
    if (is_stage && node) stage_of(stages, plan, node)->progress->seconds += seconds;
    if (own->kind == HY_NODE_STEPS) cost *= (double)stage_of(stages, plan, node)->progress->steps;
    return own->end == node + 1 ? own->cost : cost;
}

hy_ready_stage *hy_residence_run(hy_stages *stages, hy_ready_stage *ready, int64_t last, bool *until_fails) {
    hy_residence *residence = &ready->residence;
    hy_resident *resident = &residence->resident;
    const hy_resident_plan *plan = &resident->plan;
    const hy_runtime *runtime = stages->runtime;
    const double start = hy_clock();
    hy_word *state = hy_resident_begin_state(resident);
    state[HY_STATE_POSITION].bits = (uint64_t)find_position(stages, plan);
    for (int n = 0; n < plan->stages.count; n++) {
        const hy_progress *progress = stages->at[plan->stage_ids.at[n]].progress;
        hy_word *counters = state + hy_state_counters(plan, n);
        counters[HY_COUNTER_RUNS].bits = (uint64_t)progress->runs;
        counters[HY_COUNTER_STEPS].bits = (uint64_t)progress->steps;
        counters[HY_COUNTER_CONVERGED].bits = (uint64_t)progress->converged;
    }
    hy_resident_set_word(resident, HY_WORD_LAST_STEP, (uint64_t)last);
    hy_resident_set_word(resident, HY_WORD_SNAPSHOT_VALUE, hy_bits_of(ready->progress->snapshot_value));
    hy_resident_set_word(resident, HY_WORD_HISTORIES, (uintptr_t)residence->histories);
    hy_resident_run(resident, 1, hy_pauses_seconds_apart(&stages->pauses), NULL);
    *until_fails = false;
    if (!hy_ok(runtime->process->error)) return NULL;
    take_fields(resident);
    for (int n = 0; n < plan->stages.count; n++) take_counters(stages, residence, n);
    memcpy(runtime->slots, state + hy_state_slot(plan, 0),
           (size_t)runtime->program->slot_count * sizeof *state);
    const int position = (int)state[HY_STATE_POSITION].bits;
    mark_position(stages, plan, position);
    share_time(stages, plan, 0, hy_clock() - start);
    *until_fails = state[HY_STATE_FAILED].bits;
    if (state[HY_STATE_TIRED].bits) ready->timer.interval = 0;
    return stage_of(stages, plan, position);
}
