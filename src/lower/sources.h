// The keys `file`, `dataset`, `select`, `slice`, `decode`, `gaps` and `align` of an array.
#pragma once

#include "lower/formula/symbols.h"

// Looks into the file for the array's shape, type and units. `sized_by` is the key that gave it a shape
// already, or NULL.
void hy_take_from_file(hy_builder *b, const hy_symbol *symbol, hy_array *array, const hy_entry *sized_by);
bool hy_aligns_by_position(hy_builder *b, const hy_section *section);
bool hy_is_selector(const hy_entry *entry); // a key `select.DIMENSION`
