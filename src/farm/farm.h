// [farm]: groups of ranks run whole stages as tasks.
//
// Rank 0 deals a task to the first rank of each free group, between the steps of its own. For an error, a
// signal, a checkpoint and the end it summons those ranks, and all groups meet, in the middle of their tasks.
#pragma once

#include "exec/executor.h"

typedef struct {
    HY_LIST(struct hy_group *) groups; // one of each size
} hy_farms;

// Each follows the same step of the run's executor, to which the first attaches them.
void hy_farms_prepare(hy_farms *farms, hy_executor *outer);
bool hy_farms_build(const hy_farms *farms);
void hy_farms_allocate(const hy_farms *farms); // not collective
void hy_farms_close(const hy_farms *farms);    // not collective
