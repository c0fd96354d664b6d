// Samples the middle plane of a field for its picture.
#pragma once

#include "store/store.h"

// If it cannot be written, that is a warning where the output has the field, and otherwise goes to `lost`.
void hy_picture_save(hy_store *store, const hy_local_array *field, hy_error *lost);
