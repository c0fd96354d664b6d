// Tells whether a checkpoint belongs to a config and its inputs. Only rank 0 calls it.
#pragma once

#include "store/store.h"

// Of the inputs as they are at the first call, which also sets the store's `identity`.
hy_hash hy_fingerprint(hy_store *store);
// Why a checkpoint with this fingerprint and these records cannot be resumed; NULL if it can.
const char *hy_fingerprint_fault(hy_store *store, hy_hash found, const char *records);
// The same for one of 0.3.0 or earlier, with this version of the format.
const char *hy_old_fingerprint_fault(hy_store *store, int64_t version, hy_hash found);
