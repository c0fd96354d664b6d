// A copy of any box of a field, which each rank fetches from the owners, and may write back.
#pragma once

#include "array/arrays.h"

typedef struct {
    hy_arrays *arrays;
    hy_darray *field;
    hy_box *boxes; // by rank; they may go on around the end of an axis
    hy_ints near;  // the ranks whose boxes are up to date: this one, and those that reach its block
    char *memory;  // this rank's, dense
    int64_t capacity;
} hy_excerpt;

int64_t hy_excerpt_bytes(const hy_excerpt *excerpt, const hy_box *box); // not collective

// The memory grows if it must. Then these of the near ranks get their values.
void hy_excerpt_fetch(hy_excerpt *excerpt, const hy_ints *ranks);
void hy_excerpt_write_back(const hy_excerpt *excerpt); // no two ranks' boxes may overlap
