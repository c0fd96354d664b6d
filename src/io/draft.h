// A small file that appears whole or not at all: written under another name, then renamed.
#pragma once

#include "base/text.h"

#include <stdio.h>

typedef struct {
    const char *path;
    hy_text temporary;
    FILE *stream;
} hy_draft;

bool hy_draft_open(hy_draft *draft, const char *path, hy_error *error);
// Gives the file its name if it is `complete` and every write succeeded; else removes it and fails with
// errno.
bool hy_draft_finish(hy_draft *draft, bool complete, hy_error *error);
