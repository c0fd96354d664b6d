#include "stage/meter.h"

#include "stage/stage.h"

#include <string.h>
#include <unistd.h>

static void show(hy_run *run, const hy_stage *stage, double done, double all, const char *unit) {
    hy_meter *meter = &run->meter;
    if (!run->log->speaks || run->log->quiet) return;
    double now = hy_clock();
    if (meter->first_time == 0 || done < meter->first_count) {
        meter->first_time = meter->shown_time = now;
        meter->first_count = done;
        meter->on_terminal = isatty(STDERR_FILENO);
    }
    double passed = now - meter->first_time, rate = (done - meter->first_count) / passed;
    if (now - meter->shown_time < (meter->on_terminal ? 0.2 : fmin(fmax(5, passed / 4), 600)) || rate <= 0)
        return;
    meter->shown_time = now;

    char bar[] = " [                    ]";
    memset(bar + 2, '#', (size_t)(20 * done / all));
    hy_log_clear_bar(run->log);
    fprintf(stderr, "%.30s%s %.0f of %.0f %s, %.3g a second, %s%s left%s", hy_stage_label(stage),
            meter->on_terminal ? bar : ":", done, all, unit, rate,
            stage->stepping.until.ops.count ? "at most " : "", hy_spell_seconds((all - done) / rate).text,
            meter->on_terminal ? "" : "\n");
    run->log->bar = meter->on_terminal;
}

static const hy_ready_stage *top_stage(const hy_run *run) {
    return &run->stages[run->program->order.at[run->position]];
}

void hy_meter_show_tasks(hy_run *run, int64_t done, int64_t all) {
    if (top_stage(run)->stage->kind != HY_STAGE_REPEAT)
        show(run, top_stage(run)->stage, (double)done, (double)all, "tasks");
}

void hy_meter_show_steps(hy_run *run) {
    const hy_ready_stage *top = top_stage(run);
    show(run, top->stage, (double)top->progress->steps, (double)top->stage->stepping.steps, "steps");
}
