// OUTPUT.part as a plain file: which run owns it, and its renaming to OUTPUT.
#pragma once

#include "io/file/file.h"
#include "io/file/paths.h"
#include "io/write/id.h"

typedef struct {
    hy_error *error;
    hy_arena arena;
    hy_paths paths;
    hy_file file;           // holds the lock
    bool created;           // by this run's claim
    bool begun;             // this run has changed it
    hy_output_id id;        // once it is begun
    const char *nonce;      // what this run wrote to OUTPUT.owner
    const char *last_nonce; // what an earlier run left there, or NULL
    bool contested;         // that run may still be writing
} hy_part_file;

// As hy_output_claim and so on, in io/write/output.h. Release the part even if the claim fails.
bool hy_part_file_claim(hy_part_file *part, const hy_paths *paths, hy_error *error);
bool hy_part_file_is_ours(const hy_part_file *part);
bool hy_part_file_confirm(hy_part_file *part);
void hy_part_file_detach(hy_part_file *part, hy_file *file);
void hy_part_file_publish(hy_part_file *part);
void hy_part_file_move(hy_part_file *part, const char *path); // publishes it under another name

// Moves to a new file of the same name, which no other run has open.
bool hy_part_file_renew(hy_part_file *part, bool with_contents);
// Draws a new id, and writes it at `offset`.
void hy_part_file_write_id(hy_part_file *part, int64_t offset);
// Returns `done`. If that is false, records that the file cannot be written, with errno's reason.
bool hy_part_file_expect(hy_part_file *part, bool done);
// Gives up the lock. A part that was begun and not published is removed unless `keep`.
void hy_part_file_release(hy_part_file *part, bool keep);
