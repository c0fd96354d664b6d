#include "store/contents.h"

#include "exec/stepping.h"
#include "ir/effects.h"
#include "ir/print.h"
#include "ir/solve.h"
#include "reverse/gradient.h"

#include <string.h>

// A temporary goes by its number.
static const char *key_of(const hy_store *store, const hy_local_array *local, hy_arena *arena) {
    return local->array->key ? local->array->key : hy_arena_print(arena, "#%td", local - store->arrays->at);
}

static const hy_ready_stage *stopped_reduce(const hy_store *store) {
    HY_EACH (ready, *store->stages)
        if (ready->stage->kind == HY_STAGE_REDUCE && ready->progress->active) return ready;
    return NULL;
}

// Or NULL.
static const hy_stage *stopped_solve(const hy_store *store) {
    HY_EACH (ready, *store->stages)
        if (ready->stage->solve && ready->progress->active) return ready->stage;
    return NULL;
}

static size_t bytes_of_slots(const hy_solve *solve) {
    return (size_t)hy_range_length(solve->own_slots) * sizeof(hy_word);
}

// Marks its temporaries in `writes`.
static void write_solve(const hy_store *store, const hy_stage *stage, hy_text *text, int64_t *writes) {
    const hy_solve *solve = stage->solve;
    hy_record_write(text, "solve", stage->key, &store->stages->runtime->slots[solve->own_slots.first],
                    bytes_of_slots(solve));
    HY_EACH (array, solve->state) writes[*array] = 1;
}

static bool read_solve(const hy_store *store, const hy_records *records, const hy_stage *stage) {
    const hy_solve *solve = stage->solve;
    return hy_record_read(records, "solve", stage->key,
                          &store->stages->runtime->slots[solve->own_slots.first], bytes_of_slots(solve));
}

// The partial folds are kept as they lie in memory, so their layout counts too.
static hy_hash lowering_of(const hy_store *store, const hy_stage *reduce) {
    hy_text text = {0};
    hy_text_print(&text, "%zu %zu %d\n", sizeof(hy_total), sizeof(hy_axis_tally), store->program->slot_count);
    hy_print_routine(&text, store->program, &reduce->body);
    hy_hash hash = hy_hash_of(text.data, text.length);
    hy_text_free(&text);
    return hash;
}

// Adds how often each array is written by the first actions of a routine.
static void count_writes(const hy_routine *routine, int64_t actions, int64_t *writes) {
    hy_arena arena = {0};
    const hy_effects effects = hy_effects_of_routine(&(hy_routine){routine->at, (int)actions}, &arena);
    HY_EACH (effect, effects.arrays) writes[effect->id] += effect->writes;
    hy_arena_free(&arena);
}

// Scalar results are assigned last, so they may need values that a store has replaced by now.
static bool must_go_on(const hy_program *program, const hy_routine *body, const int64_t *writes) {
    hy_arena arena = {0};
    const hy_effects effects = hy_effects_of_routine(body, &arena);
    bool overwritten = false;
    HY_EACH (effect, effects.arrays)
        overwritten |= effect->reads && writes[effect->id] && program->arrays.at[effect->id]->key;
    hy_arena_free(&arena);
    return overwritten && body->at[body->count - 1].kind == HY_ACTION_SCALARS;
}

// Counts in `writes` what it has written so far.
static void write_reduce(const hy_store *store, const hy_ready_stage *ready, hy_text *text, int64_t *writes) {
    const hy_program *program = store->program;
    const hy_stage *stage = ready->stage;
    const int64_t part = ready->progress->part;
    count_writes(&stage->body, part, writes);
    for (int n = 0; n < program->arrays.count; n++) {
        writes[n] += store->stages->state.stores_done[n];
        if (writes[n] && program->arrays.at[n]->key)
            hy_record_write(text, "stored", program->arrays.at[n]->key, &writes[n], sizeof *writes);
    }
    count_writes(&(hy_routine){stage->body.at + part}, store->stages->state.partial_results, writes);
    hy_hash lowering = lowering_of(store, stage);
    hy_reduce_record record = {{lowering.high, lowering.low}, must_go_on(program, &stage->body, writes)};
    hy_record_write(text, "reduce", stage->key, &record, sizeof record);
    hy_record_write(text, "slots", stage->key, store->stages->runtime->slots,
                    (size_t)program->slot_count * sizeof(hy_word));
}

