#include "runner/runner.h"

#include "array/field.h"
#include "array/memory.h"
#include "base/clock.h"
#include "io/file/kind.h"
#include "pass/passes.h"
#include "reverse/gradient.h"
#include "runner/devices.h"
#include "runner/ranks.h"
#include "runner/replay.h"
#include "runner/transports.h"
#include "store/checkpoint.h"
#include "store/failure.h"
#include "store/files.h"
#include "store/fingerprint.h"
#include "store/save.h"
#include "store/targets.h"

#include <stdlib.h>
#include <string.h>

static bool can_resume(const hy_runner *runner) {
    return runner->program->settings.output && runner->runs_in_order;
}

// A checkpoint stands for the inputs as they are now, so those that streams will read must not have changed.
static bool check_streams_to_come(hy_runner *runner) {
    HY_EACH (each, runner->program->arrays) {
        const hy_array *array = *each;
        if (array->is_stream && array->source &&
            (array->last_reader < 0 || array->last_reader >= runner->executor.stages.state.position))
            hy_manifest_check(&runner->inputs, array->source->path, runner->process.error);
    }
    return hy_process_agree(&runner->process);
}

static void note_resumed_farm(hy_runner *runner) {
    HY_EACH (ready, runner->executor.stages) {
        if (ready->stage->kind != HY_STAGE_FARM || !ready->progress->active) continue;
        runner->resumed_farm = ready;
        runner->resumed_progress = *ready->progress;
    }
}

// A checkpoint keeps only whole tasks, so a new one would be the same as the last.
static bool has_done_nothing(const hy_runner *runner) {
    const hy_ready_stage *farm = runner->resumed_farm;
    return farm && farm->progress->runs == runner->resumed_progress.runs &&
           farm->progress->tasks == runner->resumed_progress.tasks;
}

static void write_checkpoint(void *context, bool to_stop) {
    hy_runner *runner = context;
    hy_process *process = &runner->process;
    if (can_resume(runner) && !has_done_nothing(runner) && check_streams_to_come(runner))
        hy_checkpoint_write(&runner->store);
    if (!to_stop || process->ended) return;
    if (!can_resume(runner))
        hy_fail(process->error, HY_STOPPED, "stopped in '%s'",
                hy_stage_label(runner->executor.stages.pauses.top));
    else if (has_done_nothing(runner))
        hy_fail(process->error, HY_FAILED,
                "no task of '%s' has finished since the checkpoint, which keeps only whole tasks; --resume "
                "with more time, or more 'ranks' for each task",
                runner->resumed_farm->stage->name);
    else
        hy_fail(process->error, HY_STOPPED, "stopped, with a checkpoint in '%s'; add --resume to go on",
                runner->store.paths.checkpoint);
    process->ended = true;
}

// The fingerprint must be of the inputs that the fields were read from. But it reads them again, so a run
// that plans no checkpoint takes it only once that hardly counts.
static void take_fingerprint_in_time(hy_runner *runner) {
    const double short_run_seconds = 10;
    const hy_settings *settings = &runner->program->settings;
    if (settings->output && hy_process_leads(&runner->process) &&
        (settings->checkpoint_every > 0 || settings->walltime > 0 ||
         hy_clock() - runner->request.start_time > short_run_seconds))
        hy_fingerprint(&runner->store);
}

static void show_progress(void *context, const hy_stage *stage, int64_t done, int64_t all, const char *unit) {
    hy_runner *runner = context;
    take_fingerprint_in_time(runner);
    runner->request.progress(runner->request.context, stage, done, all, unit);
}

static void connect_parts(hy_runner *runner) {
    const hy_runner_request *request = &runner->request;
    const hy_program *program = runner->program;
    hy_process *process = &runner->process;
    hy_stages *stages = &runner->executor.stages;
    runner->pool = (hy_pool){process};
    runner->kernels = (hy_kernels){process};
    runner->arrays = (hy_arrays){process, &runner->pool, &runner->inputs};
    runner->executor = hy_executor_of(program, &runner->arrays, &runner->kernels);
    stages->pauses = (hy_pauses){process,
                                 &program->settings,
                                 {runner, write_checkpoint, show_progress},
                                 request->stop,
                                 request->start_time,
                                 hy_checkpoint_bytes(program),
                                 .watch = &runner->executor.watch};
    runner->store = (hy_store){process, program, &runner->arrays, stages, .force = request->options->force};
    runner->store.keeps_record = request->keeps_record && !program->settings.output;
    stages->writes_nothing = !program->settings.output && !request->keeps_record;
    if (program->settings.output)
        runner->store.paths = hy_paths_of(&process->arena, program->settings.output);
    runner->dump = hy_dump_of(process, request->options->dump, request->options->force);
}

