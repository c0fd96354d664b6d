// A stage, ready to run as often as repeats ask.
#pragma once

#include "stage/march.h"
#include "stage/pause.h"
#include "stage/routine.h"

typedef struct hy_ready_stage {
    const hy_stage *stage;
    hy_progress *progress;
    hy_ready_routine body, before, monitor;
    hy_marches marches;
    hy_beat beat;
    char *probe_table;
    bool warned; // that it ran out of steps
    // On rank 0, rows of the monitor's history that are not written yet: the step, then each result.
    hy_word *rows;
    int row_count;
    struct {
        double seconds, halo_seconds, io_seconds;
    } counted_until; // while it is active
} hy_ready_stage;

void hy_stage_prepare(hy_run *run, int id); // not collective
void hy_stage_run(hy_run *run, hy_ready_stage *ready);
void hy_stage_count_time(hy_run *run, hy_ready_stage *ready); // not collective; brings its progress up to now

// stepping.c
void hy_stencil_run(hy_run *run, hy_ready_stage *ready);
void hy_repeat_run(hy_run *run, hy_ready_stage *ready);

// history.c
void hy_history_monitor(hy_run *run, hy_ready_stage *ready);
void hy_history_snapshot(hy_run *run, const hy_ready_stage *ready);
void hy_history_flush(hy_run *run, hy_ready_stage *ready);
void hy_history_close(hy_run *run, hy_ready_stage *ready);

// probe.c
void hy_probe_prepare(hy_run *run, hy_ready_stage *ready);
void hy_probe_run(hy_run *run, const hy_ready_stage *ready);
bool hy_probe_text_is_shared(const hy_probe *probe); // a name without %r gets the rows of all ranks
const char *hy_probe_text_path(hy_run *run, const hy_probe *probe, int rank); // not collective
