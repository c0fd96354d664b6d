// Now and then the ranks confer: on errors, on signals, and on whether a checkpoint is due.
#pragma once

#include "stage/state.h"

bool hy_pause_is_due(const hy_run *run); // not collective; as far as this rank knows

// Call these only where the progress of every active stage says exactly what is done.
void hy_pause(hy_run *run);
void hy_pause_now_and_then(hy_run *run); // cheap enough for every step
