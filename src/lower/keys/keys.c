#include "lower/keys/keys.h"

#include "lower/formula/expressions.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

const hy_entry *hy_key_required(hy_builder *b, const hy_section *section, const char *key) {
    const hy_entry *entry = hy_ini_entry(section, key);
    if (!entry) hy_reject(&b->reader, section->header, "this section needs '%s'", key);
    return entry;
}

static void require_one_line(hy_builder *b, hy_span value, const char *key) {
    if (value.first == value.end) hy_reject(&b->reader, value, "'%s' has no value", key);
    const char *line_break = memchr(hy_span_text(value), '\n', (size_t)hy_span_length(value));
    if (!line_break) return;
    value.first = (int)(line_break - value.document->code);
    hy_reject(&b->reader, hy_span_trim(value),
              "this line is indented deeper than '%s', so it continues that value, which must be one line",
              key);
}

const char *hy_key_text(hy_builder *b, const hy_entry *entry) {
    if (!entry) return NULL;
    require_one_line(b, entry->value, entry->key);
    hy_span given = entry->override.document ? entry->override : entry->typed;
    if (given.first == entry->value.first && hy_ini_opens_quote(given))
        hy_reject(&b->reader, given, "a quote that opens '%s' must close at its end", entry->key);
    return hy_span_string(&b->reader, entry->value);
}

int hy_key_word(hy_builder *b, hy_span word, const char *key, const char *const *words) {
    require_one_line(b, word, key);
    hy_guess guess = {.word = hy_span_string(&b->reader, word)};
    char list[200] = "";
    for (int n = 0; words[n]; n++) {
        if (hy_span_is_word(word, words[n])) return n;
        hy_guess_offer(&guess, words[n]);
        snprintf(list + strlen(list), sizeof list - strlen(list), "%s%s",
                 !n             ? ""
                 : words[n + 1] ? ", "
                                : " or ",
                 words[n]);
    }
    hy_reject(&b->reader, word, "'%s' takes %s, not '%.100s'%s", key, list, guess.word,
              hy_guess_hint(&guess).text);
}

int hy_key_choice(hy_builder *b, const hy_entry *entry, const char *const *words, int otherwise) {
    return entry ? hy_key_word(b, entry->value, entry->key, words) : otherwise;
}

int hy_key_flag_among(hy_builder *b, const hy_entry *entry, const char *const *words, int otherwise) {
    static const char *const others[] = {"false", "true", "off", "on", "0", "1"};
    if (!entry) return otherwise;
    for (int n = 0; n < HY_COUNT(others); n++)
        if (hy_span_is_word(entry->value, others[n])) return n % 2;
    int choice = hy_key_word(b, entry->value, entry->key, words);
    return choice < 2 ? !choice : choice;
}

bool hy_key_flag(hy_builder *b, const hy_entry *entry, bool otherwise) {
    return hy_key_flag_among(b, entry, (const char *const[]){"yes", "no", NULL}, otherwise);
}

double hy_key_number(hy_builder *b, const hy_entry *entry, double otherwise) {
    return entry ? hy_evaluate_number(b, hy_parse_formula(&b->reader, entry->value)) : otherwise;
}

int64_t hy_count_of(hy_builder *b, const char *key, const hy_formula *formula, int64_t least) {
    int64_t count = hy_require_whole(b, formula->at, key, hy_evaluate_number(b, formula));
    if (count < least)
        hy_reject(&b->reader, formula->at, "'%s' must be at least %" PRId64 ", not %" PRId64, key, least,
                  count);
    return count;
}

int64_t hy_key_count(hy_builder *b, const hy_entry *entry, int64_t least, int64_t otherwise) {
    return entry ? hy_count_of(b, entry->key, hy_parse_formula(&b->reader, entry->value), least) : otherwise;
}

int hy_key_counts(hy_builder *b, const hy_entry *entry, int64_t least, int64_t *counts, int most) {
    int count = 0;
    for (const hy_formula *item = entry ? hy_parse_list(&b->reader, entry->value) : NULL; item;
         item = item->next) {
        if (count == most) hy_reject(&b->reader, item->at, "'%s' takes at most %d values", entry->key, most);
        counts[count++] = hy_count_of(b, entry->key, item, least);
    }
    return count;
}

// Seconds in 90s, 1.5h, 1h30m, HH:MM:SS or Slurm's D-HH:MM:SS; NaN for anything else.
static double seconds_in(const char *text) {
    static const char units[] = "smhd";
    static const double unit_seconds[] = {1, 60, 3600, 86400};
    double seconds = 0;
    char marks[5] = "";
    for (size_t used = 0; used < 4 && (isdigit((unsigned char)*text) || *text == '.'); used++) {
        char *end;
        double number = strtod(text, &end);
        end += strspn(end, " ");
        const char *unit = *end ? strchr(units, tolower((unsigned char)*end)) : NULL;
        if (unit && !*marks) {
            seconds += number * unit_seconds[unit - units];
            text = end + 1 + strspn(end + 1, " ");
            if (!*text) return seconds;
            continue;
        }
        seconds = seconds * (!strcmp(marks, "-") ? 24 : 60) + number;
        if (!*end) return !strcmp(marks, "::") || !strcmp(marks, "-::") ? seconds : HY_NAN;
        marks[used] = *end;
        text = end + 1;
    }
    return HY_NAN;
}

double hy_key_duration(hy_builder *b, const hy_entry *entry) {
    if (!entry || hy_span_is_word(entry->value, "off")) return 0;
    const char *text = hy_key_text(b, entry);
    double seconds = seconds_in(text);
    if (!(seconds > 0))
        hy_reject(&b->reader, entry->value,
                  "'%s' takes a time such as 90s, 30m, 4h or HH:MM:SS, not '%.100s'", entry->key, text);
    return seconds;
}

static int depth_after(char mark, int depth) { return depth + !!strchr("([{", mark) - !!strchr(")]}", mark); }

bool hy_next_item(hy_span *rest, char separator, hy_span *item) {
    if (hy_span_length(hy_span_trim(*rest)) <= 0) return false;
    const char *code = rest->document->code;
    int end = rest->first;
    for (int depth = 0; end < rest->end && (depth || code[end] != separator); end++)
        depth = depth_after(code[end], depth);
    *item = hy_ini_unquote(hy_span_trim((hy_span){rest->document, rest->first, end}));
    rest->first = end + 1;
    return true;
}

bool hy_split_at_word(hy_span text, const char *word, hy_span sides[2]) {
    const char *code = text.document->code;
    const int length = (int)strlen(word);
    for (int at = text.first + 1, depth = 0; at + length < text.end; at++) {
        depth = depth_after(code[at - 1], depth);
        if (depth || !isspace((unsigned char)code[at - 1]) || !isspace((unsigned char)code[at + length]) ||
            strncasecmp(code + at, word, (size_t)length) != 0)
            continue;
        sides[0] = hy_span_trim((hy_span){text.document, text.first, at});
        sides[1] = hy_span_trim((hy_span){text.document, at + length, text.end});
        return true;
    }
    return false;
}
