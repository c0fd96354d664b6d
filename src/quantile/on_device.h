// Quantiles of a field on a GPU, where each line lies within one rank's block. Nothing here is collective.
#pragma once

#include "array/arrays.h"
#include "device/kernels.h"
#include "plan/tiling.h"

typedef struct {
    hy_arrays *arrays;
    const hy_selection *selection;
    const hy_kernel *kernel; // NULL if the hosts must select, as all ranks then do
    hy_teams teams;
    int32_t *groups; // as hy_groups_list makes them
    char *uploaded_groups;
} hy_device_selection;

void hy_device_selection_prepare(hy_device_selection *on_device, hy_arrays *arrays, hy_kernels *kernels,
                                 const hy_selection *selection, const char *name);
void hy_device_selection_run(const hy_device_selection *on_device);
