// On a GPU, the tile of a sweep with computed indices. A thread takes a stack of cells along another axis
// than the last, and so does only once whatever does not depend on that axis.
#pragma once

#include "ir/program.h"

typedef struct {
    int items;        // the cells of a stack; 0 if threads take their cells along the lines instead
    int axis;         // that it lies along
    int columns;      // threads along the last axis
    int row_axis;     // that the rows of those lie along
    bool *transposed; // by operation, or NULL: the cells that a gather or a scatter takes follow each other
                      // along the stacks. So the threads of a tile trade them first, as in a transposition.
} hy_stack;

// `block` is the shape of a launch, and `items` what a thread would otherwise take.
hy_stack hy_stack_of(const hy_sweep *sweep, const hy_shape *block, int threads, int items, hy_arena *arena);
hy_shape hy_stack_tile(const hy_stack *stack, int axes, int threads);
