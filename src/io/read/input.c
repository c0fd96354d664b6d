#include "io/read/input.h"

#include "base/memory.h"
#include "io/read/open.h"
#include "io/read/slice.h"
#include "io/read/variable.h"

#include <stdlib.h>
#include <string.h>

enum { INTERLEAVED_CELLS = 1 << 20 };

// A selection of longitudes that wraps has two sides, and any other has one.
typedef struct {
    const hy_source *source;
    int readers;
    hy_box cells; // of the array
    hy_variable variable;

    // Of an archive, only one file is open.
    hy_hyperslab joined;
    int joined_axis; // of the array; -1 if the array drops it
    hy_source member;
    hy_range served; // the indices along that axis which the open file has
} side;

struct hy_input {
    side sides[2];
    hy_read_context reading;
    hy_source_info info;
    hy_text files;
};

static int64_t file_with_row(const hy_archive *archive, int64_t row) {
    int64_t low = 0, high = archive->count - 1;
    while (low < high) {
        int64_t middle = (low + high) / 2;
        if (row < archive->files[middle].rows.end)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

// Gives the open file's hyperslab the array's axes. False if the file has not the shape that it had.
static bool narrow_member(side *input, hy_range rows) {
    const hy_hyperslab *joined = &input->joined;
    hy_hyperslab *own = &input->variable.hyperslab;
    int added = input->source->archive->stacked;
    if (own->rank + added != joined->rank) return false;
    for (int axis = 0; axis < own->rank; axis++) {
        hy_stride along = joined->along[axis + added];
        if (own->extent[axis] !=
            (axis + added ? joined->extent[axis + added] : (hsize_t)hy_range_length(rows)))
            return false;
        own->along[axis] = axis + added
                               ? along
                               : (hy_stride){along.start + input->served.first * along.step - rows.first,
                                             along.step, hy_range_length(input->served)};
    }
    for (int axis = 0; axis < joined->shape.axes; axis++)
        hy_hyperslab_add_axis(own, HY_MAX(joined->dataset_axis[axis] - added, -1));
    return true;
}

static bool open_member(side *input, int64_t index, hy_source_info *info, hy_error *error) {
    const hy_source *source = input->source;
    hy_stride along = input->joined.along[0];
    int64_t file = file_with_row(source->archive, along.start + index * along.step);
    hy_range rows = source->archive->files[file].rows;
    hy_variable_close(&input->variable);
    input->member = hy_source_of_file(source, hy_archive_path(source->archive, file));
    input->member.components.is_complex = source->components.is_complex;
    input->member.part = source->part;
    input->served = hy_stride_indices_on(along, rows);
    hy_text files = {0};
    bool opened = hy_variable_open(&input->variable, &input->member, false, info, error) &&
                  (narrow_member(input, rows) ||
                   hy_fail(error, HY_FAILED, "'%s' changed during the run", input->member.path)) &&
                  hy_variable_prepare(&input->variable, input->readers, &files, info, error);
    hy_text_free(&files);
    if (!opened) input->served = (hy_range){0};
    return opened;
}

static bool open_archive(hy_input *input, side *own, hy_error *error) {
    const hy_source *source = own->source;
    const hy_archive *archive = source->archive;
    hy_source_info *info = &input->info;
    HY_HANDLE dataset = hy_source_open_description(source, error);
    if (dataset < 0 || !hy_slice_all(&own->joined, source, dataset, error) ||
        !hy_slice_narrow(&own->joined, source, error))
        return false;
    hy_shape shape = own->joined.shape;
    own->cells = hy_slice_take_side(&own->joined, source->seam, own != input->sides);
    if (!hy_box_is_empty(&own->cells) && !open_member(own, 0, info, error)) return false;
    own->joined_axis = shape.axes - 1;
    while (own->joined_axis >= 0 && own->joined.dataset_axis[own->joined_axis]) own->joined_axis--;
    info->shape = shape;
    info->type = archive->type;
    info->identity = archive->identity;
    info->warning_count = 0; // joining gave those of all files
    hy_text_append(&input->files, archive->paths.data + archive->linked_at,
                   archive->paths.length - archive->linked_at);
    return true;
}

static bool open_file(hy_input *input, side *own, hy_error *error) {
    hy_variable *variable = &own->variable;
    if (!hy_variable_open(variable, own->source, false, &input->info, error) ||
        !hy_slice_narrow(&variable->hyperslab, own->source, error))
        return false;
    input->info.shape = variable->hyperslab.shape;
    own->cells = hy_slice_take_side(&variable->hyperslab, own->source->seam, own != input->sides);
    return hy_box_is_empty(&own->cells) ||
           hy_variable_prepare(variable, own->readers, &input->files, &input->info, error);
}

hy_input *hy_input_open(const hy_source *source, int readers, hy_error *error) {
    hy_input *input = hy_allocate(1, sizeof *input);
    input->reading.threads = 1;
    int sides = source->seam.period ? 2 : 1;
    for (side *own = input->sides; own < input->sides + sides; own++) {
        *own = (side){source, readers * sides};
        if ((source->archive ? open_archive : open_file)(input, own, error)) continue;
        hy_input_close(input);
        return NULL;
    }
    return input;
}

void hy_input_use_threads(hy_input *input, int threads) { input->reading.threads = HY_MAX(threads, 1); }
const hy_source_info *hy_input_info(const hy_input *input) { return &input->info; }
bool hy_input_has_misfit(const hy_input *input) { return input->reading.has_misfit; }
const hy_text *hy_input_files(const hy_input *input) { return &input->files; }

// Only axes of length 1 come before the joined one, so the files' parts of a box follow each other.
static bool read_archive(side *input, hy_read_context *reading, const hy_box *box, hy_type type, char *values,
                         hy_error *error) {
    hy_range left = hy_hyperslab_range(&input->joined, box, 0);
    while (left.first < left.end) {
        bool is_open = left.first >= input->served.first && left.first < input->served.end;
        if (!is_open && !open_member(input, left.first, &(hy_source_info){0}, error)) return false;
        hy_range own = hy_range_meet(left, input->served);
        hy_box part = *box;
        if (input->joined_axis >= 0)
            part.along[input->joined_axis] =
                (hy_range){own.first - input->served.first, own.end - input->served.first};
        if (!hy_variable_read(&input->variable, reading, &part, type, values, error)) return false;
        values += hy_box_cells(&part) * hy_type_size(type);
        left.first = own.end;
    }
    return true;
}

// The same cells, counted from the corner of another box.
static hy_box within(hy_box box, const hy_box *outer) {
    for (int axis = 0; axis < box.axes; axis++) {
        box.along[axis].first -= outer->along[axis].first;
        box.along[axis].end -= outer->along[axis].first;
    }
    return box;
}

static bool read_side(side *own, hy_read_context *reading, const hy_box *box, hy_type type, void *values,
                      hy_error *error) {
    hy_box part = within(*box, &own->cells);
    return own->source->archive ? read_archive(own, reading, &part, type, values, error)
                                : hy_variable_read(&own->variable, reading, &part, type, values, error);
}

// Reads what a side has of the box, and puts it between the cells of the other side.
static bool interleave(side *own, hy_read_context *reading, const hy_box *box, hy_type type, char *values,
                       hy_error *error) {
    hy_box common = hy_box_meet(box, &own->cells);
    hy_shape shape = hy_box_shape(box);
    int64_t size = hy_type_size(type), most = HY_MIN(hy_box_cells(&common), INTERLEAVED_CELLS);
    char *read = hy_allocate((size_t)most + 1, (size_t)size);
    bool done = true;
    for (hy_box piece = {0}; done && most && hy_box_next_piece(&common, most, &piece);) {
        done = read_side(own, reading, &piece, type, read, error);
        hy_box place = within(piece, box);
        const char *next = read;
        for (hy_range run = {0}; hy_box_next_run(&place, &shape, &run); next += hy_range_length(run) * size)
            memcpy(values + run.first * size, next, (size_t)(hy_range_length(run) * size));
    }
    free(read);
    return done;
}

bool hy_input_read(hy_input *input, const hy_box *box, hy_type type, void *values, hy_error *error) {
    side *first = input->sides, *second = first + 1;
    if (!second->source || hy_box_is_empty(&second->cells))
        return read_side(first, &input->reading, box, type, values, error);
    if (hy_box_is_empty(&first->cells)) return read_side(second, &input->reading, box, type, values, error);
    return interleave(first, &input->reading, box, type, values, error) &&
           interleave(second, &input->reading, box, type, values, error);
}

void hy_input_close(hy_input *input) {
    if (!input) return;
    for (int n = 0; n < HY_COUNT(input->sides); n++) hy_variable_close(&input->sides[n].variable);
    hy_text_free(&input->files);
    free(input->reading.staging);
    free(input);
}
