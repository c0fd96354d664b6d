// The buffers of a pipeline. Nothing here is collective.
//
// A set has a buffer for each stream. Reading, upload, kernels, download and writing overlap
// because each works on another set.
#pragma once

#include "exec/sweep/sweep.h"
#include "quantile/count.h"

enum { HY_BATCH_EVENTS = 5 };

// All pipelines share these. Rank 0 has one more on the host if it reads and writes for others.
typedef struct {
    int64_t bytes, overlapped_bytes; // of the first set, and of the others
    char *device[HY_BUFFER_SETS], *host[HY_BUFFER_SETS + 1];
    hy_event *events[HY_BUFFER_SETS][HY_BATCH_EVENTS];
} hy_buffer_sets;

typedef struct {
    hy_local_array *stream;
    int64_t offset, spare_offset; // in a set
    bool read_first;              // the pipeline reads it before it writes it
    int64_t first_row;            // that it holds, counted from a batch's first
    hy_range reads;               // how far the rows that it reads begin and end after the batch's
    char *kept;                   // from batch to batch: the rows behind a scan, or a window's ring
    bool counted;
    bool stored, into_output;
    // It is compressed, or joined with its other parts. So hy_stream_pack takes it into the output, stored or
    // not.
    bool compressed;
    HY_LIST(hy_ready_sweep *) init; // if it is read
    // These depend on where the stream is when the pipeline starts:
    bool wanted, loaded;
    char *result[HY_BUFFER_SETS + 1];
    hy_write writes[HY_BUFFER_SETS + 1];
    hy_text packet;
} hy_stream_buffer;

typedef struct {
    hy_runtime *runtime;
    hy_buffer_sets *sets;
    HY_LIST(hy_stream_buffer) buffers; // each after those that its init reads
    hy_ready_sweep *sweeps;
    int sweep_count;
    hy_range tasks;
    hy_counter *counter; // or NULL; the host counts the values of one buffer, for their quantiles
    int64_t batch;
    bool overlaps; // a CPU that writes nothing is done with a batch as it starts it, and needs only one set
    // A scan or a window along axis 0; or NULL. Rank 0 then takes all the batches, in order.
    hy_ready_sweep *ordered;
} hy_pipeline;

// Only this one may fold, or give the values to count.
static inline hy_ready_sweep *hy_last_sweep(const hy_pipeline *pipeline) {
    return &pipeline->sweeps[pipeline->sweep_count - 1];
}

void hy_pipeline_prepare(hy_runtime *runtime, hy_buffer_sets *sets, hy_pipeline *pipeline,
                         const hy_action *action, const hy_stage *stage);
void hy_buffer_sets_reserve(hy_buffer_sets *sets, hy_arrays *arrays); // after all pipelines are prepared

// Finds what must be loaded or generated this time.
void hy_stream_buffers_choose(hy_pipeline *pipeline);

static inline bool hy_stream_buffer_reads_input(const hy_stream_buffer *buffer) {
    return buffer->loaded && buffer->stream->place.current == HY_STREAM_INITIAL;
}

static inline hy_range hy_stream_buffer_rows(const hy_stream_buffer *buffer, hy_range tasks) {
    return hy_range_meet((hy_range){tasks.first + buffer->reads.first, tasks.end + buffer->reads.end},
                         (hy_range){0, buffer->stream->array->shape.length[0]});
}

// So many finished rows of it lie behind a batch of a scan along axis 0.
int hy_stream_buffer_behind(const hy_pipeline *pipeline, const hy_stream_buffer *buffer);

static inline int hy_pipeline_memory_of(const hy_pipeline *pipeline, int set) {
    return pipeline->overlaps || set == HY_BUFFER_SETS ? set : 0;
}

static inline char *hy_stream_buffer_host(const hy_pipeline *pipeline, const hy_stream_buffer *buffer,
                                          int set) {
    return pipeline->sets->host[hy_pipeline_memory_of(pipeline, set)] + buffer->offset;
}

// A reduction may take several passes over the tasks, each for a window of its outputs.
int64_t hy_pipeline_passes(const hy_pipeline *pipeline);
const hy_window *hy_pipeline_window(const hy_pipeline *pipeline); // of the pass under way

// Cells of a batch that lie side by side in its buffer.
typedef struct {
    hy_range rows; // the stretch of the batch that they belong to
    hy_box box;
    int64_t offset, bytes; // in the buffer
} hy_stream_buffer_piece;

// Steps through what the window under way needs of a batch. Start from a zeroed `piece`.
bool hy_stream_buffer_next_piece(const hy_pipeline *pipeline, const hy_stream_buffer *buffer, hy_range tasks,
                                 hy_stream_buffer_piece *piece);
