#include "runner/runner.h"

#include "array/memory.h"
#include "runner/devices.h"
#include "runner/load.h"
#include "runner/ranks.h"
#include "runner/transports.h"
#include "store/checkpoint.h"
#include "store/files.h"
#include "store/save.h"
#include "store/targets.h"

#include <stdlib.h>

static void write_checkpoint(void *context, bool to_stop) {
    hy_runner *runner = context;
    hy_process *process = &runner->process;
    bool can_resume = runner->program->settings.output && runner->runs_in_order;
    if (can_resume) hy_checkpoint_write(&runner->store);
    if (!to_stop || process->ended) return;
    if (can_resume)
        hy_fail(process->error, HY_STOPPED, "stopped, with a checkpoint in '%s'; add --resume to go on",
                runner->store.paths.checkpoint);
    else
        hy_fail(process->error, HY_STOPPED, "stopped in '%s'",
                hy_stage_label(runner->executor.stages.pauses.top));
    process->ended = true;
}

static void show_progress(void *context, const hy_stage *stage, int64_t done, int64_t all, const char *unit) {
    const hy_runner_request *request = &((hy_runner *)context)->request;
    request->progress(request->context, stage, done, all, unit);
}

static void connect_parts(hy_runner *runner) {
    const hy_runner_request *request = &runner->request;
    const hy_program *program = runner->program;
    hy_process *process = &runner->process;
    hy_stages *stages = &runner->executor.stages;
    runner->pool = (hy_pool){process};
    runner->kernels = (hy_kernels){process};
    runner->arrays = (hy_arrays){process, &runner->pool, &runner->inputs};
    runner->executor.engine = (hy_engine){process, program, &runner->arrays, &runner->kernels};
    stages->pauses =
        (hy_pauses){process,       &program->settings,  {runner, write_checkpoint, show_progress},
                    request->stop, request->start_time, hy_checkpoint_bytes(program)};
    runner->store = (hy_store){process, program, &runner->arrays, stages, .force = request->options->force};
    stages->writes_nothing = !program->settings.output;
    if (program->settings.output)
        runner->store.paths = hy_paths_of(&process->arena, program->settings.output);
    runner->dump = (hy_dump){process, request->options->dump, request->options->force};
}

// Requests every kernel and reserves all memory.
static bool plan(hy_runner *runner) {
    hy_process *process = &runner->process;
    bool only_checks = runner->request.options->check;
    hy_dump_open(&runner->dump, !only_checks);
    hy_executor_open(&runner->executor);
    hy_executor_prepare(&runner->executor);
    hy_farms_prepare(&runner->farms, &runner->executor);
    // The machine that checks a job is often not the one that runs it.
    hy_error doubt = {0};
    if (!hy_memory_fits(&runner->arrays, only_checks ? &doubt : process->error) && only_checks)
        hy_log_warn(process->log, "%s", doubt.message);
    return hy_process_agree(process);
}

bool hy_runner_open(hy_runner *runner, const hy_runner_request *request) {
    const hy_options *options = request->options;
    hy_process *process = &runner->process;
    *runner = (hy_runner){*request, .inputs = {&process->arena},
                          .process = {request->world, request->log, request->error}};
    runner->program = hy_program_load(process->world, options, process->log, &runner->inputs, &process->arena,
                                      process->error);
    if (!runner->program || !hy_process_open(process, runner->program->settings.device, options->check))
        return false;
    connect_parts(runner);
    hy_files_choose_io(&runner->store);
    bool ready = hy_targets_check(&runner->store, &runner->dump, options->config) &&
                 hy_transports_choose(process, runner->program->settings.transport) &&
                 hy_ranks_settle(process, runner->program, options, &runner->planned) && plan(runner) &&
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

bool hy_runner_start(hy_runner *runner) {
    if (runner->started) return true;
    runner->started = true;
    if (!hy_runner_allocate(runner) || !hy_files_open(&runner->store, runner->request.options->resume))
        return false;
    if (!runner->store.has_checkpoint) hy_executor_start_fields(&runner->executor);
    return hy_process_agree(&runner->process);
}

static void run_stage(hy_runner *runner, int id) {
    hy_executor_run(&runner->executor, id);
    hy_dump_stage(&runner->dump, &runner->arrays, &runner->executor.stages.at[id]);
}

bool hy_runner_run_stage(hy_runner *runner, int id) {
    if (!hy_runner_start(runner)) return false;
    runner->runs_in_order = false;
    run_stage(runner, id);
    return hy_process_agree(&runner->process);
}

bool hy_runner_run(hy_runner *runner) {
    hy_process *process = &runner->process;
    hy_state *state = &runner->executor.stages.state;
    const hy_ints *order = &runner->program->order;
    if (!hy_runner_start(runner)) return false;
    runner->runs_in_order = true;
    if (state->position == order->count) state->position = 0;
    while (state->position < order->count && !process->ended) {
        run_stage(runner, order->at[state->position]);
        if (++state->position < order->count && !process->ended) hy_pause(&runner->executor.stages.pauses);
    }
    hy_log_clear_bar(process->log);
    return hy_process_agree(process);
}

bool hy_runner_save(hy_runner *runner) {
    return hy_runner_start(runner) && hy_save_all(&runner->store) && hy_files_publish(&runner->store);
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
    hy_farms_close(&runner->farms);
    hy_arrays_close(&runner->arrays);
    hy_kernels_free(&runner->kernels);
    hy_text_free(&runner->executor.stages.state.partial_folds);
    hy_process_close(&runner->process);
}
