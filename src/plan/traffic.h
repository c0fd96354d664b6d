// A model of what halo exchanges cost, in units of the time that one byte of memory traffic takes.
#pragma once

#include "plan/card.h"
#include "plan/layout.h"

// Of any number of exchanges. The sums are by axis, for one cell of a face.
typedef struct {
    double bytes[HY_MAX_AXES];
    double fields[HY_MAX_AXES];
    double exchanges[HY_MAX_AXES];
    int depth[HY_MAX_AXES]; // the greatest
    unsigned periodic;
    bool corners;
} hy_traffic;

// Adds the halo of one array to an exchange, and then that exchange so many times to a sum.
void hy_traffic_add_halo(hy_traffic *exchange, const hy_array *array, const hy_halo_size *size);
void hy_traffic_add(hy_traffic *sum, const hy_traffic *exchange, double times);
hy_traffic hy_traffic_of_sweep(const hy_program *program, const hy_sweep *sweep); // if all axes were cut

double hy_link_time(const hy_card *card, bool between_nodes); // of a byte
// For the rank with the most neighbours. Slabs have `on_node` neighbouring ranks on each node.
double hy_traffic_time(const hy_traffic *traffic, const hy_partition *partition, int on_node,
                       const hy_card *card);
// What of that is left over if it may travel while a block's interior is computed, which all takes `work`.
double hy_traffic_wait(const hy_traffic *traffic, const hy_partition *partition, int on_node,
                       const hy_card *card, double work);

// Edges are launched apart from the interior only if they are a small part of the rows.
static inline bool hy_edges_are_thin(int64_t rows, int64_t in_edges) { return rows >= 9 * in_edges; }
