// A move says which cells go from which rank to which. It is a plan only: mover.h carries it out.
#pragma once

#include "grid/partition.h"

// Cells that go from one rank to another.
typedef struct {
    int peer;
    hy_box from, to; // as the sender numbers them, and as the receiver does
    bool is_stretch; // of memory, at both ends
} hy_route;

typedef HY_LIST(hy_route) hy_routes;

// One rank's part of it.
typedef struct {
    int64_t cell_bytes;
    bool is_list;      // its boxes have one axis, and count the entries of a list at each end
    hy_routes out, in; // both ends have the routes between them in the same order
    hy_routes own;     // within the rank
} hy_move;

// A box for each rank. What lies beyond a side comes from the other end of the axis.
typedef struct {
    const hy_box *boxes;
    // If given, only these want theirs. It may leave out other ranks whose boxes miss this rank's block.
    const hy_ints *ranks;
} hy_wanted;

// Nothing here is collective. This adds the routes that bring each rank its box from the owners.
void hy_move_add_boxes(hy_move *move, const hy_partition *partition, int rank, hy_wanted wanted,
                       hy_arena *arena);
void hy_move_reverse(hy_move *move); // then the cells go back to their owners
void hy_move_clear(hy_move *move);   // of its routes, whose memory it keeps
