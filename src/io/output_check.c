// Whether a path may become the output.
#include "io/attribute.h"
#include "io/output.h"
#include "io/paths.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool check_name(const char *path, hy_error *error) {
    struct stat status;
    if (stat(path, &status) != 0)
        return errno == ENOENT || hy_fail(error, HY_REFUSED, "cannot write '%s': %s", path, strerror(errno));
    return S_ISREG(status.st_mode) || hy_fail(error, HY_REFUSED, "cannot write '%s': it is a %s; name a file",
                                              path, S_ISDIR(status.st_mode) ? "folder" : "pipe or device");
}

static bool check_replaceable(const char *path, hy_error *error) {
    if (access(path, F_OK) != 0) return true;
    HY_HANDLE file = H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT);
    const char *obstacle = !hy_attribute_exists(file, "hyapp_version") ? "hyapp did not write it"
                           : access(path, W_OK) != 0                   ? "is write-protected"
                                                                       : NULL;
    return !obstacle ||
           hy_fail(error, HY_REFUSED, "'%s' exists and %s; choose another output, or replace it with --force",
                   path, obstacle);
}

bool hy_output_check(const char *path, bool force, hy_error *error) {
    if (!path[0] || path[strlen(path) - 1] == '/')
        return hy_fail(error, HY_REFUSED, "cannot write '%s': the output needs a file name", path);
    hy_arena arena = {0};
    hy_paths paths = hy_paths_of(&arena, path);
    const char *names[] = HY_ALL_PATHS(paths);
    bool allowed = hy_path_check_folder(path, error);
    for (int i = 0; allowed && i < HY_COUNT(names); i++) allowed = check_name(names[i], error);
    hy_arena_free(&arena);
    return allowed && (force || check_replaceable(path, error));
}
