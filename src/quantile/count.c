#include "quantile/count.h"

#include "array/field.h"
#include "quantile/order.h"

#include <stdlib.h>
#include <string.h>

enum { DIGIT_BITS = 16, BINS = 1 << DIGIT_BITS, HISTOGRAM_BYTES = BINS * sizeof(int64_t) };

// For one key of a line. Checkpoints hold these words in this order.
typedef struct hy_search {
    uint64_t prefix;     // its digits so far
    int64_t rank;        // among the keys that begin so
    int64_t count, nans; // of the line
    int64_t leader;      // the output's first search with this prefix, whose histogram it shares
} search;

static int searches_of_output(const hy_counter *counter) {
    return 2 * counter->selecting.selection->quantiles.count;
}

static int64_t searches_in_window(const hy_counter *counter) {
    return hy_box_cells(&counter->selecting.window.outputs) * searches_of_output(counter);
}

static hy_type type_of(const hy_counter *counter) {
    return hy_selected_array(&counter->selecting)->array->type;
}
static int digits_of(const hy_counter *counter) {
    return (int)hy_type_size(type_of(counter)) * 8 / DIGIT_BITS;
}

static void set_room(hy_counter *counter, int64_t room) {
    counter->room = room;
    counter->selecting.windows = hy_windows_of(&counter->selecting.selection->lines, room);
    counter->selecting.window = hy_window_at(&counter->selecting.windows, 0);
}

hy_counter hy_counter_of(hy_arrays *arrays, const hy_selection *selection, int64_t bytes) {
    hy_counter counter = {{arrays, selection}};
    set_room(&counter, HY_MAX(1, bytes / HISTOGRAM_BYTES / searches_of_output(&counter)));
    return counter;
}

int64_t hy_counter_passes(const hy_counter *counter) {
    return counter->selecting.windows.count * digits_of(counter);
}

// Of a search that leads; else NULL.
static int64_t *histogram_of(const hy_counter *counter, int64_t n) {
    return counter->searches[n].leader == n % searches_of_output(counter) ? counter->histograms + n * BINS
                                                                          : NULL;
}

static void move_to(hy_counter *counter, int64_t pass) {
    hy_selecting *selecting = &counter->selecting;
    selecting->window = hy_window_at(&selecting->windows, pass / digits_of(counter));
    counter->digit = (int)(pass % digits_of(counter));
    size_t most = (size_t)(hy_shape_cells(&selecting->windows.size) * searches_of_output(counter));
    if (!counter->searches) counter->searches = hy_allocate(most, sizeof(search));
    if (!counter->histograms) counter->histograms = hy_allocate(most, HISTOGRAM_BYTES);
}

void hy_counter_begin(hy_counter *counter, int64_t pass) {
    move_to(counter, pass);
    for (int64_t n = 0; n < searches_in_window(counter); n++) {
        if (!counter->digit) counter->searches[n] = (search){0};
        int64_t *histogram = histogram_of(counter, n);
        if (histogram) memset(histogram, 0, HISTOGRAM_BYTES);
    }
}

void hy_counter_close(hy_counter *counter) {
    free(counter->searches);
    free(counter->histograms);
    counter->searches = NULL;
    counter->histograms = NULL;
}

static void count_keys(void *context, int64_t output, const uint64_t *keys, int64_t count) {
    const hy_counter *counter = context;
    const int shift = 64 - DIGIT_BITS * (counter->digit + 1), each = searches_of_output(counter);
    for (int64_t n = output * each; n < (output + 1) * each; n++) {
        int64_t *histogram = histogram_of(counter, n);
        const uint64_t first_bin = counter->searches[n].prefix << DIGIT_BITS;
        for (int64_t k = 0; histogram && k < count; k++) {
            uint64_t bin = (keys[k] >> shift) - first_bin;
            if (bin < BINS) histogram[bin]++;
        }
    }
}

void hy_counter_take(hy_counter *counter, const hy_box *box, const void *values) {
    hy_lines_visit(&counter->selecting, box, values, count_keys, counter);
}

static void combine(const hy_counter *counter, void *histogram) {
    hy_world_add_words(counter->selecting.arrays->process->world, histogram, HISTOGRAM_BYTES);
}

// The first histogram holds the whole line, and only NaN reaches its last bin.
static void start_searches(const hy_counter *counter, search *searches, const int64_t *histogram) {
    search first = {.nans = histogram[BINS - 1]};
    for (int bin = 0; bin < BINS - 1; bin++) first.count += histogram[bin];
    for (int n = 0; n < searches_of_output(counter); n++) {
        const hy_quantile *quantile = &counter->selecting.selection->quantiles.at[n / 2];
        searches[n] = first;
        if (first.count) searches[n].rank = hy_neighbours_of(quantile->fraction, first.count).rank[n % 2];
    }
}

