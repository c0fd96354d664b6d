// Derivatives of code. Every operation is a function of single numbers, so one table of partial derivatives
// serves both directions. The new nodes go into the same code, and the node 0 stands for a derivative of 0.
#pragma once

#include "ir/code.h"

enum { HY_NO_DERIVATIVE = -1 };

// Whether a small change in an operand can change a pure operation. Rounding and comparing pass none on.
bool hy_passes_change(const hy_code *code, int node, int operand);

// `change` times the partial derivative of a pure operation by one of its operands, in the operation's type.
// HY_NO_DERIVATIVE if the table lacks it.
int hy_chain(hy_code *code, int node, int operand, int change);

// These leave out zeros and factors of 1.
int hy_change_sum(hy_code *code, int a, int b);
int hy_change_times(hy_code *code, int change, int factor);

// Forward: the derivative of `value` by the node `leaf`. HY_NO_DERIVATIVE if the way leads through a loop.
int hy_derivative(hy_code *code, int value, int leaf);
