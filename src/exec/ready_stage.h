// Stages, ready to run as often as repeats ask, and what they share.
#pragma once

#include "base/clock.h"
#include "exec/march/choice.h"
#include "exec/routine.h"
#include "resident/resident.h"

// What the layer of farms, which lies above this one, fills in.
typedef struct {
    void (*run)(void *context);
    void *context;
    const struct hy_stages *stages; // as its tasks run them
    int groups;
    int64_t *offsets;            // of what it collects, in the output; by item
    const char *table;           // the path of its table of tasks
    const hy_resident *together; // with a kernel, if that runs its tasks
} hy_farm_link;

// The same for the layer of gradients.
typedef struct {
    void (*run)(void *context);
    void *context;
} hy_gradient_link;

typedef struct {
    hy_resident resident;             // with a kernel, if that takes the stage's steps
    char *histories, *host_histories; // the rows of one launch
} hy_residence;

typedef struct hy_ready_stage {
    const hy_stage *stage;
    hy_progress *progress;
    hy_ready_routine body, before, monitor;
    hy_marches marches;
    hy_residence residence;
    bool first_sweep_done; // of a reduce, by the stage before it; a resumed run does it again
    hy_pause_timer timer;
    const char *task_table; // of a map: its path in the output
    const hy_kernel *probe_kernel;
    char *probe_table;
    hy_farm_link farm;
    HY_LIST(hy_dependencies) coefficients; // what the set-up of a solve was made from
    int64_t set_ups;                       // of a solve, so far
    hy_gradient_link gradient;
    // On rank 0, rows of the monitor's history that are not written yet: the step, then each result.
    hy_word *rows;
    int row_count;
    struct {
        double seconds, halo_seconds, io_seconds;
    } counted_until; // while it is active
} hy_ready_stage;

static inline void hy_ready_stage_mark_time(hy_ready_stage *ready, const hy_process *process) {
    ready->counted_until.seconds = hy_clock();
    ready->counted_until.halo_seconds = process->halo_seconds;
    ready->counted_until.io_seconds = process->io_seconds;
}

typedef struct hy_stages {
    hy_runtime *runtime;
    hy_ready_stage *at; // by the program's numbers
    int count;
    hy_state state;
    hy_pauses pauses;
    hy_buffer_sets sets;
    hy_output *output;    // on rank 0, once it is open
    bool writes_nothing;  // there will be none, so histories and tables are dropped
    const bool *of_tasks; // in a farm's group, by stage: whether its tasks run it
    const bool *batched;  // the same: whether it is a farm whose tasks run together
} hy_stages;
