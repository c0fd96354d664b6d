#include "io/survey/search.h"

#include "grid/units.h"
#include "io/read/source.h"
#include "io/survey/gaps.h"
#include "io/survey/longitudes.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { DAY = 86400 };

static long double distance(const hy_search *s, int64_t n) {
    return fmaxl(s->wanted.first - s->positions[n], s->positions[n] - s->wanted.end);
}

// A float32 latitude of 30.2 is at the bound 30.2.
static bool is_wanted(const hy_search *s, int64_t n) {
    if (s->is_time) return s->positions[n] >= s->wanted.first && s->positions[n] < s->wanted.end;
    return distance(s, n) <=
           fmax(hy_coordinate_rounding(&s->axis, s->axis.values[n]), s->axis.is_longitude ? 1e-10 : 0);
}

// Between an index and its neighbour on a side; NaN if it has none there.
static long double step_beside(const hy_search *s, int64_t n, int side) {
    return n + side >= 0 && n + side < s->axis.count ? fabsl(s->positions[n + side] - s->positions[n]) : NAN;
}

static hy_phrase spell(const hy_search *s, int64_t n) {
    return hy_coordinate_spell(&s->axis, s->axis.values[n]);
}

// So that `select` would take just this time.
static hy_phrase spell_in_full(const hy_search *s, int64_t n) {
    hy_phrase spelt = hy_date_spell(hy_date_of(s->clock.calendar, s->positions[n]));
    size_t length = strlen(spelt.text);
    if (!strchr(spelt.text, 'T')) snprintf(spelt.text + length, sizeof spelt.text - length, "T00:00");
    return spelt;
}

static bool refuse_beyond(const hy_search *s, const char *what, const char *advice) {
    bool has_units = !s->is_time && s->axis.units[0];
    return hy_source_refuse(s->source, s->error, "%s: its '%s' runs from %s to %s%s%s%s", what,
                            s->selector->dimension, spell(s, 0).text, spell(s, s->axis.count - 1).text,
                            has_units ? " " : "", has_units ? s->axis.units : "", advice);
}

// Single values.

static bool is_even(const hy_search *s) {
    for (int64_t n = 1; n < s->axis.count; n++)
        if (fabsl(step_beside(s, n, -1) - s->usual) > s->usual / 10) return false;
    return true;
}

// Whether a value lies well beyond the end `n`. On an uneven axis, as levels are, the last cell says little;
// and a value that is many times too small has other units.
static bool is_beyond_end(const hy_search *s, int64_t n, long double value, long double apart) {
    long double cell = INFINITY, end = s->positions[n];
    for (int64_t other = 0; other < s->axis.count; other++) {
        long double step = s->positions[other] - end;
        if (step * (value - end) > 0) return false;
        if (fabsl(step) > 0) cell = fminl(cell, fabsl(step));
    }
    if (isinf(cell) || apart > cell + (s->is_time ? 0 : hy_coordinate_rounding(&s->axis, s->axis.values[n])))
        return true;
    if (s->is_time || value == 0) return false;
    return is_even(s) ? apart > cell / 2 && fabsl(value) < fabsl(end) / 10 : apart > fabsl(end) / 20;
}

// 850 lies between the levels 500 and 1000 of an axis in pascals, but means 85000.
static bool is_in_hectopascals(const hy_search *s) {
    for (int64_t n = 0; hy_units_agree(s->axis.units, "Pa") && n < s->axis.count; n++)
        if (fabsl(s->positions[n] / 100 - s->wanted.first) < s->wanted.first / 1000) return true;
    return false;
}

// Whether the date lies in a gap, or is as long as a step and yet holds no time.
static bool is_passed_over(const hy_search *s, int64_t nearest) {
    long double step = fminl(step_beside(s, nearest, -1), step_beside(s, nearest, 1));
    return distance(s, nearest) > fmaxl(step, s->usual) || s->wanted.end - s->wanted.first >= 0.9L * s->usual;
}

