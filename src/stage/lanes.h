// The buffers of a pass. Nothing here is collective.
//
// A slot is a set of buffers, with a lane in it for each stream. Reading, upload, kernels, download and
// writing overlap because each works on another slot.
#pragma once

#include "stage/sweep.h"

typedef struct {
    hy_held *held;
    int64_t offset, spare_offset; // in a slot
    bool read_first;              // the pass reads it before it writes it
    bool stored, into_output;
    hy_ready_sweep *init; // or NULL
    // These depend on where the stream is when the pass starts:
    bool wanted, loaded;
    char *result[HY_SLOTS + 1];
    hy_write writes[HY_SLOTS + 1];
} hy_lane;

typedef struct {
    HY_LIST(hy_lane) lanes; // each after those that its init reads
    hy_ready_sweep *sweeps;
    int sweep_count;
    hy_range tasks;
    int64_t batch;
} hy_ready_pass;

void hy_pass_prepare(hy_run *run, hy_ready_pass *pass, const hy_action *action, const hy_stage *stage);
void hy_slots_reserve(hy_run *run); // after all passes are prepared

// Finds what must be loaded or generated this time.
void hy_lanes_choose(hy_run *run, hy_ready_pass *pass);

static inline bool hy_lane_reads_input(const hy_lane *lane) {
    return lane->loaded && lane->held->place.current == HY_STREAM_INITIAL;
}

static inline char *hy_lane_host(const hy_run *run, const hy_lane *lane, int slot) {
    return run->slot_host[slot] + lane->offset;
}
