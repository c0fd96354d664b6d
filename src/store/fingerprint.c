#include "store/fingerprint.h"

#include "store/migration.h"

#include <stdlib.h>
#include <string.h>

static int by_name(const void *a, const void *b) {
    return strcmp((*(const hy_array *const *)a)->name, (*(const hy_array *const *)b)->name);
}

// The files are numbered by the first of their arrays in the alphabet, so neither their paths count nor the
// order of the sections.
static hy_hash of_meaning(const hy_store *store, const char *meaning, hy_arena *arena) {
    const hy_program *program = store->program;
    HY_LIST(const hy_array *) readers = {0};
    HY_EACH (array, program->arrays)
        if ((*array)->source && !(*array)->hidden) HY_APPEND(arena, readers, *array);
    if (readers.count) qsort(readers.at, (size_t)readers.count, sizeof(const hy_array *), by_name);
    hy_text text = {0};
    hy_text_print(&text, "%s\n", meaning);
    hy_ints order = {0};
    int *numbers = HY_NEW(arena, int, program->inputs.count);
    HY_EACH (array, readers) {
        int input = hy_input_number(program, *array);
        if (!numbers[input]) numbers[input] = 1 + HY_APPEND(arena, order, input);
        hy_text_print(&text, "%s reads file %d\n", (*array)->name, numbers[input]);
        const hy_archive *archive = (*array)->source->archive;
        if (archive)
            hy_text_print(&text, "joining %s\n", hy_hash_spell(hy_archive_fingerprint(archive)).text);
    }
    hy_hash fingerprint = hy_manifest_fingerprint(store->arrays->inputs, text.data, &order, true);
    hy_text_free(&text);
    return fingerprint;
}

hy_hash hy_fingerprint(hy_store *store, int64_t version) {
    hy_arena *arena = &store->process->arena;
    bool is_known = !hy_hash_equal(store->fingerprint, (hy_hash){0});
    if (version < 3) return hy_migration_fingerprint(store, version, arena);
    if (!is_known) store->fingerprint = of_meaning(store, store->program->meaning, arena);
    return store->fingerprint;
}

bool hy_fingerprint_matches(hy_store *store, int64_t version, hy_hash found) {
    return !hy_fingerprint_fault(store, version, found);
}

const char *hy_fingerprint_fault(hy_store *store, int64_t version, hy_hash found) {
    return hy_hash_equal(found, hy_fingerprint(store, version))
               ? NULL
               : "comes from other formulas, parameters or inputs";
}
