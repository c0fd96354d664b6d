// Where streams lie: in their sources, the output or the scratch file. Only hy_stream_collect is collective.
#pragma once

#include "stage/state.h"

// Never the region that is being read, nor one that a checkpoint needs: so no task is applied twice.
// Every rank calls it, to keep the same books.
void hy_stream_begin_writing(hy_run *run, hy_held *held, bool into_output);
void hy_stream_end_writing(hy_held *held);
void hy_stream_pin(hy_held *held); // a checkpoint has just named its regions

void hy_stream_read(hy_run *run, hy_held *held, hy_range tasks, void *values);
void hy_stream_write(hy_run *run, const hy_held *held, hy_range tasks, void *values, hy_write *write);

// Loads a stream into a field of the same shape.
void hy_stream_collect(hy_run *run, const hy_held *stream, hy_held *field);
