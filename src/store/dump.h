// --dump DIR: a log and the blocks of each rank, and the kernels' sources. Nothing here is collective,
// and without a folder nothing happens.
#pragma once

#include "exec/stage.h"
#include "io/write/output.h"

typedef struct {
    hy_process *process;
    const char *folder;
    bool force;
    hy_error error; // of its own, since a failed run is when a dump is wanted most
    hy_output *output;
    hy_file file;
} hy_dump;

static inline hy_dump hy_dump_of(hy_process *process, const char *folder, bool force) {
    return (hy_dump){process, folder, force};
}

const char *hy_dump_path(const hy_dump *dump, int rank, const char *ending);
bool hy_dump_may_name_kernel(const hy_dump *dump, const char *file_name);

void hy_dump_open(hy_dump *dump, bool with_blocks);
void hy_dump_plan(const hy_dump *dump, const hy_stages *stages); // the program, the plans and the kernels
void hy_dump_stage(hy_dump *dump, hy_arrays *arrays, const hy_ready_stage *ready);
void hy_dump_close(hy_dump *dump);
