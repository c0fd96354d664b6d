#include "base/guess.h"

#include "base/memory.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

enum { LONGEST_GUESS = 64 };

// Edits that turn one word into the other. Swapping two letters is one edit, and case is free.
static int edit_distance(const char *a, int a_length, const char *b, int b_length) {
    int cost[LONGEST_GUESS + 1][LONGEST_GUESS + 1];
    for (int i = 0; i <= a_length; i++)
        for (int j = 0; j <= b_length; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            bool same = tolower((unsigned char)a[i - 1]) == tolower((unsigned char)b[j - 1]);
            int best = HY_MIN(cost[i - 1][j - 1] + !same, HY_MIN(cost[i - 1][j], cost[i][j - 1]) + 1);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = HY_MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = best;
        }
    return cost[a_length][b_length];
}

void hy_guess_offer(hy_guess *guess, const char *candidate) {
    size_t length = strlen(guess->word), candidate_length = strlen(candidate);
    if (length > LONGEST_GUESS || candidate_length > LONGEST_GUESS || !strcmp(guess->word, candidate)) return;
    int distance = edit_distance(guess->word, (int)length, candidate, (int)candidate_length);
    if (distance > (int)length / 3 + 1 || (guess->best && distance >= guess->distance)) return;
    guess->best = candidate;
    guess->distance = distance;
}

hy_phrase hy_guess_hint(const hy_guess *guess) {
    hy_phrase hint = {""};
    if (guess->best) snprintf(hint.text, sizeof hint.text, "; did you mean '%s'?", guess->best);
    return hint;
}
