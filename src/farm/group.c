#include "farm/group.h"

#include "array/boxes.h"
#include "array/field.h"
#include "array/memory.h"
#include "array/stream.h"
#include "reverse/gradient.h"

#include <stdlib.h>
#include <string.h>

// With what the inits of its streams read.
hy_effect_list hy_farm_uses(const hy_program *program, const hy_stage *farm, hy_arena *arena) {
    hy_effect_list uses = hy_effects_with_rounds(program, farm, arena).arrays;
    bool *used = hy_allocate((size_t)program->arrays.count + 1, sizeof *used);
    HY_EACH (use, uses) used[use->id] = true;
    for (int n = 0; n < uses.count; n++) {
        const hy_array *array = program->arrays.at[uses.at[n].id];
        if (!array->is_stream) continue;
        const hy_effects init = hy_effects_of_routine(&array->init, arena);
        HY_EACH (effect, init.arrays) {
            if (!used[effect->id]) HY_APPEND(arena, uses, *effect);
            used[effect->id] = true;
        }
    }
    free(used);
    return uses;
}

// Groups of one size plan alike, and so share their kernels. A larger one than was asked for is sure to have
// the memory.
int hy_group_size(const hy_farm *farm, int ranks) {
    int size = (int)HY_MIN(farm->ranks, ranks);
    while (ranks % size) size++;
    return size;
}

int hy_group_choose_size(const hy_executor *outer, const hy_stage *farm, const hy_effect_list *uses) {
    const hy_runtime *runtime = &outer->runtime;
    bool needs_rank_0 = false;
    HY_EACH (use, *uses)
        needs_rank_0 |=
            runtime->program->arrays.at[use->id]->is_stream && runtime->arrays->files.through_root;
    int all = runtime->process->world->size, asked = (int)HY_MIN(farm->farm.ranks, all);
    int size = needs_rank_0 ? all : hy_group_size(&farm->farm, all);
    if (size > asked)
        hy_log_warn(runtime->process->log, "the tasks of '%s' get %d ranks each, not %d, since %s",
                    farm->name, size, asked,
                    needs_rank_0 ? "they use streams, and only rank 0 has the files"
                                 : "groups must share the ranks evenly");
    return size;
}

static void form_groups(hy_group *group, int size) {
    const hy_process *outer = group->outer->runtime.process;
    group->number = outer->world->rank / size;
    group->count = outer->world->size / size;
    group->ranks = hy_world_split(outer->world, group->number);
    group->ranks.size = size; // a check may plan for more ranks than it has
    group->peers = hy_world_split(outer->world, group->ranks.rank);
    group->log = (hy_log){.trace = outer->log->trace};
    group->process = *outer;
    group->process.world = &group->ranks;
    group->process.nodes += (ptrdiff_t)group->number * size;
    group->process.log = &group->log;
    group->process.arena = (hy_arena){0};
}

// A temporary has no key, and is written before it is read.
static bool has_start_values(const hy_group *group, const hy_effect *use) {
    const hy_array *array = group->arrays.at[use->id].array;
    return !array->is_stream && (array->key || !use->writes);
}

void hy_group_open(hy_group *group, hy_executor *outer, int size) {
    hy_runtime *runtime = &outer->runtime;
    const hy_program *program = runtime->program;
    *group = (hy_group){outer};
    form_groups(group, size);
    hy_arena *arena = &group->process.arena;
    group->runs = HY_NEW(arena, bool, program->stages.count);
    group->batched = HY_NEW(arena, bool, program->stages.count);
    group->starts = HY_NEW(arena, hy_task_start, program->arrays.count);
    group->pool = (hy_pool){&group->process};
    group->arrays = (hy_arrays){&group->process, &group->pool, runtime->arrays->inputs,
                                .files.through_root = runtime->arrays->files.through_root};
    group->executor = hy_executor_of(program, &group->arrays, runtime->kernels);
    group->executor.stages = (hy_stages){.pauses = {&group->process, .watch = &group->executor.watch},
                                         .writes_nothing = true,
                                         .of_tasks = group->runs,
                                         .batched = group->batched};
}

static void add_stages(hy_group *group, const hy_stage *outer) {
    HY_EACH (id, outer->stages) {
        if (group->runs[*id]) continue;
        group->runs[*id] = true;
        add_stages(group, group->outer->runtime.program->stages.at[*id]);
    }
}

void hy_group_add_farm(hy_group *group, const hy_stage *farm, const hy_effect_list *uses) {
    add_stages(group, farm);
    HY_EACH (use, *uses) {
        const hy_array *array = group->outer->runtime.program->arrays.at[use->id];
        hy_task_start *start = &group->starts[use->id];
        start->is_used = true;
        // Whether a field starts as zeros is known only later, so this guesses.
        start->may_be_copied |= use->writes && array->key &&
                                (array->source || array->init.count || array->first_writer < farm->top);
        group->arrays.files.through_root |= array->is_stream && use->writes;
    }
}

void hy_group_prepare(hy_group *group) {
    for (int n = 0; n < group->arrays.count; n++) group->arrays.at[n].absent = !group->starts[n].is_used;
    hy_executor_prepare(&group->executor);
    hy_gradients_prepare(&group->executor, (double)hy_memory_needed(group->outer->runtime.arrays));
    double bytes = (double)hy_memory_needed(&group->arrays);
    for (int n = 0; n < group->arrays.count; n++)
        if (group->starts[n].may_be_copied && !group->arrays.at[n].array->is_stream)
            bytes += (double)hy_field_block_bytes(&group->arrays.at[n]);
    group->outer->runtime.arrays->farm_bytes += bytes;
}

