#pragma once

#include "ir/code.h"

// Roughly the instructions that one cell takes, loops counted out.
double hy_code_cost(const hy_code *code);

// The most 32-bit registers that its values fill at once, in the order written.
int hy_code_registers(const hy_code *code, hy_arena *arena);
double hy_code_cost_of(const hy_code *code, const bool *counted); // only some operations
