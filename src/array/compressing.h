// Arrays on their way into a compressed output. Every rank deflates, and rank 0 stores.
#pragma once

#include "array/arrays.h"
#include "io/write/output.h"

// Where a compressed array or history goes.
typedef struct {
    hy_output *output; // on rank 0
    const char *path;
    hy_chunking chunking;
    int64_t settled;     // as in hy_output_write_packet
    const hy_file *file; // for a stream with parts that is not compressed: where it lies
    int64_t offset;
} hy_compressed_target;

// These two are not collective. Rank 0 must receive each packet that another rank sends, and stores its own
// at once. Sending empties the packet.
void hy_packet_send(const hy_process *process, const hy_compressed_target *target, hy_text *packet);
void hy_packet_receive(const hy_process *process, const hy_compressed_target *target, int from);

// Not collective. Joins a batch of a stream's parts, of which `stream` is the first, and adds it to the
// packet. One that is not compressed goes straight into the output, if this rank writes there.
void hy_stream_pack(hy_arrays *arrays, const hy_local_array *stream, hy_range tasks, char *const *parts,
                    hy_text *packet);

// The field, with all its parts, goes to the cells from `target->settled` on.
void hy_field_compress(hy_arrays *arrays, const hy_local_array *field, const hy_compressed_target *target);
