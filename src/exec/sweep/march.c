#include "exec/sweep/march.h"

#include "exec/sweep/sweep.h"
#include "kernel/preamble.h"
#include "plan/fusion.h"

static const hy_march_version *find_version(const hy_march *plan, int array, bool stored) {
    for (int n = 0; n < plan->versions.count; n++)
        if (plan->versions.at[n].array == array &&
            (stored ? plan->versions.at[n].stored : plan->versions.at[n].loaded))
            return &plan->versions.at[n];
    return NULL;
}

static void add_reads(hy_runtime *runtime, hy_ready_march *ready, int array, hy_halo_size halo) {
    const hy_operand *operand = ready->plan.operands.at[array];
    hy_halo_size with_extra_depth = halo;
    with_extra_depth.depth[0] += ready->ghosts.extra_depth;
    ready->replicas[array] =
        hy_replica_for(runtime->arrays, &ready->plan.partition, operand, &with_extra_depth);
    if (!ready->replicas[array]) hy_ghosts_add(&runtime->halos, &ready->ghosts, operand->array, halo);
}

static void add_halos(hy_runtime *runtime, hy_ready_march *ready) {
    const hy_march *plan = &ready->plan;
    hy_ghosts *ghosts = &ready->ghosts;
    *ghosts = hy_ghosts_of(&plan->partition, hy_march_grain(plan), !hy_march_folds(plan));
    ghosts->extra_depth = hy_fusion_extra_depth(plan);
    ready->replicas = HY_NEW(&runtime->process->arena, hy_replica *, plan->arrays.count);
    int beyond = hy_march_halo(plan, plan->margin).periodic & 1 ? ghosts->extra_depth : 0;
    ghosts->existing = (hy_range){-beyond, plan->stage->shape.length[0] + beyond};
    for (int n = 0; n < plan->arrays.count; n++) {
        const int array = plan->operands.at[n]->array;
        const hy_march_version *loaded = find_version(plan, n, false);
        hy_local_array *field = &runtime->arrays->at[array];
        if (loaded) add_reads(runtime, ready, n, hy_march_halo(plan, loaded->margin));
        if (!find_version(plan, n, true)) continue;
        field->has_spare = true; // tiles read each other's cells
        field->halo = HY_MAX(field->halo, ghosts->extra_depth);
    }
}

static void prepare(hy_runtime *runtime, hy_ready_march *ready, const hy_stage *stage, hy_march_size forced,
                    int64_t most, bool exactly) {
    *ready =
        (hy_ready_march){hy_fusion_choose(&runtime->arrays->decomposition, stage, &runtime->process->card,
                                          forced, most, exactly, &runtime->process->arena)};
    const hy_march *plan = &ready->plan;
    if (!plan->size.depth) return;
    hy_text preamble = {0};
    hy_preamble_of_march(&preamble, plan);
    ready->kernel =
        hy_kernels_request(runtime->kernels, stage->name, &preamble, HY_TEMPLATE_MARCH, plan->fast_bytes);
    add_halos(runtime, ready);
    hy_folds_prepare(runtime, &ready->folds, plan->sweeps.at[plan->sweeps.count - 1], plan->size.depth);
}

static void prepare_both(hy_runtime *runtime, hy_marches *marches, const hy_stage *stage,
                         hy_march_size forced, int64_t deepest) {
    int64_t stretch = hy_fusion_stretch(&stage->stepping);
    prepare(runtime, &marches->full, stage, forced, HY_MIN(stretch, deepest), false);
    int depth = marches->full.plan.size.depth;
    // After many passes, a few single steps are not worth a kernel.
    int64_t rest = depth ? stretch % depth : 0;
    prepare(runtime, &marches->rest, stage, forced, rest > 1 && 25 * rest * depth > stretch ? rest : 0, true);
}

void hy_marches_prepare(hy_runtime *runtime, hy_marches *marches, const hy_stage *stage) {
    prepare_both(runtime, marches, stage, runtime->forced_fusion, INT64_MAX);
}

