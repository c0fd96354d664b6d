// Finds a value or a range among the coordinates of one axis.
#pragma once

#include "grid/source.h"

// Times are compared as moments, and other coordinates as they are.
typedef struct {
    hy_source *source;
    const hy_selector *selector;
    hy_selected *kept;
    hy_source_info *info;
    hy_error *error;
    hy_arena arena;
    hy_axis_values axis;
    bool is_time;
    hy_time_units clock;
    long double *positions, usual; // and their median step
    hy_period bounds[2];           // the earlier one first
    hy_period wanted;              // for numbers, its end belongs to it
} hy_search;

// Fills in `kept`, and for longitudes the seam of the source. Refuses what lies well beyond the data.
bool hy_search_indices(hy_search *s);
