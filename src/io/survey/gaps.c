#include "io/survey/gaps.h"

#include "base/path.h"
#include "io/read/axis_values.h"
#include "io/read/open.h"
#include "io/read/source.h"
#include "io/survey/names.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const double LEAST_GAP = 1.5; // in usual steps. Months differ by less.

// What orders the files.
typedef struct {
    const hy_source *source;
    hy_arena arena;
    char name[240];
    hy_axis_values axis; // no values if they go by their names
    hy_time_units clock;
    bool is_time;
    long double *positions, usual; // of the rows, or of the files; their median step
    bool is_even;                  // each step is a multiple of that
} sequence;

static void read_leader(sequence *s) {
    int order = s->source->archive->order;
    if (order != HY_ORDER_COORDINATES && order != HY_ORDER_AUXILIARY_TIME) return;
    HY_HANDLE dataset = hy_source_open_description(s->source, &(hy_error){0});
    hy_subset all = {dataset, hy_hyperslab_start(dataset)};
    hy_coordinates own = order == HY_ORDER_COORDINATES ? hy_coordinates_of_dataset_axis(&all, 0)
                                                       : hy_coordinates_along(&all, 0, NULL);
    memcpy(s->name, own.name, sizeof s->name);
    if (!hy_axis_values_read(&own, &s->arena, &s->axis)) s->axis.values = NULL;
    hy_handle_close(&own.values);
}

typedef struct {
    double least, most;
    int64_t file;
} span;

static span span_of(const sequence *s, int64_t file, hy_range rows) {
    span own = {INFINITY, -INFINITY, file};
    rows = hy_range_meet(rows, s->source->archive->files[file].rows);
    for (int64_t row = rows.first; row < rows.end; row++) {
        own.least = fmin(own.least, s->axis.values[row]);
        own.most = fmax(own.most, s->axis.values[row]);
    }
    return own;
}

static int by_least(const void *first, const void *second) {
    const span *a = first, *b = second;
    return a->least != b->least ? (a->least > b->least) - (a->least < b->least) : a->file < b->file ? -1 : 1;
}

static bool refuse_overlap(const sequence *s, const span *a, const span *b, hy_error *error) {
    const hy_axis_values *units = &s->axis;
    bool are_alike = a->least == b->least && a->most == b->most;
    return hy_fail(
        error, HY_REFUSED, "'%s' and '%s' overlap along '%s': one has %s to %s, the other %s to %s; %s",
        hy_archive_path(s->source->archive, a->file), hy_archive_path(s->source->archive, b->file), s->name,
        hy_coordinate_spell(units, a->least).text, hy_coordinate_spell(units, a->most).text,
        hy_coordinate_spell(units, b->least).text, hy_coordinate_spell(units, b->most).text,
        are_alike ? "'stack = yes' gives each file an index of a new axis"
                  : "leave one out, or 'select' a part that only one has");
}

static bool check_overlaps(sequence *s, hy_range read, hy_error *error) {
    int64_t count = s->axis.values ? s->source->archive->count : 0;
    span *spans = HY_NEW(&s->arena, span, count + 1);
    for (int64_t file = 0; file < count; file++) spans[file] = span_of(s, file, (hy_range){0, s->axis.count});
    qsort(spans, (size_t)count, sizeof *spans, by_least);
    const span *furthest = NULL; // of the earlier files
    for (const span *own = spans; own < spans + count; own++) {
        span part = span_of(s, own->file, read);
        if (furthest && part.least <= furthest->most) return refuse_overlap(s, furthest, own, error);
        for (const span *later = own + 1; later < spans + count && later->least <= part.most; later++)
            if (later->most >= part.least) return refuse_overlap(s, own, later, error);
        if (!furthest || own->most > furthest->most) furthest = own;
    }
    return true;
}

bool hy_archive_check_overlaps(const hy_source *source, hy_range rows, hy_error *error) {
    sequence s = {source};
    read_leader(&s);
    bool sound = check_overlaps(&s, rows, error);
    hy_arena_free(&s.arena);
    return sound;
}

static long double step_to(const sequence *s, int64_t n) {
    return fabsl(s->positions[n] - s->positions[n - 1]);
}

