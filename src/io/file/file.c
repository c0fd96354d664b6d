#include "io/file/file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <linux/limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

static void fail(const hy_file *file, const char *verb, int cause) {
    hy_fail(file->error, HY_FAILED, "cannot %s '%s': %s", verb, file->path,
            cause ? strerror(cause) : "it is cut short");
}

hy_file hy_file_open(const char *path, hy_file_mode mode, hy_error *error) {
    static const int flags[] = {O_RDONLY, O_RDWR, O_RDWR | O_CREAT | O_TRUNC};
    hy_file file = {path, error};
    if (!hy_ok(error)) return file;
    file.descriptor = open(path, flags[mode] | O_CLOEXEC, 0666);
    file.is_open = file.descriptor >= 0;
    if (!file.is_open) fail(&file, "open", errno);
    return file;
}

hy_file hy_file_open_unnamed(hy_arena *arena, const char *beside, hy_error *error) {
    const char *folder = getenv("TMPDIR");
    char *path = beside ? hy_arena_print(arena, "%s.XXXXXX", beside)
                        : hy_arena_print(arena, "%s/hyapp-XXXXXX", folder && *folder ? folder : "/tmp");
    hy_file file = {path, error, .descriptor = mkostemp(path, O_CLOEXEC)};
    file.is_open = file.descriptor >= 0;
    if (file.is_open)
        unlink(path);
    else
        fail(&file, "create", errno);
    return file;
}

int64_t hy_file_size(const hy_file *file) {
    struct stat status;
    return file->is_open && fstat(file->descriptor, &status) == 0 ? status.st_size : 0;
}

// What fails here is what the file system cannot store, so the model has none of it either.
bool hy_take_permissions(int descriptor, const char *model, mode_t more) {
    static const char acl_name[] = "system.posix_acl_access";
    struct stat status;
    if (stat(model, &status) != 0) return false;
    char acl[XATTR_SIZE_MAX];
    ssize_t bytes = getxattr(model, acl_name, acl, sizeof acl);
    if (bytes > 0)
        fsetxattr(descriptor, acl_name, acl, (size_t)bytes, 0);
    else
        fremovexattr(descriptor, acl_name);
    // The rights of one group must not go to another.
    if (fchown(descriptor, (uid_t)-1, status.st_gid) != 0)
        status.st_mode &= ~(mode_t)S_IRWXG | (status.st_mode & S_IRWXO) << 3;
    fchmod(descriptor, (status.st_mode & ACCESSPERMS) | more);
    return true;
}

// Not posix_fallocate: where a file system cannot reserve, that writes to every block instead.
int hy_reserve_bytes(int descriptor, int64_t offset, int64_t bytes) {
    if (TEMP_FAILURE_RETRY(fallocate(descriptor, 0, offset, bytes)) == 0) return 0;
    if (errno != EOPNOTSUPP && errno != ENOSYS) return errno;
    bool long_enough = lseek(descriptor, 0, SEEK_END) >= offset + bytes;
    return long_enough || ftruncate(descriptor, offset + bytes) == 0 ? 0 : errno;
}

void hy_file_reserve(const hy_file *file, int64_t offset, int64_t bytes) {
    int cause = hy_ok(file->error) ? hy_reserve_bytes(file->descriptor, offset, bytes) : 0;
    if (cause) fail(file, "make room in", cause);
}

void hy_file_read(const hy_file *file, int64_t offset, void *data, int64_t bytes) {
    for (int64_t done = 0, count; done < bytes && hy_ok(file->error); done += count) {
        count = TEMP_FAILURE_RETRY(
            pread(file->descriptor, (char *)data + done, (size_t)(bytes - done), offset + done));
        if (count <= 0) fail(file, "read", count ? errno : 0);
    }
}

void hy_file_write(const hy_file *file, int64_t offset, const void *data, int64_t bytes) {
    for (int64_t done = 0, count; done < bytes && hy_ok(file->error); done += count) {
        count = TEMP_FAILURE_RETRY(
            pwrite(file->descriptor, (const char *)data + done, (size_t)(bytes - done), offset + done));
        if (count <= 0) fail(file, "write", count ? errno : ENOSPC);
    }
}

// The sync reports any error.
void hy_file_begin_sync(const hy_file *file, int64_t offset, int64_t bytes) {
    if (hy_ok(file->error)) sync_file_range(file->descriptor, offset, bytes, SYNC_FILE_RANGE_WRITE);
}

void hy_file_copy(const hy_file *from, const hy_file *to) {
    enum { BLOCK_BYTES = 8 << 20 };
    char *block = hy_allocate(BLOCK_BYTES, 1);
    for (int64_t at = 0, end = hy_file_size(from); at < end && hy_ok(to->error); at += BLOCK_BYTES) {
        hy_file_read(from, at, block, HY_MIN(end - at, BLOCK_BYTES));
        hy_file_write(to, at, block, HY_MIN(end - at, BLOCK_BYTES));
    }
    free(block);
    hy_file_sync(to);
}

bool hy_file_is_named(const hy_file *file) {
    struct stat held, named;
    return file->is_open && fstat(file->descriptor, &held) == 0 && stat(file->path, &named) == 0 &&
           held.st_dev == named.st_dev && held.st_ino == named.st_ino;
}

void hy_file_sync(const hy_file *file) {
    if (file->is_open && hy_ok(file->error) && fdatasync(file->descriptor) != 0) fail(file, "write", errno);
}

void hy_file_close(hy_file *file) {
    if (file->is_open && close(file->descriptor) != 0) fail(file, "write", errno);
    file->is_open = false;
}

void hy_file_replace(const char *from, const char *to, hy_error *error) {
    if (!hy_ok(error)) return;
    if (rename(from, to) != 0)
        hy_fail(error, HY_FAILED, "cannot rename '%s' to '%s': %s", from, to, strerror(errno));
    char *copy = strdup(to);
    int folder = copy ? open(dirname(copy), O_RDONLY | O_CLOEXEC) : -1;
    free(copy);
    if (folder < 0) return;
    fsync(folder); // not every file system can
    close(folder);
}

void hy_write_start(hy_write *write, const hy_file *file, int64_t offset, void *data, int64_t bytes) {
    if (!hy_ok(file->error)) return;
    *write = (hy_write){file,
                        {.aio_fildes = file->descriptor,
                         .aio_offset = offset,
                         .aio_buf = data,
                         .aio_nbytes = (size_t)bytes,
                         .aio_sigevent.sigev_notify = SIGEV_NONE}};
    if (aio_write(&write->request) == 0) return;
    fail(file, "write", errno);
    write->file = NULL;
}

void hy_write_finish(hy_write *write) {
    if (!write->file) return;
    struct aiocb *request = &write->request;
    while (aio_error(request) == EINPROGRESS) aio_suspend((const struct aiocb *[]){request}, 1, NULL);
    // Writing what is left either completes a short write or finds its cause.
    int64_t done = aio_return(request);
    if (done < 0) done = 0;
    hy_file_write(write->file, request->aio_offset + done, (const char *)request->aio_buf + done,
                  (int64_t)request->aio_nbytes - done);
    write->file = NULL;
}
