// Tells whether some values of a sweep would come out as they did the last time. All ranks get the same
// answer.
#pragma once

#include "exec/sweep/runtime.h"

typedef struct {
    const hy_sweep *sweep;
    hy_ints arrays, arguments;
    int64_t changes; // of those arrays together; -1 at first
    hy_word *values; // of those arguments
} hy_dependencies;

// Nothing here is collective. `wanted` marks those operations, and gets the ones that they need too.
hy_dependencies hy_dependencies_of(const hy_sweep *sweep, bool *wanted, hy_arena *arena);
bool hy_dependencies_have_changed(hy_dependencies *dependencies,
                                  const hy_runtime *runtime); // since the last call
