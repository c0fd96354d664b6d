#include "io/hdf5/chunk_cache.h"

#include "base/memory.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_CACHE_BYTES = 512 << 20, MOST_BUCKETS = 1048573 /* a prime */ };

int64_t hy_chunks_touched(hy_stride along, int64_t chunk) {
    return HY_MIN(along.count, llabs(hy_stride_last(along) / chunk - along.start / chunk) + 1);
}

hy_chunk_cache hy_chunk_cache_for(const hy_stored_chunks *chunking, const hy_hyperslab *hyperslab,
                                  int readers) {
    const hsize_t *chunk = chunking->lengths;
    hy_chunk_cache cache = {.chunk_rows = 1};

    // Take the first axis along which a chunk holds several selected indices. For each of those indices,
    // reading in C order crosses all the chunks along the later axes. That layer must stay in the cache.
    double chunk_bytes = (double)chunking->size, layer = 1, buckets = 2;
    bool within_layer = false, reads_two_layers = false;
    for (int axis = 0; axis < hyperslab->rank; axis++) {
        hy_stride along = hyperslab->along[axis];
        int64_t touched = hy_chunks_touched(along, (int64_t)chunk[axis]);
        chunk_bytes *= (double)chunk[axis];
        if (within_layer) {
            layer *= (double)touched;
            // HDF5 hashes a chunk by packing the bits of its coordinates, and evicts on a collision.
            buckets *= exp2(ceil(log2(ceil((double)hyperslab->extent[axis] / (double)chunk[axis]))));
        } else if (touched < along.count) {
            within_layer = true;
            // HDF5 reads upwards, so on a reversed axis it loads the next layer before it ends this one.
            reads_two_layers = along.step < 0 && touched > 1;
        }
    }

    cache.layer = (int64_t)layer;
    if (reads_two_layers) layer *= 2;
    bool filtered = chunking->is_read_whole, fits = layer * chunk_bytes <= chunking->most_bytes;
    cache.chunked = true;
    // Each reader is in a layer of its own, and different layers would collide in a small table.
    cache.buckets = (size_t)fmin(readers > 1 ? INFINITY : buckets + 1, MOST_BUCKETS);
    // Uncompressed chunks can do without a cache: HDF5 then reads just the parts asked for.
    cache.bytes = (size_t)readers * (size_t)(fits       ? layer * chunk_bytes
                                             : filtered ? fmax(chunk_bytes, chunking->most_bytes)
                                                        : 0);
    cache.thrashes = filtered && !fits && layer > 1;
    int rows = hyperslab->dataset_axis[0];
    if (filtered && rows >= 0)
        cache.chunk_rows = HY_MIN(hy_divide_up((int64_t)chunk[rows], llabs(hyperslab->along[rows].step)),
                                  hyperslab->along[rows].count);
    return cache;
}

hy_chunk_cache hy_chunk_cache_of(hid_t dataset, const hy_hyperslab *hyperslab, int readers) {
    HY_HANDLE creation = H5Dget_create_plist(dataset);
    HY_HANDLE type = H5Dget_type(dataset);
    hsize_t chunk[H5S_MAX_RANK];
    if (H5Pget_layout(creation) != H5D_CHUNKED || H5Pget_chunk(creation, H5S_MAX_RANK, chunk) < 0)
        return (hy_chunk_cache){.chunk_rows = 1};
    const hy_stored_chunks chunking = {chunk, H5Tget_size(type), H5Pget_nfilters(creation) > 0,
                                       MOST_CACHE_BYTES};
    return hy_chunk_cache_for(&chunking, hyperslab, readers);
}

hid_t hy_chunk_cache_properties(const hy_chunk_cache *cache) {
    hid_t access = H5Pcreate(H5P_DATASET_ACCESS);
    H5Pset_chunk_cache(access, cache->buckets, cache->bytes, 0 /* evict the least recently used */);
    return access;
}
