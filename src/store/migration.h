// Checkpoints of formats 1 and 2, in the terms of format 3. Only rank 0 calls these.
#pragma once

#include "store/store.h"

// What the fingerprint starts with, before the files that `inputs` gets. NULL if the config is too new for
// that.
const char *hy_migration_text(const hy_program *program, hy_ints *inputs, hy_arena *arena);

// Replaces the state with records. False if it does not fit the config.
bool hy_migrate_state(const hy_store *store, int64_t version, hy_text *state, hy_arena *arena);
