// From the values and dates of `select` keys to indices.
#pragma once

#include "grid/source.h"

// Fills in the source's `selected` and `seam`. `info` takes the selector that is refused.
bool hy_selectors_resolve(hy_source *source, hy_source_info *info, hy_error *error);
