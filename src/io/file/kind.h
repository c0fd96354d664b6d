// Recognizes the files that hyapp writes by their first bytes, also when a kill has left them unfinished.
#pragma once

#include "base/error.h"

typedef enum {
    HY_KIND_PART, // and an output
    HY_KIND_OWNER,
    HY_KIND_SCRATCH,
    HY_KIND_CHECKPOINT,
    HY_KIND_PICTURE,
    HY_KIND_PROBE_TEXT,
    HY_KIND_LOG,
    HY_KIND_KERNEL,
} hy_file_kind;

bool hy_file_holds_data(const char *path); // it is a plain file, and not empty
// False for a file that is missing or empty.
bool hy_kind_matches(const char *path, hy_file_kind kind);
// Refuses a file that holds anything else, and names --force.
bool hy_kind_check(const char *path, hy_file_kind kind, hy_error *error);
