#include "io/survey/longitudes.h"

#include <math.h>

// Eastward from value `from` to value `to`, the short way.
static double step(const hy_axis_values *axis, int64_t from, int64_t to) {
    return remainder(axis->values[to] - axis->values[from], 360);
}

// A global axis may repeat its first longitudes at its end.
static int64_t period_of(const hy_axis_values *axis) {
    int64_t n = 1;
    while (n < axis->count && !(fabs(step(axis, 0, n)) < fabs(step(axis, 0, 1)) / 100)) n++;
    return n;
}

static bool is_global(const hy_axis_values *axis, int64_t period) {
    double across = step(axis, period - 1, 0) / step(axis, 0, 1);
    return period == 2 ? fabs(across) == 1 && fabs(step(axis, 0, 1)) == 180 : across > 0 && across < 1.5;
}

static bool is_within(const hy_axis_values *axis, int64_t n, double value, double west, double east) {
    double slack = fmax(hy_coordinate_rounding(axis, axis->values[n]), 1e-10);
    return value >= west - slack && value <= east + slack;
}

static double turned(const hy_axis_values *axis, int64_t n, double west) {
    return hy_longitude_from(axis, axis->values[n], west);
}

// How many lie in the range as they are, if their indices follow each other; else 0.
static int64_t count_plain(const hy_axis_values *axis, double west, double east) {
    int64_t count = 0, last = -1;
    for (int64_t n = 0; n < axis->count; n++) {
        if (!is_within(axis, n, axis->values[n], west, east)) continue;
        if (count++ && last != n - 1) return 0;
        last = n;
    }
    return count;
}

hy_arc hy_longitudes_find(const hy_axis_values *axis, double west, double *east, hy_range *indices,
                          int64_t *period) {
    if (*east < west) *east += 360 * (floor((west - *east) / 360) + 1);
    *period = period_of(axis);
    double direction = *period > 1 && step(axis, 0, 1) < 0 ? -1 : 1;
    int64_t count = 0, first = 0;
    for (int64_t n = 0; n < *period; n++) {
        if (!is_within(axis, n, turned(axis, n, west), west, *east)) continue;
        if (!count++ || (turned(axis, n, west) - turned(axis, first, west)) * direction < 0) first = n;
    }
    if (count <= count_plain(axis, west, *east)) return HY_ARC_PLAIN;
    *indices = (hy_range){first, first + count};
    for (int64_t n = first; n < indices->end; n++)
        if (!is_within(axis, n % *period, turned(axis, n % *period, west), west, *east)) return HY_ARC_BROKEN;
    return indices->end <= *period || is_global(axis, *period) ? HY_ARC_TURNED : HY_ARC_BROKEN;
}

double hy_longitude_near(const hy_axis_values *axis, double value) {
    double best = value, least = INFINITY;
    for (int64_t n = 0; n < axis->count; n++) {
        double apart = remainder(value - axis->values[n], 360),
               own = value - 360 * rint((value - axis->values[n]) / 360);
        if (fabs(apart) < least || (fabs(apart) == least && own == value)) least = fabs(apart), best = own;
    }
    return best;
}