// False if neither coordinates nor names say where the files lie.
static bool find_positions(sequence *s) {
    const hy_archive *archive = s->source->archive;
    int64_t count = s->axis.values ? s->axis.count : archive->count;
    if (s->axis.values) {
        s->is_time = !hy_axis_clock(&s->axis, &s->clock);
        s->positions = hy_axis_positions(&s->axis, s->is_time ? &s->clock : NULL, &s->arena);
    } else {
        const char **paths = HY_NEW(&s->arena, const char *, count);
        for (int64_t n = 0; n < count; n++) paths[n] = hy_archive_path(archive, n);
        double *numbers = archive->order == HY_ORDER_NAMES
                              ? hy_numbers_in_names(paths, (int)count, &s->arena, &s->is_time)
                              : NULL;
        if (!numbers) return false;
        s->positions = hy_axis_positions(&(hy_axis_values){numbers, .count = count}, NULL, &s->arena);
    }
    s->usual = hy_median_step(s->positions, count);
    s->is_even = true;
    for (int64_t n = 1; n < count; n++)
        s->is_even &= fabsl(remainderl(step_to(s, n), s->usual)) <= s->usual / 20;
    return true;
}

// Levels, or the parameters of a study, may lie at any distances. So only times, and numbers that count
// evenly, are measured against the median step; and any axis against its longest step within the two files.
static bool has_gap_before(const sequence *s, int64_t file) {
    bool is_regular = s->is_time || s->is_even;
    if (!s->axis.values) return is_regular && step_to(s, file) > LEAST_GAP * s->usual;
    hy_range before = s->source->archive->files[file - 1].rows, after = s->source->archive->files[file].rows;
    int64_t row = after.first;
    long double near = 0;
    for (int64_t n = before.first + 1; n < after.end; n++) near = fmaxl(near, n == row ? 0 : step_to(s, n));
    if (s->is_time) {
        hy_period a = hy_axis_interval(&s->axis, &s->clock, row - 1),
                  b = hy_axis_interval(&s->axis, &s->clock, row);
        long double hole = fmaxl(b.first - a.end, a.first - b.end),
                    least = fminl(a.end - a.first, b.end - b.first) / 2;
        if (hole <= least || (hole > least && near == 0)) return hole > least;
    }
    return (is_regular || near > 0) && step_to(s, row) > LEAST_GAP * fmaxl(near, s->usual);
}

static bool check_gaps(sequence *s, hy_range read, hy_error *error) {
    const hy_archive *archive = s->source->archive;
    if (s->source->allows_gaps || !find_positions(s)) return true;
    int64_t gaps = 0, first = 0;
    for (int64_t file = 1; file < archive->count; file++) {
        int64_t row = archive->files[file].rows.first;
        if (row > read.first && row < read.end && has_gap_before(s, file) && !gaps++) first = file;
    }
    if (!gaps) return true;
    int64_t row = archive->files[first].rows.first;
    const char *where = !s->axis.values
                            ? " in its numbers"
                            : hy_arena_print(&s->arena, " along '%s' from %s to %s", s->name,
                                             hy_coordinate_spell(&s->axis, s->axis.values[row - 1]).text,
                                             hy_coordinate_spell(&s->axis, s->axis.values[row]).text);
    return hy_source_refuse(s->source, error,
                            "has a gap%s, between '%s' and '%s'%s; if no file is missing, add 'gaps = yes'",
                            where, hy_path_name(hy_archive_path(archive, first - 1)),
                            hy_path_name(hy_archive_path(archive, first)),
                            gaps > 1 ? hy_arena_print(&s->arena, ", and %" PRId64 " more", gaps - 1) : "");
}

// A missing file may also be the first or the last that `select` asks for.
static hy_range with_asked(const hy_source *source, hy_range read) {
    for (const hy_selected *kept = source->selected; kept < source->selected + source->selector_count;
         kept++) {
        if (kept->axis) continue;
        if (read.first == kept->indices.first) read.first = kept->asked.first;
        if (read.end == kept->indices.end) read.end = kept->asked.end;
    }
    return read;
}

bool hy_archive_check_sequence(const hy_source *source, hy_error *error) {
    hy_hyperslab part;
    HY_HANDLE dataset = source->archive->count > 1 ? hy_source_try_open(source, &part) : H5I_INVALID_HID;
    if (dataset < 0) return true;
    hy_stride along = part.along[0];
    hy_range read = {HY_MIN(along.start, hy_stride_last(along)),
                     HY_MAX(along.start, hy_stride_last(along)) + 1};
    if (source->seam.period && !source->seam.axis && read.end > source->seam.period) read.first = 0;
    sequence s = {source};
    read_leader(&s);
    bool sound = check_overlaps(&s, read, error) && check_gaps(&s, with_asked(source, read), error);
    hy_arena_free(&s.arena);
    return sound;
}
