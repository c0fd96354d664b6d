// Copies the coordinates that an input's `coordinates` attribute names, such as the latitudes of a curved
// grid or the time of a scan. They yield their names to everything else, the dimensions included.
#include "io/attribute.h"
#include "io/coordinates.h"
#include "io/output_state.h"

#include <hdf5_hl.h>
#include <limits.h>
#include <string.h>

// Another array may have brought them, or the user may have saved them.
static bool holds_already(hy_output *output, const char *path, const hy_shape *shape, uint64_t fingerprint) {
    HY_HANDLE saved = H5Dopen2(output->file, path, H5P_DEFAULT);
    hy_coordinates theirs = {.values = saved, .taken = hy_selection_of_all(saved)};
    bool fits = theirs.taken.rank == shape->axes;
    for (int axis = 0; fits && axis < shape->axes; axis++)
        fits = theirs.taken.along[axis].count == shape->length[axis];
    return fits && hy_coordinates_fingerprint(&theirs) == fingerprint;
}

static void create(hy_output *output, const char *path, const hy_coordinates *coordinates, hid_t array,
                   const int *array_axes) {
    const hy_shape *shape = &coordinates->taken.shape;
    hsize_t extent[HY_MAX_AXES] = {0};
    for (int axis = 0; axis < shape->axes; axis++) extent[axis] = (hsize_t)shape->length[axis];
    HY_HANDLE space = H5Screate_simple(shape->axes, extent, NULL);
    HY_HANDLE type = H5Tcopy(coordinates->values);
    HY_HANDLE copy = hy_output_create(output, path, type, space, H5P_DEFAULT);
    hy_output_expect(output, hy_coordinates_copy(coordinates, copy));
    for (int axis = 0; axis < shape->axes; axis++) {
        HY_HANDLE scale = hy_dataset_open_scale(array, array_axes[axis]);
        hy_output_expect(output, H5DSattach_scale(copy, scale, (unsigned)axis) >= 0);
    }
}

// Gives their name in the output, or NULL if they cannot be read.
static const char *provide(hy_output *output, const hy_coordinates *coordinates, hid_t array,
                           const int *array_axes) {
    uint64_t fingerprint = hy_coordinates_fingerprint(coordinates);
    for (int number = 1; fingerprint; number++) {
        const char *name = hy_output_numbered(output, coordinates->name, number);
        bool is_free = !hy_output_has(output, name);
        if (is_free) create(output, name, coordinates, array, array_axes);
        if (is_free || holds_already(output, name, &coordinates->taken.shape, fingerprint)) return name;
    }
    return NULL;
}

void hy_auxiliaries_attach(hy_output *output, const hy_origin *origin) {
    if (!hy_ok(output->error)) return;
    hy_selection selection;
    HY_HANDLE array = H5Dopen2(output->file, origin->path, H5P_DEFAULT);
    HY_HANDLE input = hy_origin_open(&origin->source, array, 0, &selection);
    char words[PATH_MAX], *rest;
    if (input < 0 || !hy_attribute_read_text(input, "coordinates", words, sizeof words)) return;
    hy_text names = {0};
    for (char *word = strtok_r(words, " \t\n", &rest); word; word = strtok_r(NULL, " \t\n", &rest)) {
        int array_axes[HY_MAX_AXES] = {0};
        hy_coordinates coordinates = hy_coordinates_named(input, &selection, word, array_axes);
        const char *name = provide(output, &coordinates, array, array_axes);
        if (name && strcmp(name, origin->path) != 0)
            hy_text_print(&names, "%s%s", names.length ? " " : "", name);
        hy_handle_close(&coordinates.values);
    }
    if (names.length) hy_output_expect(output, hy_attribute_write_text(array, "coordinates", names.data));
    hy_text_free(&names);
}
