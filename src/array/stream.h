// Where streams lie: in their sources, the output or the scratch file. Only hy_stream_collect is collective.
#pragma once

#include "array/arrays.h"

// Never the region that is being read, nor one that a checkpoint needs: so no task is applied twice.
// Every rank calls it, to keep the same books.
void hy_stream_begin_writing(hy_arrays *arrays, hy_local_array *stream, bool into_output);
void hy_stream_end_writing(hy_local_array *stream);
void hy_streams_pin(hy_arrays *arrays); // a checkpoint has just named their regions

void hy_stream_read(hy_arrays *arrays, hy_local_array *stream, const hy_box *box, void *values);
void hy_stream_write(hy_arrays *arrays, const hy_local_array *stream, hy_range tasks, void *values,
                     hy_write *write);

// Loads a stream into a field of the same shape.
void hy_stream_collect(hy_arrays *arrays, const hy_local_array *stream, hy_local_array *field);

// Not collective. Gives a farm's copy of a stream the values that the run's has, where they lie.
void hy_stream_borrow(hy_local_array *stream, const hy_arrays *lender, const hy_local_array *lent);
