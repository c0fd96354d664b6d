// Small tasks run together, in the teams of one resident kernel. The kernel only says which tasks look wrong.
// Those run again by themselves, which gives the verdict and the message. Nothing here is collective.
#pragma once

#include "farm/sums.h"

typedef struct {
    hy_group *group;
    hy_resident resident; // without a kernel if the tasks run singly
    int64_t capacity;     // tasks
    char *states, *workspaces, *reports, *host_reports, *results;
    int64_t *offsets; // of each item among the results

    hy_range tasks;             // under way
    HY_LIST(uint64_t) harmless; // the signatures of tasks that have passed by themselves
    bool allows_unsettled;      // one of those held NaN at a pause
    bool has_stale_start;       // a single task has used the group's fields
} hy_task_batch;

// The first says whether the farm's tasks gain by it, and comes before the group's own kernels are requested.
bool hy_task_batch_consider(hy_task_batch *batch, hy_group *group, const hy_stage *farm);
void hy_task_batch_prepare(hy_task_batch *batch);
int64_t hy_task_batch_ticket_size(const hy_task_batch *batch); // 1 if they run singly

void hy_task_batch_begin_farm(hy_task_batch *batch);
void hy_task_batch_begin_tasks(hy_task_batch *batch, hy_range tasks);
void hy_task_batch_advance(hy_task_batch *batch, double seconds);

typedef enum { HY_TASK_IS_UNDER_WAY, HY_TASK_IS_DONE, HY_TASK_IS_SUSPECT } hy_task_verdict;

hy_task_verdict hy_task_batch_verdict(const hy_task_batch *batch, int64_t task);
void hy_task_batch_acquit(hy_task_batch *batch, int64_t task); // it has passed by itself

// Of tasks that are done. `offsets` has the place in the output of each of the farm's items.
void hy_task_batch_add_to_sums(const hy_task_batch *batch, const hy_farm_sums *sums, hy_range tasks);
void hy_task_batch_collect(const hy_task_batch *batch, const int64_t *offsets, hy_range tasks);
