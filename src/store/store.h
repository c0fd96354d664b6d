// OUTPUT, and the files beside it that last only as long as the work.
#pragma once

#include "base/hash.h"
#include "exec/stage.h"
#include "io/file/paths.h"
#include "store/journal.h"

typedef struct {
    hy_process *process;
    const hy_program *program;
    hy_arrays *arrays;
    hy_stages *stages;
    hy_paths paths;
    hy_output *output; // on rank 0
    bool force;        // files of another kind may be replaced
    bool keeps_record; // the output has no name, and lacks the values of fields of several axes
    hy_file record;    // that file, on rank 0

    const char *earlier_seeds;    // on rank 0: those of the runs that this one goes on from; or NULL
    const char *from;             // the output that it goes on from; or NULL
    const hy_progress *inherited; // from there, by stage; or NULL
    hy_journal journal;

    bool has_checkpoint;
    bool scratch_untagged; // the run began under checkpoint format 1, whose scratch file has no header
    uint64_t given;        // a checksum of the first values that a caller of the library has set; 0 for none
    hy_hash fingerprint, last_checkpoint;
    const char *identity; // what the fingerprint stands for: the meaning, and a line for each input
} hy_store;

// What is wrong with a checkpoint that is not this run's.
#define HY_FOREIGN_CHECKPOINT "comes from other formulas, parameters or inputs"

// What it wrote to the output, such as streams and tables, is then in an earlier run's instead.
static inline bool hy_store_skipped(const hy_store *store, int stage) {
    const hy_progress *progress = &store->stages->state.progress[stage];
    return store->inherited && progress->runs && progress->runs == store->inherited[stage].runs &&
           !progress->active;
}

// On rank 0, and not collective. Fails the run if another has taken the files over; false after any error.
bool hy_store_confirm(hy_store *store);
// The same, for a working file that is no longer needed. It stays if it may be another run's by now.
void hy_store_remove(hy_store *store, const char *path);
