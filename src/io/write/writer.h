// OUTPUT.part as an HDF5 file. Every dataset in the output is made through this.
#pragma once

#include "io/hdf5/handle.h"
#include "io/write/part.h"

// Everything in the file starts at a multiple of this; writer.c says why.
enum { HY_FILE_ALIGNMENT = 4096 };

typedef struct {
    hy_error *error;
    hy_part_file *part;
    hid_t file;     // invalid unless it is open
    hy_arena arena; // for whatever must live as long as the output
} hy_writer;

// Empties the file, and writes its id and root attributes.
void hy_writer_start(hy_writer *writer);
void hy_writer_reopen(hy_writer *writer);
bool hy_writer_flush(hy_writer *writer);

// Returns `done`. If that is false, records that the file cannot be written, with HDF5's reason.
bool hy_writer_expect(hy_writer *writer, bool done);

bool hy_writer_has(hy_writer *writer, const char *path);
// These also create the groups on the way, and the last two open what is there. The caller closes the handle.
hid_t hy_writer_create_dataset(hy_writer *writer, const char *path, hid_t type, hid_t space, hid_t creation);
hid_t hy_writer_require_dataset(hy_writer *writer, const char *path, hid_t type, hid_t space, hid_t creation);
hid_t hy_writer_require_group(hy_writer *writer, const char *path);

// These give strings in the writer's arena.
const char *hy_writer_keep(hy_writer *writer, const char *text);
const char *hy_writer_numbered(hy_writer *writer, const char *name, int number); // NAME, NAME_2, NAME_3, ...