static void find_digits(const hy_counter *counter, int64_t output) {
    const int each = searches_of_output(counter);
    search *searches = counter->searches + output * each;
    const int64_t *histograms = counter->histograms + output * each * BINS;
    if (!counter->digit) start_searches(counter, searches, histograms);
    for (search *own = searches; own < searches + each; own++) {
        const int64_t *histogram = histograms + own->leader * BINS;
        uint64_t bin = 0;
        while (bin < BINS - 1 && own->rank >= histogram[bin]) own->rank -= histogram[bin++];
        own->prefix = own->prefix << DIGIT_BITS | bin;
        for (own->leader = 0; searches[own->leader].prefix != own->prefix;) own->leader++;
    }
}

static void put_results(const hy_counter *counter) {
    const hy_selecting *selecting = &counter->selecting;
    const int quantiles = selecting->selection->quantiles.count, shift = 64 - DIGIT_BITS * digits_of(counter);
    const int64_t outputs = hy_box_cells(&selecting->window.outputs);
    double *values = hy_allocate((size_t)(outputs * quantiles), sizeof *values);
    for (int64_t n = 0; n < outputs * quantiles; n++) {
        const search *pair = &counter->searches[2 * n];
        const uint64_t keys[] = {pair[0].prefix << shift, pair[1].prefix << shift};
        values[n % quantiles * outputs + n / quantiles] =
            hy_quantile_between(&selecting->selection->quantiles.at[n % quantiles], type_of(counter), keys,
                                pair->count, pair->nans);
    }
    hy_lines_put_results(selecting, &selecting->window, values);
    free(values);
}

void hy_counter_finish(hy_counter *counter) {
    for (int64_t n = 0; n < searches_in_window(counter); n++)
        if (histogram_of(counter, n)) combine(counter, histogram_of(counter, n));
    for (int64_t output = 0; output < hy_box_cells(&counter->selecting.window.outputs); output++)
        find_digits(counter, output);
    if (counter->digit + 1 == digits_of(counter)) put_results(counter);
}

void hy_counter_run(hy_counter *counter) {
    hy_arrays *arrays = counter->selecting.arrays;
    const hy_local_array *field = hy_selected_array(&counter->selecting);
    for (int64_t pass = 0; pass < hy_counter_passes(counter); pass++) {
        hy_counter_begin(counter, pass);
        hy_box cells = hy_box_meet(&counter->selecting.window.cells, &field->block);
        for (hy_box piece = {0}; hy_field_next_piece(field, &cells, &piece);) {
            hy_field_download(arrays->process->device, field, &piece, arrays->staging);
            hy_counter_take(counter, &piece, arrays->staging);
        }
        hy_counter_finish(counter);
    }
    hy_counter_close(counter);
}

// A checkpoint has the room, the window's searches, and the histograms of those that lead.

void hy_counter_save(const hy_counter *counter, hy_partials *saved) {
    const bool leads = hy_process_leads(counter->selecting.arrays->process);
    hy_partials_add(saved, "window", &counter->room, sizeof counter->room);
    hy_partials_add(saved, "searches", counter->searches,
                    searches_in_window(counter) * (int64_t)sizeof(search));
    void *all = hy_allocate(1, HISTOGRAM_BYTES);
    for (int64_t n = 0; n < searches_in_window(counter); n++) {
        const int64_t *histogram = histogram_of(counter, n);
        if (!histogram) continue;
        combine(counter, memcpy(all, histogram, HISTOGRAM_BYTES));
        if (leads) hy_partials_add(saved, "histograms", all, HISTOGRAM_BYTES);
    }
    free(all);
}

// Gives every rank a record of rank 0's.
static void restore_everywhere(const hy_counter *counter, hy_partials *saved, const char *name, void *into,
                               int64_t bytes) {
    const hy_saved record = hy_partials_take(saved, name, bytes);
    if (record.bytes == bytes) memcpy(into, record.data, (size_t)bytes);
    hy_world_broadcast(counter->selecting.arrays->process->world, 0, into, bytes);
}

void hy_counter_restore(hy_counter *counter, int64_t pass, hy_partials *saved) {
    restore_everywhere(counter, saved, "window", &counter->room, sizeof counter->room);
    set_room(counter, counter->room);
    move_to(counter, pass);
    restore_everywhere(counter, saved, "searches", counter->searches,
                       searches_in_window(counter) * (int64_t)sizeof(search));
    const hy_saved all = hy_partials_take(saved, "histograms", hy_partials_left(saved));
    for (int64_t n = 0, done = 0; n < searches_in_window(counter) && done < all.bytes; n++) {
        int64_t *histogram = histogram_of(counter, n);
        if (!histogram) continue;
        memcpy(histogram, all.data + done, HISTOGRAM_BYTES);
        done += HISTOGRAM_BYTES;
    }
}
