#include "runner/replay.h"

#include "io/write/output_check.h"
#include "lower/lower.h"

#include <inttypes.h>
#include <string.h>

// The config that an output holds.
typedef struct {
    hy_reader reader;
    const hy_ini *ini;
} earlier_run;

static bool draws(const hy_routine *routine) {
    HY_EACH (action, *routine)
        HY_EACH (sweep, action->sweeps)
            if (hy_code_uses(&(*sweep)->code, HY_OP_UNIFORM)) return true;
    return false;
}

static bool scan(earlier_run *run, const char *path, const char *config) {
    if (setjmp(run->reader.escape)) return false;
    run->ini = hy_ini_scan(&run->reader, path, config, strlen(config));
    return true;
}

static bool mentions_rand(const hy_section *section) {
    for (int n = 0; section && n < section->entries.count; n++) {
        const hy_span value = section->entries.at[n]->value;
        if (memmem(hy_span_text(value), (size_t)hy_span_length(value), "rand", strlen("rand"))) return true;
    }
    return false;
}

// Its inputs may be gone, so it cannot be lowered, and its text must tell.
static bool may_have_drawn(earlier_run *run, const char *name) {
    HY_EACH (section, run->ini->sections)
        HY_EACH (own, (*section)->names)
            if (!strcmp(hy_span_string(&run->reader, *own), name))
                return mentions_rand(*section) ||
                       mentions_rand(hy_ini_section(run->ini, HY_SECTION_FUNCTIONS));
    return false;
}

static const hy_entry *seed_key(const hy_ini *ini) {
    return hy_ini_entry(hy_ini_section(ini, HY_SECTION_RUN), "seed");
}

// The seed is a formula, so this builds a config of that, and of what it may read.
static bool had_seed(earlier_run *run, uint64_t seed) {
    const hy_entry *key = seed_key(run->ini);
    if (!key) return seed == 0;
    hy_text config = {0};
    hy_text_print(&config, "[field _seed_]\nshape = 1\n[run]\nseed = %s\n",
                  hy_span_string(&run->reader, key->value));
    const hy_document *document = run->ini->document;
    for (int n = 0, count = run->ini->sections.count; n < count; n++) {
        const hy_section *section = run->ini->sections.at[n];
        if (section->kind != HY_SECTION_PARAMS && section->kind != HY_SECTION_FUNCTIONS) continue;
        int end = n + 1 < count ? run->ini->sections.at[n + 1]->header.first : document->length;
        hy_text_print(&config, "%s\n",
                      hy_span_string(&run->reader, (hy_span){document, section->header.first, end}));
    }
    const hy_program *program = hy_program_build(
        &(hy_program_request){&(hy_options){.config = document->name}, config.data, config.length},
        run->reader.arena, run->reader.error);
    hy_text_free(&config);
    return program && program->settings.seed == seed;
}

static void check_input(const hy_program *program, const char *path, const char *const *names, int count,
                        hy_error *error) {
    hy_arena arena = {0};
    earlier_run run = {{&arena, &(hy_error){0}}};
    const char *config = hy_output_read_config(path, &arena);
    // Stating the seed that the earlier run had by default says that the same numbers are meant.
    if (config && scan(&run, path, config) && (seed_key(run.ini) || !seed_key(program->ini)) &&
        had_seed(&run, program->settings.seed))
        for (int n = 0; n < count && hy_ok(error); n++) {
            if (!may_have_drawn(&run, names[n])) continue;
            hy_fail(error, HY_REFUSED,
                    "'%s' would draw the same random numbers as in the run that wrote the input '%s'; give "
                    "[run] another 'seed' than %" PRId64 "%s",
                    names[n], path, (int64_t)program->settings.seed,
                    seed_key(run.ini) ? "" : ", or write 'seed = 0' if the same are meant");
        }
    hy_arena_free(&arena);
}

bool hy_replay_check(const hy_program *program, const hy_manifest *inputs, hy_error *error) {
    hy_arena arena = {0};
    HY_LIST(const char *) names = {0};
    HY_EACH (stage, program->stages)
        if ((*stage)->name && (draws(&(*stage)->body) || draws(&(*stage)->stepping.monitor)))
            HY_APPEND(&arena, names, (*stage)->name);
    // A random medium must come out the same in both runs, so for an init any stated seed will do.
    HY_EACH (array, program->arrays)
        if (draws(&(*array)->init) && !seed_key(program->ini)) HY_APPEND(&arena, names, (*array)->name);
    for (int n = 0; names.count && n < inputs->paths.count && hy_ok(error); n++)
        check_input(program, inputs->paths.at[n], names.at, names.count, error);
    hy_arena_free(&arena);
    return hy_ok(error);
}
