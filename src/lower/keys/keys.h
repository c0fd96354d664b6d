// Reads the value of a key as a word, a path, a number or a list, or rejects it.
// An absent key gives `otherwise`, or NULL.
#pragma once

#include "lower/graph/builder.h"
#include "syntax/parser.h"

const hy_entry *hy_key_required(hy_builder *b, const hy_section *section, const char *key);
const char *hy_key_text(hy_builder *b, const hy_entry *entry);

// Each gives the position in `words`, which end with NULL.
int hy_key_word(hy_builder *b, hy_span word, const char *key, const char *const *words);
int hy_key_choice(hy_builder *b, const hy_entry *entry, const char *const *words, int otherwise);

bool hy_key_flag(hy_builder *b, const hy_entry *entry, bool otherwise);
// `words` start with "yes" and "no", which give 1 and 0 in any spelling. The others give their position.
int hy_key_flag_among(hy_builder *b, const hy_entry *entry, const char *const *words, int otherwise);
double hy_key_number(hy_builder *b, const hy_entry *entry, double otherwise);
int64_t hy_count_of(hy_builder *b, const char *key, const hy_formula *formula, int64_t least);
int64_t hy_key_count(hy_builder *b, const hy_entry *entry, int64_t least, int64_t otherwise);
int hy_key_counts(hy_builder *b, const hy_entry *entry, int64_t least, int64_t *counts, int most); // how many
double hy_key_duration(hy_builder *b, const hy_entry *entry); // in seconds; 0 if absent or off

// These cut a value outside its brackets.
// Takes the text up to the next `separator` off the front of `rest`; false once it is used up.
bool hy_next_item(hy_span *rest, char separator, hy_span *item);
// The two sides of the first `word` that stands by itself, as `to` does in a range. False if there is none.
bool hy_split_at_word(hy_span text, const char *word, hy_span sides[2]);
