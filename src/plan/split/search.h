// Finds the fastest way to cut a run's fields, by a model of its work and its exchanges.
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

// Those over fields, with a guess of how often each runs.
typedef void hy_sweep_visitor(void *context, const hy_sweep *sweep, double runs);
void hy_visit_sweeps(const hy_decomposing *request, hy_sweep_visitor *visit, void *context);

// Thinner blocks would be mostly padding and ghost cells.
static inline bool hy_is_worth_cutting(const hy_shape *shape, int axis, int64_t blocks) {
    return blocks == 1 || shape->length[axis] >= blocks * (axis == shape->axes - 1 ? 16 : 4);
}

typedef HY_LIST(hy_shape) hy_shapes;

typedef struct {
    hy_partition partition;
    double time;
} hy_estimate;

// Each node has `on_node` ranks.
hy_partition hy_search_split(const hy_decomposing *request, const hy_shapes *all, int on_node);
hy_estimate hy_search_brick(const hy_decomposing *request, const hy_partition *partition, int on_node);
