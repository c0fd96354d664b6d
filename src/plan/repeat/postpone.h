// In a repeat, a store moves to a later loop where that saves memory traffic.
#pragma once

#include "ir/program.h"

// `x += alpha * p` can wait for a later loop that reads `p` anyway, if only reduces that do not care lie
// between. `stages` lists both loops and those reduces. True if it has changed the loops' bodies.
bool hy_postpone_stores(const hy_program *program, hy_ints stages, hy_routine *early, hy_routine *late,
                        hy_arena *arena);
