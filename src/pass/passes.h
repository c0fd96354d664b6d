// Rewrites a program, so that it runs faster on so many ranks. No pass changes a result.
#pragma once

#include "ir/program.h"

// `listing`, unless it is NULL, gets the program as it comes, and after each pass that has changed it.
void hy_passes_run(hy_program *program, int ranks, hy_text *listing, hy_arena *arena);
