#include "config/override.h"

#include <string.h>

// A copy of the section for its names from `first` up to `end`.
static hy_section *part_of(hy_reader *reader, const hy_section *whole, int first, int end) {
    hy_section *part = HY_NEW(reader->arena, hy_section, 1);
    *part = (hy_section){whole->kind, whole->header};
    for (int n = first; n < end; n++) HY_APPEND(reader->arena, part->names, whole->names.at[n]);
    HY_EACH (entry, whole->entries)
        *hy_ini_add_entry(reader, part, (*entry)->key, (*entry)->key_at) = **entry;
    return part;
}

// Gives one name of [field u, v] a section of its own. The arrays keep their order.
static hy_section *set_apart(hy_reader *reader, hy_ini *ini, hy_section *whole, int name) {
    if (whole->names.count == 1) return whole;
    hy_section *own = part_of(reader, whole, name, name + 1);
    hy_ini parted = {ini->document};
    HY_EACH (section, ini->sections) {
        if (*section == whole && name > 0)
            HY_APPEND(reader->arena, parted.sections, part_of(reader, whole, 0, name));
        HY_APPEND(reader->arena, parted.sections, *section == whole ? own : *section);
        if (*section == whole && name + 1 < whole->names.count)
            HY_APPEND(reader->arena, parted.sections, part_of(reader, whole, name + 1, whole->names.count));
    }
    *ini = parted;
    return own;
}

static hy_section *section_named(hy_reader *reader, hy_ini *ini, hy_span at) {
    hy_guess guess = {.word = hy_span_string(reader, at)};
    for (int n = 0; n < ini->sections.count; n++) {
        hy_section *section = ini->sections.at[n];
        for (int m = 0; m < section->names.count; m++) {
            const char *name = hy_span_string(reader, section->names.at[m]);
            if (!strcmp(name, guess.word)) return set_apart(reader, ini, section, m);
            hy_guess_offer(&guess, name);
        }
    }
    if (hy_span_is_word(at, "params")) return hy_ini_section(ini, HY_SECTION_PARAMS);
    hy_guess_offer(&guess, "run");
    if (!hy_span_is_word(at, "run"))
        hy_reject(reader, at, "no section is named '%.100s'%s", guess.word, hy_guess_hint(&guess).text);
    hy_section *run = hy_ini_section(ini, HY_SECTION_RUN);
    if (run) return run;
    run = HY_NEW(reader->arena, hy_section, 1);
    run->kind = HY_SECTION_RUN;
    HY_APPEND(reader->arena, ini->sections, run);
    return run;
}

static hy_entry *entry_to_set(hy_reader *reader, hy_section *section, hy_span key) {
    if (!section || section->kind == HY_SECTION_PARAMS) {
        hy_guess guess = {.word = hy_span_string(reader, key)};
        if (section) hy_names_offer(&section->by_key, &guess);
        if (!section || !hy_ini_entry(section, guess.word))
            hy_reject(reader, key, "no parameter is named '%.100s'%s\n  (a key is set as SECTION.key=VALUE)",
                      guess.word, hy_guess_hint(&guess).text);
    }
    const char *name = hy_ini_key(reader, section, key);
    hy_entry *entry = hy_names_find(&section->by_key, name);
    return entry ? entry : hy_ini_add_entry(reader, section, name, key);
}

void hy_override_apply(hy_reader *reader, hy_ini *ini, const char *setting) {
    const hy_document *document = hy_ini_document(reader, "--set", setting, strlen(setting));
    int equals = (int)strcspn(document->code, "="), dot = (int)strcspn(document->code, ".");
    hy_span key = {document, 0, equals};
    if (equals == document->length) hy_reject(reader, key, "expected NAME=VALUE or SECTION.key=VALUE");
    hy_section *section = hy_ini_section(ini, HY_SECTION_PARAMS);
    if (dot < equals) {
        section = section_named(reader, ini, hy_span_trim((hy_span){document, 0, dot}));
        key.first = dot + 1;
    }
    hy_entry *entry = entry_to_set(reader, section, hy_span_trim(key));

    // The shell has delimited a path already, so it holds no comment.
    for (int first = equals + 1, end; !hy_key_holds_text(entry->schema) && first < document->length;
         first = end + 1) {
        end = first + (int)strcspn(document->code + first, "\n");
        hy_ini_blank_comment(reader, section, entry, (hy_span){document, first, end});
    }
    hy_ini_require_utf8(reader, (hy_span){document, 0, document->length});
    entry->override = hy_span_trim((hy_span){document, equals + 1, document->length});
    entry->value = hy_ini_unquote(entry->override);
}

