// The files that a source's paths, braces and globs name.
#pragma once

#include "base/memory.h"
#include "grid/source.h"

typedef HY_LIST(const char *) hy_file_list;

bool hy_files_need_joining(const hy_source *source); // false for one plain path
bool hy_files_are_globbed(const hy_source *source);  // a path has `*`, `?` or `[`

// In the order in which lines and braces list them, and those of one glob by name. Refuses a path in braces
// or a glob that matches nothing, and a file that is named twice.
bool hy_files_list(const hy_source *source, hy_arena *arena, hy_file_list *files, hy_error *error);