// A repeat's copies for old() live only within a monitored round. On a gradient's way back, the repeat's
// progress does not say which round that is.
static void find_dead_copies(const hy_store *store, int64_t *dead) {
    HY_EACH (ready, *store->stages)
        if (!ready->stage->in_gradient &&
            (!ready->progress->active || !ready->progress->part ||
             !hy_step_is_monitored(&ready->stage->stepping, ready->progress->steps)))
            count_writes(&ready->stage->stepping.before, ready->stage->stepping.before.count, dead);
    HY_EACH (ready, *store->stages)
        if (ready->stage->gradient) hy_gradient_find_idle_arrays(ready, store->program, dead);
}

static void write_gradients(const hy_store *store, hy_text *text, hy_arena *arena) {
    HY_EACH (ready, *store->stages) {
        if (!ready->stage->gradient || !ready->progress->active) continue;
        size_t bytes;
        const hy_word *words = hy_gradient_save(ready, &bytes, arena);
        hy_record_write(text, "gradient", ready->stage->key, words, bytes);
    }
}

static bool read_gradients(const hy_store *store, const hy_records *records, hy_arena *arena) {
    bool fit = true;
    HY_EACH (ready, *store->stages) {
        if (!ready->stage->gradient || !ready->progress->active) continue;
        size_t bytes;
        hy_word *words = hy_gradient_save(ready, &bytes, arena);
        fit &= hy_record_read(records, "gradient", ready->stage->key, words, bytes) &&
               hy_gradient_load(ready, words);
    }
    return fit;
}

static const char *key_of_watched(const hy_program *program, const hy_watched *value) {
    if (value->array >= 0) return hy_array_label(program->arrays.at[value->array]);
    HY_EACH (result, program->results)
        if (result->slot == value->slot) return hy_result_key(result);
    return value->name;
}

static void write_allowances(const hy_finite_watch *watch, hy_text *text) {
    if (watch->top) hy_record_write(text, "watch", watch->top->key, NULL, 0);
    HY_EACH (value, watch->watched)
        hy_record_write(text, "allowance", key_of_watched(watch->runtime->program, value),
                        hy_watch_allowance(watch, value->array, value->slot), sizeof(hy_allowance));
}

static void read_allowance(hy_finite_watch *watch, const hy_records *records, const char *name, int array,
                           int slot) {
    hy_allowance *allowance = hy_watch_allowance(watch, array, slot);
    *allowance = (hy_allowance){HY_TAINT_NONFINITE | HY_TAINT_LATE};
    hy_record_read(records, "allowance", name, allowance, sizeof *allowance);
}

static void read_allowances(const hy_store *store, const hy_records *records) {
    const hy_program *program = store->program;
    hy_finite_watch *watch = store->stages->pauses.watch;
    HY_EACH (stage, program->stages)
        watch->resumed |= hy_record_read(records, "watch", (*stage)->key, NULL, 0);
    for (int n = 0; n < program->arrays.count; n++)
        read_allowance(watch, records, hy_array_label(program->arrays.at[n]), n, 0);
    HY_EACH (result, program->results)
        read_allowance(watch, records, hy_result_key(result), -1, result->slot);
}

