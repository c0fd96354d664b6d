#include "array/compressing.h"

#include "array/boxes.h"
#include "base/clock.h"

#include <stdlib.h>

void hy_packet_send(const hy_process *process, const hy_compressed_target *target, hy_text *packet) {
    if (hy_process_leads(process)) {
        hy_output_write_packet(target->output, target->path, &target->chunking, packet, target->settled);
    } else {
        hy_world_send(process->world, 0, &packet->length, sizeof packet->length);
        hy_world_send(process->world, 0, packet->data, (int64_t)packet->length);
    }
    hy_text_free(packet);
}

void hy_packet_receive(const hy_process *process, const hy_compressed_target *target, int from) {
    size_t length;
    hy_world_receive(process->world, from, &length, sizeof length);
    hy_text packet = hy_text_of_zeros(length);
    hy_world_receive(process->world, from, packet.data, (int64_t)length);
    hy_packet_send(process, target, &packet);
}

// A field's chunks are shared out evenly and in order. So with slabs, a rank holds nearly all of its own.
typedef struct {
    hy_arrays *arrays;
    const hy_local_array *field;
    const hy_chunking *chunking;
    hy_range cells; // the field's, in the target
    int64_t first_chunk;
    hy_partition shares;
} job;

// Those of a rank's chunks, counted from its first. Empty beyond its last.
static hy_range cells_of(const job *j, int rank, hy_range chunks) {
    hy_range share = hy_partition_block(&j->shares, rank).along[0];
    chunks = hy_range_meet(share, (hy_range){share.first + chunks.first, share.first + chunks.end});
    if (!hy_range_length(chunks)) return (hy_range){0};
    hy_range cells = {hy_chunk_cells(j->chunking, j->first_chunk + chunks.first).first,
                      hy_chunk_cells(j->chunking, j->first_chunk + chunks.end - 1).end};
    return hy_range_meet(cells, j->cells);
}

static hy_box box_of(const job *j, int rank, int64_t chunk) {
    const hy_shape *shape = &j->field->array->shape;
    hy_range cells = cells_of(j, rank, (hy_range){chunk, chunk + 1});
    if (!hy_range_length(cells)) return (hy_box){shape->axes};
    hy_box box = hy_box_of_cell(shape, cells.first - j->cells.first);
    hy_box last = hy_box_of_cell(shape, cells.end - 1 - j->cells.first);
    for (int axis = 0; axis < box.axes; axis++) box.along[axis].end = last.along[axis].end;
    return box;
}

// Each rank fetches one of its chunks. `values` starts with the target's cell `first`.
static void fetch(const job *j, int64_t chunk, const char *values, int64_t first) {
    const hy_world *world = j->arrays->process->world;
    const int64_t size = hy_type_size(j->chunking->type);
    hy_box *wanted = hy_allocate((size_t)world->size, sizeof *wanted);
    for (int rank = 0; rank < world->size; rank++) wanted[rank] = box_of(j, rank, chunk);
    hy_view own = {(uintptr_t)values + (uintptr_t)((j->cells.first - first) * size),
                   hy_layout_dense(&j->field->array->shape), size};
    hy_boxes_fetch(j->arrays, j->field, (hy_wanted){wanted}, own);
    free(wanted);
}

// So many chunks keep every thread busy.
static int64_t chunks_at_a_time(const hy_process *process) {
    double threads = process->threads;
    hy_world_maximum(process->world, &threads, 1);
    return 4 * (int64_t)threads;
}

void hy_field_compress(hy_arrays *arrays, const hy_local_array *field, const hy_compressed_target *target) {
    hy_process *process = arrays->process;
    const hy_world *world = process->world;
    const hy_chunking *chunking = &target->chunking;
    process->device->finish(process->device, HY_QUEUE_MAIN);
    double start = hy_clock();
    job j = {arrays,
             field,
             chunking,
             {target->settled, target->settled + hy_shape_cells(&field->array->shape)},
             hy_chunk_number(chunking, target->settled)};
    int64_t count = hy_chunk_number(chunking, j.cells.end - 1) + 1 - j.first_chunk;
    j.shares = hy_partition_in_slabs(&(hy_shape){1, {count}}, world->size);
    int64_t longest = hy_divide_up(count, world->size), step = HY_MIN(chunks_at_a_time(process), longest);
    char *values = hy_reallocate(NULL, (size_t)(step * chunking->chunk_cells * hy_type_size(chunking->type)));
    for (int64_t next = 0; next < longest; next += step) {
        hy_range chunks = {next, HY_MIN(next + step, longest)}, cells = cells_of(&j, world->rank, chunks);
        for (int64_t chunk = chunks.first; chunk < chunks.end; chunk++) fetch(&j, chunk, values, cells.first);
        hy_text packet = {0};
        if (hy_ok(process->error)) {
            hy_type_make_canonical(chunking->type, values, hy_range_length(cells));
            hy_packet_add(&packet, chunking, cells, values, process->threads);
        }
        if (hy_range_length(cells)) hy_packet_send(process, target, &packet);
        for (int rank = 1; hy_process_leads(process) && rank < world->size; rank++)
            if (hy_range_length(cells_of(&j, rank, chunks))) hy_packet_receive(process, target, rank);
    }
    free(values);
    process->io_seconds += hy_clock() - start;
}
