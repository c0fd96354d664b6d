#include "io/paths.h"

#include "base/path.h"
#include "base/text.h"

#include <errno.h>
#include <libgen.h>
#include <string.h>
#include <unistd.h>

hy_paths hy_paths_of(hy_arena *arena, const char *output) {
    return (hy_paths){hy_arena_print(arena, "%s", output), hy_arena_print(arena, "%s.part", output),
                      hy_arena_print(arena, "%s.scratch", output), hy_arena_print(arena, "%s.ckpt", output),
                      hy_arena_print(arena, "%s.ckpt.new", output)};
}

hy_identity hy_identity_of(const char *path) {
    struct stat status;
    if (stat(path, &status) == 0) return (hy_identity){status.st_dev, status.st_ino, ""};
    hy_text copy = {0};
    hy_text_print(&copy, "%s", path);
    bool has_folder = stat(dirname(copy.data), &status) == 0;
    hy_text_free(&copy);
    return has_folder ? (hy_identity){status.st_dev, status.st_ino, hy_path_name(path)}
                      : (hy_identity){.name = path};
}

bool hy_identity_equal(hy_identity a, hy_identity b) {
    return a.inode == b.inode && a.device == b.device && !strcmp(a.name, b.name);
}

bool hy_path_check_folder(const char *path, hy_error *error) {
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

bool hy_refuse_to_resume(hy_error *error, const char *path, const char *fault) {
    return hy_fail(error, HY_REFUSED, "cannot resume: '%s' %s; run without --resume to start again", path,
                   fault);
}
