#include "stage/report.h"

#include "stage/memory.h"
#include "stage/stage.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

static const char *plural(int64_t count) { return count == 1 ? "" : "s"; }

static void print_routine(const hy_ready_routine *ready) {
    int sweeps = 0;
    for (int n = 0; n < ready->routine->count; n++) {
        sweeps += ready->routine->at[n].kind == HY_ACTION_SWEEP;
        if (ready->routine->at[n].kind != HY_ACTION_PASS) continue;
        const hy_ready_pass *pass = &ready->actions[n].pass;
        printf("; a pass over %" PRId64 " task%s, %" PRId64 " at a time", hy_range_length(pass->tasks),
               plural(hy_range_length(pass->tasks)), pass->batch);
    }
    if (sweeps) printf("; %d sweep%s", sweeps, plural(sweeps));
}

static void print_stage(const hy_run *run, int id, int depth) {
    const hy_ready_stage *ready = &run->stages[id];
    const hy_stage *stage = ready->stage;
    const hy_march *march = &ready->marches.full.plan;
    if (!stage->name) return;
    printf("%*s%s: %s", 2 * depth, "", stage->name, hy_stage_kind_name(stage->kind));
    if (stage->kind == HY_STAGE_STENCIL || stage->kind == HY_STAGE_REPEAT)
        printf(" of %s%" PRId64 " step%s", stage->stepping.until.ops.count ? "at most " : "",
               stage->stepping.steps, plural(stage->stepping.steps));
    print_routine(ready->body.routine->count ? &ready->body : &ready->monitor);
    if (march->size.depth)
        printf("; %d step%s a pass, in tiles of %" PRId64 " x %" PRId64, march->size.depth,
               plural(march->size.depth), march->tile[HY_Y], march->tile[HY_X]);
    if (march->size.depth && march->is_gpu)
        printf(" (%d x %d cells a thread, %d warp%s, %d ahead)", march->size.height, march->size.width,
               march->size.warps, plural(march->size.warps), march->size.ahead);
    printf("\n");
    // A stage that many repeats share could make the list endless.
    for (int n = 0; n < stage->stages.count && depth < 4; n++)
        print_stage(run, stage->stages.at[n], depth + 1);
}

void hy_report_plan(const hy_run *run) {
    const hy_program *program = run->program;
    if (!hy_run_leads(run)) return;
    printf("%d rank%s, each on %s; the output is %s\narrays\n", run->world->size, plural(run->world->size),
           run->device->info.name, program->settings.output);
    for (const hy_held *held = run->arrays; held < run->arrays + program->arrays.count; held++) {
        const hy_array *array = held->array;
        if (array->hidden) continue;
        printf("  %s: %s %s %s", array->name, hy_type_name(array->type),
               array->is_stream ? "stream" : "field", hy_shape_spell(&array->shape).text);
        if (held->halo) printf(", a halo of %d", held->halo);
        printf("%s%s\n", held->has_replica ? ", whole on every rank" : "", array->save ? ", saved" : "");
    }
    printf("stages\n");
    for (int n = 0; n < program->order.count; n++) print_stage(run, program->order.at[n], 1);
    printf("memory per rank: %s\n", hy_spell_bytes((double)hy_memory_needed(run, run->world->size)).text);
}

static void show_progress(hy_run *run, const hy_stage *stage, double done, double all, const char *unit) {
    hy_pace *pace = &run->pace;
    if (!run->log->speaks || run->log->quiet) return;
    double now = hy_clock();
    if (pace->first_shown_time == 0 || done < pace->first_shown_count) {
        pace->first_shown_time = pace->shown_time = now;
        pace->first_shown_count = done;
        pace->on_terminal = isatty(STDERR_FILENO);
    }
    double passed = now - pace->first_shown_time, rate = (done - pace->first_shown_count) / passed;
    if (now - pace->shown_time < (pace->on_terminal ? 0.2 : fmin(fmax(5, passed / 4), 600)) || rate <= 0)
        return;
    pace->shown_time = now;

    char bar[] = " [                    ]";
    memset(bar + 2, '#', (size_t)(20 * done / all));
    hy_log_clear_bar(run->log);
    fprintf(stderr, "%.30s%s %.0f of %.0f %s, %.3g a second, %s%s left%s", hy_stage_label(stage),
            pace->on_terminal ? bar : ":", done, all, unit, rate,
            stage->stepping.until.ops.count ? "at most " : "", hy_spell_seconds((all - done) / rate).text,
            pace->on_terminal ? "" : "\n");
    run->log->bar = pace->on_terminal;
}

static const hy_ready_stage *top_stage(const hy_run *run) {
    return &run->stages[run->program->order.at[run->position]];
}

void hy_report_tasks(hy_run *run, int64_t done, int64_t all) {
    if (top_stage(run)->stage->kind != HY_STAGE_REPEAT)
        show_progress(run, top_stage(run)->stage, (double)done, (double)all, "tasks");
}

void hy_report_steps(hy_run *run) {
    const hy_ready_stage *top = top_stage(run);
    show_progress(run, top->stage, (double)top->progress->steps, (double)top->stage->stepping.steps, "steps");
}

// From the fastest rank's time to the slowest's.
static hy_phrase spell_spread(const hy_run *run, double seconds) {
    double extremes[] = {seconds, -seconds};
    hy_world_maximum(run->world, extremes, 2);
    hy_phrase phrase;
    if (run->world->size == 1)
        snprintf(phrase.text, sizeof phrase.text, "%.3f", seconds);
    else
        snprintf(phrase.text, sizeof phrase.text, "%.3f - %.3f", -extremes[1], extremes[0]);
    return phrase;
}

void hy_report_timings(hy_run *run) {
    const hy_program *program = run->program;
    int name = 7, cell = run->world->size > 1 ? 19 : 10;
    for (int n = 0; n < program->stages.count; n++)
        name = HY_MAX(name, program->stages.at[n]->name ? (int)strlen(program->stages.at[n]->name) : 0);
    hy_log_note(run->log, "%-*s%*s%*s%*s%*s", name, "seconds", cell, "in all", cell, "compute", cell, "halo",
                cell, "I/O");
    for (int n = 0; n < program->stages.count; n++) {
        const hy_progress *p = &run->progress[n];
        hy_phrase all = spell_spread(run, p->seconds), halo = spell_spread(run, p->halo_seconds),
                  io = spell_spread(run, p->io_seconds);
        hy_phrase compute = spell_spread(run, fmax(0, p->seconds - p->halo_seconds - p->io_seconds));
        hy_log_note(run->log, "%-*s%*s%*s%*s%*s", name, hy_stage_label(program->stages.at[n]), cell, all.text,
                    cell, compute.text, cell, halo.text, cell, io.text);
    }
    hy_log_note(run->log, "wrote %s after %s, on %d rank%s (%s)", program->settings.output,
                hy_spell_seconds(hy_clock() - run->start_time).text, run->world->size,
                plural(run->world->size), run->device->info.name);
}

void hy_report_results(const hy_run *run) {
    const hy_program *program = run->program;
    for (int n = 0; hy_run_leads(run) && n < program->results.count; n++)
        printf("%s = %s\n", program->results.at[n].name,
               hy_spell_number(hy_canonical(run->slots[program->results.at[n].slot].f64)).text);
    fflush(stdout);
}
