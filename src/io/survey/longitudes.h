// Ranges of longitudes, which run eastward and may go round the globe.
#pragma once

#include "grid/source.h"

typedef enum {
    HY_ARC_PLAIN,  // the axis has the range as it is, or has none of it
    HY_ARC_TURNED, // it has it under other numbers, or on both sides of its ends
    HY_ARC_BROKEN, // the range leaves a regional axis at one end, and comes back at the other
} hy_arc;

// Makes `east` the bound's longitude to the east of `west`. If the range is turned, this gives its indices
// and the period of the axis.
hy_arc hy_longitudes_find(const hy_axis_values *axis, double west, double *east, hy_range *indices,
                          int64_t *period);
double hy_longitude_near(const hy_axis_values *axis, double value); // the same, as the axis would count it
