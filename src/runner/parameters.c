#include "runner/parameters.h"

#include "array/saving.h"
#include "array/transfer.h"
#include "ir/compare.h"
#include "pass/passes.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static bool is_in_name(char byte) { return isalnum((unsigned char)byte) || byte == '_' || byte & 0x80; }

// The first word of the value that is among the names; no document if there is none.
static hy_span find_word(hy_reader *reader, hy_span value, const hy_names *names) {
    const char *code = value.document->code;
    for (hy_span word = value; word.first < value.end; word.first = word.end + 1) {
        for (word.end = word.first; word.end < value.end && is_in_name(code[word.end]);) word.end++;
        if (word.first < word.end && hy_names_find(names, hy_span_string(reader, word))) return word;
    }
    return (hy_span){0};
}

// Adds the parameters and functions that are made from those that are there. False if there are no more.
static bool add_dependents(hy_reader *reader, const hy_section *section, hy_names *names) {
    const size_t before = names->count;
    for (int n = 0; section && n < section->entries.count; n++) {
        const hy_entry *entry = section->entries.at[n];
        char *name = hy_arena_string(reader->arena, entry->key, strcspn(entry->key, " \t("));
        if (!hy_names_find(names, name) && find_word(reader, entry->value, names).document)
            hy_names_put(reader->arena, names, name, name);
    }
    return names->count > before;
}

// Whether what its formulas compute ends up in the program's code, where it can be compared and replaced.
static bool becomes_code(const hy_section *section, const hy_entry *entry) {
    static const char *const keys[] = {"do",    "init",   "monitor", "until", "snapshot_when",
                                       "where", "weight", "outside"};
    for (int n = 0; n < HY_COUNT(keys); n++)
        if (!strcmp(entry->schema->name, keys[n])) return true;
    return hy_key_holds_text(entry->schema) || entry->schema->spelling == HY_SPELT_AS_WORDS ||
           (section->kind == HY_SECTION_GRADIENT && !strcmp(entry->key, "by"));
}

static bool check_keys(hy_reader *reader, const hy_ini *ini, const char *name) {
    if (setjmp(reader->escape)) return false;
    hy_names names = {0};
    hy_names_put(reader->arena, &names, name, reader);
    while (add_dependents(reader, hy_ini_section(ini, HY_SECTION_PARAMS), &names) ||
           add_dependents(reader, hy_ini_section(ini, HY_SECTION_FUNCTIONS), &names))
        continue;
    HY_EACH (section, ini->sections)
        HY_EACH (entry, (*section)->entries) {
            const hy_span use = (*entry)->schema && !becomes_code(*section, *entry)
                                    ? find_word(reader, (*entry)->value, &names)
                                    : (hy_span){0};
            if (use.document)
                hy_reject(
                    reader, use,
                    "'%s' shapes the code through '%s', so it cannot change on an open runner; open another",
                    name, (*entry)->key);
        }
    return true;
}

// What a runner has computed, while it is opened again.
typedef struct {
    hy_arena arena;
    bool started, runs_in_order, has_run_through;
    int64_t position;
    void **values; // by array; of each first part that has any
    bool *given;
    hy_word *slots;
    hy_progress *progress;
} state;

static void *copy_of(hy_arena *arena, const void *items, int count, size_t size) {
    return memcpy(hy_arena_allocate(arena, (size_t)count + 1, size), items, (size_t)count * size);
}

static state keep_state(hy_runner *runner) {
    const hy_program *program = runner->program;
    state kept = {{0},
                  runner->started,
                  runner->runs_in_order,
                  runner->has_run_through,
                  runner->executor.stages.state.position};
    kept.values = HY_NEW(&kept.arena, void *, runner->arrays.count);
    kept.given = HY_NEW(&kept.arena, bool, runner->arrays.count);
    kept.slots = copy_of(&kept.arena, runner->executor.runtime.slots, program->slot_count, sizeof(hy_word));
    kept.progress = copy_of(&kept.arena, runner->executor.stages.state.progress, program->stages.count,
                            sizeof(hy_progress));
    for (int id = 0; id < runner->arrays.count; id++) {
        hy_local_array *local = &runner->arrays.at[id];
        const hy_array *array = local->array;
        kept.given[id] = local->given;
        if (array->is_stream || array->part || (array->hidden && !array->initial_of) ||
            !(runner->started || local->given))
            continue;
        const hy_whole whole = hy_array_whole(array);
        kept.values[id] = hy_arena_allocate(&kept.arena, (size_t)hy_whole_bytes(&whole), 1);
        hy_local_get(&runner->arrays, local, true, kept.values[id]);
    }
    return kept;
}

