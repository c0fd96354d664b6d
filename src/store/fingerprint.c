#include "store/fingerprint.h"

#include "store/migration.h"
#include "store/upgrade.h"

#include <stdlib.h>
#include <string.h>

static int by_name(const void *a, const void *b) {
    return strcmp((*(const hy_array *const *)a)->name, (*(const hy_array *const *)b)->name);
}

// The files are numbered by the first of their arrays in the alphabet, so neither their paths count nor the
// order of the sections.
static const char *spell_with_files(const hy_store *store, hy_ints *order, hy_arena *arena) {
    const hy_program *program = store->program;
    HY_LIST(const hy_array *) readers = {0};
    HY_EACH (array, program->arrays)
        if ((*array)->source && !(*array)->hidden) HY_APPEND(arena, readers, *array);
    if (readers.count) qsort(readers.at, (size_t)readers.count, sizeof(const hy_array *), by_name);
    hy_text text = {0};
    hy_text_print(&text, "%s\n", program->meaning);
    int *numbers = HY_NEW(arena, int, program->inputs.count);
    HY_EACH (array, readers) {
        int input = hy_input_number(program, *array);
        if (!numbers[input]) numbers[input] = 1 + HY_APPEND(arena, *order, input);
        hy_text_print(&text, "%s reads file %d\n", (*array)->name, numbers[input]);
        const hy_archive *archive = (*array)->source->archive;
        if (archive)
            hy_text_print(&text, "joining %s\n", hy_hash_spell(hy_archive_fingerprint(archive)).text);
    }
    const char *kept = hy_arena_string(arena, text.data, text.length);
    hy_text_free(&text);
    return kept;
}

hy_hash hy_fingerprint(hy_store *store) {
    if (!hy_hash_equal(store->fingerprint, (hy_hash){0})) return store->fingerprint;
    hy_ints order = {0};
    hy_text text = {0};
    hy_text_print(&text, "%s", spell_with_files(store, &order, &store->process->arena));
    hy_manifest_mark(store->arrays->inputs, &order, true, &text);
    store->fingerprint = hy_hash_of(text.data, text.length);
    hy_text_free(&text);
    return store->fingerprint;
}

const char *hy_fingerprint_fault(hy_store *store, int64_t version, hy_hash found) {
    static const char foreign[] = "comes from other formulas, parameters or inputs";
    if (version > 3 && hy_hash_equal(found, hy_fingerprint(store))) return NULL;
    hy_arena *arena = &store->process->arena;
    hy_ints order = {0};
    const char *text = version < 3 ? hy_migration_text(store->program, &order, arena)
                                   : spell_with_files(store, &order, arena);
    if (!text) return foreign;
    hy_text marks = {0};
    hy_manifest_mark(store->arrays->inputs, &order, version > 1, &marks); // format 1 knew no linked files
    const char *fault = version <= 3 ? hy_upgrade_fault(store->program, version, text, &marks, found, arena)
                        : hy_matches_but_for_last_steps(text, &marks, found, arena) ? NULL
                                                                                    : foreign;
    hy_text_free(&marks);
    return fault;
}