hy_extents hy_contents_write(hy_store *store, hy_text *text, hy_arena *arena) {
    const hy_program *program = store->program;
    const hy_state *state = &store->stages->state;
    hy_scratch_record scratch = {store->arrays->files.scratch_bytes, store->scratch_untagged};
    hy_record_write(text, "release", HYAPP_VERSION, NULL, 0);
    hy_record_write(text, "next", program->stages.at[program->order.at[state->position]]->key, NULL, 0);
    hy_record_write(text, "scratch", "file", &scratch, sizeof scratch);
    HY_EACH (record, state->partials.records)
        hy_record_write(text, "partial", record->name, &record->bytes, sizeof record->bytes);
    hy_record_write(text, "given", "values", &store->given, sizeof store->given);
    HY_EACH (result, program->results)
        hy_record_write(text, "result", hy_result_key(result), &store->stages->runtime->slots[result->slot],
                        sizeof(hy_word));
    HY_EACH (ready, *store->stages)
        hy_record_write(text, "stage", ready->stage->key, ready->progress, sizeof *ready->progress);
    write_allowances(store->stages->pauses.watch, text);
    hy_journal_print(&store->journal, text);
    write_gradients(store, text, arena);

    int64_t *writes = HY_NEW(arena, int64_t, program->arrays.count),
            *dead = HY_NEW(arena, int64_t, program->arrays.count);
    const hy_ready_stage *reduce = stopped_reduce(store);
    if (reduce) write_reduce(store, reduce, text, writes);
    if (stopped_solve(store)) write_solve(store, stopped_solve(store), text, writes);
    find_dead_copies(store, dead);
    hy_extents extents = {0};
    for (int n = 0; n < program->arrays.count; n++) {
        hy_local_array *local = &store->arrays->at[n];
        const hy_array *array = local->array;
        hy_field_record record = {hy_type_size(array->type), hy_shape_cells(&array->shape), state->finite[n]};
        if (array->is_stream && (array->key || reduce))
            hy_record_write(text, "stream", key_of(store, local, arena), &local->place, sizeof local->place);
        if (array->is_stream || (array->key ? dead[n] : !writes[n])) continue;
        hy_record_write(text, "field", key_of(store, local, arena), &record, sizeof record);
        HY_APPEND(arena, extents, (hy_extent){local, record.cell_bytes, record.cells});
    }
    return extents;
}

// True if it can go on where it was. Otherwise it is set back to its start.
static bool read_reduce(hy_store *store, const hy_records *records, const hy_ready_stage *ready,
                        bool *stuck) {
    const hy_program *program = store->program;
    hy_state *state = &store->stages->state;
    hy_reduce_record record = {0};
    hy_record_read(records, "reduce", ready->stage->key, &record, sizeof record);
    bool goes_on =
        hy_hash_equal((hy_hash){record.lowering[0], record.lowering[1]}, lowering_of(store, ready->stage));
    if (goes_on) {
        hy_record_read(records, "slots", ready->stage->key, store->stages->runtime->slots,
                       (size_t)program->slot_count * sizeof(hy_word));
    } else {
        *stuck = record.must_go_on;
        ready->progress->part = ready->progress->tasks = 0;
        hy_partials_free(&state->partials);
    }
    // Those that lie ahead of it now are skipped.
    count_writes(&ready->stage->body, ready->progress->part, state->stores_done);
    for (int n = 0; n < program->arrays.count; n++) {
        int64_t stored = 0;
        if (program->arrays.at[n]->key)
            hy_record_read(records, "stored", program->arrays.at[n]->key, &stored, sizeof stored);
        state->stores_done[n] = HY_MAX(0, stored - state->stores_done[n]);
    }
    return goes_on;
}

