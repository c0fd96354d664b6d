// --dump DIR: a log and the slabs of each rank, and the kernels' sources. Nothing here is collective,
// and without the option nothing happens.
#pragma once

#include "stage/state.h"

const char *hy_dump_path(hy_run *run, int rank, const char *ending);
bool hy_dump_may_name_kernel(const hy_run *run, const char *file_name);

void hy_dump_open(hy_run *run);
void hy_dump_kernels(hy_run *run);
void hy_dump_stage(hy_run *run, int stage);
void hy_dump_close(hy_run *run);
