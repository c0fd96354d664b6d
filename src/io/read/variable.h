// A dataset in one file, of any format, and the reading of its values.
#pragma once

#include "io/hdf5/chunk_cache.h"
#include "io/hdf5/inflater.h"
#include "io/read/decode.h"
#include "io/read/open.h"

// It must not move while it is open.
typedef struct {
    const hy_source *source; // NULL once it is closed
    hid_t file, dataset;
    hy_foreign foreign;
    hy_hyperslab hyperslab;
    hy_decoder decoder;
    hy_chunk_cache cache;
    hy_inflater *inflater;
    bool has_begun;
} hy_variable;

// Selects every cell. Narrow the hyperslab, then prepare it. Close it even if this fails.
bool hy_variable_open(hy_variable *variable, const hy_source *source, bool with_coordinates,
                      hy_source_info *info, hy_error *error);
// Checks that the selected values can be reached, and fills in `info`, but for the shape. Appends to `files`
// the paths on the way to them, each with its NUL. `readers` is how many will have this dataset open at once,
// or 0 if this one will not read.
bool hy_variable_prepare(hy_variable *variable, int readers, hy_text *files, hy_source_info *info,
                         hy_error *error);

// What reading uses, from one variable to the next.
typedef struct {
    int threads;
    void *staging;   // stored values on their way to the decoder; allocated when first needed, for free()
    bool has_misfit; // as hy_input_has_misfit says
} hy_read_context;

bool hy_variable_read(hy_variable *variable, hy_read_context *reading, const hy_box *box, hy_type type,
                      void *values, hy_error *error);
void hy_variable_close(hy_variable *variable); // takes a zeroed one
