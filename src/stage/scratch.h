// Ties OUTPUT.scratch to its checkpoint: a region that an older one names may hold other values by now.
// Only rank 0 calls these.
#pragma once

#include "stage/state.h"

enum { HY_SCRATCH_HEADER_BYTES = 4096 };

// The file fits both of these checkpoints, since a kill may come before or after one replaces the other.
void hy_scratch_vouch(hy_run *run, hy_hash one, hy_hash other);

// Opens it to resume, or refuses. With no `checkpoint` to look for, it need only be long enough.
void hy_scratch_reopen(hy_run *run, const hy_hash *checkpoint);
