#include "stage/memory.h"

enum { ALIGNMENT = 256 };

void hy_memory_reserve(hy_run *run, char **where, int64_t bytes, bool pinned) {
    if (bytes) HY_APPEND(&run->arena, run->reservations, (hy_reservation){where, bytes, pinned});
}

// In float64, which no product of sizes overflows.
static double bytes_needed(const hy_run *run, int64_t ranks) {
    double bytes = 0;
    for (int n = 0; n < run->reservations.count; n++)
        if (!run->reservations.at[n].pinned || !run->team->card.is_gpu)
            bytes += (double)run->reservations.at[n].bytes;
    HY_EACH_HELD (held, run) {
        if (held->array->is_stream) continue;
        int64_t all = held->array->shape.length[0], slab = hy_divide_up(all, ranks) + 2 * (int64_t)held->halo;
        int64_t rows = (1 + held->has_spare) * slab + (held->has_replica && ranks > 1 ? all : 0);
        bytes += (double)rows * (double)held->row_bytes;
    }
    return bytes;
}

int64_t hy_memory_needed(const hy_run *run, int ranks) {
    return (int64_t)fmin(bytes_needed(run, ranks), 0x1p62);
}

static double size_in_memory(const hy_held *held) {
    return (double)held->row_bytes * (held->array->is_stream ? 1 : (double)held->array->shape.length[0]);
}

// NULL if there are no arrays.
static const hy_array *largest_array(const hy_run *run) {
    const hy_held *largest = NULL;
    HY_EACH_HELD (held, run)
        if (!largest || size_in_memory(held) > size_in_memory(largest)) largest = held;
    return largest ? largest->array : NULL;
}

bool hy_memory_fits(const hy_run *run, hy_error *error) {
    const double all = (double)run->device->info.free_bytes, share = all / run->team->sharers;
    const double needed = bytes_needed(run, run->world->size);
    if (all == 0 || needed <= share) return true;

    int64_t too_few = 0, enough = INT32_MAX;
    while (enough - too_few > 1) {
        int64_t ranks = (too_few + enough) / 2;
        *(bytes_needed(run, ranks) <= 0.95 * all ? &enough : &too_few) = ranks;
    }
    const char *unit = run->team->card.is_gpu ? "GPU" : "node";
    const hy_array *largest = largest_array(run);
    hy_text advice = {0};
    if (largest) hy_text_print(&advice, ", and the largest is '%s'", largest->name);
    if (enough < INT32_MAX)
        hy_text_print(&advice, "; %d ranks would do, each with a %s like this to itself", (int)enough, unit);
    else
        hy_text_print(&advice, "; no number of ranks would do, since rows and tasks are never cut");
    hy_fail(error, HY_REFUSED, "the arrays are too large: a rank needs %s of %smemory and has %s%s",
            hy_spell_bytes(needed).text, run->team->card.is_gpu ? "GPU " : "", hy_spell_bytes(share).text,
            advice.data);
    hy_text_free(&advice);
    return false;
}

static uintptr_t allocate_slab(hy_run *run, const hy_held *held) {
    int64_t before = hy_round_up(held->halo * held->row_bytes, ALIGNMENT);
    void *memory = run->device->allocate(
        run->device, before + (hy_range_length(held->slab) + held->halo) * held->row_bytes, false);
    return (uintptr_t)memory + (uintptr_t)(before - held->slab.first * held->row_bytes);
}

static void allocate_field(hy_run *run, hy_held *held) {
    if (hy_range_length(held->slab)) held->origin = allocate_slab(run, held);
    if (hy_range_length(held->slab) && held->has_spare) held->spare = allocate_slab(run, held);
    if (held->has_replica && run->world->size > 1)
        held->replica =
            run->device->allocate(run->device, held->array->shape.length[0] * held->row_bytes, false);
}

// Pinning is slow for each call, so the reservations of each kind are one allocation.
static void allocate_reserved(hy_run *run, bool pinned) {
    int64_t bytes = 0;
    const hy_reservation *first = run->reservations.at, *end = first + run->reservations.count;
    for (const hy_reservation *r = first; r < end; r++)
        bytes += r->pinned == pinned ? hy_round_up(r->bytes, ALIGNMENT) : 0;
    char *memory = bytes ? run->device->allocate(run->device, bytes, pinned) : NULL;
    for (const hy_reservation *r = first; memory && r < end; r++) {
        if (r->pinned != pinned) continue;
        *r->where = memory;
        memory += hy_round_up(r->bytes, ALIGNMENT);
    }
}

void hy_memory_allocate(hy_run *run) {
    for (int n = 0; n < run->program->arrays.count; n++)
        if (!run->arrays[n].array->is_stream) allocate_field(run, &run->arrays[n]);
    allocate_reserved(run, false);
    allocate_reserved(run, true);
    run->before_halo = run->device->create_event(run->device);
    run->after_halo = run->device->create_event(run->device);
    for (int slot = 0; slot < HY_SLOTS; slot++)
        for (int n = 0; n < HY_SLOT_EVENTS; n++)
            run->slot_events[slot][n] = run->device->create_event(run->device);
}
