// OUTPUT.part as a plain file: its lock, its bytes, and its last name.
#include "io/output_state.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

static bool still_named(const hy_output *output) {
    struct stat held, named;
    return fstat(output->descriptor, &held) == 0 && stat(output->part, &named) == 0 &&
           held.st_dev == named.st_dev && held.st_ino == named.st_ino;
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
    hy_text part = {0};
    hy_text_print(&part, "%s.part", path);
    output->path = hy_output_keep(output, path);
    output->part = hy_output_keep(output, part.data);
    hy_text_free(&part);
    if (lock_part(output)) return output;
    hy_output_close(output, true);
    return NULL;
}

bool hy_part_read(hy_output *output, int64_t offset, void *bytes, size_t count) {
    for (size_t done = 0; done < count;) {
        ssize_t got = TEMP_FAILURE_RETRY(
            pread(output->descriptor, (char *)bytes + done, count - done, offset + (off_t)done));
        if (got <= 0)
            return hy_fail(output->error, HY_FAILED, "cannot read '%s': %s", output->part,
                           got ? strerror(errno) : "it was cut short");
        done += (size_t)got;
    }
    return true;
}

bool hy_part_write(hy_output *output, int64_t offset, const void *bytes, size_t count) {
    for (size_t done = 0; done < count;) {
        ssize_t put = TEMP_FAILURE_RETRY(
            pwrite(output->descriptor, (const char *)bytes + done, count - done, offset + (off_t)done));
        if (!hy_output_expect_system(output, put > 0)) return false;
        done += (size_t)put;
    }
    return true;
}

// Makes the rename outlast a power cut. Some file systems cannot, and the file is whole under either name.
static void sync_folder(hy_output *output) {
    int folder = open(dirname(hy_arena_string(&output->arena, output->path, strlen(output->path))),
                      O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0) return;
    fsync(folder);
    close(folder);
}

void hy_part_rename(hy_output *output) {
    if (!hy_output_expect_system(output, fsync(output->descriptor) == 0)) return;
    if (!still_named(output))
        hy_fail(output->error, HY_FAILED, "'%s' was removed or replaced during the run", output->part);
    else if (rename(output->part, output->path) != 0)
        hy_fail(output->error, HY_FAILED, "cannot rename '%s' to '%s': %s", output->part, output->path,
                strerror(errno));
    else {
        output->phase = HY_OUTPUT_PUBLISHED;
        sync_folder(output);
    }
}

void hy_part_release(hy_output *output, bool keep) {
    if (output->descriptor < 0) return;
    bool remove =
        output->phase == HY_OUTPUT_CLAIMED ? output->created : output->phase == HY_OUTPUT_BEGUN && !keep;
    if (remove && still_named(output)) unlink(output->part);
    close(output->descriptor);
}
