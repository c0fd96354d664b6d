#include "io/survey/order.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    hy_joined_file member;
    double least, most;
} span;

static int by_least(const void *first, const void *second) {
    const span *a = first, *b = second;
    if (a->least != b->least) return a->least < b->least ? -1 : 1;
    return a->member.rows.first < b->member.rows.first ? -1 : 1;
}

static bool measure(const hy_track *track, span *own, hy_error *error) {
    hy_range rows = own->member.rows;
    for (int64_t row = rows.first; row < rows.end; row++) {
        double value = track->joined.at[row];
        if (!isfinite(value))
            return hy_fail(error, HY_REFUSED,
                           "'%s' cannot be put in order: its '%s' is missing at index %" PRId64,
                           own->member.path, track->own.name, row - rows.first);
        own->least = fmin(own->least, value);
        own->most = fmax(own->most, value);
    }
    return true;
}

// Does nothing if the files overlap and may not.
static bool sort_by(hy_joining *s, hy_track *track, bool may_overlap, hy_error *error) {
    int count = s->members.count;
    span *spans = HY_NEW(&s->arena, span, count);
    const char *rising = NULL, *falling = NULL;
    for (int n = 0; n < count; n++) {
        hy_joined_file member = s->members.at[n];
        spans[n] = (span){member, INFINITY, -INFINITY};
        if (!measure(track, &spans[n], error)) return false;
        double change = track->joined.at[member.rows.end - 1] - track->joined.at[member.rows.first];
        if (change > 0 && !rising) rising = member.path;
        if (change < 0 && !falling) falling = member.path;
    }
    if (rising && falling)
        return hy_fail(error, HY_REFUSED, "'%s' rises in '%s' but falls in '%s', so they cannot be joined",
                       track->own.name, rising, falling);
    qsort(spans, (size_t)count, sizeof *spans, by_least);
    for (int n = 1; n < count; n++)
        if (spans[n].least <= spans[n - 1].most && !may_overlap) return false;
    for (int n = 0; n < count; n++) s->members.at[n] = spans[falling ? count - 1 - n : n].member;
    s->leader = track;
    return true;
}

// Stacked files may each have a time, as a scalar coordinate. Of several, the one that is named so counts.
static bool sort_stack(hy_joining *s) {
    for (int named = 1; named >= 0; named--)
        HY_EACH (track, s->tracks)
            if (track->is_joined && track->is_time && !track->is_left_out &&
                (strcmp(track->own.name, "time") == 0) == named && sort_by(s, track, false, &(hy_error){0}))
                return true;
    return false;
}

// The times of stations, or of the pixels of a swath, are in no order.
static bool rises_in_each_file(const hy_joining *s, const hy_track *track) {
    HY_EACH (member, s->members)
        for (int64_t row = member->rows.first + 1; row < member->rows.end; row++)
            if (track->joined.at[row] <= track->joined.at[row - 1]) return false;
    return true;
}

static int by_listing(const void *a, const void *b) {
    return ((const hy_joined_file *)a)->listed - ((const hy_joined_file *)b)->listed;
}

static bool keep_listed_order(hy_joining *s) {
    for (int n = 0; n < s->members.count; n++)
        if (s->members.at[n].listed != n)
            hy_source_reads_otherwise(
                s->info, "is joined in the order of its list; to join it by name, list the files so");
    qsort(s->members.at, (size_t)s->members.count, sizeof *s->members.at, by_listing);
    return true;
}

bool hy_joining_order(hy_joining *s) {
    if (s->source->stack) return sort_stack(s) || keep_listed_order(s);
    hy_track *first = &s->tracks.at[0];
    bool has_numbers = first->is_joined && first->numbers.values;
    // The dimension may only count the steps of each file, or be 0 in all, as in NEMO's.
    if (s->time && !s->time->is_left_out && !(first->is_time && hy_track_varies(first)) &&
        rises_in_each_file(s, s->time))
        return (has_numbers && !first->is_time && sort_by(s, first, false, &(hy_error){0})) ||
               sort_by(s, s->time, true, s->error);
    return has_numbers ? sort_by(s, first, true, s->error) : keep_listed_order(s);
}
