// A file that appears whole or not at all: written under another name, then renamed. A symbolic link is
// written through, and a file that is replaced passes on its permissions.
#pragma once

#include "base/memory.h"
#include "io/file/file.h"

#include <stdio.h>

typedef struct {
    hy_arena arena;
    const char *path, *temporary;
    FILE *stream;
} hy_draft;

bool hy_draft_open(hy_draft *draft, const char *path, hy_error *error);
// Gives the file its name if it is `complete` and every write succeeded; else removes it and fails with
// errno.
bool hy_draft_finish(hy_draft *draft, bool complete, hy_error *error);

bool hy_draft_copy(const hy_file *file, const char *path);
// Renames an open file, or copies it if `path` is on another file system.
void hy_draft_move(const hy_file *file, const char *path);
