// The arrays of the sweep being made, and the code that reaches their cells.
#pragma once

#include "ir/interval.h"
#include "lower/graph/graph.h"

typedef struct {
    hy_graph *g;
    hy_sweep *sweep;
    bool streams;
    hy_ints arguments; // nodes of the graph
    hy_intervals intervals;
    bool has_fault_words;
} hy_assembly;

hy_assembly hy_assembly_start(hy_graph *g, const hy_outcome *outcome); // over the cells of that

int hy_indexed_operand_for(hy_assembly *assembly, int array, hy_indexing indexing);

// Each adds to the sweep's code. An operation comes with its operands in that code.
int hy_assemble_load(hy_assembly *assembly, int array, hy_access access);
void hy_assemble_store(hy_assembly *assembly, int array, int value);
int hy_assemble_index(hy_assembly *assembly, hy_op index); // one that a shift has moved within at()
int hy_assemble_gather(hy_assembly *assembly, hy_op gather, int array);
int hy_assemble_check(hy_assembly *assembly, hy_op check, int array);
int hy_assemble_fit(hy_assembly *assembly, hy_op fit);
int hy_assemble_place(hy_assembly *assembly, hy_op place, int array, hy_indexing indexing);

int hy_fault_words(hy_assembly *assembly); // reserves them if no check has, and gives the first
void hy_assembly_finish(hy_assembly *assembly);
