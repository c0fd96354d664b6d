#include "io/write/grid_copy.h"

#include "io/hdf5/attribute.h"
#include "io/hdf5/memory_file.h"
#include "io/hdf5/scale.h"
#include "io/read/copy.h"
#include "io/read/netcdf.h"
#include "io/read/open.h"

#include <hdf5_hl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

typedef struct {
    hy_subset input;
    hid_t group, dataset; // of the copy
} job;

// Each has a group of its own, since two axes may have one name.
static bool copy_dimension(const job *j, int axis) {
    hy_coordinates own = hy_coordinates_of_axis(&j->input, axis);
    HY_HANDLE values = own.values;
    if (!own.name[0]) return true;
    char name[32];
    snprintf(name, sizeof name, "axis %d", axis);
    HY_HANDLE group = H5Gcreate2(j->group, name, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    bool has_values = values >= 0;
    HY_HANDLE scale = has_values ? hy_coordinates_copy(&own, group, own.name)
                                 : hy_netcdf_add_bare_dimension(group, own.name,
                                                                (hsize_t)j->input.cells.shape.length[axis]);
    return (!has_values || (H5DSset_scale(scale, own.name) >= 0 && hy_bounds_copy(&own, group, scale))) &&
           H5DSattach_scale(j->dataset, scale, (unsigned)axis) >= 0;
}

// Closes their values.
static bool copy_auxiliary(const job *j, const hy_coordinates *own) {
    HY_HANDLE values = own->values;
    if (values < 0 || H5Lexists(j->group, own->name, H5P_DEFAULT) > 0) return true;
    HY_HANDLE copy = hy_coordinates_copy(own, j->group, own->name);
    bool done = copy >= 0;
    for (int axis = 0; done && axis < own->taken.shape.axes; axis++) {
        HY_HANDLE scale = hy_scale_open(j->dataset, own->array_axes[axis]);
        done = H5DSattach_scale(copy, scale, (unsigned)axis) >= 0;
    }
    return done && hy_bounds_copy(own, j->group, copy);
}

static bool copy_named(const job *j, const char *attribute, hy_text *list) {
    char words[PATH_MAX];
    hy_attribute_read_text(j->input.dataset, attribute, words, sizeof words);
    hy_text_print(list, "%s", words);
    HY_EACH_NAME (word, words) {
        hy_coordinates own = hy_coordinates_named(&j->input, word);
        if (!copy_auxiliary(j, &own)) return false;
    }
    return true;
}

// The value that `select` took stays, as a scalar.
static bool copy_selected(const job *j, const hy_source *source, hy_text *list) {
    for (const hy_selected *kept = source->selected; kept < source->selected + source->selector_count;
         kept++) {
        if (!kept->drops_axis) continue;
        hy_coordinates own = hy_coordinates_of_dataset_axis(&j->input, kept->axis);
        own.taken.shape.axes = 0;
        if (own.values >= 0) hy_text_print(list, " %s", own.name);
        if (!copy_auxiliary(j, &own)) return false;
    }
    return true;
}

static bool copy_auxiliaries(const job *j, const hy_source *source) {
    hy_text coordinates = {0}, mappings = {0};
    bool done = copy_named(j, "coordinates", &coordinates) && copy_selected(j, source, &coordinates) &&
                copy_named(j, "grid_mapping", &mappings) &&
                hy_attribute_write_text(j->dataset, "coordinates", coordinates.data) &&
                hy_attribute_write_text(j->dataset, "grid_mapping", mappings.data);
    hy_text_free(&coordinates);
    hy_text_free(&mappings);
    return done;
}

bool hy_grid_copy(const hy_source *source, hid_t group) {
    job j = {hy_subset_open(source), group};
    HY_HANDLE input = j.input.dataset;
    if (input < 0) return true;
    const hy_shape *shape = &j.input.cells.shape;
    hsize_t extent[HY_MAX_AXES];
    for (int axis = 0; axis < shape->axes; axis++) extent[axis] = (hsize_t)shape->length[axis];
    HY_HANDLE dataset = j.dataset =
        hy_memory_file_add(group, HY_JOINED_DATASET, H5T_NATIVE_FLOAT, shape->axes, extent);
    HY_HANDLE root = H5Gopen2(group, "/", H5P_DEFAULT);
    bool done = hy_conventions_copy(input, root) && (!hy_attribute_exists(input, "cell_methods") ||
                                                     hy_attribute_copy(input, "cell_methods", dataset));
    for (int axis = 0; done && axis < shape->axes; axis++) done = copy_dimension(&j, axis);
    return done && copy_auxiliaries(&j, source);
}
