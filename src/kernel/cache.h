// Compiled kernels on disk, in $HYAPP_CACHE or the user's cache folder. There are no locks: an entry
// appears by a rename and carries a checksum. Whatever goes wrong is a miss.
#pragma once

#include "base/hash.h"

bool hy_cache_read(hy_hash key, hy_text *binary);
void hy_cache_write(hy_hash key, const hy_text *binary);
