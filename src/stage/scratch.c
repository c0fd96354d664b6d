#include "stage/scratch.h"

#include <unistd.h>

void hy_scratch_vouch(hy_run *run, hy_hash one, hy_hash other) {
    if (!run->scratch.is_open) return; // it is missing
    hy_file_write(&run->scratch, 0, (hy_hash[]){one, other}, 2 * sizeof(hy_hash));
    hy_file_sync(&run->scratch);
}

static const char *find_mismatch(hy_run *run, const hy_hash *checkpoint) {
    if (access(run->paths.scratch, F_OK) != 0) return "is missing";
    run->scratch = hy_file_open(run->paths.scratch, HY_FILE_UPDATE, run->error);
    // It would grow again, with zeros where values were.
    if (hy_file_size(&run->scratch) < run->scratch_bytes) return "has been cut short";
    if (!checkpoint) return NULL;
    hy_hash fitting[2] = {0};
    hy_file_read(&run->scratch, 0, fitting, sizeof fitting);
    bool fits = hy_hash_equal(*checkpoint, fitting[0]) || hy_hash_equal(*checkpoint, fitting[1]);
    return fits ? NULL : "goes with another checkpoint";
}

void hy_scratch_reopen(hy_run *run, const hy_hash *checkpoint) {
    const char *mismatch = find_mismatch(run, checkpoint);
    if (mismatch) hy_refuse_to_resume(run->error, run->paths.scratch, mismatch);
}
