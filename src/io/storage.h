// How a dataset's values are stored: whether they can be reached, and what reading them in order takes.
#pragma once

#include "io/slice.h"

// Refuses a dataset that needs a filter or, within the selection, a source file that is not there.
bool hy_storage_check(const hy_source *source, hid_t dataset, const hy_selection *selection, hy_error *error);

typedef struct {
    bool chunked;
    size_t cache_bytes, cache_slots;
    bool thrashes;      // the cache cannot hold the compressed chunks that a read in order returns to
    int64_t chunk_rows; // as in hy_source_info
} hy_chunking;

hy_chunking hy_storage_chunking(hid_t dataset, const hy_selection *selection);