// The blanks before whatever starts at `at`.
static hy_span indent_before(hy_span at) {
    at.end = at.first;
    while (at.first > 0 && at.document->text[at.first - 1] != '\n') at.first--;
    return at;
}

static void append_span(hy_text *text, hy_span span) {
    if (span.document) hy_text_append(text, span.document->text + span.first, (size_t)hy_span_length(span));
}

// The quote that keeps a path from being read as a comment, if it needs one.
static const char *quote_for(const hy_entry *entry) {
    const char *path = hy_span_text(entry->override);
    if (!hy_key_holds_text(entry->schema) || hy_ini_opens_quote(entry->override) || !strpbrk(path, "#;"))
        return "";
    return strchr(path, '"') ? "'" : "\"";
}

static void append_override(hy_text *text, const hy_entry *entry, hy_span indent) {
    hy_span value = entry->override;
    hy_text_print(text, "%s", quote_for(entry));
    for (int at = value.first; at < value.end; at++) {
        hy_text_append(text, value.document->text + at, 1);
        if (value.document->text[at] != '\n') continue;
        append_span(text, indent);
        hy_text_print(text, "    ");
    }
    hy_text_print(text, "%s", quote_for(entry));
}

// Copies the file from where it was left off, up to `end`.
static void copy_until(hy_text *text, hy_span *rest, int end) {
    append_span(text, (hy_span){rest->document, rest->first, end});
    rest->first = end;
}

static void append_section(hy_text *text, hy_span *rest, const hy_section *section) {
    hy_span indent = {0};
    if (section->entries.count && section->entries.at[0]->typed.document)
        indent = indent_before(section->entries.at[0]->key_at);
    if (section->header.document) {
        hy_span header = section->header;
        copy_until(text, rest, header.end + (int)strcspn(header.document->text + header.end, "\n"));
    } else {
        copy_until(text, rest, rest->end);
        hy_text_print(text, "\n[%s]", hy_schema_of(section->kind)->name);
    }
    for (int n = 0; n < section->entries.count; n++) {
        const hy_entry *entry = section->entries.at[n];
        if (entry->typed.document) continue;
        hy_text_print(text, "\n");
        append_span(text, indent);
        hy_text_print(text, "%s = ", entry->key);
        append_override(text, entry, indent);
    }
    for (int n = 0; n < section->entries.count; n++) {
        const hy_entry *entry = section->entries.at[n];
        if (!entry->typed.document || !entry->override.document) continue;
        copy_until(text, rest, entry->typed.first);
        append_override(text, entry, indent_before(entry->key_at));
        rest->first = entry->typed.end;
    }
}

static bool share_header(const hy_ini *ini, int n, int other) {
    if (other < 0 || other >= ini->sections.count) return false;
    hy_span a = ini->sections.at[n]->header, b = ini->sections.at[other]->header;
    return a.document == b.document && a.first == b.first;
}

static void replace_header(hy_text *text, hy_span *rest, const hy_section *part) {
    copy_until(text, rest, part->header.first);
    hy_text_print(text, "[%s", hy_schema_of(part->kind)->name);
    HY_EACH (name, part->names) {
        hy_text_print(text, name == part->names.at ? " " : ", ");
        append_span(text, *name);
    }
    hy_text_print(text, "]");
    rest->first = part->header.end;
}

// Copies the rest of a part's keys, and goes back to the header for the next part.
static void rewind_part(hy_text *text, hy_span *rest, const hy_section *part) {
    HY_EACH (entry, part->entries)
        if ((*entry)->typed.end > rest->first) copy_until(text, rest, (*entry)->typed.end);
    hy_text_print(text, "\n");
    rest->first = indent_before(part->header).first;
}

const char *hy_override_config_text(hy_reader *reader, const hy_ini *ini) {
    hy_text text = {0};
    hy_span rest = {ini->document, 0, ini->document->length};
    for (int n = 0; n < ini->sections.count; n++) {
        const hy_section *section = ini->sections.at[n];
        if (share_header(ini, n, n - 1) || share_header(ini, n, n + 1)) replace_header(&text, &rest, section);
        append_section(&text, &rest, section);
        if (share_header(ini, n, n + 1)) rewind_part(&text, &rest, section);
    }
    copy_until(&text, &rest, rest.end);
    const char *copy = hy_arena_string(reader->arena, text.data, text.length);
    hy_text_free(&text);
    return copy;
}
