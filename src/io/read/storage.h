// Where a dataset's values are stored, and whether they can be reached.
#pragma once

#include "base/error.h"
#include "grid/source.h"
#include "io/hdf5/hyperslab.h"
#include "io/read/decode.h"

// Refuses a dataset that needs a missing filter, or a file that is missing or too short. Appends to `files`
// the path of each file on the way to the selected values, with its NUL. For a virtual dataset, it also notes
// in `hyperslab` whether the sources have holes, in `decoder` their default fill value, and refuses sources
// that would be decoded differently.
bool hy_storage_check(const hy_source *source, hid_t file, hy_hyperslab *hyperslab, hy_decoder *decoder,
                      hy_text *files, hy_error *error);
