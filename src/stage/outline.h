// What --check prints: the arrays, the stages and the memory that a run would have.
#pragma once

#include "stage/state.h"

void hy_outline_print(const hy_run *run); // not collective
