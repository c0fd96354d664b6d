#include "config/schema.h"

#include <string.h>

#define OUTPUT_KEYS "compress", "attr"
#define ARRAY_KEYS                                                                                           \
    "shape", "like", "type", "init", "file", "stack", "dataset", "select", "slice", "decode", "save",        \
        "units", "gaps", "align", OUTPUT_KEYS
#define STEPPING_KEYS "steps", "monitor", "monitor_every", "until", "snapshot_every", "snapshot", "finite"

static const hy_schema schemas[HY_SECTION_KINDS] = {
    [HY_SECTION_RUN] = {"run",
                        HY_NO_NAME,
                        {"output", "device", "io", "split", "transport", "seed", "checkpoint_every",
                         "walltime", OUTPUT_KEYS}},
    [HY_SECTION_PARAMS] = {"params", HY_NO_NAME, {0}},
    [HY_SECTION_FUNCTIONS] = {"functions", HY_NO_NAME, {0}},
    [HY_SECTION_FIELD] = {"field", HY_MANY_NAMES, {ARRAY_KEYS, "picture"}},
    [HY_SECTION_STREAM] = {"stream", HY_MANY_NAMES, {ARRAY_KEYS}},
    [HY_SECTION_REDUCER] = {"reducer", HY_ONE_NAME, {"start", "update", "merge", "post"}},
    [HY_SECTION_LOOP] = {"loop", HY_ONE_NAME, {"do", "boundary", "outside"}},
    [HY_SECTION_MAP] = {"map", HY_ONE_NAME, {"do", "boundary", "outside"}},
    [HY_SECTION_STENCIL] = {"stencil", HY_ONE_NAME, {"do", "boundary", "outside", STEPPING_KEYS}},
    [HY_SECTION_REDUCE] = {"reduce",
                           HY_ONE_NAME,
                           {"do", "where", "offset", "stride", "count", "axis", "keepdims", "by", "save"}},
    [HY_SECTION_REPEAT] = {"repeat", HY_ONE_NAME, {"stages", STEPPING_KEYS}},
    [HY_SECTION_FARM] = {"farm", HY_ONE_NAME, {"stages", "tasks", "ranks", "collect", "sum"}},
    [HY_SECTION_PROBE] = {"probe", HY_ONE_NAME, {"grid", "block", "busy", "text"}},
    [HY_SECTION_SCAN] = {"scan", HY_ONE_NAME, {"do", "axis", "reverse", "outside"}},
};

const hy_schema *hy_schema_of(hy_section_kind kind) { return &schemas[kind]; }

// Takes "boundary.F" for "boundary".
static bool is_among(hy_section_kind kind, const char *key, const char *const *keys) {
    size_t stem = strcspn(key, ".");
    for (; schemas[kind].keys[0] && *keys; keys++)
        if (strlen(*keys) == stem && !strncmp(key, *keys, stem)) return true;
    return false;
}

bool hy_schema_is_path(hy_section_kind kind, const char *key) {
    return is_among(
        kind, key,
        (const char *const[]){"output", "file", "dataset", "picture", "text", "units", "attr", NULL});
}

bool hy_schema_is_list(hy_section_kind kind, const char *key) {
    return is_among(kind, key,
                    (const char *const[]){"shape", "slice", "boundary", "axis", "stages", "snapshot", "grid",
                                          "block", "collect", "sum", "split", NULL});
}

bool hy_schema_takes_suffix(const char *key) {
    return !strcmp(key, "boundary") || !strcmp(key, "outside") || !strcmp(key, "attr") ||
           !strcmp(key, "select");
}
