#include "io/write/auxiliaries.h"

#include "base/path.h"
#include "io/hdf5/attribute.h"
#include "io/hdf5/scale.h"
#include "io/read/copy.h"
#include "io/write/arrays.h"

#include <hdf5_hl.h>
#include <limits.h>
#include <math.h>
#include <string.h>

typedef struct {
    hid_t array; // in the output
    hy_coordinates coordinates;
    uint64_t fingerprint;
    bool is_mapping; // its meaning is in its attributes, and its value a dummy
} auxiliary;

// A saved array and its origin.
typedef struct {
    hy_writer *writer;
    hid_t array;
    hy_subset input;
    char mappings[PATH_MAX]; // the input's `grid_mapping`
} job;

static const char BLANKS[] = " \t\n";

// A missing attribute counts as NaN, since neither masks any number.
static bool mask_alike(hid_t a, hid_t b, const char *attribute) {
    long double of_a = NAN, of_b = NAN;
    hy_attribute_read_numbers(a, attribute, &of_a, 1);
    hy_attribute_read_numbers(b, attribute, &of_b, 1);
    return of_a == of_b || (isnan(of_a) && isnan(of_b));
}

// Whether `path` holds these very coordinates: copied for another array, or saved by the user.
static bool holds_already(hy_writer *writer, const char *path, const auxiliary *wanted) {
    HY_HANDLE saved = H5Dopen2(writer->file, path, H5P_DEFAULT);
    hy_coordinates theirs = {.values = saved, .taken = hy_hyperslab_of_all(saved)};
    bool fits = theirs.taken.rank == wanted->coordinates.taken.shape.axes;
    for (int axis = 0; fits && axis < theirs.taken.rank; axis++)
        fits = hy_scale_is_shared(saved, axis, wanted->array,
                                  hy_dataset_axis(wanted->array, wanted->coordinates.array_axes[axis]));
    if (wanted->is_mapping && !hy_coordinates_share_attributes(saved, wanted->coordinates.values))
        return false;
    return fits && mask_alike(saved, wanted->coordinates.values, "_FillValue") &&
           mask_alike(saved, wanted->coordinates.values, "missing_value") &&
           hy_coordinates_fingerprint(&theirs) == wanted->fingerprint;
}

static void create(hy_writer *writer, const char *path, const auxiliary *wanted) {
    const hy_coordinates *coordinates = &wanted->coordinates;
    HY_HANDLE copy = hy_coordinates_copy(coordinates, writer->file, path);
    hy_writer_expect(writer, copy >= 0);
    for (int axis = 0; axis < coordinates->taken.shape.axes; axis++) {
        HY_HANDLE scale =
            hy_scale_open(wanted->array, hy_dataset_axis(wanted->array, coordinates->array_axes[axis]));
        hy_writer_expect(writer, H5DSattach_scale(copy, scale, (unsigned)axis) >= 0);
    }
}

// Gives their name in the output, or NULL if they cannot be read.
static const char *provide(hy_writer *writer, const auxiliary *wanted) {
    for (int number = 1; wanted->fingerprint; number++) {
        const char *name = hy_writer_numbered(writer, wanted->coordinates.name, number);
        bool is_free = !hy_writer_has(writer, name);
        if (is_free) create(writer, name, wanted);
        if (is_free || holds_already(writer, name, wanted)) return hy_writer_keep(writer, name);
    }
    return NULL;
}

// Without its `cell_methods`, a value at the end of its bounds would be taken for their mean.
void hy_auxiliaries_bound(hy_writer *writer, const hy_coordinates *coordinates, hid_t copy, hid_t array) {
    hy_writer_expect(writer, hy_bounds_copy(coordinates, writer->file, copy));
    if (!coordinates->is_instant || !hy_coordinates_are_times(coordinates) ||
        !hy_attribute_exists(copy, "bounds") || hy_attribute_exists(array, "cell_methods"))
        return;
    char path[PATH_MAX] = "";
    H5Iget_name(copy, path, sizeof path);
    hy_writer_expect(
        writer, hy_attribute_write_text(array, "cell_methods",
                                        hy_arena_print(&writer->arena, "%s: point", hy_path_name(path))));
}

