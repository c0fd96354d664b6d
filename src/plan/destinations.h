// Which buffer takes each array that a sweep writes.
//
// `before = u` moves nothing if the sweep also replaces `u`: `before` inherits the buffer of `u`, and the new
// `u` goes where `before` was.
#pragma once

#include "ir/program.h"

// Of one operand. Both numbers are those of operands, or -1.
typedef struct {
    int inherits; // the one whose buffer holds its new values already
    int borrows;  // else the one whose buffer its stores go to; often itself
    bool spare;   // they go to that one's spare buffer, since neighbours must still see the old values
} hy_destination;

const hy_destination *hy_destinations_of(const hy_program *program, const hy_sweep *sweep, hy_arena *arena);

// A loop that only copies, as in `start = u` before the stages of a Runge-Kutta step, need move nothing
// either if the stage after it replaces `u`. The two share a buffer until then, and the new `u` goes where
// `start` was.
typedef struct {
    int from, to; // arrays
} hy_deferred_copy;

typedef HY_LIST(hy_deferred_copy) hy_deferred_copies;

// All that the loop's `body` does, or none. `next` is sure to run whenever that has.
hy_deferred_copies hy_defer_copies(const hy_program *program, const hy_routine *body, const hy_routine *next,
                                   hy_arena *arena);
