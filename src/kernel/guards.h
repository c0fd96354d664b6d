// A formula computes both sides of a choice. But what only a dear side uses is left out wherever no cell
// takes that side.
#pragma once

#include "ir/code.h"

typedef struct {
    int condition; // an earlier operation; 0 if there is no guard
    bool holds;    // its value where the operation is needed
} hy_guard;

hy_guard *hy_guards_of(const hy_code *code, hy_arena *arena); // by operation