static const char *bring(const job *j, const char *word, bool is_mapping) {
    auxiliary wanted = {j->array, .is_mapping = is_mapping};
    wanted.coordinates = hy_coordinates_named(&j->input, hy_path_name(word));
    wanted.fingerprint = hy_coordinates_fingerprint(&wanted.coordinates);
    const char *name = provide(j->writer, &wanted);
    if (name && hy_ok(j->writer->error)) {
        HY_HANDLE copy = H5Dopen2(j->writer->file, name, H5P_DEFAULT);
        hy_auxiliaries_bound(j->writer, &wanted.coordinates, copy, j->array);
    }
    hy_handle_close(&wanted.coordinates.values);
    return name;
}

static void add_word(hy_text *list, const char *word) {
    if (word) hy_text_print(list, "%s%s", list->length ? " " : "", word);
}

static void add_new_word(hy_text *list, const char *word) {
    for (size_t at = 0, length; word && at < list->length; at += length + 1) {
        length = strcspn(list->data + at, " ");
        if (length == strlen(word) && !strncmp(list->data + at, word, length)) return;
    }
    add_word(list, word);
}

static void set_list(const job *j, const char *attribute, hy_text *list) {
    if (list->length) hy_writer_expect(j->writer, hy_attribute_write_text(j->array, attribute, list->data));
    hy_text_free(list);
}

static void attach_coordinates(const job *j, const char *path) {
    char words[PATH_MAX], *rest;
    hy_attribute_read_text(j->input.dataset, "coordinates", words, sizeof words);
    hy_text names = {0};
    for (char *word = strtok_r(words, BLANKS, &rest); word; word = strtok_r(NULL, BLANKS, &rest)) {
        // rioxarray lists the grid mapping here too.
        const char *name = bring(j, word, !strcmp(word, j->mappings));
        if (name && strcmp(name, path) != 0) add_new_word(&names, name);
    }
    set_list(j, "coordinates", &names);
}

// The name in the output of a dimension's or of auxiliary coordinates; or NULL.
static const char *coordinates_called(const job *j, const char *word) {
    for (int axis = 0; axis < j->input.cells.shape.axes; axis++) {
        hy_coordinates dimension = hy_coordinates_of_axis(&j->input, axis);
        hy_handle_close(&dimension.values);
        if (strcmp(dimension.name, hy_path_name(word)) != 0) continue;
        HY_HANDLE scale = hy_scale_open(j->array, hy_dataset_axis(j->array, axis));
        char path[PATH_MAX] = "";
        H5Iget_name(scale, path, sizeof path);
        return hy_writer_keep(j->writer, hy_path_name(path));
    }
    return bring(j, word, false);
}

// CF's long form follows each mapping with a colon and its coordinates: "osgb: x y wgs84: lat lon".
static void list_mappings(job *j, hy_text *names) {
    const char *mapping = NULL;
    bool listed = false;
    char *rest;
    for (char *word = strtok_r(j->mappings, BLANKS, &rest); word; word = strtok_r(NULL, BLANKS, &rest)) {
        char *colon = strchr(word, ':');
        if (colon) {
            *colon = '\0';
            mapping = bring(j, word, true);
            listed = false;
            word = colon + 1;
        }
        const char *name = mapping && *word ? coordinates_called(j, word) : NULL;
        if (!name) continue;
        if (!listed) add_word(names, hy_arena_print(&j->writer->arena, "%s:", mapping));
        add_word(names, name);
        listed = true;
    }
}

void hy_auxiliaries_attach(const hy_origins *origins, const hy_origin *origin) {
    hy_writer *writer = origins->writer;
    if (!hy_ok(writer->error)) return;
    HY_HANDLE array = H5Dopen2(writer->file, origin->path, H5P_DEFAULT);
    hsize_t extent[H5S_MAX_RANK];
    const int axes =
        hy_dataset_extent(array, extent) - (int)hy_range_length(hy_dataset_component_axes(array));
    job j = {writer, array, hy_origin_open(origins, origin, axes)};
    HY_HANDLE input = j.input.dataset;
    if (input < 0) return;
    hy_attribute_read_text(input, "grid_mapping", j.mappings, sizeof j.mappings);
    attach_coordinates(&j, origin->path);
    hy_text names = {0};
    if (strchr(j.mappings, ':'))
        list_mappings(&j, &names);
    else if (j.mappings[0])
        add_word(&names, bring(&j, j.mappings, true));
    set_list(&j, "grid_mapping", &names);
}
