// Chooses which fields are cut into blocks, which ranks get those, and the room for their ghost cells.
#pragma once

#include "plan/split/search.h"

// A split that is given for another number of ranks is ignored.
void hy_decompose(hy_decomposition *decomposition, const hy_decomposing *request, hy_arena *arena);

int hy_ranks_on_node(const int *nodes, int ranks); // every node has a multiple of so many
