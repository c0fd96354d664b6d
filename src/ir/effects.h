// What a part of a program reads and writes.
#pragma once

#include "ir/program.h"

// On one array, or on one slot.
typedef struct {
    int id;
    int reads, writes; // the actions and operands that do
    bool reads_first;  // it is read before it is written
} hy_effect;

typedef HY_LIST(hy_effect) hy_effect_list; // one for each id, in rising order

typedef struct {
    hy_effect_list arrays, slots;
} hy_effects;

hy_effects hy_effects_of_sweep(const hy_sweep *sweep, hy_arena *arena);
hy_effects hy_effects_of_routine(const hy_routine *routine, hy_arena *arena);
// With its monitor, its `until`, and what a farm keeps of its tasks. With `inner`, also the stages that it
// runs.
hy_effects hy_effects_of_stage(const hy_program *program, const hy_stage *stage, bool inner, hy_arena *arena);
// The same with `inner`, and with the rounds that marches take in place of steps. Their sources and receivers
// have arrays of their own. A use may count twice.
hy_effects hy_effects_with_rounds(const hy_program *program, const hy_stage *stage, hy_arena *arena);

hy_effect hy_effect_on(const hy_effect_list *list, int id); // zeros if there is none

// Whether the order of the two matters: one writes what the other reads or writes.
bool hy_effects_conflict(const hy_effect_list *one, const hy_effect_list *other);

// By any stage but this one and those that only it runs.
bool hy_is_read_outside(const hy_program *program, int array, const hy_stage *stage);
