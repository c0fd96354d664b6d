#include "io/survey/joining.h"

#include "base/names.h"
#include "grid/units.h"
#include "io/hdf5/attribute.h"
#include "io/read/axis_values.h"
#include "io/read/netcdf.h"
#include "io/read/source.h"
#include "io/survey/names.h"
#include "numeric/arithmetic.h"

#include <float.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <string.h>

enum { MOST_GRID_CELLS = 1 << 24 }; // of one that changes along the joined axis, which every rank then holds

// Auxiliary coordinates are found through an array's axes, and a dataset may have more than an array. This
// keeps the first axis and the last three.
static hy_hyperslab as_array(hy_hyperslab all) {
    for (int axis = 0; axis < all.rank; axis++)
        if (!axis || all.rank - axis < HY_MAX_AXES) hy_hyperslab_add_axis(&all, axis);
    return all;
}

static bool read_row(const hy_coordinates *grid, int64_t row, hy_arena *arena, hy_axis_values *read) {
    hy_coordinates own = *grid;
    own.taken.along[0] = (hy_stride){row, 1, 1};
    own.taken.shape.length[0] = 1;
    return hy_axis_values_read(&own, arena, read);
}

// Opens in any file what the track is in the model.
static hy_track open_track(const hy_joining *s, const hy_variable *v, const char *word, int axis,
                           hy_arena *arena) {
    hy_track track = {.word = word, .axes = {axis}};
    hy_subset array = {v->dataset, as_array(v->hyperslab)};
    track.own = word ? hy_coordinates_named(&array, word) : hy_coordinates_of_dataset_axis(&array, axis);
    int rank = word ? track.own.taken.shape.axes : 1;
    for (int own = 0; word && own < rank; own++)
        track.axes[own] = array.cells.dataset_axis[track.own.array_axes[own]];
    if (word && rank != track.own.taken.rank) hy_handle_close(&track.own.values);
    for (int own = 0; own < rank && !s->source->stack && s->file_count > 1; own++)
        track.is_joined |= track.axes[own] == 0;
    if (!(hy_track_is_grid(&track) ? read_row(&track.own, 0, arena, &track.numbers)
                                   : hy_axis_values_read(&track.own, arena, &track.numbers))) {
        track.numbers.values = NULL;
        track.labels = hy_coordinates_fingerprint(&track.own);
    }
    track.is_joined |= s->source->stack && !rank && track.numbers.values;
    track.is_time = track.numbers.values && !hy_axis_clock(&track.numbers, &track.clock);
    return track;
}

static void add_track(hy_joining *s, const char *word, int axis) {
    hy_track track = open_track(s, &s->model, word, axis, &s->arena);
    track.is_left_out =
        word && (track.own.values < 0 || (track.is_joined && (track.axes[0] || !track.numbers.values)));
    track.is_float32 = true;
    track.is_steady = hy_track_is_grid(&track);
    HY_APPEND(&s->arena, s->tracks, track);
}

static void add_tracks(hy_joining *s) {
    const hy_variable *model = &s->model;
    for (int axis = 0; axis < model->hyperslab.rank; axis++) add_track(s, NULL, axis);
    char *words = HY_NEW(&s->arena, char, PATH_MAX);
    hy_attribute_read_text(model->dataset, "coordinates", words, PATH_MAX);
    HY_EACH_NAME (word, words) add_track(s, word, 0);
    if (s->source->stack) return;
    hy_coordinates time = hy_coordinates_along(&(hy_subset){model->dataset, model->hyperslab}, 0, NULL);
    hy_handle_close(&time.values);
    HY_EACH (track, s->tracks)
        if (track->word && track->is_joined && track->is_time && !strcmp(track->own.name, time.name))
            s->time = track;
}

