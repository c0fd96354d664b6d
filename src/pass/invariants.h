// Lifts dear values that no step changes out of a march.
#pragma once

#include "pass/pass.h"

// Gives them hidden fields, and sweeps that fill those before a pass. False if the step has none.
bool hy_hoist_invariants(const hy_pass_context *context, const hy_stage *stage, hy_round *step);