// The nearest time whose bounds hold all of the date, or -1.
static int64_t find_interval(const hy_search *s) {
    int64_t found = -1;
    for (int64_t n = 0; s->is_time && s->axis.bounds && !s->axis.is_instant && n < s->axis.count; n++) {
        hy_period own = hy_axis_interval(&s->axis, &s->clock, n);
        if (own.first <= s->wanted.first && s->wanted.end <= own.end &&
            (found < 0 || distance(s, n) < distance(s, found)))
            found = n;
    }
    return found;
}

static bool check_overlaps(const hy_search *s, hy_range rows) {
    return s->kept->axis || !s->source->archive || hy_archive_check_overlaps(s->source, rows, s->error);
}

static bool find_nearest(hy_search *s) {
    if (s->axis.is_longitude && isfinite(s->wanted.first))
        s->wanted.first = s->wanted.end = hy_longitude_near(&s->axis, s->selector->number[0]);
    int64_t nearest = -1, within = 0;
    for (int64_t n = 0; n < s->axis.count; n++) {
        bool is_nearer =
            nearest < 0 ? !isnan(s->positions[n]) : !within && distance(s, n) < distance(s, nearest);
        if (is_wanted(s, n) ? !within++ : is_nearer) nearest = n;
    }
    int64_t holder = within ? nearest : find_interval(s);
    if (holder < 0 && (nearest < 0 || is_beyond_end(s, nearest, s->wanted.first, distance(s, nearest)) ||
                       is_in_hectopascals(s)))
        return refuse_beyond(s, "has nothing near that value", "");
    if (holder < 0 && s->is_time && is_passed_over(s, nearest))
        return hy_source_refuse(s->source, s->error, "has no '%s' at that date; the nearest is %s",
                                s->selector->dimension, spell(s, nearest).text);
    if (holder >= 0) nearest = holder;
    s->kept->indices = s->kept->asked = (hy_range){nearest, nearest + 1};
    return within < 2 || !s->is_time ||
           (check_overlaps(s, s->kept->indices) &&
            hy_source_refuse(
                s->source, s->error,
                "has %" PRId64
                " times within that date; 'DATE to DATE' keeps them all, and a longer date takes one, "
                "such as the first, %s",
                within, spell_in_full(s, nearest).text));
}

// Ranges.

static bool falls(const hy_search *s) {
    int64_t first = 0, last = s->axis.count - 1;
    while (first < last && isnan(s->positions[first])) first++;
    while (first < last && isnan(s->positions[last])) last--;
    return s->positions[first] > s->positions[last];
}

// How far a period may go past the time `end`, or past its bounds: about a step.
static long double slack_beyond(const hy_search *s, int64_t end, hy_period interval) {
    long double longest = fmaxl(step_beside(s, end, -1), step_beside(s, end, 1)),
                length = interval.end - interval.first;
    for (int64_t n = s->kept->indices.first + 1; n < s->kept->indices.end; n++)
        longest = fmaxl(longest, step_beside(s, n, -1));
    if (!isnan(length)) return fmaxl(length / 2, longest - 0.9L * length);
    return isnan(longest) ? 366.0L * DAY : 1.25L * longest;
}

// The year, month or day that a bound names must reach the data, unless it is too short to hold a time and
// misses them by little. A period may also end on the first of the next month, as if that were left out.
static bool period_is_covered(const hy_search *s, int64_t end, bool is_start) {
    hy_period interval = hy_axis_interval(&s->axis, &s->clock, end), bound = s->bounds[!is_start];
    hy_moment own = s->positions[end], first = fminl(interval.first, own), last = fmaxl(interval.end, own);
    if (is_start ? first < bound.end : own >= bound.first || last > bound.first) return true;
    long double length = bound.end - bound.first, slack = slack_beyond(s, end, interval);
    if (length > DAY && length >= 0.9L * s->usual) return false;
    if (is_start) return first - bound.first <= slack;
    bool is_left_out = length <= DAY && hy_date_of(s->clock.calendar, bound.first).day == 1;
    return (is_left_out ? bound.first : bound.end) - last <= slack;
}

