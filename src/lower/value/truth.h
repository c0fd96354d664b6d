// NaN where a truth is wanted. In a formula it is true, as in NumPy. But it marks missing data, so it must
// not select a cell, nor be counted as one.
#pragma once

#include "lower/graph/types.h"

bool hy_may_be_nan(const hy_graph *g, int node);

// True where the condition holds whatever each NaN under its `and`, `or` and `not` stands for.
hy_value hy_surely_true(hy_graph *g, hy_span at, hy_value condition);

// hy_note_change, if the node reads an input that has missing values.
void hy_note_missing_truths(hy_graph *g, hy_span at, int node, const char *change);
