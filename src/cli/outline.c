#include "cli/outline.h"

#include "array/memory.h"
#include "cli/arithmetic.h"
#include "cli/halos.h"
#include "cli/solves.h"
#include "ir/gradient.h"
#include "reverse/gradient.h"

#include <inttypes.h>

static void print_selection(const hy_program *program, const hy_selection *selection) {
    const hy_array *values = program->arrays.at[selection->array];
    double bytes = (double)hy_shape_cells(&values->shape) * (double)hy_type_size(values->type);
    printf("; quantiles");
    if (values->is_stream) printf(" from %s of scratch file", hy_spell_bytes(bytes).text);
}

static const char *label_of(const hy_array *array) {
    return array->hidden ? "a temporary array" : array->name;
}

static void print_footprints(const hy_footprints *footprints) {
    HY_EACH (footprint, *footprints) {
        const hy_array *array = footprint->field->array;
        if (footprint->where == HY_IN_REPLICA) printf("; each rank fetches all of %s", label_of(array));
        if (footprint->where != HY_IN_EXCERPT) continue;
        hy_shape shape = hy_box_shape(&footprint->box);
        printf("; a rank fetches %s of %s", hy_shape_spell(&shape).text, label_of(array));
    }
}

static void print_fetches(const hy_ready_sweep *ready) {
    const hy_local_array *arrays = ready->runtime->arrays->at;
    print_footprints(&ready->footprints);
    HY_EACH (lookup, ready->tiling.sweep->lookups)
        printf("; a rank fetches up to %" PRId64 " cells of %s",
               lookup->places.count * hy_box_cells(&arrays[lookup->places.at[0]].block),
               label_of(arrays[lookup->array].array));
}

// Users know a sweep as a pass. Fused steps take all of theirs in one.
static void print_routine(const hy_ready_routine *ready, const hy_march *march) {
    int sweeps = 0;
    for (int n = 0; ready->routine && n < ready->routine->count; n++) {
        sweeps +=
            ready->routine->at[n].kind == HY_ACTION_SWEEP && !ready->routine->at[n].sweeps.at[0]->is_cached;
        if (ready->routine->at[n].kind == HY_ACTION_SELECT)
            print_selection(ready->runtime->program, ready->routine->at[n].selection);
        if (ready->routine->at[n].kind == HY_ACTION_SWEEP) print_fetches(&ready->actions[n].sweep);
        if (ready->routine->at[n].kind != HY_ACTION_PIPELINE) continue;
        const hy_pipeline *pipeline = &ready->actions[n].pipeline;
        if (hy_pipeline_passes(pipeline) > 1)
            printf("; %" PRId64 " passes", hy_pipeline_passes(pipeline));
        else
            printf("; a pass");
        printf(" over %" PRId64 " task%s, %" PRId64 " at a time", hy_range_length(pipeline->tasks),
               hy_plural(hy_range_length(pipeline->tasks)), pipeline->batch);
        for (int k = 0; k < pipeline->sweep_count; k++) print_footprints(&pipeline->sweeps[k].footprints);
    }
    if (sweeps && !march->size.depth) printf("; %d pass%s", sweeps, sweeps == 1 ? "" : "es");
}

static void print_transforms(const hy_ready_routine *ready, int indent) {
    hy_transform_traffic sum = {0};
    for (int n = 0; ready->routine && n < ready->routine->count; n++)
        if (ready->routine->at[n].kind == HY_ACTION_SWEEP && ready->actions[n].sweep.transforms)
            hy_transforms_add_traffic(ready->actions[n].sweep.transforms, &sum);
    if (sum.messages)
        printf("%*stransforms: %.4g MB in %d message%s, %.4g MB of it to other nodes\n", indent, "",
               sum.bytes * 1e-6, sum.messages, hy_plural(sum.messages), sum.between_nodes * 1e-6);
}

static void print_fusion(const hy_march *march) {
    if (!march->size.depth) {
        if (march->obstacle) printf("; not fused, since %s", march->obstacle);
        return;
    }
    printf("; fused, %d step%s a pass, unless the run finds a faster number", march->size.depth,
           hy_plural(march->size.depth));
}

// False if the stage has no resident kernel.
static bool print_resident(const hy_resident *resident, const char *without) {
    const hy_resident_plan *plan = &resident->plan;
    if (!resident->kernel) {
        if (plan->obstacle && without) printf("; %s, since %s", without, plan->obstacle);
        return false;
    }
    printf("; one kernel runs %s", hy_resident_is_farm(plan) ? "many tasks at once" : "many steps");
    return true;
}

