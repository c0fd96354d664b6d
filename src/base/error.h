// Errors travel up as values; one rank prints the first of them, once.
#pragma once

#include <stdbool.h>

#define HY_PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

// The values are the exit statuses.
typedef enum {
    HY_DONE = 0,
    HY_FAILED = 1,   // while running
    HY_REFUSED = 2,  // wrong command line, config or input
    HY_STOPPED = 75, // with a checkpoint
} hy_status;

typedef struct {
    hy_status status;
    bool located;    // the message starts with FILE:LINE:COLUMN and needs no other prefix
    bool keeps_work; // it has left the device and the output sound, so the work so far can be saved
    char message[2048];
} hy_error;

// Records an error unless one is there already. Returns false, for `return hy_fail(...)`.
bool hy_fail(hy_error *error, hy_status status, const char *format, ...) HY_PRINTF(3, 4);
// The same with HY_FAILED and `keeps_work`.
bool hy_fail_keeping_work(hy_error *error, const char *format, ...) HY_PRINTF(2, 3);
// Adds to the message of the error that is there.
void hy_error_append(hy_error *error, const char *format, ...) HY_PRINTF(2, 3);

static inline bool hy_ok(const hy_error *error) { return error->status == HY_DONE; }

void hy_error_print(const hy_error *error);
