// In a repeat, a reduce's folds move into the sweep before it.
#pragma once

#include "ir/program.h"

// A reduce often reads what the stage before it has just written, as a dot product reads a matrix product.
// Gives that stage's `body` with the folds of the first sweep of `next`, or no actions if they cannot be
// joined.
hy_routine hy_join_reduce(const hy_stage *stage, const hy_routine *body, const hy_stage *next,
                          hy_arena *arena);
