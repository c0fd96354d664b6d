// Device memory is planned in full, checked, and then allocated once.
#pragma once

#include "stage/state.h"

// Not collective. `*where` is set by hy_memory_allocate.
void hy_memory_reserve(hy_run *run, char **where, int64_t bytes, bool pinned);

int64_t hy_memory_needed(const hy_run *run, int ranks); // on a rank's device, at most
// Not collective. Says how many ranks would do.
bool hy_memory_fits(const hy_run *run, hy_error *error);
void hy_memory_allocate(hy_run *run);
