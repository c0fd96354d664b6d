// Kernels are ordered while stages are prepared, and then built together.
#pragma once

#include "stage/state.h"

// Not collective. Takes the preamble's memory. Equal sources give the same order.
const hy_kernel_order *hy_kernel_order_of(hy_run *run, const char *name, hy_text *preamble, hy_template kind,
                                          int64_t shared_bytes);

hy_text hy_kernel_source(const hy_device *device, const hy_kernel_order *order); // the caller frees it

// Ranks with the same target share the compiling, and broadcast what they made.
bool hy_kernels_build(hy_run *run);
void hy_kernels_free(hy_run *run);
