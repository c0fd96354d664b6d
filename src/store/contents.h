// What a checkpoint holds, under the user's names. Nothing here is collective.
//
// Only a reduce that is stopped between two tasks has values without a name. They are kept with a hash of its
// lowered code. A release that lowers it differently leaves them, and runs that reduce again from its start.
#pragma once

#include "store/records.h"
#include "store/store.h"

// The values of a field, which follow the records in the order of their list.
typedef struct {
    hy_local_array *field; // NULL if they are of no use any more
    int64_t cell_bytes, cells;
} hy_extent;

typedef HY_LIST(hy_extent) hy_extents;

hy_extents hy_contents_write(hy_store *store, hy_text *text, hy_arena *arena);

// Takes the state over, all but the extents' values. Gives what is wrong with the records, or NULL.
const char *hy_contents_read(hy_store *store, const char *text, hy_extents *extents, hy_arena *arena);
