// Chooses how many tasks a pipeline takes at a time. Nothing here is collective.
#pragma once

#include "exec/stream_buffers.h"

// Once its sweeps and buffers are listed. The buffers hold `around` rows beyond a batch.
int64_t hy_batch_size(const hy_pipeline *pipeline, int64_t around);
