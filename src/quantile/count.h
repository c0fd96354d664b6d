// Quantiles of long lines, by radix selection. A pass counts the keys by their next 16 bits, among those that
// begin as a wanted key does. So a window takes two passes for float32 and four for float64, whatever the
// values are, and cells may come in any order and on any rank.
#pragma once

#include "array/partials.h"
#include "quantile/lines.h"

typedef struct {
    hy_selecting selecting;
    int64_t room;               // the most outputs in a window
    int digit;                  // that the pass under way counts
    struct hy_search *searches; // for each output, two for each quantile
    int64_t *histograms;        // one for each search
} hy_counter;

// These are not collective. A window's histograms take about so many bytes at most.
hy_counter hy_counter_of(hy_arrays *arrays, const hy_selection *selection, int64_t bytes);
int64_t hy_counter_passes(const hy_counter *counter);
void hy_counter_begin(hy_counter *counter, int64_t pass);
void hy_counter_take(hy_counter *counter, const hy_box *box, const void *values);
void hy_counter_close(hy_counter *counter); // it can begin again

void hy_counter_finish(hy_counter *counter); // the pass; a window's last puts its outputs into the results
void hy_counter_run(hy_counter *counter);    // all passes, over a field

// For a checkpoint, which rank 0 holds. Restoring takes the place of hy_counter_begin.
void hy_counter_save(const hy_counter *counter, hy_partials *saved);
void hy_counter_restore(hy_counter *counter, int64_t pass, hy_partials *saved);