static void print_states(const hy_ready_stage *ready) {
    const hy_gradient_plan plan = hy_gradient_plan_of(ready);
    if (plan.keeps_all)
        printf("; keeps all states that it needs, in %s; steps run once", hy_spell_bytes(plan.bytes).text);
    else
        printf("; keeps %" PRId64 " state%s, in %s; steps run %s%.2f times", plan.states,
               hy_plural(plan.states), hy_spell_bytes(plan.bytes).text, plan.may_end_early ? "at most " : "",
               plan.runs);
}

static void print_hidden_step(const hy_ready_stage *ready, const char *role, int depth) {
    printf("%*s%s, %s", 2 * depth, "", ready->stage->name, role);
    print_routine(&ready->body, &ready->marches.full.plan);
    print_fusion(&ready->marches.full.plan);
    printf("\n");
}

static void print_adjoints(const hy_stages *stages, const hy_gradient *gradient, int depth) {
    HY_EACH (member, gradient->members) {
        const hy_piece *step = &member->pieces[HY_PIECE_BODY];
        if (stages->at[member->id].stage->kind != HY_STAGE_STENCIL) continue;
        if (step->recording)
            print_hidden_step(&stages->at[step->recording], "keeping what the way back reads", depth);
        HY_EACH (id, step->adjoints) print_hidden_step(&stages->at[*id], "on the way back", depth);
    }
}

static void print_stage(const hy_stages *stages, int id, int depth) {
    const hy_ready_stage *ready = &stages->at[id];
    const hy_stage *stage = ready->stage;
    if (!stage->name || stage->hidden) return;
    printf("%*s%s: %s", 2 * depth, "", stage->name, hy_stage_kind_name(stage->kind));
    if (hy_stage_takes_steps(stage))
        printf(" of %s%" PRId64 " step%s", stage->stepping.until.ops.count ? "at most " : "",
               stage->stepping.steps, hy_plural(stage->stepping.steps));
    if (stage->solve) hy_solve_outline(stages, stage);
    if (stage->gradient) print_states(ready);
    if (stage->kind == HY_STAGE_FARM) {
        int ranks = stages->runtime->process->world->size / ready->farm.groups;
        printf(" of %" PRId64 " task%s, in %d group%s of %d rank%s", stage->farm.tasks,
               hy_plural(stage->farm.tasks), ready->farm.groups, hy_plural(ready->farm.groups), ranks,
               hy_plural(ranks));
        stages = ready->farm.stages;
        if (ranks > 1)
            printf("; split: %s", hy_decomposition_spell(&stages->runtime->arrays->decomposition).text);
    }
    print_routine(ready->body.routine && ready->body.routine->count ? &ready->body : &ready->monitor,
                  &ready->marches.full.plan);
    if (ready->farm.together) print_resident(ready->farm.together, "one task at a time");
    if (!print_resident(&ready->residence.resident,
                        stage->kind == HY_STAGE_REPEAT ? "not in one kernel" : NULL))
        print_fusion(&ready->marches.full.plan);
    if (stage->kind == HY_STAGE_STENCIL) hy_arithmetic_outline(stage, &ready->marches.full.plan);
    printf("\n");
    print_transforms(ready->body.routine && ready->body.routine->count ? &ready->body : &ready->monitor,
                     2 * depth + 2);
    if (stage->kind == HY_STAGE_STENCIL || ready->marches.full.plan.size.depth)
        hy_halos_print(stages->runtime, ready, 2 * depth + 2);
    // A stage that many repeats share could make the list endless.
    for (int n = 0; n < stage->stages.count && depth < 4; n++)
        print_stage(stages, stage->stages.at[n], depth + 1);
    if (stage->gradient) print_adjoints(stages, stage->gradient, depth + 1);
}

