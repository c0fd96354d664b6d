// Whether a path may become the output.
#include "base/memory.h"
#include "io/attribute.h"
#include "io/output.h"

#include <errno.h>
#include <libgen.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool check_folder(const char *path, hy_error *error) {
    hy_text copy = {0};
    hy_text_print(&copy, "%s", path);
    const char *folder = dirname(copy.data);
    bool writable = access(folder, W_OK | X_OK) == 0;
    if (!writable && errno == ENOENT)
        hy_fail(error, HY_REFUSED, "cannot write '%s': there is no folder '%s'; create it first", path,
                folder);
    else if (!writable)
        hy_fail(error, HY_REFUSED, "cannot write '%s': %s", path, strerror(errno));
    hy_text_free(&copy);
    return writable;
}

static bool check_name(const char *path, const char *const *inputs, int input_count, hy_error *error) {
    struct stat status, input;
    if (stat(path, &status) != 0)
        return errno == ENOENT || hy_fail(error, HY_REFUSED, "cannot write '%s': %s", path, strerror(errno));
    if (!S_ISREG(status.st_mode))
        return hy_fail(error, HY_REFUSED, "cannot write '%s': it is a %s; name a file", path,
                       S_ISDIR(status.st_mode) ? "folder" : "pipe or device");
    for (int i = 0; i < input_count; i++)
        if (stat(inputs[i], &input) == 0 && input.st_dev == status.st_dev && input.st_ino == status.st_ino)
            return hy_fail(error, HY_REFUSED,
                           "writing '%s' would overwrite the input '%s'; choose another output", path,
                           inputs[i]);
    return true;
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

bool hy_output_check(const char *path, const char *const *inputs, int input_count, bool force,
                     hy_error *error) {
    if (!path[0] || path[strlen(path) - 1] == '/')
        return hy_fail(error, HY_REFUSED, "cannot write '%s': the output needs a file name", path);
    static const char *const endings[] = {"", ".part", ".ckpt", ".scratch"};
    bool allowed = check_folder(path, error);
    for (int i = 0; allowed && i < HY_COUNT(endings); i++) {
        hy_text name = {0};
        hy_text_print(&name, "%s%s", path, endings[i]);
        allowed = check_name(name.data, inputs, input_count, error);
        hy_text_free(&name);
    }
    return allowed && (force || check_replaceable(path, error));
}