// Brings a file's numbers to the model's units. Gives NULL, or why that cannot be done.
static const char *convert(const hy_track *model, hy_track *own, hy_arena *arena) {
    const hy_axis_values *to = &model->numbers;
    hy_axis_values *from = &own->numbers;
    if (model->is_time && own->is_time && !hy_calendars_agree(model->clock.calendar, own->clock.calendar))
        return hy_arena_print(arena, "has the calendar '%s', not '%s'",
                              from->calendar[0] ? from->calendar : "standard",
                              to->calendar[0] ? to->calendar : "standard");
    if (!model->is_time || !own->is_time) {
        // Along other axes equal values suffice, since one unit has many spellings.
        bool matters = model->is_joined || hy_units_are_of_time(to->units);
        if (!matters || (hy_units_agree(to->units, from->units) && model->is_time == own->is_time))
            return NULL;
        const char *fault = model->is_time ? hy_axis_clock(from, &own->clock) : NULL;
        return fault ? hy_arena_print(arena, "has the units '%s': %s", from->units, fault)
                     : hy_arena_print(arena, "has the units '%s', not '%s'", from->units, to->units);
    }
    hy_times_convert(from->values, from->count, &own->clock, &model->clock);
    if (from->bounds) hy_times_convert(from->bounds, 2 * from->count, &own->clock, &model->clock);
    if (!strcmp(to->units, from->units)) return NULL;
    from->epsilon = fmin(from->epsilon, DBL_EPSILON);
    from->quantum = 0;
    return NULL;
}

static const char *compare_numbers(const hy_track *model, const hy_axis_values *own, hy_arena *arena) {
    const hy_axis_values *first = &model->numbers;
    const hy_shape *shape = &model->own.taken.shape;
    for (int64_t n = 0; n < first->count; n++)
        if (!hy_coordinate_agrees(first, n, shape->axes ? shape->length[shape->axes - 1] : 1, own->values[n],
                                  hy_coordinate_rounding(own, own->values[n])))
            return hy_arena_print(arena, "is %s at index %" PRId64 ", not %s",
                                  hy_coordinate_spell(first, own->values[n]).text, n,
                                  hy_coordinate_spell(first, first->values[n]).text);
    return NULL;
}

// A file without bounds gets empty ones.
static void append(hy_joining *s, hy_track *track, const hy_axis_values *numbers) {
    track->is_float32 &= numbers->epsilon == FLT_EPSILON;
    for (int n = 0; numbers->bounds && !track->has_bounds && n < 2 * track->joined.count; n++)
        HY_APPEND(&s->arena, track->bounds, track->joined.at[n / 2]);
    track->has_bounds |= numbers->bounds != NULL;
    for (int64_t n = 0; n < numbers->count; n++) HY_APPEND(&s->arena, track->joined, numbers->values[n]);
    for (int64_t n = 0; track->has_bounds && n < 2 * numbers->count; n++)
        HY_APPEND(&s->arena, track->bounds, numbers->bounds ? numbers->bounds[n] : numbers->values[n / 2]);
}

static int64_t rows_so_far(const hy_joining *s) {
    return s->members.count ? s->members.at[s->members.count - 1].rows.end : 0;
}

// A grid counts as steady while the first and last rows of each file are the model's first.
static const char *absorb_grid(hy_joining *s, hy_track *model, hy_track *own, hy_arena *arena) {
    int64_t rows = own->own.taken.shape.length[0];
    hy_axis_values last;
    if (model->is_steady && !model->is_time && read_row(&own->own, rows - 1, arena, &last) &&
        !compare_numbers(model, &own->numbers, arena) && !compare_numbers(model, &last, arena))
        return NULL;
    if ((rows_so_far(s) + rows) * model->numbers.count > MOST_GRID_CELLS)
        return "changes along the joined axis, and has more cells than the limit of 2^24";
    for (int64_t row = 0; model->is_steady && row < rows_so_far(s); row++) append(s, model, &model->numbers);
    model->is_steady = false;
    const char *fault =
        hy_axis_values_read(&own->own, arena, &own->numbers) ? convert(model, own, arena) : "cannot be read";
    if (!fault) append(s, model, &own->numbers);
    return fault;
}

