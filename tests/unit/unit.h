// cmocka, with the headers that must come before it.
#pragma once

#include "base/memory.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#define UNIT_TEST(name) static void name(void **state __attribute__((unused)))

static inline void skip_because(const char *reason) {
    print_message("skipped: %s\n", reason);
    skip();
}

static inline void assert_contains(const char *text, const char *words) {
    if (!strstr(text, words)) fail_msg("no \"%s\" in: %s", words, text);
}
