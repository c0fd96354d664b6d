// Plans the move of a list of cells, which may lie anywhere in an array.
#pragma once

#include "device/pool.h"
#include "move/buffer.h"
#include "move/move.h"
#include "move/view.h"

typedef struct {
    int64_t cell;  // of the array, counted flat
    int64_t place; // in the memory of the rank that lists it
} hy_listed_cell;

typedef struct {
    hy_move move;               // from the owners to the ranks that list the cells
    hy_buffer places, owned;    // for the views at those two ends
    int64_t count, owned_count; // their entries
} hy_cell_list;

// The cells of this rank that have been asked for, in the order of the move. The caller frees them.
typedef struct {
    int64_t *cells;
    int64_t count;
} hy_requests;

// Not collective. For so many cells, taking the owners to have as many each.
void hy_cell_list_reserve(hy_cell_list *list, hy_pool *pool, int64_t count);

// Collective. Tells the owners which cells this rank lists, and fills in the move and `places`.
hy_requests hy_cell_list_route(hy_cell_list *list, hy_process *process, const hy_partition *partition,
                               const hy_listed_cell *cells, int64_t count);
