// Puts the parts of the output together, and hands each call to the part that does the work.
#include "io/write/output.h"

#include "io/file/draft.h"
#include "io/hdf5/datatype.h"
#include "io/write/arrays.h"
#include "io/write/compressed.h"
#include "io/write/dimensions.h"
#include "io/write/history.h"
#include "io/write/output_check.h"
#include "io/write/skeleton.h"
#include "io/write/tables.h"
#include "io/write/values.h"

#include <stdlib.h>
#include <unistd.h>

struct hy_output {
    hy_part_file part;
    hy_writer writer;
    hy_places places;
    hy_series_set series;
    hy_compressed compressed;
    hy_origins origins;
    hy_frame_ranges frame_ranges; // the last answer of hy_output_place_frame
};

hy_output *hy_output_claim(const hy_paths *paths, hy_error *error) {
    if (!hy_ok(error)) return NULL;
    hy_output *output = hy_allocate(1, sizeof *output);
    output->writer = (hy_writer){error, &output->part, H5I_INVALID_HID};
    output->series = (hy_series_set){&output->writer};
    output->origins = (hy_origins){&output->writer};
    output->compressed = (hy_compressed){&output->series, &output->places};
    if (hy_part_file_claim(&output->part, paths, error)) return output;
    hy_output_close(output, true);
    return NULL;
}

bool hy_output_confirm(hy_output *output) { return hy_part_file_confirm(&output->part); }
bool hy_output_is_ours(const hy_output *output) { return hy_part_file_is_ours(&output->part); }
bool hy_output_is_contested(const hy_output *output) { return output->part.contested; }
void hy_output_detach(hy_output *output, hy_file *file) { hy_part_file_detach(&output->part, file); }
void hy_output_start(hy_output *output) { hy_writer_start(&output->writer); }
hy_output_id hy_output_id_of(const hy_output *output) { return output->part.id; }

void hy_output_save_skeleton(hy_output *output, hy_text *skeleton) {
    hy_compressed_flush(&output->compressed);
    hy_skeleton_save(&output->writer, &output->places, &output->series, skeleton);
}

void hy_output_restore(hy_output *output, const void *skeleton, size_t bytes) {
    hy_skeleton_restore(&output->writer, &output->places, &output->series, skeleton, bytes);
}

void hy_output_keep_origin(hy_output *output, const hy_source *origin) {
    hy_origins_keep(&output->origins, origin);
}

static void note_origin(hy_output *output, const hy_output_array *array) {
    if (array->origin) hy_origins_add(&output->origins, array->path, array->origin);
}

int64_t hy_output_place_array(hy_output *output, const hy_output_array *array) {
    note_origin(output, array);
    HY_HANDLE type = hy_datatype_create(array->type, array->components.is_complex);
    return hy_dataset_place(&output->writer, &output->places, array, type);
}

int64_t hy_output_place_integers(hy_output *output, const char *path, int64_t rows, int64_t columns) {
    hy_output_array matrix = {.path = path, .shape = {2, {rows, columns}}};
    return hy_dataset_place(&output->writer, &output->places, &matrix, H5T_NATIVE_INT32);
}

int hy_output_place_frame(hy_output *output, const hy_output_array *array, int64_t frame, int64_t most_frames,
                          const hy_range **ranges) {
    note_origin(output, array);
    hy_frame_ranges *found = &output->frame_ranges;
    bool placed = hy_history_place_frame(&output->series, &output->places, array, frame, most_frames, found);
    *ranges = placed ? found->at : NULL;
    return placed ? found->count : 0;
}

void hy_output_create_compressed(hy_output *output, const hy_output_array *array,
                                 const hy_chunking *chunking) {
    note_origin(output, array);
    hy_compressed_create(&output->compressed, array, chunking);
}

void hy_output_write_packet(hy_output *output, const char *path, const hy_chunking *chunking,
                            const hy_text *packet, int64_t settled) {
    hy_compressed_write(&output->compressed, path, chunking, packet, settled);
}

void hy_output_write_rows(hy_output *output, const hy_output_table *table, hy_range rows, const void *data) {
    hy_tables_write_rows(&output->series, table, rows, data);
}

void hy_output_trim(hy_output *output, const char *path, int64_t length) {
    hy_series_trim(&output->series, path, length);
}

void hy_output_write_result(hy_output *output, const char *path, const hy_components *components,
                            const double *parts) {
    hy_values_write_parts(&output->writer, path, components, parts);
}

void hy_output_write_text(hy_output *output, const char *path, const char *text) {
    hy_values_write_text(&output->writer, path, text);
}

void hy_output_set_text(hy_output *output, const char *path, const char *name, const char *text) {
    hy_values_set_text(&output->writer, path, name, text);
}

void hy_output_set_seconds(hy_output *output, const char *group, double seconds) {
    hy_values_set_attribute(&output->writer, group, "seconds", H5T_NATIVE_DOUBLE, &seconds);
}

void hy_output_set_steps(hy_output *output, const char *group, int64_t steps, bool converged) {
    hy_values_set_attribute(&output->writer, group, "steps", H5T_NATIVE_INT64, &steps);
    // A byte, since NetCDF hides the enumeration that h5py uses for a boolean.
    hy_values_set_attribute(&output->writer, group, "converged", H5T_NATIVE_INT8,
                            &(int8_t){converged ? 1 : 0});
}

void hy_output_discard(hy_output *output, const char *path) {
    hy_writer *writer = &output->writer;
    if (!hy_ok(writer->error) || !hy_writer_has(writer, path)) return;
    HY_HANDLE dataset = H5Oopen(writer->file, path, H5P_DEFAULT);
    hy_writer_expect(writer,
                     H5Oincr_refcount(dataset) >= 0 && H5Ldelete(writer->file, path, H5P_DEFAULT) >= 0);
}

static bool close_file(hy_output *output) {
    hy_series_close_all(&output->series);
    return H5Fclose(hy_handle_take(&output->writer.file)) >= 0;
}

void hy_output_finish(hy_output *output) {
    hy_writer *writer = &output->writer;
    if (hy_part_file_confirm(&output->part)) hy_compressed_flush(&output->compressed);
    hy_series_apply_trims(&output->series);
    if (hy_ok(writer->error)) hy_dimensions_attach(&output->origins);
    if (hy_ok(writer->error) && hy_writer_has(writer, "hyapp"))
        hy_output_set_text(output, "hyapp", HY_INVENTORY, hy_inventory_of(writer->file).text);
    if (hy_ok(writer->error) && hy_writer_expect(writer, close_file(output)) && output->part.paths.output)
        hy_part_file_expect(&output->part, fsync(output->part.file.descriptor) == 0);
}

void hy_output_publish(hy_output *output) { hy_part_file_publish(&output->part); }

void hy_output_publish_as(hy_output *output, const char *path, bool keep_part) {
    if (!keep_part)
        hy_part_file_move(&output->part, path);
    else if (hy_part_file_confirm(&output->part))
        hy_draft_copy(&output->part.file, path);
}

void hy_output_close(hy_output *output, bool keep_part) {
    if (!output) return;
    if (output->writer.file >= 0) close_file(output);
    hy_origins_close(&output->origins);
    hy_compressed_free(&output->compressed);
    hy_part_file_release(&output->part, keep_part);
    hy_arena_free(&output->writer.arena);
    free(output);
}
