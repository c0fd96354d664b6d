// One sweep, ready to launch.
#pragma once

#include "stage/folds.h"
#include "stage/halo.h"

typedef struct {
    hy_tiling tiling;
    const hy_kernel_order *order;
    hy_halos halos;
    hy_folds folds;
} hy_ready_sweep;

// Not collective.
void hy_sweep_prepare(hy_run *run, hy_ready_sweep *ready, const hy_sweep *sweep, const char *name);
void hy_sweep_launch(hy_run *run, const hy_ready_sweep *ready, hy_range rows, hy_queue queue, int slot);
void hy_sweep_note_writes(hy_run *run, const hy_sweep *sweep);
uint64_t hy_operand_address(const hy_run *run, const hy_operand *operand); // to read from

void hy_sweep_replicate(hy_run *run, const hy_sweep *sweep);
void hy_sweep_run(hy_run *run, const hy_ready_sweep *ready); // over fields
