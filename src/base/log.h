// What a run says on stderr. Every rank may call these with the same words; one prints them.
#pragma once

#include "base/error.h"

#include <stdio.h>

typedef struct {
    bool speaks; // this is the rank that prints
    bool quiet;  // warnings only
    bool bar;    // a progress bar is on the last line
    FILE *trace; // this rank's file under --dump, or NULL
} hy_log;

void hy_log_note(hy_log *log, const char *format, ...) HY_PRINTF(2, 3);
void hy_log_warn(hy_log *log, const char *format, ...) HY_PRINTF(2, 3);
void hy_log_trace(const hy_log *log, const char *format, ...) HY_PRINTF(2, 3);
void hy_log_clear_bar(hy_log *log);
