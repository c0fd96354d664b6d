// What the machine has to offer a rank.
#pragma once

#include <stdint.h>

int64_t hy_host_free_bytes(void); // within the limits of a container or a batch job; 0 if unknown
int64_t hy_host_core_cache_bytes(void);
