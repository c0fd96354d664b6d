#include "array/compressing.h"

#include "array/boxes.h"
#include "array/saving.h"
#include "base/clock.h"

#include <stdlib.h>

static void write_plainly(const hy_compressed_target *target, const hy_text *packet) {
    for (hy_packed piece = {0}; hy_packet_next(packet, &piece);)
        hy_file_write(target->file, target->offset + piece.cells.first * target->chunking.cell_bytes,
                      piece.data, piece.bytes);
}

void hy_stream_pack(hy_arrays *arrays, const hy_local_array *stream, hy_range tasks, char *const *parts,
                    hy_text *packet) {
    const hy_array *array = stream->array;
    const hy_chunking chunking = hy_array_chunking(array, 0);
    const hy_range cells = {tasks.first * chunking.row_cells, tasks.end * chunking.row_cells};
    hy_shape shape = array->shape;
    shape.length[0] = hy_range_length(tasks);
    const hy_whole batch = hy_whole_of(&shape, array->type, &array->components);
    char *joined =
        hy_has_parts(&array->components) ? hy_reallocate(NULL, (size_t)hy_whole_bytes(&batch)) : NULL;
    for (int part = 0; joined && part < hy_part_count(&array->components); part++)
        hy_whole_put(&batch, joined, part, parts[part]);
    if (!chunking.level && hy_arrays_touch_files(arrays))
        hy_file_write(&arrays->files.part, stream->output_offset + cells.first * chunking.cell_bytes, joined,
                      hy_whole_bytes(&batch));
    else
        hy_packet_add(packet, &chunking, cells, joined ? joined : parts[0], arrays->process->threads);
    free(joined);
}

void hy_packet_send(const hy_process *process, const hy_compressed_target *target, hy_text *packet) {
    if (hy_process_leads(process) && !target->chunking.level) {
        write_plainly(target, packet);
    } else if (hy_process_leads(process)) {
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

// A plane's chunks are shared out evenly and in order. So with slabs, a rank holds nearly all of its own.
typedef struct {
    hy_arrays *arrays;
    const hy_local_array *field; // the first of the plane's parts
    int width;
    const hy_chunking *chunking;
    hy_range cells; // the plane's, in the target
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
    const int64_t side_by_side = HY_MAX(hy_range_length(j->cells) / hy_shape_cells(shape), 1); // components
    hy_box box = hy_box_of_cell(shape, (cells.first - j->cells.first) / side_by_side);
    hy_box last = hy_box_of_cell(shape, (cells.end - 1 - j->cells.first) / side_by_side);
    for (int axis = 0; axis < box.axes; axis++) box.along[axis].end = last.along[axis].end;
    return box;
}

// Each rank fetches one of its chunks. `values` starts with the target's cell `first`.
static void fetch(const job *j, int64_t chunk, char *values, int64_t first) {
    const hy_world *world = j->arrays->process->world;
    const hy_type type = j->field->array->type;
    hy_box *wanted = hy_allocate((size_t)world->size, sizeof *wanted);
    for (int rank = 0; rank < world->size; rank++) wanted[rank] = box_of(j, rank, chunk);
    const hy_box *own = &wanted[world->rank];
    const hy_range cells = cells_of(j, world->rank, (hy_range){chunk, chunk + 1});
    if (hy_range_length(cells)) values += (cells.first - first) * j->chunking->cell_bytes;
    char *fetched = j->width > 1 ? j->arrays->staging : values;
    for (int n = 0; n < j->width; n++) {
        hy_boxes_fetch(j->arrays, j->field + n, (hy_wanted){wanted},
                       hy_view_dense(fetched, own, hy_type_size(type)));
        if (j->width > 1)
            hy_type_copy_strided(type, values + n * hy_type_size(type), j->width, fetched, 1,
                                 hy_box_cells(own));
    }
    free(wanted);
}

// So many chunks keep every thread busy.
static int64_t chunks_at_a_time(const hy_process *process) {
    double threads = process->threads;
    hy_world_maximum(process->world, &threads, 1);
    return 4 * (int64_t)threads;
}

static void compress_plane(job j, const hy_compressed_target *target) {
    hy_process *process = j.arrays->process;
    const hy_world *world = process->world;
    const hy_chunking *chunking = j.chunking;
    const hy_type type = j.field->array->type;
    j.first_chunk = hy_chunk_number(chunking, j.cells.first);
    int64_t count = hy_chunk_number(chunking, j.cells.end - 1) + 1 - j.first_chunk;
    j.shares = hy_partition_in_slabs(&(hy_shape){1, {count}}, world->size);
    int64_t longest = hy_divide_up(count, world->size), step = HY_MIN(chunks_at_a_time(process), longest);
    char *values = hy_reallocate(NULL, (size_t)(step * chunking->chunk_cells * chunking->cell_bytes));
    for (int64_t next = 0; next < longest; next += step) {
        hy_range chunks = {next, HY_MIN(next + step, longest)}, cells = cells_of(&j, world->rank, chunks);
        for (int64_t chunk = chunks.first; chunk < chunks.end; chunk++) fetch(&j, chunk, values, cells.first);
        hy_text packet = {0};
        if (hy_ok(process->error)) {
            hy_type_make_canonical(type, values,
                                   hy_range_length(cells) * chunking->cell_bytes / hy_type_size(type));
            hy_packet_add(&packet, chunking, cells, values, process->threads);
        }
        if (hy_range_length(cells)) hy_packet_send(process, target, &packet);
        for (int rank = 1; hy_process_leads(process) && rank < world->size; rank++)
            if (hy_range_length(cells_of(&j, rank, chunks))) hy_packet_receive(process, target, rank);
    }
    free(values);
}

void hy_field_compress(hy_arrays *arrays, const hy_local_array *field, const hy_compressed_target *target) {
    hy_process *process = arrays->process;
    process->device->finish(process->device, HY_QUEUE_MAIN);
    const double start = hy_clock();
    const hy_whole whole = hy_array_whole(field->array);
    const int width = hy_whole_width(&whole), planes = hy_part_count(&field->array->components) / width;
    const int64_t cells = hy_whole_cells(&whole) / planes;
    for (int64_t plane = 0, first = target->settled; plane < planes; plane++, first += cells)
        compress_plane((job){arrays, field + plane * width, width, &target->chunking, {first, first + cells}},
                       target);
    process->io_seconds += hy_clock() - start;
}
