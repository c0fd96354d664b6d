#include "store/migration.h"

#include "legacy/checkpoint.h"
#include "store/records.h"

static hy_legacy_config config_of(const hy_program *program, hy_arena *arena) {
    HY_LIST(hy_legacy_array) declared = {0};
    HY_EACH (each, program->arrays) {
        const hy_array *array = *each;
        if (!array->hidden && !array->is_result)
            HY_APPEND(arena, declared,
                      (hy_legacy_array){array->name, array->type, array->shape, array->is_stream, array->save,
                                        hy_input_number(program, array)});
    }
    return (hy_legacy_config){program->ini, declared.at, declared.count, program->settings.seed};
}

const char *hy_migration_text(const hy_program *program, hy_ints *inputs, hy_arena *arena) {
    hy_legacy_config config = config_of(program, arena);
    return hy_legacy_fingerprint_text(&config, arena, inputs);
}

static const char *key_of(const hy_legacy_stage *stage, hy_arena *arena) {
    return stage->is_saving_map ? hy_arena_print(arena, "%s/saving", stage->name) : stage->name;
}

// No lowering has the hash 0, so a stopped reduce runs again from its start.
static void write_reduce(hy_text *text, const hy_legacy_reduce *reduce) {
    hy_reduce_record record = {.must_go_on = reduce->lost_input};
    hy_record_write(text, "reduce", reduce->name, &record, sizeof record);
    HY_EACH (stores, reduce->stores)
        hy_record_write(text, "stored", stores->name, &(int64_t){stores->count}, sizeof(int64_t));
}

bool hy_migrate_state(const hy_store *store, int64_t version, hy_text *state, hy_arena *arena) {
    hy_legacy_config config = config_of(store->program, arena);
    hy_legacy_state old;
    if (!hy_legacy_read_state(&config, state->data, state->length, arena, &old)) return false;
    hy_text text = {0};
    hy_record_write(&text, "next", key_of(&old.stages.at[old.current], arena), NULL, 0);
    hy_record_write(&text, "scratch", "file", &(hy_scratch_record){old.scratch_bytes, version == 1},
                    sizeof(hy_scratch_record));
    HY_EACH (result, old.results)
        hy_record_write(&text, "result", result->name, &result->value, sizeof result->value);
    HY_EACH (stage, old.stages)
        hy_record_write(&text, "stage", key_of(stage, arena), &stage->progress, sizeof stage->progress);
    if (old.reduce.name) write_reduce(&text, &old.reduce);
    HY_EACH (stream, old.streams)
        hy_record_write(&text, "stream", stream->name, &stream->place, sizeof stream->place);
    HY_EACH (extent, old.extents)
        hy_record_write(&text, "field", extent->name ? extent->name : "#",
                        &(hy_field_record){hy_type_size(extent->type), extent->cells},
                        sizeof(hy_field_record));
    hy_text_free(state);
    *state = text;
    return true;
}
