// Where the NaN and infinity that a stage starts with can flow, as its formulas say. Whatever turns up
// elsewhere has been made from finite values.
#pragma once

#include "ir/program.h"

// Bits.
enum {
    HY_TAINT_NAN = 1,
    HY_TAINT_INFINITY = 2,
    HY_TAINT_NONFINITE = HY_TAINT_NAN | HY_TAINT_INFINITY,
    HY_TAINT_LATE = 4,    // values that change decide where they go, so they may come at any step
    HY_TAINT_CHANGES = 8, // from step to step
    HY_TAINT_MASK = 16,   // it tells where they are, or where the array ends
};

typedef uint8_t hy_taint;

// Adds to the taints, by array and then by slot, all that the stage can pass on in any number of steps.
void hy_taints_spread(const hy_program *program, const hy_stage *stage, hy_taint *taints);
