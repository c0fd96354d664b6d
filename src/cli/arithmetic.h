// Tells --check's reader which parts of a stencil's formulas take its time.
#pragma once

#include "plan/march.h"

// Ends the stage's line with them, if they outweigh the rest. The march may have no depth.
void hy_arithmetic_outline(const hy_stage *stage, const hy_march *march);
