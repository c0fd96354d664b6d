// The files that a run reads, and how each looked at its start.
#pragma once

#include "base/hash.h"
#include "base/names.h"

typedef struct {
    int64_t size, seconds, nanoseconds; // and the time of its last change
} hy_stamp;

typedef struct {
    hy_stamp stamp;
    const char *named; // the config's name for it, or for the file that leads to it
    bool linked;
} hy_manifest_entry;

// Start from (hy_manifest){.arena = arena}.
typedef struct {
    hy_arena *arena;
    HY_LIST(const char *) paths;
    HY_LIST(hy_manifest_entry) entries; // one for each path
    hy_names known;
} hy_manifest;

// Adds a file that the config names, and those that hy_input_files gives for it.
void hy_manifest_add(hy_manifest *manifest, const char *named, const hy_text *files);

// The first file that has changed since, of those behind `named`, or of all if that is NULL; or NULL.
const char *hy_manifest_find_changed(const hy_manifest *manifest, const char *named);

typedef enum {
    HY_BY_CONTENTS,       // of named files of up to 256 MiB; the others count by their stamps
    HY_BY_NAMED_CONTENTS, // the same, without the linked files
    HY_BY_STAMPS,
} hy_evidence;

// Tells whether a checkpoint belongs to these formulas and inputs.
hy_hash hy_manifest_fingerprint(const hy_manifest *manifest, const char *formulas, hy_evidence evidence);