// Requests every kernel and reserves all memory.
static bool plan(hy_runner *runner, hy_program *program) {
    hy_process *process = &runner->process;
    bool only_checks = runner->request.options->check;
    hy_dump_open(&runner->dump, !only_checks);
    hy_text listing = {0};
    const bool lists = process->log->trace && hy_process_leads(process);
    hy_passes_run(program, process->world->size, lists ? &listing : NULL, &process->arena);
    if (listing.length) fputs(listing.data, process->log->trace);
    hy_text_free(&listing);
    hy_executor_open(&runner->executor);
    HY_EACH (result, runner->program->results)
        runner->executor.runtime.slots[result->slot].bits = HY_UNASSIGNED_BITS;
    hy_executor_prepare(&runner->executor);
    hy_farms_prepare(&runner->farms, &runner->executor);
    hy_gradients_prepare(&runner->executor, 0);
    // The machine that checks a job is often not the one that runs it.
    hy_error doubt = {0};
    if (!hy_memory_fits(&runner->arrays, only_checks ? &doubt : process->error) && only_checks)
        hy_log_warn(process->log, "%s", doubt.message);
    return hy_process_agree(process);
}

// What is wrong only with starting afresh. A run that does so learns of a checkpoint as it claims the output.
static bool check_fresh_start(hy_runner *runner) {
    const hy_options *options = runner->request.options;
    hy_process *process = &runner->process;
    bool has_checkpoint =
        runner->program->settings.output && hy_file_holds_data(runner->store.paths.checkpoint);
    if (hy_process_leads(process)) {
        hy_error doubt = {0};
        if (has_checkpoint && options->check && !options->resume &&
            !hy_files_may_start_afresh(&runner->store, &doubt))
            hy_log_warn(process->log, "%s", doubt.message);
        runner->store.earlier_seeds =
            hy_replay_check(runner->program, &runner->inputs, runner->store.from, &process->arena,
                            has_checkpoint && options->resume ? &doubt : process->error);
    }
    return hy_process_agree(process);
}

bool hy_runner_open(hy_runner *runner, const hy_runner_request *request) {
    const hy_options *options = request->options;
    hy_process *process = &runner->process;
    *runner = (hy_runner){*request, .inputs = {&process->arena},
                          .process = hy_process_of(request->world, request->log, request->error)};
    const hy_loaded loaded = hy_program_load(request->loader, process->world, options, process->log,
                                             &runner->inputs, &process->arena, process->error);
    hy_program *program = loaded.program;
    runner->parameters = loaded.parameters;
    runner->program = program;
    const hy_purpose purpose = !options->check ? HY_TO_RUN : options->ranks ? HY_TO_PLAN_A_JOB : HY_TO_PLAN;
    if (!runner->program || !hy_process_open(process, runner->program->settings.device, purpose))
        return false;
    for (int id = 0; !program->settings.output && id < program->stages.count; id++)
        program->stages.at[id]->probe.text = NULL;
    connect_parts(runner);
    runner->store.from = hy_from_path(program, &process->arena);
    if (runner->store.from && hy_process_leads(process))
        hy_manifest_add_named(&runner->inputs, runner->store.from);
    hy_files_choose_io(&runner->store);
    bool ready = hy_targets_check(&runner->store, &runner->dump, options->config) &&
                 check_fresh_start(runner) && hy_from_plan(&runner->from, &runner->store) &&
                 hy_transports_choose(process, runner->program->settings.transport) &&
                 hy_ranks_settle(process, runner->program, options, &runner->planned) &&
                 plan(runner, program) &&
                 ((options->check && !process->can_compile) ||
                  (hy_executor_build(&runner->executor) && hy_farms_build(&runner->farms)));
    hy_dump_plan(&runner->dump, &runner->executor.stages);
    return ready;
}

bool hy_runner_allocate(hy_runner *runner) {
    hy_process *process = &runner->process;
    if (runner->allocated) return true;
    runner->allocated = true;
    hy_binding *bindings = hy_process_bindings(process);
    if (bindings) hy_bindings_diagnose(bindings, process->world->size, process->log);
    free(bindings);
    hy_memory_allocate(&runner->arrays, runner->dump.folder); // a dump shows ghost cells that nothing fills
    hy_farms_allocate(&runner->farms);
    return hy_process_agree(process);
}

// At a restart, memory holds no zeros any more, but inputs that nothing has replaced are still there.
static void start_fields(hy_runner *runner) {
    bool *is_intact = hy_allocate((size_t)runner->arrays.count + 1, sizeof *is_intact);
    for (int id = 0; runner->was_given && id < runner->arrays.count; id++) {
        hy_local_array *local = &runner->arrays.at[id];
        const hy_array *array = local->array;
        if (local->given || array->is_stream || array->init.count || (array->hidden && !array->values))
            continue;
        is_intact[id] = runner->restarts && !array->assigned && !runner->was_given[id] && !runner->from.path;
        if (is_intact[id])
            local->given = true;
        else if (!array->source && !array->values)
            hy_field_zero(runner->process.device, local);
        runner->was_given[id] = false;
    }
    hy_executor_start_fields(&runner->executor);
    for (int id = 0; id < runner->arrays.count; id++) runner->arrays.at[id].given &= !is_intact[id];
    free(is_intact);
}

