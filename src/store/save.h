// What goes into the output.
#pragma once

#include "store/store.h"

bool hy_save_places(hy_store *store); // reserves the disk space of every saved array that is not compressed
bool hy_save_all(hy_store *store);    // the fields, the results that have values, and the record of the run

// By array, whether it has values. Not collective.
bool *hy_find_computed(const hy_store *store, hy_arena *arena);
