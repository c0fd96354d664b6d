// Tells whether a checkpoint belongs to a config and its inputs. Only rank 0 calls it.
#pragma once

#include "store/store.h"

hy_hash hy_fingerprint(hy_store *store, int64_t version); // as that format takes it
// Why a checkpoint with this fingerprint cannot be resumed; NULL if it can.
const char *hy_fingerprint_fault(hy_store *store, int64_t version, hy_hash found);
