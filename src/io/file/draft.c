#include "io/file/draft.h"

#include "io/file/paths.h"

#include <errno.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

bool hy_draft_open(hy_draft *draft, const char *path, hy_error *error) {
    *draft = (hy_draft){0};
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode)) {
        hy_fail(error, HY_FAILED, "cannot write '%s': it is a folder, pipe or device", path);
        return false;
    }
    draft->path = hy_path_follow(&draft->arena, path);
    unsigned random; // process ids repeat among nodes
    if (getentropy(&random, sizeof random) == 0) {
        draft->temporary = hy_arena_print(&draft->arena, "%s.%08x.part", draft->path, random);
        draft->stream = fopen(draft->temporary, "wbxe");
    }
    if (draft->stream) {
        hy_take_permissions(fileno(draft->stream), draft->path, 0);
        return true;
    }
    hy_fail(error, HY_FAILED, "cannot write '%s': %s", path, strerror(errno));
    hy_arena_free(&draft->arena);
    return false;
}

bool hy_draft_finish(hy_draft *draft, bool complete, hy_error *error) {
    bool written = complete && !ferror(draft->stream);
    written = fclose(draft->stream) == 0 && written && rename(draft->temporary, draft->path) == 0;
    if (!written) {
        hy_fail(error, HY_FAILED, "cannot write '%s': %s", draft->path, strerror(errno));
        unlink(draft->temporary);
    }
    hy_arena_free(&draft->arena);
    return written;
}

bool hy_draft_copy(const hy_file *file, const char *path) {
    hy_draft draft;
    if (!hy_draft_open(&draft, path, file->error)) return false;
    if (access(path, F_OK) != 0) hy_take_permissions(fileno(draft.stream), file->path, 0);
    hy_file_copy(file, &(hy_file){draft.temporary, file->error, true, fileno(draft.stream)});
    return hy_draft_finish(&draft, hy_ok(file->error), file->error);
}

void hy_draft_move(const hy_file *file, const char *path) {
    if (rename(file->path, path) != 0 && hy_draft_copy(file, path)) unlink(file->path);
}
