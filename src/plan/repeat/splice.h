// Builds a sweep from parts of others.
#pragma once

#include "ir/program.h"

// Appends an operation as it is, since it is simplified already and its parameters have their places.
// `copies` gives the new numbers of earlier ones.
int hy_splice_op(hy_code *code, hy_op op, const int *copies);
// Appends another sweep's arguments, which then start at word `first`.
void hy_splice_arguments(hy_code *code, const hy_code *more, int first);
int hy_splice_operand(hy_sweep *sweep, const hy_operand *operand, hy_arena *arena); // finds it, or adds it
hy_routine hy_splice_last_sweep(const hy_routine *routine, hy_sweep *sweep,
                                hy_arena *arena); // in place of its own
