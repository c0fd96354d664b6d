// Formulas pair cells by position. This finds where the files mean another pairing.
#pragma once

#include "ir/program.h"

// Refuses values that meet on an axis where their coordinates or dimensions disagree. `given` is NULL, or has
// for each array the description of the values that it is given in place of its own, or NULL. This opens the
// inputs, and is not collective.
bool hy_alignment_check(const hy_program *program, const hy_source *const *given, hy_error *error);
