#include "io/storage.h"

#include "base/memory.h"
#include "io/source.h"

#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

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

static void note_file(hy_text *files, const char *path) { hy_text_append(files, path, strlen(path) + 1); }

static void note_holder(hy_text *files, hid_t dataset) {
    char path[PATH_MAX] = "";
    H5Fget_name(dataset, path, sizeof path);
    note_file(files, path);
}

// From the first to the last of the dataset's bytes that are selected.
static hy_range selected_bytes(hid_t dataset, const hy_selection *selection) {
    HY_HANDLE type = H5Dget_type(dataset);
    int64_t first = 0, last = 0, size = (int64_t)H5Tget_size(type);
    for (int axis = 0; axis < selection->rank; axis++) {
        hy_stride along = selection->along[axis];
        first = first * (int64_t)selection->extent[axis] + HY_MIN(along.start, hy_stride_last(along));
        last = last * (int64_t)selection->extent[axis] + HY_MAX(along.start, hy_stride_last(along));
    }
    return (hy_range){first * size, (last + 1) * size};
}

// HDF5 reads past the end of a raw file as zeros.
static bool check_raw_files(const hy_source *source, hid_t creation, hy_range wanted, hy_text *files,
                            hy_error *error) {
    if (getenv("HDF5_EXTFILE_PREFIX")) return true; // the files are wherever that says
    hy_range held = {0};
    for (int i = 0; held.end < wanted.end && i < H5Pget_external_count(creation); i++) {
        char path[PATH_MAX] = "";
        off_t offset = 0;
        hsize_t bytes = 0;
        struct stat status;
        H5Pget_external(creation, (unsigned)i, sizeof path - 1, path, &offset, &bytes);
        held = (hy_range){held.end, held.end + (int64_t)HY_MIN(bytes, (hsize_t)(wanted.end - held.end))};
        if (held.end > wanted.first &&
            (stat(path, &status) != 0 || status.st_size < offset + hy_range_length(held)))
            return hy_source_refuse(source, error, "keeps its values in '%s', which is missing or cut short",
                                    path);
        note_file(files, path);
    }
    return true;
}

static bool touches_selection(hid_t region, const hy_selection *selection) {
    hsize_t low[H5S_MAX_RANK], high[H5S_MAX_RANK];
    if (H5Sget_select_bounds(region, low, high) < 0) return true;
    for (int axis = 0; axis < selection->rank; axis++) {
        hy_stride along = selection->along[axis];
        int64_t last = hy_stride_last(along);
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
                           const hy_selection *selection, hy_text *files, hy_error *error) {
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
        note_holder(files, mapped);
        HY_HANDLE mapped_creation = H5Dget_create_plist(mapped);
        if (!check_filters(source, mapped_creation, error)) return false;
    }
    return true;
}

bool hy_storage_check(const hy_source *source, hid_t dataset, const hy_selection *selection, hy_text *files,
                      hy_error *error) {
    HY_HANDLE creation = H5Dget_create_plist(dataset);
    note_holder(files, dataset);
    if (H5Pget_layout(creation) == H5D_VIRTUAL)
        return check_mappings(source, dataset, creation, selection, files, error);
    return check_filters(source, creation, error) &&
           check_raw_files(source, creation, selected_bytes(dataset, selection), files, error);
}
