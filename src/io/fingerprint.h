// Tells whether a checkpoint belongs to these formulas and inputs.
#pragma once

#include "base/hash.h"

// Files of up to 256 MiB count by their contents, and larger ones by their size and time of change.
hy_hash hy_fingerprint_of(const char *formulas, const char *const *files, int file_count);
