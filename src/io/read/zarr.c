#include "io/read/zarr.h"

#include "base/path.h"
#include "io/hdf5/attribute.h"
#include "io/hdf5/datatype.h"
#include "io/hdf5/memory_file.h"
#include "io/read/netcdf.h"
#include "io/read/source.h"
#include "io/zarr/chunks.h"

#include <fts.h>
#include <hdf5_hl.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>

enum { MOST_LISTED = 5000, MOST_COORDINATE_BYTES = 1 << 30, MOST_COORDINATE_CHUNKS = 1 << 22 };

typedef struct {
    hy_zarr *zarr;
    hy_arena *arena;
    hid_t description;
    bool with_values; // of coordinates
    hy_error error;
} describer;

// The caller closes it.
static hid_t type_of(const hy_zarr_array *array) {
    const bool is_complex = array->kind == HY_ZARR_COMPLEX;
    const size_t size = array->size >> is_complex;
    if (hy_zarr_holds_text(array)) return hy_datatype_text();
    if (array->kind == HY_ZARR_REAL || is_complex)
        return hy_datatype_create(size == 2 ? HY_F16 : size == 4 ? HY_F32 : HY_F64, is_complex);
    hid_t type = H5Tcopy(size == 1   ? H5T_NATIVE_INT8
                         : size == 2 ? H5T_NATIVE_INT16
                         : size == 4 ? H5T_NATIVE_INT32
                                     : H5T_NATIVE_INT64);
    if (array->kind == HY_ZARR_UNSIGNED) H5Tset_sign(type, H5T_SGN_NONE);
    return type;
}

static bool check_coordinates(describer *d, const hy_zarr_array *array) {
    double bytes = (double)(array->size + (hy_zarr_holds_text(array) ? sizeof(char *) : 0)), chunks = 1;
    for (int axis = 0; axis < array->rank; axis++) {
        bytes *= (double)array->shape[axis];
        chunks *= ceil((double)array->shape[axis] / (double)array->chunk[axis]);
    }
    return (bytes <= MOST_COORDINATE_BYTES && chunks <= MOST_COORDINATE_CHUNKS) ||
           hy_zarr_refuse(
               array->store, array->key, "", &d->error,
               "claims %s in %.0f chunks, which is over the limit for coordinates of 1 GiB or 2^22 chunks",
               hy_spell_bytes(bytes).text, chunks);
}

static void copy_values(describer *d, const hy_zarr_array *array, hid_t dataset, hid_t type) {
    const hy_hyperslab all = hy_hyperslab_of_all(dataset);
    const hy_box box = hy_box_of(&all.shape);
    if (array->rank > HY_MAX_AXES || !check_coordinates(d, array) || hy_box_is_empty(&box)) return;
    const size_t cells = (size_t)hy_box_cells(&box);
    const hy_chunk_source chunks = hy_zarr_chunks(array, 1, &d->error);
    hy_inflater *inflater = hy_inflater_open(&chunks, &all, 1, 1);
    hy_arena arena = {0};
    char *values = hy_arena_allocate(&arena, cells, array->size);
    char **labels = hy_zarr_holds_text(array) ? HY_NEW(&arena, char *, cells) : NULL;
    if (hy_inflater_read(inflater, &box, values)) {
        for (size_t n = 0; labels && n < cells; n++)
            labels[n] = hy_arena_string(&arena, values + n * array->size,
                                        strnlen(values + n * array->size, array->size));
        H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, labels ? (void *)labels : values);
    }
    hy_arena_free(&arena);
    hy_inflater_close(inflater);
}

static const char *path_of(describer *d, const char *key) {
    return *key ? hy_arena_string(d->arena, key, strlen(key) - 1) : HY_SOLE_ARRAY;
}

// NULL above the root.
static const char *group_above(describer *d, const char *key) { return hy_zarr_key(d->arena, key, ".."); }

static bool has_dimension(const hy_zarr_array *array, const char *name) {
    for (int axis = 0; axis < array->rank; axis++)
        if (array->dimensions[axis] && !strcmp(array->dimensions[axis], name)) return true;
    return false;
}

static bool is_coordinate(describer *d, const hy_zarr_array *array) {
    return array->rank == 1 && has_dimension(array, hy_path_name(path_of(d, array->key)));
}

static bool is_described(const describer *d, const char *path) {
    return H5Lexists(d->description, path, H5P_DEFAULT) > 0;
}

static hid_t add_array(describer *d, const hy_zarr_array *array, bool with_values);
static void add_named_arrays(describer *d, const hy_zarr_array *array, hid_t dataset, const char *attribute);

// Closes the dataset.
static void add_bounds(describer *d, const hy_zarr_array *array, hid_t dataset) {
    add_named_arrays(d, array, dataset, "bounds");
    add_named_arrays(d, array, dataset, "climatology");
    hy_handle_close(&dataset);
}

// As CF says, a name is looked for in an array's group, and then in those above it.
static bool open_nearby(describer *d, const hy_zarr_array *near, const char *name, hy_zarr_array *found) {
    for (const char *group = group_above(d, near->key); group && hy_ok(&d->error);
         group = group_above(d, group)) {
        const char *key = hy_zarr_key(d->arena, group, name);
        if (key && hy_zarr_array_open(found, near->store, key, d->arena, &d->error)) return true;
    }
    return false;
}

