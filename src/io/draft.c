#include "io/draft.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool hy_draft_open(hy_draft *draft, const char *path, hy_error *error) {
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return hy_fail(error, HY_FAILED, "cannot write '%s': it is a folder, pipe or device", path);
    *draft = (hy_draft){.path = path};
    hy_text_print(&draft->temporary, "%s.%ld.part", path, (long)getpid());
    draft->stream = fopen(draft->temporary.data, "wbe");
    if (draft->stream) return true;
    hy_fail(error, HY_FAILED, "cannot write '%s': %s", path, strerror(errno));
    hy_text_free(&draft->temporary);
    return false;
}

bool hy_draft_finish(hy_draft *draft, bool complete, hy_error *error) {
    bool written = complete && !ferror(draft->stream);
    written = fclose(draft->stream) == 0 && written && rename(draft->temporary.data, draft->path) == 0;
    if (!written) {
        hy_fail(error, HY_FAILED, "cannot write '%s': %s", draft->path, strerror(errno));
        unlink(draft->temporary.data);
    }
    hy_text_free(&draft->temporary);
    return written;
}