// `side` is -1 for the first of the indices, and 1 for the last.
static bool check_side(const hy_search *s, int side) {
    hy_selected *kept = s->kept;
    int64_t end = side < 0 ? kept->indices.first : kept->indices.end - 1;
    bool is_start = (side < 0) != falls(s);
    long double lacking = is_start ? s->positions[end] - s->wanted.first : s->wanted.end - s->positions[end];
    if (!isnan(step_beside(s, end, side))) { // a period holds its start, and not its end
        if (lacking > s->usual * (is_start ? 0.9L : 1.1L))
            *(side < 0 ? &kept->asked.first : &kept->asked.end) += side;
        return true;
    }
    if (isinf(lacking)) return true;
    if (s->is_time)
        return period_is_covered(s, end, is_start) ||
               refuse_beyond(s, "covers only a part of that period",
                             "; if no file is missing, leave that side open with -inf or inf");
    // A range of numbers may go past the ends, unless it hardly touches the axis.
    bool is_alone = hy_range_length(kept->indices) == 1 && s->axis.count > 1;
    return !is_alone || lacking <= 0 ||
           !is_beyond_end(s, end, is_start ? s->wanted.first : s->wanted.end, lacking) ||
           refuse_beyond(s, "has only its last value in that range",
                         "; if that is meant, leave the side open with -inf or inf");
}

static bool find_range(const hy_search *s) {
    hy_range *found = &s->kept->indices;
    *found = (hy_range){0};
    for (int64_t n = 0; n < s->axis.count; n++) {
        if (!is_wanted(s, n)) continue;
        if (found->end && found->end < n)
            return check_overlaps(s, (hy_range){n, n + 1}) && check_overlaps(s, *found) &&
                   hy_source_refuse(s->source, s->error,
                                    "has its '%s' %s: the range holds the indices %" PRId64 " and %" PRId64
                                    ", but not those between; use 'slice'",
                                    s->selector->dimension,
                                    isnan(s->positions[found->end]) ? "missing in places" : "out of order",
                                    found->end - 1, n);
        *found = (hy_range){found->end ? found->first : n, n + 1};
    }
    s->kept->asked = *found;
    return (found->end || refuse_beyond(s, "has nothing in that range", "")) && check_side(s, -1) &&
           check_side(s, 1);
}

static bool find_arc(hy_search *s) {
    double west = s->selector->number[0], east = s->selector->number[1];
    hy_seam seam = {s->kept->axis, .west = west};
    hy_arc arc = hy_longitudes_find(&s->axis, west, &east, &s->kept->indices, &seam.period);
    s->wanted = (hy_period){west, east};
    if (arc == HY_ARC_BROKEN && east - west >= 360)
        s->wanted = (hy_period){-INFINITY, INFINITY};
    else if (arc == HY_ARC_BROKEN)
        return refuse_beyond(s, "has that range only in pieces",
                             "; a range of longitudes runs eastward from its first bound");
    if (arc != HY_ARC_TURNED) return find_range(s);
    if (s->source->seam.period)
        return hy_source_refuse(s->source, s->error, "can wrap around along only one axis of longitudes");
    s->source->seam = seam;
    s->kept->asked = s->kept->indices;
    hy_source_reads_otherwise(
        s->info, "has a range of longitudes that wraps around; to keep a part of it, select that");
    return true;
}

bool hy_search_indices(hy_search *s) {
    if (s->kept->drops_axis) return find_nearest(s);
    return s->axis.is_longitude && !s->is_time && isfinite(s->wanted.first) && isfinite(s->wanted.end)
               ? find_arc(s)
               : find_range(s);
}
