// STEM.failed.h5: what a run had computed when it failed.
#pragma once

#include "store/store.h"

// After an agreed error. If that keeps the work, writes the file and names it in the message.
void hy_failure_save(hy_store *store);
