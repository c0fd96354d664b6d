#include "array/stream.h"

#include "array/field.h"
#include "array/inputs.h"

void hy_stream_begin_writing(hy_arrays *arrays, hy_local_array *stream, bool into_output) {
    hy_work_files *files = &arrays->files;
    hy_stream_place *place = &stream->place;
    place->next = into_output ? HY_STREAM_IN_OUTPUT : 0;
    if (into_output) return;
    while (place->next == place->current || place->pinned >> place->next & 1) place->next++;
    if (place->region[place->next]) return;
    int64_t bytes = hy_round_up(stream->array->shape.length[0] * stream->row_bytes, 4096);
    if (hy_process_leads(arrays->process)) hy_file_reserve(&files->scratch, files->scratch_bytes, bytes);
    place->region[place->next] = files->scratch_bytes + 1;
    files->scratch_bytes += bytes;
}

void hy_stream_end_writing(hy_local_array *stream) { stream->place.current = stream->place.next; }

void hy_streams_pin(hy_arrays *arrays) {
    HY_EACH (local, *arrays) {
        hy_stream_place *place = &local->place;
        place->pinned =
            (place->current < 0 ? 0 : 1 << place->current) | (place->next < 0 ? 0 : 1 << place->next);
    }
}

static hy_file_place place_of(const hy_arrays *arrays, const hy_local_array *stream, int64_t where) {
    if (where == HY_STREAM_IN_OUTPUT)
        return (hy_file_place){stream->borrowed ? stream->borrowed : &arrays->files.part,
                               stream->output_offset};
    return (hy_file_place){&arrays->files.scratch, stream->place.region[where] - 1};
}

void hy_stream_borrow(hy_local_array *stream, const hy_arrays *lender, const hy_local_array *lent) {
    bool is_initial = lent->place.current == HY_STREAM_INITIAL;
    stream->place.current = is_initial ? HY_STREAM_INITIAL : HY_STREAM_IN_OUTPUT;
    if (is_initial) return;
    hy_file_place place = place_of(lender, lent, lent->place.current);
    stream->borrowed = place.file;
    stream->output_offset = place.offset;
}

void hy_stream_read(hy_arrays *arrays, hy_local_array *stream, const hy_box *box, void *values) {
    if (stream->place.current == HY_STREAM_INITIAL) {
        hy_local_read(stream, box, values, arrays->process->error);
        return;
    }
    hy_file_place place = place_of(arrays, stream, stream->place.current);
    hy_piece_read(&place, stream->array, box, values);
}

void hy_stream_write(hy_arrays *arrays, const hy_local_array *stream, hy_range tasks, void *values,
                     hy_write *write) {
    hy_file_place place = place_of(arrays, stream, stream->place.next);
    hy_write_start(write, place.file, place.offset + tasks.first * stream->row_bytes, values,
                   hy_range_length(tasks) * stream->row_bytes);
}

void hy_stream_collect(hy_arrays *arrays, const hy_local_array *stream, hy_local_array *field) {
    hy_file_place place = place_of(arrays, stream, stream->place.current);
    hy_field_fill(arrays, field, (hy_pieces){hy_piece_read, &place, arrays->files.through_root});
}
