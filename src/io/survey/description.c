#include "io/survey/description.h"

#include "base/path.h"
#include "io/hdf5/attribute.h"
#include "io/hdf5/memory_file.h"
#include "io/read/copy.h"
#include "io/read/netcdf.h"
#include "io/read/open.h"

#include <hdf5_hl.h>
#include <limits.h>
#include <string.h>

// Coordinates that were added. Their bounds follow once all else has its name.
typedef struct {
    hy_coordinates own;
    const hy_track *joined; // or NULL
} bounded;

typedef struct {
    hy_joining *joining;
    hid_t file, dataset;
    int added; // axes before the model's
    hsize_t extent[H5S_MAX_RANK + 1];
    const char *scales[H5S_MAX_RANK + 1]; // for each axis; NULL if it has none
    HY_LIST(bounded) coordinates;
    bool sound;
} builder;

static hid_t add_copy(builder *b, const hy_coordinates *own) {
    hid_t copy = hy_coordinates_copy(own, b->file, own->name);
    b->sound &= copy >= 0;
    HY_APPEND(&b->joining->arena, b->coordinates, (bounded){*own});
    return copy;
}

// From the order of the files' names to that of joining. A row has `cells` values.
static const double *in_order(const builder *b, const double *values, int64_t cells) {
    double *ordered = HY_NEW(&b->joining->arena, double, (int64_t)b->extent[0] * cells), *next = ordered;
    HY_EACH (member, b->joining->members)
        next = mempcpy(next, values + member->rows.first * cells,
                       (size_t)(hy_range_length(member->rows) * cells) * sizeof *next);
    return ordered;
}

static hid_t add_joined(builder *b, const hy_track *track) {
    hsize_t extent[H5S_MAX_RANK];
    memcpy(extent, track->own.taken.extent, sizeof extent);
    extent[0] = b->extent[0];
    const double *values = in_order(b, track->joined.at, hy_track_is_grid(track) ? track->numbers.count : 1);
    hid_t copy =
        hy_memory_file_add(b->file, track->own.name, track->is_float32 ? H5T_NATIVE_FLOAT : H5T_NATIVE_DOUBLE,
                           HY_MAX(track->own.taken.rank, 1), extent);
    b->sound &= H5Dwrite(copy, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) >= 0 &&
                hy_attributes_copy(track->own.values, copy, true);
    HY_APPEND(&b->joining->arena, b->coordinates, (bounded){track->own, track});
    return copy;
}

static void add_bounds(builder *b, const bounded *cells) {
    HY_HANDLE copy = H5Dopen2(b->file, cells->own.name, H5P_DEFAULT);
    if (!cells->joined)
        b->sound &= hy_bounds_copy(&cells->own, b->file, copy);
    else if (cells->joined->has_bounds)
        b->sound &= hy_bounds_write(&cells->own, in_order(b, cells->joined->bounds.at, 2), b->file, copy);
}

static bool has(const builder *b, const char *name) { return H5Lexists(b->file, name, H5P_DEFAULT) > 0; }

static void attach(const builder *b, hid_t dataset, int own_axis, int axis) {
    HY_HANDLE scale = b->scales[axis] ? H5Dopen2(b->file, b->scales[axis], H5P_DEFAULT) : H5I_INVALID_HID;
    if (scale >= 0) H5DSattach_scale(dataset, scale, (unsigned)own_axis);
}

static void add_dimension(builder *b, int axis, const char *name, const hy_track *track) {
    if (!name[0]) return;
    b->scales[axis] = name;
    if (!has(b, name)) {
        bool has_values = track && (track->is_joined ? track == b->joining->leader : track->own.values >= 0);
        HY_HANDLE scale = !has_values        ? hy_netcdf_add_bare_dimension(b->file, name, b->extent[axis])
                          : track->is_joined ? add_joined(b, track)
                                             : add_copy(b, &track->own);
        if (has_values) H5DSset_scale(scale, name);
    }
    attach(b, b->dataset, axis, axis);
}

static void add_auxiliary(builder *b, const hy_track *track) {
    hy_coordinates own = track->own;
    hy_hyperslab *taken = &own.taken;
    if (track->is_steady) { // one row serves all
        taken->along[0].count = 1;
        taken->shape.axes = 0;
        for (int axis = 1; axis < taken->rank; axis++) hy_hyperslab_add_axis(taken, axis);
    }
    bool is_joined = track->is_joined && !track->is_steady && (taken->rank || hy_track_varies(track));
    HY_HANDLE copy = is_joined ? add_joined(b, track) : add_copy(b, &own);
    if (is_joined && !taken->rank) attach(b, copy, 0, 0);
    for (int axis = 0; axis < taken->shape.axes; axis++)
        attach(b, copy, axis, track->axes[taken->dataset_axis[axis]] + b->added);
}

static void add_auxiliaries(builder *b) {
    hy_text names = {0};
    HY_EACH (track, b->joining->tracks) {
        if (!track->word) continue;
        const char *name = hy_path_name(track->word);
        if (!track->is_left_out && !has(b, name)) add_auxiliary(b, track);
        if (has(b, name)) hy_text_print(&names, "%s%s", names.length ? " " : "", name);
    }
    if (names.length) hy_attribute_write_text(b->dataset, "coordinates", names.data);
    hy_text_free(&names);
}

static void add_grid_mappings(builder *b) {
    const hy_variable *model = &b->joining->model;
    char words[PATH_MAX];
    if (hy_attribute_read_text(model->dataset, "grid_mapping", words, sizeof words))
        hy_attribute_write_text(b->dataset, "grid_mapping", words);
    HY_EACH_NAME (word, words) {
        hy_coordinates mapping = hy_coordinates_named(&(hy_subset){model->dataset, model->hyperslab}, word);
        if (mapping.values >= 0 && !mapping.taken.rank && !has(b, mapping.name))
            hy_handle_close(&(hid_t){hy_coordinates_copy(&mapping, b->file, mapping.name)});
        hy_handle_close(&mapping.values);
    }
}

bool hy_joining_describe(hy_joining *s, hy_text *image) {
    const hy_hyperslab *model = &s->model.hyperslab;
    HY_HANDLE file = hy_memory_file_create();
    builder b = {s, file, .added = s->source->stack};
    memcpy(b.extent + b.added, model->extent, sizeof model->extent);
    b.extent[0] = 0;
    HY_EACH (member, s->members) b.extent[0] += (hsize_t)hy_range_length(member->rows);
    HY_HANDLE dataset = b.dataset =
        hy_memory_file_add(file, HY_JOINED_DATASET, H5T_NATIVE_FLOAT, model->rank + b.added, b.extent);
    b.sound =
        hy_attributes_copy(s->model.dataset, dataset, true) && hy_conventions_copy(s->model.dataset, file);
    for (int axis = 0; axis < model->rank; axis++)
        add_dimension(&b, axis + b.added, s->tracks.at[axis].own.name, &s->tracks.at[axis]);
    const char *new_name = s->leader ? s->leader->own.name : has(&b, "file") ? "file_2" : "file";
    if (b.added) add_dimension(&b, 0, new_name, s->leader);
    add_auxiliaries(&b);
    add_grid_mappings(&b);
    HY_EACH (cells, b.coordinates) add_bounds(&b, cells);
    return dataset >= 0 && b.sound && hy_memory_file_save(file, image);
}
