// What a stage that a checkpoint interrupts has accumulated so far, as named records. Only rank 0 has any.
#pragma once

#include "base/memory.h"
#include "base/text.h"

typedef struct {
    char name[32];
    int64_t bytes;
} hy_partial;

typedef struct {
    hy_text data; // of all records, in their order
    hy_arena arena;
    HY_LIST(hy_partial) records;
    size_t taken; // of data that has no names, as in the checkpoints of 0.3.0 and before
} hy_partials;

typedef struct {
    const char *data;
    int64_t bytes;
} hy_saved;

// Nothing here is collective. Bytes with the name of the latest record extend that.
void hy_partials_add(hy_partials *partials, const char *name, const void *data, int64_t bytes);
void hy_partials_name(hy_partials *partials, const char *name, int64_t bytes); // the next of the data
// Empty if there is no such record. Without names, it is the next so many `bytes`, or all that are left.
hy_saved hy_partials_take(hy_partials *partials, const char *name, int64_t bytes);
int64_t hy_partials_left(const hy_partials *partials);
void hy_partials_free(hy_partials *partials);
