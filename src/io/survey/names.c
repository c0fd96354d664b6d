#include "io/survey/names.h"

#include "grid/calendar.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static size_t count_digits(const char *at) { return strspn(at, "0123456789"); }

// The digits after the point of the number at `at`. Those of 1.2.10 are three whole numbers.
static size_t count_decimals(const char *path, const char *at) {
    const char *point = at + count_digits(at);
    if (point == at || *point != '.' || (at > path + 1 && at[-1] == '.' && isdigit((unsigned char)at[-2])))
        return 0;
    size_t digits = count_digits(point + 1);
    return point[1 + digits] == '.' && isdigit((unsigned char)point[2 + digits]) ? 0 : digits;
}

// The length of the number that starts at `at`, or 0. A hyphen is a sign only where it cannot join words.
static size_t read_number(const char *path, const char *at, bool with_decimals, long double *number) {
    const char *digits = at + (*at == '-' && (at == path || strchr("/_=", at[-1]))),
               *end = digits + count_digits(digits);
    if (end == digits) return 0;
    size_t decimals = with_decimals ? count_decimals(path, digits) : 0;
    end += decimals ? 1 + decimals : 0;
    if (*end == 'e' && (end[1] == '-' || end[1] == '+') && count_digits(end + 2))
        end += 2 + count_digits(end + 2);
    char text[256];
    snprintf(text, sizeof text, "%.*s", (int)(end - at), at);
    *number = strtold(text, NULL);
    return (size_t)(end - at);
}

// No program prints both 2020.9 and 2020.10 as decimals, so there the point only parts two numbers.
static bool have_decimals(const char *const *paths, int count) {
    bool has_one_digit = false, has_padding = false;
    for (int n = 0; n < count; n++) {
        const char *at = paths[n];
        size_t last = 0;
        for (size_t digits; *at; at += HY_MAX(digits, 1)) {
            digits = count_digits(at);
            size_t decimals = count_decimals(paths[n], at);
            if (decimals) last = decimals;
            has_padding |=
                decimals > 1 && at[digits + decimals] == '0' && strspn(at + digits + 1, "0") < decimals;
        }
        has_one_digit |= last == 1;
    }
    return !has_one_digit || !has_padding;
}

static int by_name(const void *first, const void *second, void *with_decimals) {
    const char *path_a = *(const char *const *)first, *path_b = *(const char *const *)second;
    for (const char *a = path_a, *b = path_b; *a || *b;) {
        long double x = 0, y = 0;
        size_t of_a = read_number(path_a, a, *(bool *)with_decimals, &x),
               of_b = read_number(path_b, b, *(bool *)with_decimals, &y);
        int order = of_a && of_b ? (x > y) - (x < y)
                                 : (of_a ? '0' : (unsigned char)*a) - (of_b ? '0' : (unsigned char)*b);
        if (order) return order;
        a += HY_MAX(of_a, 1);
        b += HY_MAX(of_b, 1);
    }
    return strcmp(path_a, path_b);
}

void hy_names_sort(const char **paths, int count) {
    if (count)
        qsort_r((void *)paths, (size_t)count, sizeof *paths, by_name, &(bool){have_decimals(paths, count)});
}

// In days, or NaN.
static double read_date(const char *at, size_t length) {
    char text[16];
    hy_period period;
    snprintf(text, sizeof text, "%.4s-%.2s%s%.2s", at, at + 4, length == 8 ? "-" : "",
             length == 8 ? at + 6 : "");
    bool is_date = count_digits(at) == length && strncmp(at, "15", 2) >= 0 && strncmp(at, "24", 2) < 0 &&
                   hy_period_read(HY_CALENDAR_PROLEPTIC, text, &period);
    return is_date ? (double)(period.first / 86400) : NAN;
}

// Where the first number that differs starts.
static size_t find_number(const char *first, const char *last, bool with_decimals) {
    size_t at = 0;
    for (size_t length; first[at]; at += HY_MAX(length, 1)) {
        length = read_number(first, first + at, with_decimals, &(long double){0});
        if (length != read_number(last, last + at, with_decimals, &(long double){0}) ||
            strncmp(first + at, last + at, HY_MAX(length, 1)) != 0)
            break;
    }
    return at;
}

double *hy_numbers_in_names(const char *const *paths, int count, hy_arena *arena, bool *are_dates) {
    bool with_decimals = have_decimals(paths, count);
    size_t at = find_number(paths[0], paths[count - 1], with_decimals);
    const char *ending =
        paths[0] + at + read_number(paths[0], paths[0] + at, with_decimals, &(long double){0});
    double *numbers = HY_NEW(arena, double, count), *dates = HY_NEW(arena, double, count);
    *are_dates = true;
    for (int n = 0; n < count; n++) {
        long double number = 0;
        size_t length = strncmp(paths[n], paths[0], at)
                            ? 0
                            : read_number(paths[n], paths[n] + at, with_decimals, &number);
        if (!length || strcmp(paths[n] + at + length, ending) != 0) return NULL;
        numbers[n] = (double)number;
        dates[n] = length == 6 || length == 8 ? read_date(paths[n] + at, length) : NAN;
        *are_dates &= !isnan(dates[n]);
    }
    // Long numbers may be dates in another form, which do not count evenly.
    return *are_dates ? dates : numbers[0] < 100000 ? numbers : NULL;
}