void hy_group_close(hy_group *group) {
    hy_arrays_close(&group->arrays);
    hy_file_close(&group->arrays.files.scratch);
    hy_world_leave(&group->ranks);
    hy_world_leave(&group->peers);
    hy_arena_free(&group->process.arena);
}

static bool is_all_zeros(const char *bytes, int64_t count) {
    return !bytes[0] && !memcmp(bytes, bytes + 1, (size_t)count - 1);
}

static bool holds_only_zeros(hy_arrays *arrays, const hy_local_array *field) {
    bool zeros = true;
    for (hy_box piece = {0}; zeros && hy_field_next_piece(field, &field->block, &piece);) {
        hy_field_download(arrays->process->device, field, &piece, arrays->staging);
        zeros = is_all_zeros(arrays->staging, hy_box_cells(&piece) * hy_type_size(field->array->type));
    }
    return !hy_world_sum(arrays->process->world, !zeros);
}

// Only a field that was taken for zeros, and has been written all the same, is worth a look: a checkpoint may
// have put zeros into it, and there may be no memory for a copy.
static bool starts_as_zeros(hy_arrays *outer, const hy_local_array *field, bool needs_room) {
    const hy_array *array = field->array;
    if (array->source || array->values || array->init.count) return false;
    return !field->changes || (needs_room && holds_only_zeros(outer, field));
}

// Zeros do not travel, and a field that only the tasks use mostly starts as those.
static void copy_in(hy_arrays *outer, const hy_local_array *source, hy_local_array *target, bool zeros) {
    hy_field_zero(outer->process->device, target);
    if (zeros) return;
    hy_field_repartition(outer, source, target, 0);
    hy_local_changed(target, false);
}

void hy_group_copy_in(hy_group *group) {
    hy_arrays *outer = group->outer->runtime.arrays;
    hy_process *process = &group->process;
    hy_device *device = process->device;
    hy_work_files *files = &group->arrays.files;
    if (files->needs_scratch && !files->scratch.is_open && hy_process_leads(process))
        files->scratch = hy_file_open_unnamed(&process->arena, group->outer->runtime.program->settings.output,
                                              process->error);
    HY_EACH (use, group->uses) {
        if (!has_start_values(group, use)) continue;
        hy_local_array *field = &group->arrays.at[use->id];
        hy_task_start *start = &group->starts[use->id];
        start->is_zeros = starts_as_zeros(outer, &outer->at[use->id], use->writes && !start->may_be_copied);
        copy_in(outer, &outer->at[use->id], field, start->is_zeros);
        group->executor.stages.state.finite[use->id] = HY_FINITE_UNKNOWN;
        if (!use->writes || start->is_zeros || !hy_field_block_bytes(field)) continue;
        if (!start->block)
            start->block = device->allocate(device, hy_field_block_bytes(field), HY_MEMORY_PLAIN);
        hy_device_copy(device, HY_QUEUE_MAIN, start->block, hy_field_block(field),
                       hy_field_block_bytes(field));
    }
    group->executor.watch.is_off = false;
    HY_EACH (ready, group->outer->stages)
        group->executor.watch.is_off |= ready->progress->active && ready->stage->stepping.allows_nonfinite;
}

void hy_group_copy_out(hy_group *group, int array) {
    hy_local_array *target = &group->outer->runtime.arrays->at[array];
    hy_field_repartition(&group->arrays, &group->arrays.at[array], target, group->number * group->ranks.size);
    hy_local_changed(target, false);
    group->outer->stages.state.finite[array] = HY_FINITE_UNKNOWN;
}

static void reset_array(hy_group *group, const hy_effect *use) {
    hy_arrays *outer = group->outer->runtime.arrays;
    hy_device *device = group->process.device;
    hy_local_array *local = &group->arrays.at[use->id];
    const hy_task_start *start = &group->starts[use->id];
    if (local->array->is_stream) hy_stream_borrow(local, outer, &outer->at[use->id]);
    if (!use->writes || !has_start_values(group, use)) return;
    if (start->is_zeros) {
        hy_field_zero(device, local);
    } else {
        if (hy_field_block_bytes(local))
            hy_device_copy(device, HY_QUEUE_MAIN, hy_field_block(local), start->block,
                           hy_field_block_bytes(local));
        hy_local_changed(local, false);
    }
    group->executor.stages.state.finite[use->id] = start->is_zeros ? HY_FINITE_ALL : HY_FINITE_UNKNOWN;
}

// Counts the tasks of all farms from 1, so no two share their random numbers.
static int64_t serial_number(const hy_group *group, int64_t task) {
    HY_EACH (ready, group->outer->stages) task += ready->progress->runs * ready->stage->farm.tasks;
    return task + 1;
}

void hy_group_begin_task(hy_group *group, int64_t task) {
    hy_runtime *runtime = &group->executor.runtime;
    HY_EACH (use, group->uses) reset_array(group, use);
    HY_EACH (ready, group->executor.stages) ready->progress->runs = 0;
    memcpy(runtime->slots, group->outer->runtime.slots,
           (size_t)runtime->program->slot_count * sizeof(hy_word));
    runtime->slots[group->stage->round_slot].f64 = (double)task;
    runtime->slots[runtime->program->task_slot].f64 = (double)serial_number(group, task);
}

static void move_time(double *to, double *from) {
    *to += *from;
    *from = 0;
}

void hy_group_pass_on_times(hy_group *group) {
    for (int n = 0; n < group->executor.stages.count; n++) {
        hy_progress *to = &group->outer->stages.state.progress[n],
                    *from = &group->executor.stages.state.progress[n];
        move_time(&to->seconds, &from->seconds);
        move_time(&to->halo_seconds, &from->halo_seconds);
        move_time(&to->io_seconds, &from->io_seconds);
    }
}
