// Moves a box of a field for each rank, between that rank and the owners of its cells.
#pragma once

#include "array/arrays.h"

// Each rank fetches its box from the owners, or gives it back; then no two may overlap. `holder` is the
// device if `own` lies in its memory, and NULL for the host's.
void hy_boxes_fetch(hy_arrays *arrays, const hy_darray *field, hy_wanted wanted, hy_view own,
                    hy_device *holder);
void hy_boxes_give_back(hy_arrays *arrays, const hy_darray *field, hy_wanted wanted, hy_view own,
                        hy_device *holder);