// Gives NULL, or how the file's coordinates differ from the model's.
static const char *absorb(hy_joining *s, hy_track *model, hy_track *own, hy_arena *arena) {
    if (!model->word && strcmp(model->own.name, own->own.name) != 0)
        return hy_arena_print(arena, "is %s%s%s", own->own.name[0] ? "called '" : "unnamed", own->own.name,
                              own->own.name[0] ? "'" : "");
    if ((model->own.values < 0) != (own->own.values < 0))
        return own->own.values < 0 ? "has no values" : "has values, unlike before";
    if (!model->numbers.values != !own->numbers.values)
        return own->numbers.values ? "has numbers, not labels" : "has no numbers that can be read";
    if (model->word && (model->own.taken.rank != own->own.taken.rank ||
                        memcmp(model->axes, own->axes, sizeof own->axes) != 0))
        return "has other dimensions";
    if (!own->numbers.values)
        return model->is_joined || model->labels == own->labels ? NULL : "has other labels";
    if (hy_track_is_grid(model)) return absorb_grid(s, model, own, arena);
    const char *fault = convert(model, own, arena);
    if (fault || !model->is_joined) return fault ? fault : compare_numbers(model, &own->numbers, arena);
    append(s, model, &own->numbers);
    return NULL;
}

static bool refuse_mismatch(hy_joining *s, const hy_variable *v, const char *how) {
    return hy_source_refuse(v->source, s->error, "cannot be joined with that in '%s': %s",
                            s->model_source.path, how);
}

static bool check_track(hy_joining *s, hy_track *model, const hy_variable *v, hy_arena *arena) {
    hy_track own = open_track(s, v, model->word, model->axes[0], arena);
    // Of a grid, as the latitudes of a curved one are. Others, such as a height, only describe the values.
    bool is_vital =
        !model->word || (model == s->time && !s->tracks.at[0].is_time) ||
        (!s->source->stack && !model->is_joined && own.own.values >= 0 && model->own.taken.rank > 0);
    const char *fault = absorb(s, model, &own, arena);
    hy_handle_close(&own.own.values);
    if (!fault) return true;
    const char *name = model->own.name[0] ? hy_arena_print(arena, "'%s'", model->own.name)
                                          : hy_arena_print(arena, "axis %d", model->axes[0]);
    if (is_vital) return refuse_mismatch(s, v, hy_arena_print(arena, "its %s %s", name, fault));
    model->is_left_out = true;
    hy_source_warn(v->source, s->info, "differs from that in '%.100s': its %s %s; the output goes without %s",
                   s->model_source.path, name, fault, name);
    return true;
}

static const char *spell_extent(const hy_hyperslab *all, hy_arena *arena) {
    const char *text = "";
    for (int axis = 0; axis < all->rank; axis++)
        text = hy_arena_print(arena, "%s%s%" PRId64, text, axis ? ", " : "", (int64_t)all->extent[axis]);
    return text;
}

static bool check_shape(hy_joining *s, const hy_variable *v, hy_arena *arena) {
    const hy_hyperslab *model = &s->model.hyperslab, *own = &v->hyperslab;
    if (!own->rank && !s->source->stack)
        return hy_source_refuse(v->source, s->error,
                                "is a scalar, so it has no axis to be joined along; 'stack = yes' adds one");
    bool fits = own->rank == model->rank;
    for (int axis = !s->source->stack; fits && axis < own->rank; axis++)
        fits = own->extent[axis] == model->extent[axis];
    return fits || refuse_mismatch(s, v,
                                   hy_arena_print(arena, "its shape is (%s), and the other's (%s)",
                                                  spell_extent(own, arena), spell_extent(model, arena)));
}

// The first file that has warnings speaks for all.
static void pass_on_warnings(hy_joining *s, const hy_source_info *own) {
    hy_source_info *all = s->info;
    for (int n = 0;
         !s->warned_of_values && n < own->warning_count && all->warning_count < HY_COUNT(all->warnings); n++)
        memcpy(all->warnings[all->warning_count++], own->warnings[n], sizeof *own->warnings);
    s->warned_of_values |= own->warning_count > 0;
    if (own->reads_otherwise[0]) hy_source_reads_otherwise(all, own->reads_otherwise);
    all->has_missing |= own->has_missing;
    all->is_complex |= own->is_complex;
}

