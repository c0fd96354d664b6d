// The command line.
#pragma once

#include "base/error.h"
#include "base/memory.h"

enum { HY_RANK_LIMIT = 1 << 20 }; // that a split or a check may name

typedef enum { HY_DEVICE_AUTO, HY_DEVICE_GPU, HY_DEVICE_CPU } hy_device_choice;
extern const char *const hy_device_words[]; // by choice, and then NULL

typedef struct {
    const char *config, *output, *dump, *digest; // or NULL
    HY_LIST(const char *) settings;
    // Only the library sets these:
    const char *config_text; // then `config` is only its name
    bool no_output;
    bool keeps_fields; // any field may be read between stages

    int ranks, ranks_on_node; // that a check plans for; or 0
    bool has_device;
    hy_device_choice device;
    bool check, resume, force, probe, quiet, help, version;
} hy_options;

bool hy_options_parse(hy_options *options, int argc, char **argv, hy_arena *arena, hy_error *error);
// One option of a run by its long name, for the library. The value must last.
bool hy_options_take(hy_options *options, const char *name, const char *value, hy_arena *arena,
                     hy_error *error);
const char *hy_options_help(void);
