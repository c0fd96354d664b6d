// The memory of a gradient: states and frames of the tape, which come and go last in, first out.
// Nothing here is collective.
#pragma once

#include "reverse/run.h"

void hy_stack_measure(hy_gradient_run *run); // the states and the frames, as the halos are now

int hy_state_words(const hy_gradient_run *run);
void hy_state_keep_first(hy_gradient_run *run);
void hy_state_keep_last(hy_gradient_run *run);
void hy_state_push(hy_gradient_run *run); // that of now
// Returns to the latest one before the end, and drops all that came after it.
void hy_state_go_back(hy_gradient_run *run);
void hy_state_restore_last(hy_gradient_run *run);

// The tape of a piece's steps in a march gets the frames from `offset` on, each `stride` from the one before.
void hy_tape_bind(hy_gradient_run *run, const hy_piece *piece, int steps, int64_t offset, int64_t stride);
