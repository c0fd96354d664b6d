#include "io/storage.h"

#include "base/memory.h"
#include "io/mapping.h"
#include "io/source.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

enum { MOST_VIRTUAL_LEVELS = 64 };

typedef struct {
    const hy_source *source;
    hy_text *files;
    hy_error *error;
    int level; // of virtual datasets followed
} search;

static bool check_dataset(const search *s, hid_t dataset, const hy_bounds *wanted);

static void note_file(hy_text *files, const char *path) { hy_text_append(files, path, strlen(path) + 1); }

// HDF5's type for this callback lets it change the flags.
// NOLINTBEGIN(readability-non-const-parameter)
static herr_t note_link(const char *holder, const char *group, const char *target_file, const char *target,
                        unsigned *flags, hid_t access, void *files) {
    (void)group, (void)target_file, (void)target, (void)flags, (void)access;
    note_file(files, holder);
    return 0;
}
// NOLINTEND(readability-non-const-parameter)

// Notes the file of each external link on the way, and the one that holds the dataset.
static hid_t open_noting_files(const search *s, hid_t file, const char *name) {
    HY_HANDLE access = H5Pcreate(H5P_DATASET_ACCESS);
    H5Pset_elink_cb(access, note_link, s->files);
    hid_t dataset = H5Dopen2(file, name, access);
    char path[PATH_MAX];
    if (H5Fget_name(dataset, path, sizeof path) > 0) note_file(s->files, path);
    return dataset;
}

static bool check_filters(const search *s, hid_t creation) {
    for (int i = 0; i < H5Pget_nfilters(creation); i++) {
        char name[64] = "";
        H5Z_filter_t filter =
            H5Pget_filter2(creation, (unsigned)i, NULL, NULL, NULL, sizeof name, name, NULL);
        if (H5Zfilter_avail(filter) > 0) continue;
        return hy_source_refuse(
            s->source, s->error,
            "needs HDF5 filter %d (%s), which is not installed; set HDF5_PLUGIN_PATH to the "
            "folder of its plugin, or store the data with gzip",
            filter, name[0] ? name : "unnamed");
    }
    return true;
}

static hy_range bytes_within(hid_t dataset, const hy_bounds *bounds) {
    HY_HANDLE type = H5Dget_type(dataset);
    hsize_t extent[H5S_MAX_RANK], first = 0, last = 0, size = H5Tget_size(type);
    hy_dataset_extent(dataset, extent);
    for (int axis = 0; axis < bounds->rank; axis++) {
        first = first * extent[axis] + bounds->low[axis];
        last = last * extent[axis] + bounds->high[axis];
    }
    return (hy_range){(int64_t)(first * size), (int64_t)((last + 1) * size)};
}

// HDF5 reads past the end of a raw file as zeros.
static bool check_raw_files(const search *s, hid_t dataset, hid_t creation, hy_range wanted) {
    char prefix[PATH_MAX] = ""; // from HDF5_EXTFILE_PREFIX
    HY_HANDLE access = H5Dget_access_plist(dataset);
    H5Pget_efile_prefix(access, prefix, sizeof prefix - 1);
    hy_range held = {0};
    for (int i = 0; held.end < wanted.end && i < H5Pget_external_count(creation); i++) {
        char name[PATH_MAX] = "", path[2 * PATH_MAX];
        off_t offset = 0;
        hsize_t bytes = 0;
        struct stat status;
        H5Pget_external(creation, (unsigned)i, sizeof name - 1, name, &offset, &bytes);
        bool prefixed = prefix[0] && name[0] != '/';
        snprintf(path, sizeof path, "%s%s%s", prefixed ? prefix : "", prefixed ? "/" : "", name);
        held = (hy_range){held.end, held.end + (int64_t)HY_MIN(bytes, (hsize_t)(wanted.end - held.end))};
        if (held.end > wanted.first &&
            (stat(path, &status) != 0 || status.st_size < offset + hy_range_length(held)))
            return hy_source_refuse(s->source, s->error,
                                    "keeps its values in '%s', which is missing or cut short", path);
        note_file(s->files, path);
    }
    return true;
}

// HDF5 reads a missing source as fill values, without a word, and follows a circle until it crashes.
static bool check_mapping(const search *s, const hy_mapping *mapping, const hy_bounds *wanted) {
    if (s->level == MOST_VIRTUAL_LEVELS)
        return hy_source_refuse(s->source, s->error,
                                "is virtual, and its sources go round in a circle, or deeper than %d",
                                MOST_VIRTUAL_LEVELS);
    search deeper = {s->source, s->files, s->error, s->level + 1};
    for (int block = 0;; block++) {
        hy_mapped_names names = hy_mapping_names(mapping, block);
        HY_HANDLE file = hy_mapping_open_file(mapping, names.file);
        HY_HANDLE mapped = open_noting_files(s, file, names.dataset);
        if (mapped < 0)
            return names.numbered ||
                   hy_source_refuse(
                       s->source, s->error,
                       "is virtual, and its source '%s' in '%s' cannot be opened; put that back, "
                       "or slice around it",
                       names.dataset, names.file);
        hy_bounds behind;
        if (hy_mapping_project(mapping, wanted, mapped, &behind) && !check_dataset(&deeper, mapped, &behind))
            return false;
        if (!names.numbered) return true;
    }
}

static bool check_dataset(const search *s, hid_t dataset, const hy_bounds *wanted) {
    HY_HANDLE creation = H5Dget_create_plist(dataset);
    if (H5Pget_layout(creation) != H5D_VIRTUAL)
        return check_filters(s, creation) &&
               check_raw_files(s, dataset, creation, bytes_within(dataset, wanted));
    size_t count = 0;
    H5Pget_virtual_count(creation, &count);
    for (hy_mapping mapping = {dataset, creation}; mapping.index < count; mapping.index++)
        if (hy_mapping_touches(&mapping, wanted) && !check_mapping(s, &mapping, wanted)) return false;
    return true;
}

bool hy_storage_check(const hy_source *source, hid_t file, const hy_selection *selection, hy_text *files,
                      hy_error *error) {
    search s = {source, files, error};
    hy_bounds wanted = {selection->rank};
    for (int axis = 0; axis < selection->rank; axis++) {
        hy_stride along = selection->along[axis];
        wanted.low[axis] = (hsize_t)HY_MIN(along.start, hy_stride_last(along));
        wanted.high[axis] = (hsize_t)HY_MAX(along.start, hy_stride_last(along));
    }
    HY_HANDLE dataset = open_noting_files(&s, file, source->dataset);
    return check_dataset(&s, dataset, &wanted);
}
