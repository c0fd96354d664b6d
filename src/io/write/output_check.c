#include "io/write/output_check.h"

#include "base/hash.h"
#include "io/file/kind.h"
#include "io/hdf5/attribute.h"
#include "io/write/output.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static herr_t list_attribute(hid_t object, const char *name, const H5A_info_t *info, void *list) {
    (void)object, (void)info;
    if (strcmp(name, HY_INVENTORY) != 0) hy_text_print(list, " %s", name);
    return 0;
}

static herr_t list_object(hid_t file, const char *path, const H5L_info_t *link, void *list) {
    hy_text_print(list, "\n%s", path);
    if (link && link->type != H5L_TYPE_HARD) return 0;
    HY_HANDLE object = H5Oopen(file, path, H5P_DEFAULT);
    hsize_t extent[H5S_MAX_RANK];
    int rank = H5Iget_type(object) == H5I_DATASET ? hy_dataset_extent(object, extent) : 0;
    for (int axis = 0; axis < rank; axis++) hy_text_print(list, " %llu", (unsigned long long)extent[axis]);
    return H5Aiterate2(object, H5_INDEX_NAME, H5_ITER_INC, NULL, list_attribute, list);
}

hy_phrase hy_inventory_of(hid_t file) {
    hy_text list = {0};
    list_object(file, "/", NULL, &list);
    H5Lvisit(file, H5_INDEX_NAME, H5_ITER_INC, list_object, &list);
    hy_hash hash = hy_hash_of(list.data, list.length);
    hy_text_free(&list);
    return hy_hash_spell(hash);
}

// Dumps, and the outputs of releases up to 0.3.0, have no inventory.
static bool was_edited(hid_t file) {
    HY_HANDLE group = H5Gopen2(file, "hyapp", H5P_DEFAULT);
    hy_phrase recorded;
    return hy_attribute_read_text(group, HY_INVENTORY, recorded.text, sizeof recorded.text) &&
           strcmp(recorded.text, hy_inventory_of(file).text) != 0;
}

static bool check_name(const char *path, hy_error *error) {
    struct stat status;
    if (stat(path, &status) != 0)
        return errno == ENOENT || hy_fail(error, HY_REFUSED, "cannot write '%s': %s", path, strerror(errno));
    return S_ISREG(status.st_mode) || hy_fail(error, HY_REFUSED, "cannot write '%s': it is a %s; name a file",
                                              path, S_ISDIR(status.st_mode) ? "folder" : "pipe or device");
}

// xarray, CDO and NCO copy `hyapp_version` into what they make, so that alone proves nothing.
const char *hy_output_obstacle(const char *path) {
    if (access(path, F_OK) != 0) return NULL;
    if (!hy_kind_matches(path, HY_KIND_PART)) return "hyapp did not write it";
    HY_HANDLE file = hy_hdf5_open_to_read(path);
    return !hy_attribute_exists(file, "hyapp_version") ? "hyapp did not write it"
           : was_edited(file)                          ? "has been changed since hyapp wrote it"
           : access(path, W_OK) != 0                   ? "is write-protected"
                                                       : NULL;
}

static bool check_replaceable(const char *path, hy_error *error) {
    const char *obstacle = hy_output_obstacle(path);
    return !obstacle ||
           hy_fail(error, HY_REFUSED, "'%s' exists and %s; choose another output, or replace it with --force",
                   path, obstacle);
}

static bool check_working_files(const hy_paths *paths, hy_error *error) {
    if (!hy_kind_check(paths->owner, HY_KIND_OWNER, error)) return false;
    // If a run wrote either of these two, it wrote the other working files too, even if they are damaged.
    if (hy_kind_matches(paths->owner, HY_KIND_OWNER) || hy_kind_matches(paths->part, HY_KIND_PART))
        return true;
    return hy_kind_check(paths->part, HY_KIND_PART, error) &&
           hy_kind_check(paths->replacement, HY_KIND_PART, error) &&
           hy_kind_check(paths->scratch, HY_KIND_SCRATCH, error) &&
           hy_kind_check(paths->checkpoint, HY_KIND_CHECKPOINT, error) &&
           hy_kind_check(paths->checkpoint_draft, HY_KIND_CHECKPOINT, error);
}

bool hy_output_check(const hy_paths *paths, bool force, hy_error *error) {
    const char *path = paths->output, *names[] = HY_ALL_PATHS(*paths);
    if (!path[0] || path[strlen(path) - 1] == '/')
        return hy_fail(error, HY_REFUSED, "cannot write '%s': the output needs a file name", path);
    bool allowed = hy_path_check_folder(path, error);
    for (int i = 0; allowed && i < HY_COUNT(names); i++) allowed = check_name(names[i], error);
    return allowed && (force || (check_replaceable(path, error) && check_working_files(paths, error)));
}

const char *hy_output_read_record(const char *path, const char *name, hy_arena *arena) {
    HY_HANDLE file = hy_hdf5_open_to_read(path);
    HY_HANDLE group = H5Gopen2(file, "hyapp", H5P_DEFAULT);
    char *text = HY_NEW(arena, char, HY_RECORD_BYTES);
    hy_attribute_read_text(group, name, text, HY_RECORD_BYTES);
    return text;
}

const char *hy_output_read_config(const char *path, hy_arena *arena) {
    HY_HANDLE file = hy_hdf5_open_to_read(path);
    hy_text text = {0};
    const char *config = hy_dataset_read_text(file, "hyapp/config", &text)
                             ? hy_arena_string(arena, text.data, text.length)
                             : NULL;
    hy_text_free(&text);
    return config;
}
