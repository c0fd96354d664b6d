// How many tasks of a pass a rank takes at a time.
#pragma once

#include "plan/card.h"

// `bytes` and `cost` are those of one task.
int64_t hy_batch_tasks(const hy_card *card, int ranks, int64_t tasks, int64_t cells, int64_t bytes,
                       double cost);