static void restore_state(hy_runner *runner, const state *kept) {
    const hy_program *program = runner->program;
    hy_state *now = &runner->executor.stages.state;
    if (!hy_runner_allocate(runner) || (kept->started && !hy_runner_start(runner))) return;
    for (int id = 0; id < runner->arrays.count; id++) {
        runner->arrays.at[id].given = kept->given[id];
        if (kept->values[id])
            hy_local_set(runner->process.device, &runner->arrays.at[id], true, kept->values[id]);
    }
    memcpy(runner->executor.runtime.slots, kept->slots, (size_t)program->slot_count * sizeof(hy_word));
    memcpy(now->progress, kept->progress, (size_t)program->stages.count * sizeof(hy_progress));
    now->position = kept->position;
    runner->runs_in_order = kept->runs_in_order;
    runner->has_run_through = kept->has_run_through;
}

// Halos, excerpts and lists of cells are planned for the places that the indices can reach.
static bool plan_again(hy_runner *runner, const char *name, hy_error *refusal) {
    const hy_work_files *files = &runner->arrays.files;
    bool has_files = files->part.is_open || files->scratch.is_open;
    hy_world_broadcast(runner->process.world, 0, &has_files, sizeof has_files);
    if (has_files)
        return hy_fail(refusal, HY_REFUSED,
                       "'%s' shapes the code, since it moves an index, so it cannot change once the run has "
                       "begun to write; set it before, or open another runner",
                       name);
    state kept = keep_state(runner);
    const hy_runner_request request = runner->request;
    hy_runner_close(runner);
    if (hy_runner_open(runner, &request)) restore_state(runner, &kept);
    hy_arena_free(&kept.arena);
    return hy_process_agree(&runner->process);
}

static void replace_text(hy_text *kept, const char **text, const char *now) {
    kept->length = 0;
    hy_text_print(kept, "%s", now);
    *text = kept->data;
}

static void take_values(hy_runner *runner, const hy_loaded *loaded) {
    hy_program *program = (hy_program *)runner->program;
    hy_program_take_values(program, loaded->program);
    for (int n = 0; n < runner->parameters.count; n++)
        memcpy(runner->parameters.at[n].value, loaded->parameters.at[n].value,
               sizeof loaded->parameters.at[n].value);
    replace_text(&runner->config_text, &program->text, loaded->program->text);
    replace_text(&runner->meaning, &program->meaning, loaded->program->meaning);
    runner->store.identity = NULL;
}

bool hy_runner_take_parameter(hy_runner *runner, const char *name, hy_error *refusal) {
    hy_arena arena = {0};
    hy_loaded loaded = {0};
    if (check_keys(&(hy_reader){&arena, refusal}, runner->program->ini, name))
        loaded = hy_program_lower_again(runner->request.loader, runner->request.options, &arena, refusal);
    if (loaded.program) {
        hy_passes_run(loaded.program, runner->process.world->size, NULL, &arena);
        const hy_likeness found = hy_programs_compare(runner->program, loaded.program);
        if (found.degree == HY_OTHER_CODE)
            hy_fail(refusal, HY_REFUSED,
                    "'%s' shapes the code of '%s', as an offset, a table, an exponent or a condition does, "
                    "so it cannot take this value on an open runner; open another",
                    name, found.section);
        if (found.degree == HY_OTHER_PLAN) plan_again(runner, name, refusal);
        if (found.degree == HY_OTHER_VALUES) take_values(runner, &loaded);
    }
    hy_arena_free(&arena);
    return hy_ok(refusal) && hy_ok(runner->request.error);
}
