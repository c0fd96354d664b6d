// Indices are float64 in formulas, but a GPU counts much faster in 32-bit integers. So a value that is proved
// whole gets an integer twin, which comparisons, remainders and places use instead. The kernel's compiler
// drops whichever of the two is left unused.
#pragma once

#include "base/text.h"
#include "ir/interval.h"
#include "ir/program.h"

typedef struct {
    const hy_sweep *sweep;
    hy_arena *arena;
    hy_intervals intervals;
    struct hy_twin *twins; // by operation
} hy_wholes;

hy_wholes hy_wholes_of(const hy_sweep *sweep, hy_arena *arena);

// Call these for each operation in turn. The first appends a statement, if there is a twin. The second
// appends the operation's value, and gives true, if twins have a faster way to it.
void hy_wholes_spell_twin(hy_text *text, hy_wholes *wholes, int n);
bool hy_wholes_spell_value(hy_text *text, hy_wholes *wholes, int n);

// A statement for the low 32 bits of a PLACE, which are named as its twin would be.
void hy_wholes_spell_place(hy_text *text, const hy_wholes *wholes, int n);
