#include "grid/axis.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

double hy_coordinate_rounding(const hy_axis_values *axis, double value) {
    return axis->epsilon * fabs(value) + axis->quantum / 2;
}

hy_phrase hy_coordinate_spell(const hy_axis_values *axis, double value) {
    hy_time_units clock;
    hy_moment moment = hy_axis_clock(axis, &clock) ? NAN : hy_moment_of(&clock, value);
    if (!isnan(moment)) return hy_date_spell(hy_date_of(clock.calendar, moment));
    hy_phrase spelt;
    snprintf(spelt.text, sizeof spelt.text, "%.*g", axis->epsilon == FLT_EPSILON ? 7 : 15, value);
    return spelt;
}

bool hy_coordinate_agrees(const hy_axis_values *axis, int64_t n, int64_t line, double other,
                          double rounding) {
    const double *own = axis->values + n;
    if (*own == other || (isnan(*own) && isnan(other))) return true;
    double cell = fmin(n % line ? fabs(*own - own[-1]) : NAN, (n + 1) % line ? fabs(own[1] - *own) : NAN);
    return fabs(*own - other) <= fmax(cell / 100, hy_coordinate_rounding(axis, *own) + rounding);
}

double hy_longitude_from(const hy_axis_values *axis, double value, double west) {
    double slack = fmax(hy_coordinate_rounding(axis, value), 1e-10);
    return value - 360 * floor((value + slack - west) / 360);
}

const char *hy_axis_clock(const hy_axis_values *axis, hy_time_units *clock) {
    const char *fault = hy_time_units_read(axis->units, axis->calendar, clock);
    clock->epsilon = fmax(clock->epsilon, axis->epsilon);
    clock->quantum = axis->quantum;
    return fault;
}

hy_period hy_axis_interval(const hy_axis_values *axis, const hy_time_units *clock, int64_t n) {
    if (!axis->bounds) return (hy_period){NAN, NAN};
    hy_moment a = hy_moment_of(clock, axis->bounds[2 * n]), b = hy_moment_of(clock, axis->bounds[2 * n + 1]);
    return a < b ? (hy_period){a, b} : b < a ? (hy_period){b, a} : (hy_period){NAN, NAN};
}

hy_moment hy_axis_moment(const hy_axis_values *axis, const hy_time_units *clock, int64_t n) {
    hy_moment stamp = hy_moment_of(clock, axis->values[n]);
    hy_period interval = hy_axis_interval(axis, clock, n);
    return stamp == interval.end && !axis->is_instant ? (interval.first + interval.end) / 2 : stamp;
}

long double *hy_axis_positions(const hy_axis_values *axis, const hy_time_units *clock, hy_arena *arena) {
    long double *positions = HY_NEW(arena, long double, axis->count);
    for (int64_t n = 0; n < axis->count; n++)
        positions[n] = clock ? hy_axis_moment(axis, clock, n) : axis->values[n];
    return positions;
}

static int by_value(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

long double hy_median_step(const long double *positions, int64_t count) {
    double *steps = hy_allocate((size_t)count, sizeof *steps);
    size_t found = 0;
    for (int64_t n = 1; n < count; n++) {
        steps[found] = (double)fabsl(positions[n] - positions[n - 1]);
        found += steps[found] > 0;
    }
    qsort(steps, found, sizeof *steps, by_value);
    double median = found ? steps[(found - 1) / 2] : NAN;
    free(steps);
    return median;
}