// A file that has none is taken to mean those of the others.
static bool check_units(hy_joining *s, const hy_variable *v, const char *units) {
    if (!units[0]) return true;
    if (!s->path_with_units) {
        s->path_with_units = v->source->path;
        memcpy(s->info->units, units, strlen(units) + 1);
    }
    return s->source->has_units || hy_units_agree(units, s->info->units) ||
           hy_source_refuse(
               v->source, s->error,
               "has the units '%s', but '%s' in '%s'; convert one of them, or if they mean the same, "
               "give the array a 'units' key",
               units, s->info->units, s->path_with_units);
}

static void note_linked(hy_joining *s, const hy_text *files, const char *own) {
    for (size_t at = 0; at < files->length; at += strlen(files->data + at) + 1)
        if (own[strlen(own) - 1] == '/' ||
            strcmp(files->data + at, own) != 0) // a store's folder counts as linked
            hy_text_append(&s->linked, files->data + at, strlen(files->data + at) + 1);
}

static bool add_file(hy_joining *s, hy_variable *v, const hy_source *source, int listed, hy_arena *arena) {
    hy_source_info own = {0};
    hy_text files = {0};
    bool opened = hy_variable_open(v, source, true, &own, s->error) && check_shape(s, v, arena) &&
                  hy_variable_prepare(v, 0, &files, &own, s->error);
    note_linked(s, &files, source->path);
    hy_text_free(&files);
    if (!opened || !check_units(s, v, own.units)) return false;
    int64_t first = rows_so_far(s);
    int64_t end = first + (s->source->stack ? 1 : (int64_t)v->hyperslab.extent[0]);
    if (v == &s->model) add_tracks(s);
    HY_EACH (track, s->tracks) {
        if (track->is_left_out) continue;
        if (track->is_joined && track->numbers.values && end >= 1 << 29)
            return hy_source_refuse(s->source, s->error,
                                    "has coordinates for more than the limit of 2^29 rows");
        if (!check_track(s, track, v, arena)) return false;
    }
    pass_on_warnings(s, &own);
    HY_APPEND(&s->arena, s->members, (hy_joined_file){source->path, listed, {first, end}});
    if (hy_type_size(own.type) > hy_type_size(s->type)) s->type = own.type;
    s->identity = hy_mix(s->identity, own.identity);
    return true;
}

bool hy_joining_files(hy_joining *s, const hy_file_list *files) {
    s->type = HY_F32;
    s->file_count = files->count;
    const char **paths = HY_NEW(&s->arena, const char *, files->count);
    hy_names places = {0};
    for (int n = 0; n < files->count; n++) {
        paths[n] = files->at[n];
        hy_names_put(&s->arena, &places, paths[n], (void *)&files->at[n]);
    }
    hy_names_sort(paths, files->count);
    bool sound = true;
    for (int n = 0; sound && n < files->count; n++) {
        hy_source source = hy_source_of_file(s->source, paths[n]);
        int listed = (int)((const char **)hy_names_find(&places, paths[n]) - files->at);
        hy_variable other = {0};
        hy_arena arena = {0};
        if (!n) s->model_source = source;
        sound = add_file(s, n ? &other : &s->model, n ? &source : &s->model_source, listed, &arena);
        hy_variable_close(&other);
        hy_arena_free(&arena);
    }
    return sound;
}

bool hy_track_varies(const hy_track *track) {
    HY_EACH (value, track->joined)
        if (*value != track->joined.at[0]) return true;
    return false;
}

void hy_joining_close(hy_joining *s) {
    HY_EACH (track, s->tracks) hy_handle_close(&track->own.values);
    hy_variable_close(&s->model);
    hy_text_free(&s->linked);
    hy_arena_free(&s->arena);
}
