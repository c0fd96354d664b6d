// The chunk cache with which reading a hyperslab in C order decompresses each chunk once.
#pragma once

#include "io/hdf5/hyperslab.h"

typedef struct {
    bool chunked;
    size_t bytes, buckets; // the cache's size, and that of its hash table
    int64_t layer;         // the chunks that reading returns to
    bool thrashes;         // the compressed chunks that reading returns to do not fit
    int64_t chunk_rows;    // rows of the hyperslab that are compressed together; 1 without compression
} hy_chunk_cache;

int64_t hy_chunks_touched(hy_stride along, int64_t chunk);

// `readers` is how many have the dataset open at once, since HDF5 gives them one cache together.
hy_chunk_cache hy_chunk_cache_of(hid_t dataset, const hy_hyperslab *hyperslab, int readers);

// The same for the chunks of another format.
typedef struct {
    const hsize_t *lengths;
    size_t size; // of a cell
    bool is_read_whole;
    double most_bytes; // of the cache
} hy_stored_chunks;

hy_chunk_cache hy_chunk_cache_for(const hy_stored_chunks *chunking, const hy_hyperslab *hyperslab,
                                  int readers);

// Dataset access properties with that cache. The caller closes them.
hid_t hy_chunk_cache_properties(const hy_chunk_cache *cache);
