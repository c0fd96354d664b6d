// How the cells of a shape are shared among ranks: a grid of blocks, even along each axis with the longer
// first. Slabs are cut along axis 0 only, and follow each other in the order of their ranks.
#pragma once

#include "base/memory.h"
#include "grid/box.h"

// Lines are cut at multiples of so many cells, so that a GPU's packs stay whole.
enum { HY_LINE_GRAIN = 4 };

typedef struct {
    hy_shape shape;
    int blocks[HY_MAX_AXES]; // along each axis; 0 if it is not cut, and then it has no ghost cells
    // Unless they are slabs:
    int on_node[HY_MAX_AXES];      // blocks that share a node
    int room[HY_MAX_AXES];         // for ghost cells on each side, along the axes after the first
    const int *rank_at, *place_of; // places count the blocks in C order; NULL if they are the ranks
    bool follows;                  // it holds frames of another shape, and has that one's blocks
    bool at_any_cell; // its lines are cut as that shape's only axis is, and not at multiples of the grain
} hy_partition;

hy_partition hy_partition_in_slabs(const hy_shape *shape, int ranks);

// Gives each node a brick of `on_node` blocks. `by_node` lists the ranks with those of a node together.
void hy_partition_place(hy_partition *partition, const int *by_node, hy_arena *arena);

static inline bool hy_partition_is_slabs(const hy_partition *partition) {
    return !partition->blocks[1] && !partition->blocks[2] && !partition->blocks[3];
}
int hy_partition_ranks(const hy_partition *partition);
hy_phrase hy_partition_spell(const hy_partition *partition); // as [run] split is written

hy_box hy_partition_block(const hy_partition *partition, int rank); // empty if there are ranks to spare
hy_shape hy_partition_largest(const hy_partition *partition);
int hy_partition_owner(const hy_partition *partition, const hy_box *box); // of its first cell

// Finds a few blocks among many, by halving the grid. Each part that has cells is visited, and then its
// halves if the visitor says so. They get copies of the `bound` as it left that. The rank is -1 for several
// blocks.
typedef bool hy_part_visitor(void *context, const hy_box *cells, int rank, hy_box *bound);
void hy_partition_search(const hy_partition *partition, hy_box bound, hy_part_visitor *visit, void *context);

// The ghost cells that something needs around each block.
typedef struct {
    int depth[HY_MAX_AXES]; // on both sides, since a reflecting boundary turns a read around
    unsigned periodic;      // a bit for each axis along which they go on beyond the sides
    bool corners;           // also those that lie outside the block along several axes
} hy_halo_size;

void hy_halo_widen(hy_halo_size *size, const hy_halo_size *other);
bool hy_halo_is_none(const hy_halo_size *size);
hy_box hy_block_with_halo(const hy_partition *partition, int rank, const hy_halo_size *size);
