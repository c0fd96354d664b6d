// OUTPUT.part as a plain file: its lock, its bytes, and its last name.
#include "io/file.h"
#include "io/output_state.h"
#include "io/paths.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

static bool still_named(const hy_output *output) {
    struct stat held;
    return fstat(output->descriptor, &held) == 0 &&
           hy_identity_equal((hy_identity){held.st_dev, held.st_ino, ""}, hy_identity_of(output->part));
}

// The run that holds the lock may rename or remove the file between any two of our calls; then we try again.
static bool lock_part(hy_output *output) {
    for (int attempt = 0; attempt < 8; attempt++) {
        const int flags = O_RDWR | O_CLOEXEC | O_NOFOLLOW;
        output->descriptor = open(output->part, flags | O_CREAT | O_EXCL, 0666);
        output->created = output->descriptor >= 0;
        if (!output->created && errno == EEXIST) {
            output->descriptor = open(output->part, flags);
            if (output->descriptor < 0 && errno == ENOENT) continue;
        }
        if (output->descriptor < 0)
            return hy_fail(output->error, HY_REFUSED, "cannot write '%s': %s", output->part, strerror(errno));
        // Any other failure means a file system without locks, where we must do without.
        bool taken = flock(output->descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
        if (!taken && still_named(output)) return true;
        close(output->descriptor);
        output->descriptor = -1;
        if (taken) break;
    }
    return hy_fail(output->error, HY_REFUSED,
                   "another run is writing '%s'; wait for it, or choose another output", output->path);
}

hy_output *hy_output_claim(const char *path, hy_error *error) {
    if (!hy_ok(error)) return NULL;
    hy_output *output = hy_allocate(1, sizeof *output);
    *output = (hy_output){.error = error, .descriptor = -1, .file = H5I_INVALID_HID};
    hy_paths paths = hy_paths_of(&output->arena, path);
    output->path = paths.output;
    output->part = paths.part;
    if (lock_part(output)) return output;
    hy_output_close(output, true);
    return NULL;
}

static hy_file file_of(const hy_output *output) {
    return (hy_file){output->part, output->error, true, output->descriptor};
}

bool hy_part_read(hy_output *output, int64_t offset, void *bytes, size_t count) {
    hy_file file = file_of(output);
    hy_file_read(&file, offset, bytes, (int64_t)count);
    return hy_ok(output->error);
}

bool hy_part_write(hy_output *output, int64_t offset, const void *bytes, size_t count) {
    hy_file file = file_of(output);
    hy_file_write(&file, offset, bytes, (int64_t)count);
    return hy_ok(output->error);
}

void hy_output_publish(hy_output *output) {
    if (hy_ok(output->error) && !still_named(output))
        hy_fail(output->error, HY_FAILED, "'%s' was removed or replaced during the run", output->part);
    if (hy_ok(output->error)) output->phase = HY_OUTPUT_WHOLE;
    hy_file_replace(output->part, output->path, output->error);
}

void hy_part_release(hy_output *output, bool keep) {
    if (output->descriptor < 0) return;
    bool remove =
        output->phase == HY_OUTPUT_CLAIMED ? output->created : output->phase == HY_OUTPUT_BEGUN && !keep;
    if (remove && still_named(output)) unlink(output->part);
    close(output->descriptor);
}
