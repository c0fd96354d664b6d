// In a repeat, work moves between the sweeps of neighbouring stages where that saves memory traffic.
#pragma once

#include "ir/program.h"

// A reduce often reads what the stage before it has just written, as a dot product reads a matrix product.
// Gives that stage's `body` with the folds of the first sweep of `next`, or no actions if they cannot be
// joined.
hy_routine hy_join_reduce(const hy_stage *stage, const hy_routine *body, const hy_stage *next,
                          hy_arena *arena);

// `x += alpha * p` can wait for a later loop that reads `p` anyway, if only reduces that do not care lie
// between. `stages` lists both loops and those reduces. True if it has changed the loops' bodies.
bool hy_postpone_stores(const hy_program *program, hy_ints stages, hy_routine *early, hy_routine *late,
                        hy_arena *arena);
