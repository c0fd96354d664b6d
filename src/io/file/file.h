// Plain bytes at known places in a file that several ranks have open. Errors are sticky.
#pragma once

#include "base/memory.h"

#include <aio.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct {
    const char *path;
    hy_error *error;
    bool is_open;
    int descriptor;
} hy_file;

typedef enum { HY_FILE_READ, HY_FILE_UPDATE, HY_FILE_CREATE } hy_file_mode;

hy_file hy_file_open(const char *path, hy_file_mode mode, hy_error *error);
// A new file that has no name, and so ends with its process. It lies beside a path, or with NULL in TMPDIR.
hy_file hy_file_open_unnamed(hy_arena *arena, const char *beside, hy_error *error);
int64_t hy_file_size(const hy_file *file);
void hy_file_reserve(const hy_file *file, int64_t offset, int64_t bytes);
void hy_file_read(const hy_file *file, int64_t offset, void *data, int64_t bytes);
void hy_file_write(const hy_file *file, int64_t offset, const void *data, int64_t bytes);
// Sends written bytes on their way to the disk, so that a later sync has less to wait for.
void hy_file_begin_sync(const hy_file *file, int64_t offset, int64_t bytes);
void hy_file_copy(const hy_file *from, const hy_file *to); // durably
// These three also accept a file that is not open.
bool hy_file_is_named(const hy_file *file); // its path still leads to it
void hy_file_sync(const hy_file *file);
void hy_file_close(hy_file *file);

// Gives a file the group, ACL and mode of the one at `model`, with the bits of `more`. False if there is
// none.
bool hy_take_permissions(int descriptor, const char *model, mode_t more);

// Reserves disk space where that can be done, and lengthens the file in any case. Gives 0 or an errno.
int hy_reserve_bytes(int descriptor, int64_t offset, int64_t bytes);

// Renames durably.
void hy_file_replace(const char *from, const char *to, hy_error *error);

// A write in the background. A zeroed one counts as finished.
typedef struct {
    const hy_file *file;
    struct aiocb request;
} hy_write;

void hy_write_start(hy_write *write, const hy_file *file, int64_t offset, void *data, int64_t bytes);
void hy_write_finish(hy_write *write);
