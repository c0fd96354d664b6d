// Auxiliary coordinates: those that an input's `coordinates` attribute names, such as the latitudes of a
// curved grid or the time of a scan. The variables that its `grid_mapping` names go the same way.
#pragma once

#include "io/write/origins.h"

// Copies them from an array's origin, as NAME_2, NAME_3, ... if their name is taken. The array must have its
// dimensions already.
void hy_auxiliaries_attach(const hy_origins *origins, const hy_origin *origin);
// Gives the copy of an array's coordinates their bounds.
void hy_auxiliaries_bound(hy_writer *writer, const hy_coordinates *coordinates, hid_t copy, hid_t array);
