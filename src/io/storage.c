#include "io/storage.h"

#include "base/memory.h"
#include "io/source.h"

#include <libgen.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool check_filters(const hy_source *source, hid_t creation, hy_error *error) {
    for (int i = 0; i < H5Pget_nfilters(creation); i++) {
        char name[64] = "";
        H5Z_filter_t filter =
            H5Pget_filter2(creation, (unsigned)i, NULL, NULL, NULL, sizeof name, name, NULL);
        if (H5Zfilter_avail(filter) > 0) continue;
        return hy_source_refuse(
            source, error,
            "needs HDF5 filter %d (%s), which is not installed; set HDF5_PLUGIN_PATH to the "
            "folder of its plugin, or store the data with gzip",
            filter, name[0] ? name : "unnamed");
    }
    return true;
}

static bool touches_selection(hid_t region, const hy_selection *selection) {
    hsize_t low[H5S_MAX_RANK], high[H5S_MAX_RANK];
    if (H5Sget_select_bounds(region, low, high) < 0) return true;
    for (int axis = 0; axis < selection->rank; axis++) {
        hy_stride along = selection->along[axis];
        int64_t last = along.start + (along.count - 1) * along.step;
        if (high[axis] < (hsize_t)HY_MIN(along.start, last) || low[axis] > (hsize_t)HY_MAX(along.start, last))
            return false;
    }
    return true;
}

// Looks where HDF5 does: at an absolute name, then beside the virtual dataset and in the working folder.
static hid_t open_mapped_file(hid_t dataset, const char *name) {
    if (!strcmp(name, ".")) return H5Iget_file_id(dataset);
    hid_t file = name[0] == '/' ? H5Fopen(name, H5F_ACC_RDONLY, H5P_DEFAULT) : H5I_INVALID_HID;
    if (name[0] == '/') name = strrchr(name, '/') + 1;
    char holder[PATH_MAX] = "", resolved[PATH_MAX] = "";
    H5Fget_name(dataset, holder, sizeof holder);
    const char *real_folder = realpath(holder, resolved) ? dirname(resolved) : ".";
    const char *folders[] = {dirname(holder), ".", real_folder};
    for (int i = 0; file < 0 && i < HY_COUNT(folders); i++) {
        hy_text path = {0};
        hy_text_print(&path, "%s/%s", folders[i], name);
        file = H5Fopen(path.data, H5F_ACC_RDONLY, H5P_DEFAULT);
        hy_text_free(&path);
    }
    return file;
}

// HDF5 reads a missing source of a virtual dataset as fill values, without a word.
static bool check_mappings(const hy_source *source, hid_t dataset, hid_t creation,
                           const hy_selection *selection, hy_error *error) {
    size_t count = 0;
    if (getenv("HDF5_VDS_PREFIX")) return true; // the sources are wherever that says
    H5Pget_virtual_count(creation, &count);
    for (size_t i = 0; i < count; i++) {
        char file_name[PATH_MAX] = "", name[PATH_MAX] = "";
        H5Pget_virtual_filename(creation, i, file_name, sizeof file_name);
        H5Pget_virtual_dsetname(creation, i, name, sizeof name);
        HY_HANDLE region = H5Pget_virtual_vspace(creation, i);
        bool pattern = strchr(file_name, '%') || strchr(name, '%'); // stands for the files that exist
        if (pattern || !touches_selection(region, selection)) continue;
        HY_HANDLE file = open_mapped_file(dataset, file_name);
        HY_HANDLE mapped = H5Dopen2(file, name, H5P_DEFAULT);
        if (mapped < 0)
            return hy_source_refuse(
                source, error,
                "is virtual, and its source '%s' in '%s' cannot be opened; put that back, or "
                "slice around it",
                name, file_name);
        HY_HANDLE mapped_creation = H5Dget_create_plist(mapped);
        if (!check_filters(source, mapped_creation, error)) return false;
    }
    return true;
}

bool hy_storage_check(const hy_source *source, hid_t dataset, const hy_selection *selection,
                      hy_error *error) {
    HY_HANDLE creation = H5Dget_create_plist(dataset);
    if (H5Pget_layout(creation) == H5D_VIRTUAL)
        return check_mappings(source, dataset, creation, selection, error);
    return check_filters(source, creation, error);
}

enum { MOST_CACHE_BYTES = 512 << 20, MOST_CACHE_SLOTS = 1048573 /* a prime */ };

static int64_t chunks_touched(hy_stride along, int64_t chunk) {
    int64_t last = along.start + (along.count - 1) * along.step;
    return HY_MIN(along.count, llabs(last / chunk - along.start / chunk) + 1);
}

hy_chunking hy_storage_chunking(hid_t dataset, const hy_selection *selection) {
    HY_HANDLE creation = H5Dget_create_plist(dataset);
    HY_HANDLE type = H5Dget_type(dataset);
    hsize_t chunk[H5S_MAX_RANK];
    hy_chunking chunking = {.chunk_rows = 1};
    if (H5Pget_layout(creation) != H5D_CHUNKED || H5Pget_chunk(creation, H5S_MAX_RANK, chunk) < 0)
        return chunking;

    // A read in order keeps returning to one layer of chunks: those across the axes that follow the
    // first along which a chunk holds several of our indices.
    double chunk_bytes = (double)H5Tget_size(type), layer = 1, slots = 2;
    bool within_layer = false;
    for (int axis = 0; axis < selection->rank; axis++) {
        hy_stride along = selection->along[axis];
        int64_t touched = chunks_touched(along, (int64_t)chunk[axis]);
        chunk_bytes *= (double)chunk[axis];
        if (within_layer) {
            layer *= (double)touched;
            // HDF5 hashes a chunk by packing the bits of its coordinates, and evicts on a collision.
            slots *= exp2(ceil(log2(ceil((double)selection->extent[axis] / (double)chunk[axis]))));
        } else if (touched < along.count) {
            within_layer = true;
            if (along.step < 0 && touched > 1) layer = 2; // HDF5 meets the next layer before it ends this one
        }
    }

    bool filtered = H5Pget_nfilters(creation) > 0, fits = layer * chunk_bytes <= MOST_CACHE_BYTES;
    chunking.chunked = true;
    chunking.cache_slots = (size_t)fmin(slots + 1, MOST_CACHE_SLOTS);
    // Plain chunks that are not cached are read in just the parts asked for.
    chunking.cache_bytes = (size_t)(fits       ? layer * chunk_bytes
                                    : filtered ? fmax(chunk_bytes, MOST_CACHE_BYTES)
                                               : 0);
    chunking.thrashes = filtered && !fits && layer > 1;
    int rows = selection->dataset_axis[0];
    if (filtered && rows >= 0)
        chunking.chunk_rows = HY_MIN(hy_divide_up((int64_t)chunk[rows], llabs(selection->along[rows].step)),
                                     selection->along[rows].count);
    return chunking;
}
