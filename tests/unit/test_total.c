#include "unit.h"

#include "numeric/total.h"

#include <float.h>
#include <stdlib.h>

// Each value makes a total of its own, as on a rank of its own.
static double result_of(hy_fold_kind kind, const double *values, int count, double sign) {
    hy_total all = {0};
    for (int n = 0; n < count; n++) {
        hy_total one = {.tally.count = 1};
        if (isfinite(values[n]))
            hy_total_add_parts(&one, hy_parts_of(sign * values[n]));
        else
            one.tally.value = sign * values[n];
        hy_total_merge(kind, &all, &one);
    }
    return hy_total_result(kind, &all);
}

// Negated values must give the negated result. cmocka's own float assertion passes NaN.
static void check(hy_fold_kind kind, double expected, const double *values, int count) {
    for (int sign = -1; sign <= 1; sign += 2) {
        double got = result_of(kind, values, count, sign);
        if (isnan(expected) ? !isnan(got) : got != sign * expected)
            fail_msg("%a, not %a", got, sign * expected);
    }
}

#define CHECK(kind, expected, ...)                                                                           \
    check(HY_FOLD_##kind, expected, (double[]){__VA_ARGS__}, HY_COUNT(((double[]){__VA_ARGS__})))

UNIT_TEST(a_sum_is_rounded_once_to_nearest_even) {
    CHECK(SUM, 1, 1, 0x1p-53);
    CHECK(SUM, 1 + 0x1p-51, 1 + 0x1p-52, 0x1p-53);
    CHECK(SUM, 1 + 0x1p-52, 1, 0x1p-53, 0x1p-1074);
    CHECK(SUM, 1 + 0x1p-52, 1 + 0x1p-52, 0x1p-53, -0x1p-1074);
    CHECK(SUM, 2, 2 - 0x1p-52, 0x1p-53);
    CHECK(SUM, 0x1p-55, 0.1, 0.2, -0.3);
}

UNIT_TEST(nothing_is_lost_at_either_end_of_the_range) {
    CHECK(SUM, 0x1p-1074, DBL_MAX, 0x1p-1074, -DBL_MAX);
    CHECK(SUM, DBL_MAX, DBL_MAX, DBL_MAX, -DBL_MAX);
    CHECK(SUM, DBL_MAX, DBL_MAX, 0x1p970, -0x1p-1074);
    CHECK(SUM, HY_INFINITY, DBL_MAX, 0x1p970);
    CHECK(SUM, HY_INFINITY, HY_INFINITY, -DBL_MAX);
    CHECK(SUM, HY_NAN, HY_INFINITY, 1, -HY_INFINITY);
}

UNIT_TEST(a_mean_is_divided_before_it_is_rounded) {
    CHECK(MEAN, 0.1, 0.1, 0.1, 0.1);
    CHECK(MEAN, 1.0 / 3, 1, 0, 0);
    CHECK(MEAN, DBL_MAX, DBL_MAX, DBL_MAX, DBL_MAX);
    CHECK(MEAN, 0, 0x1p-1074, 0);
    CHECK(MEAN, 0x1p-1074, 0x1p-1074, 0x1p-1074, 0);
    CHECK(MEAN, 0x1p-1073, 0x3p-1074, 0);
    check(HY_FOLD_MEAN, HY_NAN, NULL, 0);
}

// So many equal values, and a nudge. Their mean lies at a tie or beside it, unless they are subnormal.
static hy_axis_tally near_a_tie(uint64_t *state) {
    uint64_t draws[6];
    for (int n = 0; n < HY_COUNT(draws); n++) draws[n] = *state = hy_mix(*state, 1);
    unsigned __int128 value = (unsigned __int128)(draws[0] >> (10 + draws[5] % 2 * draws[1] % 50) | 1)
                              << draws[1] % 50;
    hy_axis_tally sum = {{1 + (int64_t)(draws[2] >> (28 + draws[3] % 36))}, (int64_t)(draws[4] % 5)};
    for (int n = 0; n < HY_DIGITS; n++, value >>= HY_DIGIT_BITS)
        sum.digit[n] = (draws[5] & 2 ? -1 : 1) * sum.tally.count * (int64_t)(value % (1 << HY_DIGIT_BITS));
    sum.digit[0] += (int64_t)(draws[5] >> 8) % 3 - 1;
    if (draws[5] % 64 < 8) sum.digit[draws[5] >> 62] = (int64_t)(draws[0] % (1 << 28)) - (1 << 27);
    return sum;
}

static hy_total total_of(hy_axis_tally sum) {
    hy_total total = {sum.tally};
    for (int n = 0; n < HY_DIGITS; n++)
        hy_total_add_parts(&total, (hy_parts){(uint64_t)llabs(sum.digit[n]),
                                              (int)(sum.lowest + n) * HY_DIGIT_BITS, sum.digit[n] < 0});
    return total;
}

UNIT_TEST(digits_round_as_a_whole_sum_does) {
    uint64_t random = 0;
    for (int n = 0; n < 200000; n++) {
        hy_axis_tally sum = near_a_tie(&random);
        hy_total total = total_of(sum);
        for (hy_fold_kind kind = HY_FOLD_SUM; kind <= HY_FOLD_MEAN; kind++)
            assert_int_equal(hy_bits_of(hy_axis_tally_result(kind, sum)),
                             hy_bits_of(hy_total_result(kind, &total)));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_sum_is_rounded_once_to_nearest_even),
                                       cmocka_unit_test(nothing_is_lost_at_either_end_of_the_range),
                                       cmocka_unit_test(a_mean_is_divided_before_it_is_rounded),
                                       cmocka_unit_test(digits_round_as_a_whole_sum_does)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
