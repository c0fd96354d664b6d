#include "base/log.h"

#include <stdarg.h>

// In one write, since the launcher interleaves what it forwards.
static void print_line(FILE *stream, const char *prefix, const char *format, va_list arguments) {
    char line[2048];
    vsnprintf(line, sizeof line, format, arguments);
    fprintf(stream, "%s%s\n", prefix, line);
}

void hy_log_clear_bar(hy_log *log) {
    if (log->bar) fputs("\r\033[K", stderr);
    log->bar = false;
}

void hy_log_note(hy_log *log, const char *format, ...) {
    if (!log->speaks || log->quiet) return;
    hy_log_clear_bar(log);
    va_list arguments;
    va_start(arguments, format);
    print_line(stderr, "", format, arguments);
    va_end(arguments);
}

void hy_log_warn(hy_log *log, const char *format, ...) {
    if (!log->speaks) return;
    hy_log_clear_bar(log);
    va_list arguments;
    va_start(arguments, format);
    print_line(stderr, "hyapp: warning: ", format, arguments);
    va_end(arguments);
}

void hy_log_trace(const hy_log *log, const char *format, ...) {
    if (!log->trace) return;
    va_list arguments;
    va_start(arguments, format);
    print_line(log->trace, "", format, arguments);
    va_end(arguments);
}
