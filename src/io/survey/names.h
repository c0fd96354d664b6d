// The numbers in the names of files.
#pragma once

#include "base/memory.h"

// Sorts by name, with numbers compared as numbers: f9 comes before f10, and t0.25 before t0.5.
void hy_names_sort(const char **paths, int count);

// The number that each name has where they differ; or NULL if they differ in more than that. A date, as in
// 199006 or 19900621, gives its month or its day.
double *hy_numbers_in_names(const char *const *paths, int count, hy_arena *arena, bool *are_dates);
