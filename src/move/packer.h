// Gathers copies into few launches of one kernel. Nothing here is collective.
#pragma once

#include "move/view.h"

typedef struct {
    hy_device *device;
    const hy_kernel *kernel;
    hy_queue queue;
    hy_arguments arguments;
} hy_packer;

// Without a kernel it makes plain copies, and takes no lists.
void hy_packer_start(hy_packer *packer, hy_device *device, const hy_kernel *kernel, hy_queue queue);
// The copies must not depend on each other. All are on the queue once it is flushed.
void hy_packer_copy(hy_packer *packer, hy_view to, hy_view from, const hy_box *box);
void hy_packer_flush(hy_packer *packer);
