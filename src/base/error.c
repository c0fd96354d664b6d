#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

bool hy_fail(hy_error *error, hy_status status, const char *format, ...) {
    if (!hy_ok(error)) return false;
    error->status = status;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    return false;
}

bool hy_fail_keeping_work(hy_error *error, const char *format, ...) {
    if (!hy_ok(error)) return false;
    *error = (hy_error){HY_FAILED, .keeps_work = true};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    return false;
}

void hy_error_append(hy_error *error, const char *format, ...) {
    size_t length = strlen(error->message);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message + length, sizeof error->message - length, format, arguments);
    va_end(arguments);
}

void hy_error_print(const hy_error *error) {
    const char *prefix = error->located ? "" : error->status == HY_STOPPED ? "hyapp: " : "hyapp: error: ";
    fprintf(stderr, "%s%s\n", prefix, error->message);
}