bool hy_marches_back_off(hy_runtime *runtime, hy_marches *marches, const hy_stage *stage) {
    int depth = marches->full.plan.size.depth;
    if (!depth || runtime->forced_fusion.depth) return false;
    double spilled = marches->full.kernel->spilled_bytes;
    hy_world_maximum(runtime->kernels->process->world, &spilled, 1); // all groups of a farm build together
    // First give a block all the registers that it may have.
    const hy_march_size *size = &marches->full.plan.size;
    const bool is_capped = size->blocks > 1 && size->blocks * size->warps > 8;
    const double harmless_bytes =
        is_capped ? 64 : 96; // so few cost less than fewer warps, or a shallower pass
    if (spilled <= harmless_bytes) return false;
    prepare_both(runtime, marches, stage, (hy_march_size){.blocks = 1}, is_capped ? depth : depth * 3 / 4);
    return true;
}

typedef struct {
    hy_device *device;
    const hy_ready_march *ready;
    hy_arguments *arguments;
} march_launch;

static void launch_box(const void *context, const hy_box *cells, hy_queue queue) {
    const march_launch *launch = context;
    hy_grid grid = hy_fusion_grid(&launch->ready->plan, cells, launch->ready->kernel->resident);
    hy_arguments_cover(launch->arguments, &grid);
    launch->device->launch(launch->device, queue, launch->ready->kernel, grid.blocks, launch->arguments);
}

const hy_ready_march *hy_march_for(const hy_marches *marches, int64_t most) {
    const hy_ready_march *ready = marches->full.plan.size.depth <= most ? &marches->full : &marches->rest;
    return ready->plan.size.depth && ready->plan.size.depth <= most ? ready : NULL;
}

static void swap_buffers(hy_runtime *runtime, const hy_march *plan, int fresh_rows) {
    for (int n = 0; n < plan->arrays.count; n++) {
        if (!find_version(plan, n, true)) continue;
        hy_local_array *field = &runtime->arrays->at[plan->operands.at[n]->array];
        hy_local_changed(field, true);
        field->fresh = (hy_halo_size){{fresh_rows}, hy_march_halo(plan, plan->margin).periodic & 1};
    }
}

void hy_march_undo(hy_runtime *runtime, const hy_ready_march *ready) {
    swap_buffers(runtime, &ready->plan, 0);
}

void hy_march_run_with(hy_runtime *runtime, const hy_ready_march *ready, hy_argument_filler *fill,
                       const void *context) {
    const hy_march *plan = &ready->plan;
    hy_device *device = runtime->process->device;
    hy_arguments arguments = {.partials = hy_folds_partials(&ready->folds, 0)};
    for (int64_t n = 0; n < plan->arrays.count; n++) {
        hy_local_array *field = &runtime->arrays->at[plan->operands.at[n]->array];
        if (ready->replicas[n]) hy_replica_refresh(ready->replicas[n], runtime->arrays);
        arguments.word[2 * n].bits =
            ready->replicas[n] ? hy_replica_view(ready->replicas[n]).origin : field->origin;
        arguments.word[2 * n + 1].bits = field->spare;
    }
    for (int n = 0; n < plan->levels.count; n++)
        fill(context, n / plan->sweeps.count, n % plan->sweeps.count,
             arguments.word + plan->levels.at[n].scalars);
    hy_folds_begin(&ready->folds);
    hy_box block = hy_partition_block(&ready->ghosts.partition, runtime->process->world->rank);
    hy_box_launch launch = {launch_box, &(march_launch){device, ready, &arguments}};
    swap_buffers(runtime, plan, hy_ghosts_launch(&runtime->halos, &ready->ghosts, block, launch));
    if (ready->folds.count) device->finish(device, HY_QUEUE_MAIN);
    hy_folds_absorb(&ready->folds, 0);
    hy_folds_combine(&ready->folds);
}

typedef struct {
    const hy_march *plan;
    hy_word *slots;
    int64_t first;
} step_context;

static void fill_for_step(const void *context, int step, int sweep, hy_word *words) {
    const step_context *own = context;
    own->slots[HY_SLOT_STEP].f64 = (double)(own->first + step);
    hy_code_run(&own->plan->sweeps.at[sweep]->arguments, own->slots, words);
}

void hy_march_run(hy_runtime *runtime, const hy_ready_march *ready, int64_t step) {
    hy_march_run_with(runtime, ready, fill_for_step, &(step_context){&ready->plan, runtime->slots, step});
}
