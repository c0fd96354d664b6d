// Finds the known word nearest to a misspelt one.
#pragma once

#include "base/text.h"

// Set `word`, offer each candidate, read `best`.
typedef struct {
    const char *word, *best;
    int distance;
} hy_guess;

void hy_guess_offer(hy_guess *guess, const char *candidate);
hy_phrase hy_guess_hint(const hy_guess *guess); // "; did you mean 'best'?", or nothing
