// The ranks that run a task together. They hold their own copy of every array that the tasks use, and have
// their own executor, so the run's arrays and progress stay as they were and a checkpoint may come at any
// time.
#pragma once

#include "exec/executor.h"

// What the tasks do with an array.
typedef struct {
    bool written;
    bool starts_as_zeros;
    char *start; // else a written field's block as each task finds it
} hy_task_array;

// Its parts point at each other, so it must not move.
typedef struct {
    hy_executor *outer;
    const hy_stage *stage; // the farm
    int number, count;     // of the groups
    hy_world ranks;
    hy_world peers; // the ranks that have this one's place in their groups
    hy_log log;
    hy_text warnings;
    hy_process process;
    hy_pool pool;
    hy_arrays arrays;
    hy_executor executor;
    hy_task_array *uses; // by array
} hy_group;

int hy_group_size(const hy_farm *farm, int ranks); // unless its tasks need the files of rank 0

// Forms the groups, requests the kernels and reserves memory. The group's pauses get its process.
void hy_group_open(hy_group *group, hy_executor *outer, const hy_stage *farm, hy_pauses pauses);
void hy_group_close(hy_group *group); // not collective

// Over all ranks: as the farm begins, and as it ends.
void hy_group_copy_in(hy_group *group);
void hy_group_pass_on_warnings(hy_group *group);

// Within the group.
void hy_group_begin_task(hy_group *group, int64_t task);
void hy_group_copy_out(hy_group *group, int array);
void hy_group_pass_on_times(hy_group *group); // not collective