static void print_array(const hy_local_array *local) {
    const hy_array *array = local->array;
    if (array->part) return;
    printf("  %s: %s %s %s", array->name, hy_type_name_with(&array->components, array->type),
           array->is_stream ? "stream" : "field", hy_shape_spell(&array->shape).text);
    if (array->components.shape.axes)
        printf(", with the components %s", hy_shape_spell(&array->components.shape).text);
    hy_shape block = hy_partition_largest(&local->partition);
    if (!hy_partition_is_slabs(&local->partition)) printf(", in blocks of %s", hy_shape_spell(&block).text);
    if (local->halo) printf(", a halo of %d", local->halo);
    bool is_replicated = false;
    HY_EACH (replica, local->replicas) is_replicated |= !(*replica)->operand;
    printf("%s%s\n", is_replicated ? ", whole on every rank" : "", array->save ? ", saved" : "");
}

// A checkpoint that does not fit is only a warning, since the job may run elsewhere.
static void print_checkpoint(hy_runner *runner) {
    const char *path = runner->store.paths.checkpoint;
    hy_error fault = {0};
    if (!hy_runner_inspect_checkpoint(runner, &fault)) {
        printf("checkpoint: there is no '%s', so the run would start afresh\n", path);
    } else if (!hy_ok(&fault)) {
        printf("checkpoint: '%s' does not fit\n", path);
        hy_log_warn(runner->process.log, "%s", fault.message);
    } else {
        const hy_stages *stages = &runner->executor.stages;
        const hy_ready_stage *next = &stages->at[runner->program->order.at[stages->state.position]];
        printf("checkpoint: '%s' fits; the run would go on with '%s'", path, hy_stage_label(next->stage));
        if (hy_stage_takes_steps(next->stage) && next->progress->active)
            printf(", after step %" PRId64, next->progress->steps);
        if (next->stage->kind == HY_STAGE_FARM && next->progress->active)
            printf(", after %" PRId64 " task%s", next->progress->tasks, hy_plural(next->progress->tasks));
        printf("\n");
    }
}

static void print_from(const hy_runner *runner) {
    const hy_from *from = &runner->from;
    const hy_program *program = runner->program;
    if (from->position == program->order.count) {
        printf("from: '%s' leaves no stage to run\n", from->path);
        return;
    }
    const int id = program->order.at[from->position];
    printf("from: the run would go on from '%s' with '%s'", from->path,
           hy_stage_label(program->stages.at[id]));
    if (from->progress[id].active) printf(", after step %" PRId64, from->progress[id].steps);
    printf("\n");
}

static void print_split(const hy_decomposition *decomposition) {
    printf("split: %s", hy_decomposition_spell(decomposition).text);
    if (decomposition->on_node < decomposition->ranks)
        printf("; %d ranks share a node", decomposition->on_node);
    printf("\n");
}

static void print_transports(const hy_runner *runner) {
    if ((runner->process.offline || runner->process.only_plans_ranks) &&
        runner->program->settings.transport != HY_TRANSPORT_HOST)
        printf("transport: needs a self-test on the GPUs\n");
    else
        printf("transport: %s\n", hy_process_spell_transports(&runner->process).text);
}

// A login node has no GPU, and its plan must not be taken for that of the job.
static void print_other_device(const hy_runner *runner) {
    const hy_process *process = &runner->process;
    const hy_device_choice choice = runner->program->settings.device;
    if (process->offline && choice == HY_DEVICE_AUTO)
        printf("device: this plan is for GPUs; --device cpu gives that for CPUs\n");
    if (!process->card.is_gpu && choice != HY_DEVICE_CPU)
        printf("device: this plan is for CPUs only; %s\n",
               choice == HY_DEVICE_GPU ? "one for GPUs needs a hyapp that was built with CUDA"
                                       : "--device gpu gives that for GPUs, and needs none here");
}

void hy_outline_print(hy_runner *runner) {
    const hy_process *process = &runner->process;
    if (!hy_process_leads(process)) return;
    printf("%d rank%s, each on %s; the output is %s\n", process->world->size, hy_plural(process->world->size),
           process->device->info.name, runner->program->settings.output);
    print_other_device(runner);
    printf("arrays\n");
    HY_EACH (local, runner->arrays)
        if (!local->array->hidden) print_array(local);
    printf("stages\n");
    HY_EACH (id, runner->program->order) print_stage(&runner->executor.stages, *id, 1);
    if (process->world->size > 1) print_split(&runner->arrays.decomposition);
    if (process->world->size > 1 && process->device->info.is_separate) print_transports(runner);
    printf("memory per rank: %s\n", hy_spell_bytes((double)hy_memory_needed(&runner->arrays)).text);
    if (runner->from.path) print_from(runner);
    if (runner->request.options->resume) print_checkpoint(runner);
}
