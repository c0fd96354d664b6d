// OUTPUT.ckpt: all that a run needs to go on, on any number of ranks and either device.
#pragma once

#include "store/store.h"

// Replaces the last one only when it is whole.
void hy_checkpoint_write(hy_store *store);
// Loads the fields and the progress, and rolls OUTPUT.part back. Refuses a damaged or foreign one.
bool hy_checkpoint_read(hy_store *store);

// On rank 0, instead of a run. Takes the progress over and fails as a resume would, but reads no fields and
// changes no file. False if there is no checkpoint.
bool hy_checkpoint_inspect(hy_store *store);

int64_t hy_checkpoint_bytes(const hy_program *program); // roughly
