// What an existing file is: an output, one that others have made from an output, or neither. So it tells
// whether a path may become the output.
#pragma once

#include "base/memory.h"
#include "base/text.h"

// A hash of the names of all objects and attributes in an open HDF5 file, and of the shapes. An output
// records it as this attribute of /hyapp, so that what others add later shows. So it must never change.
#define HY_INVENTORY "inventory"
hy_phrase hy_inventory_of(int64_t file);

// What ends "'PATH' exists and ..."; NULL if there is no file, or only an output that a run may replace.
const char *hy_output_obstacle(const char *path);

enum { HY_RECORD_BYTES = 64 << 10 };

// A text attribute of /hyapp; empty if there is none of under HY_RECORD_BYTES.
const char *hy_output_read_record(const char *path, const char *name, hy_arena *arena);
const char *hy_output_read_config(const char *path, hy_arena *arena); // NULL if the file has none
