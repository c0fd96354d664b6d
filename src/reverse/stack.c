#include "reverse/stack.h"

#include <string.h>

enum { CURSOR_WORDS = sizeof(hy_progress) / sizeof(hy_word) };

static hy_local_array *field_of(const hy_gradient_run *run, int array) {
    return &run->stages->runtime->arrays->at[array];
}
static hy_process *process_of(const hy_gradient_run *run) { return run->stages->runtime->process; }

// On the rank with the largest block.
static int64_t room_for(const hy_local_array *field, int halo) {
    const int64_t size = hy_type_size(field->array->type),
                  rows = hy_partition_largest(&field->partition).length[0];
    return hy_round_up(hy_block_lead(&field->partition, halo, size) + (rows + halo) * field->row_bytes,
                       HY_ALIGNMENT);
}

void hy_stack_measure(hy_gradient_run *run) {
    const hy_gradient *gradient = run->gradient;
    run->budget = (hy_budget){0};
    HY_EACH (kept, gradient->kept)
        if (kept->first) run->budget.state += room_for(field_of(run, kept->array), 0);
    for (int member = 0; member < gradient->members.count; member++)
        for (int kind = 0; kind < HY_PIECES; kind++) {
            int64_t bytes = 0;
            HY_EACH (array, gradient->members.at[member].pieces[kind].tape)
                bytes += room_for(field_of(run, *array), field_of(run, *array)->halo);
            run->frame_bytes[member * HY_PIECES + kind] = bytes;
            run->budget.frame = HY_MAX(run->budget.frame, bytes);
        }
    if (!run->budget.state) run->budget.state = run->budget.frame;
}

void hy_tape_bind(hy_gradient_run *run, const hy_piece *piece, int steps, int64_t offset, int64_t stride) {
    HY_EACH (array, piece->tape) {
        for (int step = 0; step < steps; step++) {
            hy_local_array *field = field_of(run, *array + step);
            const int64_t size = hy_type_size(field->array->type);
            char *block =
                run->stack + offset + step * stride + hy_block_lead(&field->partition, field->halo, size);
            field->origin = field->spare = hy_view_at(block, &field->block, field->layout, size).origin;
            hy_local_changed(field, false);
        }
        offset += room_for(field_of(run, *array), field_of(run, *array)->halo);
    }
}

static void copy_block(const hy_gradient_run *run, void *to, const void *from, const hy_local_array *field) {
    if (hy_field_block_bytes(field))
        hy_device_copy(process_of(run)->device, HY_QUEUE_MAIN, to, from, hy_field_block_bytes(field));
}

static void copy_field(const hy_gradient_run *run, int to, int from) {
    copy_block(run, hy_field_block(field_of(run, to)), hy_field_block(field_of(run, from)),
               field_of(run, to));
    hy_local_changed(field_of(run, to), false);
}

// On the host, a state has the slots, the runs of each piece, and the cursors.
int hy_state_words(const hy_gradient_run *run) {
    return run->gradient->slot_count + hy_piece_count(run) +
           (run->gradient->members.count + 1) * CURSOR_WORDS;
}

static void save_words(const hy_gradient_run *run, hy_word *words) {
    const int members = run->gradient->members.count;
    memcpy(words, run->stages->runtime->slots, (size_t)run->gradient->slot_count * sizeof *words);
    memcpy(words += run->gradient->slot_count, run->done, (size_t)hy_piece_count(run) * sizeof *words);
    words += hy_piece_count(run);
    for (int member = 0; member <= members; member++, words += CURSOR_WORDS)
        memcpy(words, hy_cursor_of(run, member < members ? member : -1), sizeof(hy_progress));
}

static void restore_slots(hy_gradient_run *run, const hy_word *slots) {
    for (int slot = 0; slot < run->gradient->slot_count; slot++)
        if (!run->is_in_no_state[slot]) run->stages->runtime->slots[slot] = slots[slot];
}

void hy_state_keep_first(hy_gradient_run *run) {
    save_words(run, run->first_words);
    HY_EACH (kept, run->gradient->kept)
        if (kept->first) copy_field(run, kept->first, kept->array);
}

void hy_state_keep_last(hy_gradient_run *run) {
    memcpy(run->last_slots, run->stages->runtime->slots, (size_t)run->gradient->slot_count * sizeof(hy_word));
    HY_EACH (kept, run->gradient->kept) copy_field(run, kept->last, kept->array);
}

void hy_state_restore_last(hy_gradient_run *run) {
    restore_slots(run, run->last_slots);
    HY_EACH (kept, run->gradient->kept) copy_field(run, kept->array, kept->last);
}

static void move_state(hy_gradient_run *run, int64_t offset, bool keeps) {
    HY_EACH (kept, run->gradient->kept) {
        if (!kept->first) continue;
        hy_local_array *field = field_of(run, kept->array);
        char *block = hy_field_block(field), *copy = run->stack + offset;
        copy_block(run, keeps ? copy : block, keeps ? block : copy, field);
        if (!keeps) hy_local_changed(field, false);
        offset += room_for(field, 0);
    }
}

void hy_state_push(hy_gradient_run *run) {
    hy_arena *arena = &process_of(run)->arena;
    const hy_kept_state state = {run->position.now, run->top, run->words.count};
    HY_APPEND(arena, run->states, state);
    for (int n = 0; n < hy_state_words(run); n++) HY_APPEND(arena, run->words, (hy_word){0});
    save_words(run, &run->words.at[state.words]);
    move_state(run, state.offset, true);
    run->top += run->budget.state;
}

void hy_state_go_back(hy_gradient_run *run) {
    while (run->states.count &&
           run->states.at[run->states.count - 1].instant.pieces >= run->position.end.pieces)
        run->states.count--;
    const hy_kept_state *state = run->states.count ? &run->states.at[run->states.count - 1] : NULL;
    const hy_word *words = state ? &run->words.at[state->words] : run->first_words;
    restore_slots(run, words);
    memcpy(run->done, words += run->gradient->slot_count, (size_t)hy_piece_count(run) * sizeof *words);
    memcpy(run->cursors, words + hy_piece_count(run),
           (size_t)(run->gradient->members.count + 1) * sizeof *run->cursors);
    if (state) move_state(run, state->offset, false);
    HY_EACH (kept, run->gradient->kept)
        if (!state && kept->first) copy_field(run, kept->array, kept->first);
    run->top = state ? state->offset + run->budget.state : 0;
    run->words.count = state ? state->words + hy_state_words(run) : 0;
    run->position.now = state ? state->instant : (hy_instant){0};
    run->position.has_now = true;
}
