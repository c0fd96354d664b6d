// An array that holds a frame for each step, as in `at(history, step, i, j) = u`, is cut as the frames are.
// So each rank keeps its own cells of them, and nothing travels.
#pragma once

#include "plan/split/search.h"

void hy_cut_frames(hy_decomposition *decomposition, const hy_decomposing *request, hy_arena *arena);