static void add_named_arrays(describer *d, const hy_zarr_array *array, hid_t dataset, const char *attribute) {
    char words[PATH_MAX];
    hy_attribute_read_text(dataset, attribute, words, sizeof words);
    HY_EACH_NAME (word, words) {
        hy_zarr_array named = {0};
        hid_t added =
            open_nearby(d, array, word, &named) ? add_array(d, &named, d->with_values) : H5I_INVALID_HID;
        if (!strcmp(attribute, "coordinates"))
            add_bounds(d, &named, added);
        else
            hy_handle_close(&added);
        hy_zarr_array_close(&named);
    }
}

static void attach_dimension(describer *d, const hy_zarr_array *array, hid_t dataset, int axis) {
    const char *name = array->dimensions[axis], *group = group_above(d, array->key);
    const char *path = hy_arena_print(d->arena, "%s%s", group ? group : "", name);
    hy_zarr_array coordinates = {0};
    if (!is_described(d, path) && open_nearby(d, array, name, &coordinates) &&
        is_coordinate(d, &coordinates) && coordinates.shape[0] == array->shape[axis]) {
        add_bounds(d, &coordinates, add_array(d, &coordinates, d->with_values));
        path = path_of(d, coordinates.key);
    }
    hy_zarr_array_close(&coordinates);
    HY_HANDLE scale = is_described(d, path)
                          ? H5Dopen2(d->description, path, H5P_DEFAULT)
                          : hy_netcdf_add_bare_dimension(d->description, path, array->shape[axis]);
    if (H5DSis_scale(scale) > 0) H5DSattach_scale(dataset, scale, (unsigned)axis);
}

// Gives an invalid handle if the description has the array already.
static hid_t add_array(describer *d, const hy_zarr_array *array, bool with_values) {
    const char *path = path_of(d, array->key), *name = hy_path_name(path);
    const bool is_scale = is_coordinate(d, array);
    if (!is_scale && has_dimension(array, name))
        path =
            hy_arena_print(d->arena, "%.*s" HY_NON_COORDINATE "%s", hy_path_folder_length(path), path, name);
    if (is_described(d, path)) return H5I_INVALID_HID;
    hy_text_print(&d->zarr->folders, "%s/%s%c", array->store->path, array->key, '\0');
    HY_HANDLE type = type_of(array);
    hid_t dataset = hy_memory_file_add(d->description, path, type, array->rank, array->shape);
    hy_zarr_copy_attributes(array, dataset);
    if (with_values) copy_values(d, array, dataset, type);
    if (is_scale) H5DSset_scale(dataset, name);
    for (int axis = 0; axis < array->rank && !is_scale; axis++)
        if (array->dimensions[axis]) attach_dimension(d, array, dataset, axis);
    return dataset;
}

// For the refusal of a dataset that is not among them.
static void list_arrays(describer *d) {
    const hy_zarr_store *store = &d->zarr->store;
    FTS *walk = fts_open((char *[]){(char *)store->root, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    int seen = 0;
    for (FTSENT *entry; walk && seen++ < MOST_LISTED && (entry = fts_read(walk));) {
        if (entry->fts_info != FTS_D || !entry->fts_level) continue;
        const char *key = hy_zarr_key(d->arena, "", entry->fts_path + strlen(store->root));
        if (!hy_zarr_is_array(store, key)) continue;
        fts_set(walk, entry, FTS_SKIP);
        hy_handle_close(
            &(hid_t){hy_memory_file_add(d->description, path_of(d, key), H5T_NATIVE_INT8, 0, NULL)});
    }
    if (walk) fts_close(walk);
}

static void describe(describer *d, const hy_source *source) {
    const hy_zarr_store *store = &d->zarr->store;
    hy_zarr_array *array = &d->zarr->array;
    const char *key = hy_zarr_is_array(store, "") ? "" : hy_zarr_key(d->arena, "", source->dataset);
    if (!key) {
        hy_source_refuse(source, &d->error, "would lie outside the store");
    } else if (hy_zarr_array_open(array, store, key, d->arena, &d->error)) {
        if (!*key) hy_attribute_write(d->description, HY_SOLE_ARRAY, H5T_NATIVE_INT, &(int){1});
        hid_t dataset = add_array(d, array, d->with_values && is_coordinate(d, array));
        add_named_arrays(d, array, dataset, "coordinates");
        add_named_arrays(d, array, dataset, "grid_mapping");
        add_bounds(d, array, dataset);
        hy_zarr_copy_group_attribute(store, "", "Conventions", d->description);
    } else if (hy_ok(&d->error)) {
        list_arrays(d);
    }
}

hid_t hy_zarr_open(hy_zarr *zarr, const hy_source *source, bool with_coordinates, hy_error *error) {
    *zarr = (hy_zarr){.is_open = true};
    describer d = {zarr, &zarr->arena, hy_memory_file_create(), with_coordinates};
    if (hy_zarr_store_open(&zarr->store, source->path, d.arena, &d.error)) describe(&d, source);
    if (hy_ok(&d.error)) return d.description;
    hy_handle_close(&d.description);
    hy_fail(error, d.error.status, "%s", d.error.message);
    return H5I_INVALID_HID;
}

void hy_zarr_close(hy_zarr *zarr) {
    hy_zarr_array_close(&zarr->array);
    hy_text_free(&zarr->folders);
    hy_arena_free(&zarr->arena);
    zarr->is_open = false;
}
