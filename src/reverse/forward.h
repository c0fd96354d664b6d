// Runs a gradient's stages piece by piece, so that they can stop after any, and go on from a state. Only the
// first run writes histories and looks for blow-ups.
#pragma once

#include "reverse/run.h"

// Each stops at the end, and is true if that is the end of the stages.
bool hy_go_forward(hy_gradient_run *run, int64_t bytes); // until now has so many
bool hy_record_stretch(hy_gradient_run *run);            // until the stack is full

hy_instant hy_longest_run(const hy_gradient_run *run, bool *may_end_early);

// Runs a march of a stage's steps from `step` on, or else one step. Sweeps that trail another routine end
// first.
void hy_take_steps(hy_gradient_run *run, const hy_ready_stage *ready, hy_piece_kind kind,
                   const hy_ready_march *march, int64_t step);
void hy_offer_pause(hy_gradient_run *run, hy_ready_stage *pacing);
// A whole stage, as after so many runs. It leaves no history and no progress, and takes no pause.
void hy_run_unseen(hy_gradient_run *run, hy_ready_stage *ready, int64_t runs);
