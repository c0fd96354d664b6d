// Chooses which fields are cut into blocks, which ranks get those, and the room for their ghost cells.
#pragma once

#include "plan/march.h"

typedef struct {
    const hy_program *program;
    const hy_card *card;
    int ranks;
    const int *nodes;     // by rank, a number that those of one node share
    const bool *of_tasks; // in a farm's group, by stage: whether its tasks run it
    hy_march_size forced_fusion;
    bool cuts_all; // for tests and measurements: every axis of every field, even into one block
} hy_decomposing;

// A split that is given for another number of ranks is ignored.
void hy_decompose(hy_decomposition *decomposition, const hy_decomposing *request, hy_arena *arena);

int hy_ranks_on_node(const int *nodes, int ranks); // every node has a multiple of so many
