// Moves a box of a field for each rank, between that rank and the owners of its cells.
#pragma once

#include "array/arrays.h"

// Copies a field into one that is shared out otherwise, among as many ranks or others. Rank r of the source's
// ranks has the block `first + r` of the target, counting on around its ranks.
void hy_field_repartition(hy_arrays *arrays, const hy_local_array *source, const hy_local_array *target,
                          int first);

// Each rank fetches its box from the owners into the host's memory, or gives it back; then no two may
// overlap.
void hy_boxes_fetch(hy_arrays *arrays, const hy_local_array *field, hy_wanted wanted, hy_view own);
void hy_boxes_give_back(hy_arrays *arrays, const hy_local_array *field, hy_wanted wanted, hy_view own);
