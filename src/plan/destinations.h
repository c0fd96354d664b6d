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
