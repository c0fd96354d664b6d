// Now and then the ranks confer: on errors, on signals, and on whether a checkpoint is due.
#pragma once

#include "stage/state.h"

// Each stage counts its own steps between pauses: in a repeat, a cheap one must not set a dear one's pace.
typedef struct {
    int64_t ticks, interval;
    double last_time;
} hy_beat;

bool hy_pause_is_due(const hy_run *run); // not collective; as far as this rank knows

// Call these only where the progress of every active stage says exactly what is done.
void hy_pause(hy_run *run);
void hy_pause_now_and_then(hy_run *run, hy_beat *beat); // cheap enough for every step
