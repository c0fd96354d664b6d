#include "io/survey/select.h"

#include "base/guess.h"
#include "io/read/axis_values.h"
#include "io/read/open.h"
#include "io/read/slice.h"
#include "io/read/source.h"
#include "io/survey/search.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static bool read_bound(const hy_search *s, int n, hy_period *bound) {
    const hy_selector *selector = s->selector;
    const char *date = selector->date[n];
    *bound = (hy_period){selector->number[n], selector->number[n]};
    if (!s->is_time || (!date && isinf(selector->number[n])))
        return !date || hy_source_refuse(s->source, s->error, "has no dates along '%s', but the units '%s'",
                                         selector->dimension, s->axis.units);
    char number[32];
    snprintf(number, sizeof number, "%.15g", selector->number[n]);
    return (selector->bounds == 2 ? hy_period_read_bound : hy_period_read)(s->clock.calendar,
                                                                           date ? date : number, bound) ||
           hy_source_refuse(
               s->source, s->error,
               "has dates along '%s', and '%.60s' is none in the %s calendar; write one as 1990, "
               "1990-06, 1990-06-21 or 1990-06-21T12:00",
               selector->dimension, date ? date : number,
               s->axis.calendar[0] ? s->axis.calendar : "standard");
}

static bool read_bounds(hy_search *s) {
    s->is_time = hy_units_are_of_time(s->axis.units);
    const char *fault = s->is_time ? hy_axis_clock(&s->axis, &s->clock) : NULL;
    if (fault)
        return hy_source_refuse(s->source, s->error,
                                "has times along '%s' in the units '%s': %s; use 'slice'",
                                s->selector->dimension, s->axis.units, fault);
    hy_period a, b;
    if (!read_bound(s, 0, &a) || !read_bound(s, s->selector->bounds - 1, &b)) return false;
    bool is_reversed = b.end <= a.first && b.first < a.end;
    s->bounds[is_reversed] = a;
    s->bounds[!is_reversed] = b;
    s->wanted = (hy_period){s->bounds[0].first, s->bounds[1].end};
    s->positions = hy_axis_positions(&s->axis, s->is_time ? &s->clock : NULL, &s->arena);
    s->usual = hy_median_step(s->positions, s->axis.count);
    return true;
}

typedef enum { DIMENSION, AUXILIARY, ANY_TIME, NAMINGS } naming;

// A dimension stands for its auxiliary time if it has no coordinates, or is given dates.
static void prefer_time(const hy_search *s, const hy_subset *all, hy_coordinates *found) {
    bool takes_dates = s->selector->date[0] || s->selector->date[1];
    if (hy_coordinates_are_times(found) || (found->values >= 0 && !takes_dates)) return;
    hy_coordinates time = hy_coordinates_along(all, s->kept->axis, NULL);
    if (time.values < 0) return;
    hy_handle_close(&found->values);
    *found = time;
}

static bool open_named(const hy_search *s, const hy_subset *all, naming by, hy_coordinates *found) {
    const char *name = s->selector->dimension;
    *found = by == DIMENSION ? hy_coordinates_of_dataset_axis(all, s->kept->axis)
                             : hy_coordinates_along(all, s->kept->axis, by == AUXILIARY ? name : NULL);
    bool matches = found->name[0] && !strcmp(by == ANY_TIME ? "time" : found->name, name);
    if (!matches) hy_handle_close(&found->values);
    if (matches && by == DIMENSION) prefer_time(s, all, found);
    return matches;
}

static bool open_dimension(hy_search *s, const hy_subset *all, hy_coordinates *found) {
    hy_guess guess = {.word = s->selector->dimension};
    const char *list = NULL;
    for (naming by = DIMENSION; by < NAMINGS; by++)
        for (s->kept->axis = 0; s->kept->axis < all->cells.rank; s->kept->axis++) {
            if (open_named(s, all, by, found)) return true;
            if (by != DIMENSION || !found->name[0]) continue;
            hy_guess_offer(&guess, hy_arena_print(&s->arena, "%s", found->name));
            list = hy_arena_print(&s->arena, "%s%s%s", list ? list : "its dimensions are ", list ? ", " : "",
                                  found->name);
        }
    return hy_source_refuse(s->source, s->error, "has no dimension '%.100s'; %s%s", guess.word,
                            list ? list : "its axes have no names, so use 'slice'",
                            hy_guess_hint(&guess).text);
}

static bool is_first_on_its_axis(const hy_search *s) {
    for (const hy_selected *other = s->source->selected; other < s->kept; other++)
        if (other->axis == s->kept->axis)
            return hy_source_refuse(
                s->source, s->error, "has '%s' and '%s' along one axis; select by one of them",
                s->source->selectors[other - s->source->selected].dimension, s->selector->dimension);
    return true;
}

static bool resolve(hy_search *s, const hy_subset *all) {
    hy_coordinates coordinates = {.values = H5I_INVALID_HID};
    s->kept->drops_axis = s->selector->bounds == 1;
    bool found =
        open_dimension(s, all, &coordinates) && is_first_on_its_axis(s) &&
        (hy_axis_values_read(&coordinates, &s->arena, &s->axis) ||
         hy_source_refuse(s->source, s->error, "has no numbers as its coordinates along '%s'; use 'slice'",
                          s->selector->dimension)) &&
        read_bounds(s) && hy_search_indices(s);
    hy_handle_close(&coordinates.values);
    hy_arena_free(&s->arena);
    return found;
}

bool hy_selectors_resolve(hy_source *source, hy_source_info *info, hy_error *error) {
    if (!source->selector_count) return true;
    HY_HANDLE dataset = hy_source_open_description(source, error);
    hy_subset all = {dataset};
    if (dataset < 0 || !hy_slice_all(&all.cells, source, dataset, error)) return false;
    for (int n = 0; n < source->selector_count; n++) {
        if (resolve(&(hy_search){source, &source->selectors[n], &source->selected[n], info, error}, &all))
            continue;
        info->faulty_selector = n + 1;
        return false;
    }
    return true;
}
