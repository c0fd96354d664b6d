// Whether a run may write all that it means to.
#pragma once

#include "store/dump.h"
#include "store/store.h"

// No file may replace the config, an input or the output. Without --force, none may replace a file of another
// kind. Changes nothing on disk.
bool hy_targets_check(hy_store *store, const hy_dump *dump, const char *config);
// As the run ends: another file may have taken the output's name.
bool hy_targets_check_again(hy_store *store);
