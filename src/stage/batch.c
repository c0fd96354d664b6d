#include "stage/batch.h"

enum { BEGUN, UPLOADED, COMPUTING, COMPUTED, DOWNLOADED };

static void compute(hy_run *run, const hy_ready_pass *pass, int slot, hy_range tasks) {
    HY_EACH (lane, pass->lanes) {
        if (!lane->wanted || lane->loaded) continue;
        if (lane->init)
            hy_sweep_launch(run, lane->init, tasks, HY_QUEUE_MAIN, slot);
        else
            run->device->clear(run->device, HY_QUEUE_MAIN,
                               hy_row_address(lane->held, lane->held->origin, tasks.first),
                               hy_range_length(tasks) * lane->held->row_bytes);
    }
    for (int n = 0; n < pass->sweep_count; n++) {
        hy_sweep_launch(run, &pass->sweeps[n], tasks, HY_QUEUE_MAIN, slot);
        hy_sweep_note_writes(run, pass->sweeps[n].tiling.sweep);
    }
}

void hy_batch_start(hy_run *run, hy_ready_pass *pass, int slot, hy_range tasks) {
    hy_device *device = run->device;
    hy_event **events = run->slot_events[slot];
    bool copies = run->slot_device[slot];
    char *memory = copies ? run->slot_device[slot] : run->slot_host[slot];
    device->record(device, HY_QUEUE_URGENT, events[BEGUN]);
    HY_EACH (lane, pass->lanes) {
        hy_held *held = lane->held;
        held->origin = (uintptr_t)memory + (uintptr_t)(lane->offset - tasks.first * held->row_bytes);
        held->spare = held->origin + (uintptr_t)(lane->spare_offset - lane->offset);
        if (copies && lane->loaded)
            hy_device_copy(device, HY_QUEUE_URGENT, memory + lane->offset, hy_lane_host(run, lane, slot),
                           hy_range_length(tasks) * held->row_bytes);
    }
    device->record(device, HY_QUEUE_URGENT, events[UPLOADED]);

    device->follow(device, HY_QUEUE_MAIN, events[UPLOADED]);
    device->record(device, HY_QUEUE_MAIN, events[COMPUTING]);
    compute(run, pass, slot, tasks);
    device->record(device, HY_QUEUE_MAIN, events[COMPUTED]);

    device->follow(device, HY_QUEUE_DOWNLOAD, events[COMPUTED]);
    HY_EACH (lane, pass->lanes) {
        char *values = hy_row_address(lane->held, lane->held->origin, tasks.first);
        lane->result[slot] = copies ? hy_lane_host(run, lane, slot) : values;
        if (copies && lane->stored)
            hy_device_copy(device, HY_QUEUE_DOWNLOAD, lane->result[slot], values,
                           hy_range_length(tasks) * lane->held->row_bytes);
    }
    device->record(device, HY_QUEUE_DOWNLOAD, events[DOWNLOADED]);
}

bool hy_batch_is_done(hy_run *run, int slot) {
    return run->device->reached(run->device, run->slot_events[slot][DOWNLOADED]);
}

void hy_batch_finish(hy_run *run, const hy_ready_pass *pass, int slot, hy_report *report) {
    hy_device *device = run->device;
    hy_event **events = run->slot_events[slot];
    report->upload = device->seconds(device, events[BEGUN], events[UPLOADED]);
    report->compute = device->seconds(device, events[COMPUTING], events[COMPUTED]);
    report->download = device->seconds(device, events[COMPUTED], events[DOWNLOADED]);
    hy_folds_absorb(run, &pass->sweeps[0].folds, slot);
}
