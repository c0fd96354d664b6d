#include "array/partials.h"

#include <stdio.h>
#include <string.h>

void hy_partials_name(hy_partials *partials, const char *name, int64_t bytes) {
    const int last = partials->records.count - 1;
    if (last < 0 || strcmp(partials->records.at[last].name, name) != 0) {
        hy_partial record = {0};
        snprintf(record.name, sizeof record.name, "%s", name);
        HY_APPEND(&partials->arena, partials->records, record);
    }
    partials->records.at[partials->records.count - 1].bytes += bytes;
}

void hy_partials_add(hy_partials *partials, const char *name, const void *data, int64_t bytes) {
    if (!bytes) return;
    hy_partials_name(partials, name, bytes);
    hy_text_append(&partials->data, data, (size_t)bytes);
}

int64_t hy_partials_left(const hy_partials *partials) {
    return (int64_t)(partials->data.length - partials->taken);
}

hy_saved hy_partials_take(hy_partials *partials, const char *name, int64_t bytes) {
    if (!hy_partials_left(partials)) return (hy_saved){0};
    const char *data = partials->data.data + partials->taken;
    HY_EACH (record, partials->records) {
        if (!strcmp(record->name, name)) return (hy_saved){data, record->bytes};
        data += record->bytes;
    }
    if (partials->records.count) return (hy_saved){0};
    bytes = HY_MIN(bytes, hy_partials_left(partials));
    partials->taken += (size_t)bytes;
    return (hy_saved){data, bytes};
}

void hy_partials_free(hy_partials *partials) {
    hy_text_free(&partials->data);
    hy_arena_free(&partials->arena);
    *partials = (hy_partials){0};
}
