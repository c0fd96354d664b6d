#include "grid/source.h"

#include <stdio.h>
#include <string.h>

void hy_source_reads_otherwise(hy_source_info *info, const char *reason) {
    char *all = info->reads_otherwise;
    size_t used = strlen(all);
    if (!strstr(all, reason))
        snprintf(all + used, sizeof info->reads_otherwise - used, "%s%s", used ? ". It " : "", reason);
}
