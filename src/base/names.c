#include "base/names.h"

#include <string.h>

struct hy_name_slot {
    const char *name;
    void *value;
};

uint64_t hy_name_hash(const char *name) {
    uint64_t hash = 0xCBF29CE484222325;
    for (; *name; name++) hash = (hash ^ (unsigned char)*name) * 0x100000001B3;
    return hash;
}

static struct hy_name_slot *slot_for(const hy_names *names, const char *name) {
    for (uint64_t probe = hy_name_hash(name);; probe++) {
        struct hy_name_slot *slot = &names->slots[probe & (names->capacity - 1)];
        if (!slot->name || !strcmp(slot->name, name)) return slot;
    }
}

void *hy_names_find(const hy_names *names, const char *name) {
    return names->count ? slot_for(names, name)->value : NULL;
}

void hy_names_put(hy_arena *arena, hy_names *names, const char *name, void *value) {
    if (2 * names->count >= names->capacity) {
        hy_names old = *names;
        names->capacity = HY_MAX(8, 2 * old.capacity);
        names->slots = HY_NEW(arena, struct hy_name_slot, names->capacity);
        for (size_t n = 0; n < old.capacity; n++)
            if (old.slots[n].name) *slot_for(names, old.slots[n].name) = old.slots[n];
    }
    struct hy_name_slot *slot = slot_for(names, name);
    names->count += !slot->name;
    *slot = (struct hy_name_slot){name, value};
}

void hy_names_offer(const hy_names *names, hy_guess *guess) {
    for (size_t n = 0; n < names->capacity; n++)
        if (names->slots[n].value) hy_guess_offer(guess, names->slots[n].name);
}