static bool read_arrays(hy_store *store, const hy_records *records, bool with_temporaries,
                        hy_extents *extents, hy_arena *arena) {
    hy_names fields = {0};
    bool fits = true;
    int64_t *dead = HY_NEW(arena, int64_t, store->arrays->count);
    find_dead_copies(store, dead);
    for (int n = 0; n < store->arrays->count; n++) {
        hy_local_array *local = &store->arrays->at[n];
        const hy_array *array = local->array;
        const char *key = key_of(store, local, arena);
        hy_field_record record;
        if (!array->key && !with_temporaries) continue;
        if (array->is_stream) {
            hy_record_read(records, "stream", key, &local->place, sizeof local->place);
        } else if (hy_record_read(records, "field", key, memset(&record, 0, sizeof record), sizeof record)) {
            fits &= record.cell_bytes == hy_type_size(array->type) &&
                    record.cells == hy_shape_cells(&array->shape);
            store->stages->state.finite[n] = (hy_finiteness)record.finite;
            hy_names_put(arena, &fields, key, local);
        } else {
            fits &= !array->key || dead[n];
        }
    }
    HY_EACH (record, records->list)
        if (!strcmp((*record)->kind, "field") && (*record)->words.count >= 2)
            HY_APPEND(arena, *extents,
                      (hy_extent){hy_names_find(&fields, (*record)->name), (int64_t)(*record)->words.at[0],
                                  (int64_t)(*record)->words.at[1]});
    return fits;
}

// Releases up to 0.3.0 kept none.
static void read_journal(hy_store *store, const hy_records *records) {
    const hy_program *program = store->program;
    if (records->list.count)
        hy_journal_take(&store->journal, records->list.at, records->list.at + records->list.count);
    for (int position = 0; !store->from && position < store->stages->state.position; position++) {
        const hy_stage *stage = program->stages.at[program->order.at[position]];
        if (!hy_journal_has(&store->journal, stage)) hy_journal_note(&store->journal, store->stages, stage);
    }
}

const char *hy_contents_read(hy_store *store, const char *text, hy_extents *extents, hy_arena *arena) {
    const hy_program *program = store->program;
    hy_state *state = &store->stages->state;
    hy_records records = hy_records_parse(text, arena);
    HY_EACH (record, records.list)
        if (hy_process_leads(store->process) && !strcmp((*record)->kind, "partial") && (*record)->words.count)
            hy_partials_name(&state->partials, (*record)->name, (int64_t)(*record)->words.at[0]);
    const uint64_t given = store->given;
    hy_record_read(&records, "given", "values", &store->given, sizeof store->given);
    if (given && given != store->given) return "comes from other first values than those that are set";
    hy_scratch_record scratch = {0};
    hy_record_read(&records, "scratch", "file", &scratch, sizeof scratch);
    store->arrays->files.scratch_bytes = scratch.bytes;
    store->scratch_untagged = scratch.untagged;
    while (state->position < program->order.count &&
           !hy_record_read(&records, "next", program->stages.at[program->order.at[state->position]]->key,
                           NULL, 0))
        state->position++;
    HY_EACH (result, program->results)
        hy_record_read(&records, "result", hy_result_key(result),
                       &store->stages->runtime->slots[result->slot], sizeof(hy_word));
    HY_EACH (ready, *store->stages)
        hy_record_read(&records, "stage", ready->stage->key, ready->progress, sizeof *ready->progress);
    HY_EACH (ready, *store->stages)
        if (!ready->stage->stepping.snapshot_every) ready->progress->frames = 0; // an upgrade has removed it
    read_allowances(store, &records);
    read_journal(store, &records);
    if (!read_gradients(store, &records, arena))
        return "was stopped within a gradient, which can go on only with the same steps and the same version "
               "of hyapp";

    const hy_ready_stage *reduce = stopped_reduce(store);
    bool stuck = false, with_temporaries = reduce && read_reduce(store, &records, reduce, &stuck);
    if (stopped_solve(store)) with_temporaries = read_solve(store, &records, stopped_solve(store));
    if (!read_arrays(store, &records, with_temporaries, extents, arena) ||
        state->position == program->order.count)
        return "comes from other formulas, parameters or inputs";
    return stuck ? "was stopped within a reduce that has overwritten what it needs, so only the version of "
                   "hyapp that wrote it can go on"
                 : NULL;
}