bool hy_runner_start(hy_runner *runner) {
    if (runner->started) return true;
    runner->started = true;
    if (!hy_runner_allocate(runner) ||
        (!runner->restarts && !hy_files_open(&runner->store, runner->request.options->resume)))
        return false;
    if (!runner->store.has_checkpoint) {
        start_fields(runner);
        hy_from_start(&runner->from, &runner->executor);
    }
    note_resumed_farm(runner);
    take_fingerprint_in_time(runner);
    hy_manifest_check(&runner->inputs, NULL, runner->process.error);
    return hy_process_agree(&runner->process);
}

static bool run_stage(hy_runner *runner, int id) {
    hy_process *process = &runner->process;
    hy_executor_run(&runner->executor, id);
    hy_dump_stage(&runner->dump, &runner->arrays, &runner->executor.stages.at[id]);
    if (!process->ended) hy_manifest_end_reading(&runner->inputs, process->error);
    const bool is_sound = !process->ended && hy_process_agree(process);
    if (runner->store.output && process->error->status != HY_STOPPED)
        hy_journal_note(&runner->store.journal, &runner->executor.stages, runner->program->stages.at[id]);
    return is_sound;
}

// Keeps the work of a run that has failed.
static bool conclude(hy_runner *runner) {
    hy_log_clear_bar(runner->process.log);
    if (hy_process_agree(&runner->process)) return true;
    hy_failure_save(&runner->store);
    return false;
}

bool hy_runner_run_stage(hy_runner *runner, int id) {
    if (!hy_runner_start(runner)) return false;
    runner->runs_in_order = false;
    run_stage(runner, id);
    return conclude(runner);
}

bool hy_runner_run(hy_runner *runner) {
    hy_state *state = &runner->executor.stages.state;
    const hy_ints *order = &runner->program->order;
    if (!hy_runner_start(runner)) return false;
    runner->runs_in_order = true;
    if (runner->has_run_through) state->position = 0;
    while (state->position < order->count && !runner->process.ended &&
           run_stage(runner, order->at[state->position]))
        if (++state->position < order->count) hy_pause(&runner->executor.stages.pauses);
    runner->has_run_through = state->position == order->count;
    return conclude(runner);
}

bool hy_runner_save(hy_runner *runner) {
    hy_store *store = &runner->store;
    if (!hy_runner_start(runner)) return false;
    if (store->has_checkpoint && !runner->runs_in_order && runner->request.options->resume)
        return hy_fail(runner->process.error, HY_REFUSED,
                       "saving would drop the checkpoint '%s'; run the rest first", store->paths.checkpoint);
    if (store->keeps_record) return hy_save_all(store) && hy_files_finish_record(store);
    if (!hy_targets_check_again(store)) return conclude(runner);
    return hy_save_all(store) && hy_files_publish(store);
}

void hy_runner_reset(hy_runner *runner) {
    const hy_program *program = runner->program;
    hy_state *state = &runner->executor.stages.state;
    if (!runner->was_given) runner->was_given = HY_NEW(&runner->process.arena, bool, runner->arrays.count);
    runner->restarts |= runner->started;
    for (int id = 0; id < runner->arrays.count; id++) {
        runner->was_given[id] |= runner->arrays.at[id].given;
        runner->arrays.at[id].given = false;
        state->finite[id] = HY_FINITE_UNKNOWN;
    }
    HY_EACH (result, program->results) runner->executor.runtime.slots[result->slot].bits = HY_UNASSIGNED_BITS;
    memset(state->progress, 0, (size_t)program->stages.count * sizeof *state->progress);
    state->position = 0;
    runner->started = runner->has_run_through = false;
}

bool hy_runner_inspect_checkpoint(hy_runner *runner, hy_error *fault) {
    runner->process.error = fault;
    bool found = hy_checkpoint_inspect(&runner->store);
    runner->process.error = runner->request.error;
    return found;
}

void hy_runner_close(hy_runner *runner) {
    if (runner->store.process) {
        hy_dump_close(&runner->dump);
        hy_files_close(&runner->store);
    }
    hy_text_free(&runner->config_text);
    hy_text_free(&runner->meaning);
    hy_journal_free(&runner->store.journal);
    hy_farms_close(&runner->farms);
    hy_arrays_close(&runner->arrays);
    hy_kernels_free(&runner->kernels);
    hy_partials_free(&runner->executor.stages.state.partials);
    hy_process_close(&runner->process);
}
