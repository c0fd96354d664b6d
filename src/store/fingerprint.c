#include "store/fingerprint.h"

#include "store/differences.h"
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

// Adds the marks of those files to the text, and gives their hash.
static const char *mark(const hy_store *store, hy_ints files, bool with_linked, hy_text *text) {
    const size_t first = text->length;
    hy_manifest_mark(store->arrays->inputs, &files, with_linked, text);
    return hy_arena_print(&store->process->arena, "%s",
                          hy_hash_spell(hy_hash_of(text->data + first, text->length - first)).text);
}

static void mark_from(const hy_store *store, hy_text *text, hy_text *identity) {
    const hy_manifest *inputs = store->arrays->inputs;
    int number = 0;
    while (strcmp(inputs->paths.at[number], store->from) != 0) number++;
    hy_text_print(identity, "\nfrom %s", mark(store, (hy_ints){&number, 1}, false, text));
}

hy_hash hy_fingerprint(hy_store *store) {
    if (store->identity) return store->fingerprint;
    const hy_program *program = store->program;
    hy_arena *arena = &store->process->arena;
    hy_ints order = {0};
    hy_text text = {0}, identity = {0};
    hy_text_print(&text, "%s", spell_with_files(store, &order, arena));
    const char **hashes = HY_NEW(arena, const char *, program->inputs.count);
    HY_EACH (input, order) hashes[*input] = mark(store, (hy_ints){input, 1}, false, &text);
    hy_text_print(&identity, "%s\nlinked %s", program->meaning, mark(store, (hy_ints){0}, true, &text));
    HY_EACH (each, program->arrays) {
        const hy_array *array = *each;
        if (!array->source || array->hidden || array->part) continue;
        hy_text_print(
            &identity, "\ninput %s %s %s", array->name, hashes[hy_input_number(program, array)],
            array->source->archive ? hy_hash_spell(hy_archive_fingerprint(array->source->archive)).text : "");
    }
    if (store->from) mark_from(store, &text, &identity);
    store->fingerprint = hy_hash_of(text.data, text.length);
    store->identity = hy_arena_string(arena, identity.data, identity.length);
    hy_text_free(&text);
    hy_text_free(&identity);
    return store->fingerprint;
}

const char *hy_fingerprint_fault(hy_store *store, hy_hash found, const char *records) {
    hy_arena *arena = &store->process->arena;
    if (hy_hash_equal(found, hy_fingerprint(store))) return NULL;
    const hy_records parsed = hy_records_parse(records, arena);
    const char *earlier = hy_record_read_text(&parsed, "identity", "text", arena);
    return earlier ? hy_differences_fault(store, earlier, store->identity, &parsed, arena)
                   : HY_FOREIGN_CHECKPOINT;
}

const char *hy_old_fingerprint_fault(hy_store *store, int64_t version, hy_hash found) {
    hy_arena *arena = &store->process->arena;
    hy_ints order = {0};
    const char *text = version < 3 ? hy_migration_text(store->program, &order, arena)
                                   : spell_with_files(store, &order, arena);
    if (!text || store->from) return HY_FOREIGN_CHECKPOINT;
    hy_text marks = {0};
    hy_manifest_mark(store->arrays->inputs, &order, version > 1, &marks); // format 1 knew no linked files
    const char *fault = hy_upgrade_fault(store->program, version, text, &marks, found, arena);
    hy_text_free(&marks);
    return fault;
}
