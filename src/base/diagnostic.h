// Errors that point into a config. Reading one is a deep recursion that owns nothing but an arena,
// so its first error jumps straight back to whoever set `escape`.
#pragma once

#include "base/error.h"
#include "base/memory.h"

#include <setjmp.h>

// A config file, or one --set argument.
typedef struct {
    const char *name;
    char *text; // as typed, with LF line ends, but without comments that are not UTF-8
    char *code; // the same length, with comments and odd spaces blanked out
    int length;
} hy_document;

typedef struct {
    const hy_document *document;
    int first, end;
} hy_span;

static inline const char *hy_span_text(hy_span span) { return span.document->code + span.first; }
static inline int hy_span_length(hy_span span) { return span.end - span.first; }
hy_span hy_span_trim(hy_span span);
int hy_span_line(hy_span span);
bool hy_span_is_word(hy_span span, const char *word); // ignoring case

typedef struct {
    hy_arena *arena;
    hy_error *error;
    jmp_buf escape;
    HY_LIST(const char *) warnings;
} hy_reader;

char *hy_span_string(hy_reader *reader, hy_span span);

// Records FILE:LINE:COLUMN: error: ..., with the line and a caret, and escapes.
_Noreturn void hy_reject(hy_reader *reader, hy_span at, const char *format, ...) HY_PRINTF(3, 4);
// Adds FILE:LINE: ... to the warnings. Only the first few are kept, and each once.
void hy_caution(hy_reader *reader, hy_span at, const char *format, ...) HY_PRINTF(3, 4);
