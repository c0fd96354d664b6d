#include "io/write/dimensions.h"

#include "base/path.h"
#include "grid/made.h"
#include "io/hdf5/attribute.h"
#include "io/hdf5/datatype.h"
#include "io/hdf5/scale.h"
#include "io/read/copy.h"
#include "io/read/netcdf.h"
#include "io/write/arrays.h"
#include "io/write/auxiliaries.h"

#include <hdf5_hl.h>
#include <stdio.h>
#include <string.h>

typedef struct {
    const char *path;
    int64_t length;
    uint64_t fingerprint; // 0 without coordinates
} scale;

typedef struct {
    hy_writer *writer;
    const hy_origins *origins;
    char record[240];            // the name of the dimension that CDO is to take for time, and its length
    int64_t records;             // 0 if there is none
    HY_LIST(const char *) links; // the paths in the file before any dimension was added
    HY_LIST(scale) scales;
} catalogue;

// A dataset whose axes are being given dimensions.
typedef struct {
    const char *path, *group; // the group is "" or ends in a slash
    hid_t dataset;
    int rank;
    hsize_t extent[H5S_MAX_RANK];
    const char *scales[H5S_MAX_RANK]; // those attached so far
} variable;

static const char *join(hy_writer *writer, const char *group, const char *name) {
    return hy_arena_print(&writer->arena, "%s%s", group, name);
}

static const scale *find_scale(const catalogue *known, const char *path) {
    for (int i = 0; i < known->scales.count; i++)
        if (!strcmp(known->scales.at[i].path, path)) return &known->scales.at[i];
    return NULL;
}

static void declare_scale(catalogue *known, hid_t dataset, scale declared, const char *name) {
    hy_writer_expect(known->writer, H5DSset_scale(dataset, name) >= 0);
    HY_APPEND(&known->writer->arena, known->scales, declared);
}

// CDO opens an array of four axes only if it can take the first for time, as it does an unlimited dimension.
// It then makes dates of months and years by their units.
static hid_t create_records(hy_writer *writer, scale wanted, const hy_coordinates *dimension) {
    hsize_t length = (hsize_t)wanted.length;
    HY_HANDLE space = H5Screate_simple(1, &length, &(hsize_t){H5S_UNLIMITED});
    HY_HANDLE creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_chunk(creation, 1, &(hsize_t){HY_MIN(length, 1 << 16)});
    HY_HANDLE type = H5Tcopy(wanted.fingerprint ? dimension->values : H5T_IEEE_F32BE);
    HY_HANDLE dataset = hy_writer_create_dataset(writer, wanted.path, type, space, creation);
    bool has_dates = !strcmp(dimension->name, "month") || !strcmp(dimension->name, "year");
    bool done = !wanted.fingerprint ? hy_netcdf_declare_bare(dataset, length)
                                    : hy_coordinates_fill(dimension, dataset) &&
                                          (!has_dates || hy_attribute_exists(dataset, "units") ||
                                           hy_attribute_write_text(dataset, "units", dimension->name));
    return done ? hy_handle_take(&dataset) : H5I_INVALID_HID;
}

static void create_scale(catalogue *known, scale wanted, const char *name, const hy_coordinates *dimension) {
    hy_writer *writer = known->writer;
    bool is_record = wanted.length == known->records && !strcmp(dimension->name, known->record);
    HY_HANDLE dataset = is_record ? create_records(writer, wanted, dimension)
                        : wanted.fingerprint
                            ? hy_coordinates_copy(dimension, writer->file, wanted.path)
                            : hy_netcdf_add_bare_dimension(writer->file, wanted.path, (hsize_t)wanted.length);
    hy_writer_expect(writer, dataset >= 0 && (!wanted.fingerprint || H5DSset_scale(dataset, name) >= 0));
    HY_APPEND(&writer->arena, known->scales, wanted);
}

// Opens what is at `path` if it can be a scale: a list of `length` numbers with no dimension of its own.
static hid_t open_candidate(hy_writer *writer, const char *path, int64_t length) {
    HY_HANDLE dataset = H5Dopen2(writer->file, path, H5P_DEFAULT);
    HY_HANDLE type = H5Dget_type(dataset);
    hsize_t extent[H5S_MAX_RANK];
    bool fits = hy_dataset_extent(dataset, extent) == 1 && extent[0] == (hsize_t)length &&
                hy_datatype_is_portable(type) && !hy_attribute_exists(dataset, "DIMENSION_LIST");
    return fits ? hy_handle_take(&dataset) : H5I_INVALID_HID;
}

// Makes the wanted scale exist at its path, unless something else is there.
static bool provide_scale(catalogue *known, scale wanted, const char *name, const hy_coordinates *dimension) {
    const scale *made = find_scale(known, wanted.path);
    if (made) return made->length == wanted.length && made->fingerprint == wanted.fingerprint;
    if (!hy_writer_has(known->writer, wanted.path)) {
        create_scale(known, wanted, name, dimension);
        return true;
    }
    // The user may have saved these very coordinates under their own name.
    HY_HANDLE saved = open_candidate(known->writer, wanted.path, wanted.length);
    hy_coordinates theirs = {.values = saved, .taken = hy_hyperslab_of_all(saved)};
    if (!wanted.fingerprint || hy_coordinates_fingerprint(&theirs) != wanted.fingerprint) return false;
    declare_scale(known, saved, wanted, name);
    return true;
}

static void attach_scale(hy_writer *writer, variable *to, int axis, const char *path) {
    to->scales[axis] = path;
    if (!hy_ok(writer->error) || !strcmp(path, to->path)) return;
    HY_HANDLE dataset = H5Dopen2(writer->file, path, H5P_DEFAULT);
    hy_writer_expect(writer, H5DSattach_scale(to->dataset, dataset, (unsigned)axis) >= 0);
}

// Attaches a dimension that lives in the group `home`, under the first name that will do.
static void attach_dimension(catalogue *known, variable *to, int axis, const char *home,
                             const hy_coordinates *dimension) {
    hy_writer *writer = known->writer;
    scale wanted = {.length = (int64_t)to->extent[axis],
                    .fingerprint = hy_coordinates_fingerprint(dimension)};
    for (int number = 1;; number++) {
        const char *name = hy_writer_numbered(writer, dimension->name, number);
        wanted.path = join(writer, home, name);
        // Readers look a name up from the variable's own group outwards, and xarray refuses a variable that
        // has one dimension twice.
        bool usable = !strcmp(home, to->group) || !hy_writer_has(writer, join(writer, to->group, name));
        for (int earlier = 0; earlier < axis; earlier++)
            usable = usable && strcmp(to->scales[earlier], wanted.path) != 0;
        if (usable && provide_scale(known, wanted, name, dimension)) break;
    }
    attach_scale(writer, to, axis, wanted.path);
}

// Axis 0 of a history or a monitor gets the dataset `step` of its group as its scale.
static bool attach_steps(catalogue *known, variable *to) {
    scale steps = {.path = join(known->writer, to->group, "step"), .length = (int64_t)to->extent[0]};
    HY_HANDLE dataset = open_candidate(known->writer, steps.path, steps.length);
    if (dataset < 0) return false;
    if (!find_scale(known, steps.path)) declare_scale(known, dataset, steps, "step");
    attach_scale(known->writer, to, 0, steps.path);
    return true;
}

static hy_coordinates dimension_of(const catalogue *known, const hy_origin *origin, int axis,
                                   int64_t length) {
    hy_coordinates dimension =
        hy_origin_dimension(known->origins, origin ? origin->axes[axis] : (hy_axis_origin){0}, length);
    if (!dimension.name[0]) snprintf(dimension.name, sizeof dimension.name, "dim_%d", axis);
    return dimension;
}

// The dimensions of arrays live in the root, so that snapshots share them with the final values.
static void attach_array_axes(catalogue *known, variable *to, int first_axis, const hy_origin *origin) {
    const hy_range components = hy_dataset_component_axes(to->dataset);
    for (int axis = first_axis, own = 0; axis < to->rank; axis++) {
        hy_coordinates dimension = axis >= components.first && axis < components.end
                                       ? (hy_coordinates){.name = "component", .values = H5I_INVALID_HID}
                                       : dimension_of(known, origin, own++, (int64_t)to->extent[axis]);
        attach_dimension(known, to, axis, "", &dimension);
        hy_handle_close(&dimension.values);
    }
}

static void attach_table_axes(catalogue *known, variable *to) {
    static const hy_coordinates axes[] = {{.name = "row", .values = H5I_INVALID_HID},
                                          {.name = "column", .values = H5I_INVALID_HID}};
    for (int axis = 0; axis < to->rank; axis++) attach_dimension(known, to, axis, to->group, &axes[axis > 0]);
}

static void attach_all_axes(catalogue *known, const char *path, const hy_origin *origin) {
    hy_writer *writer = known->writer;
    HY_HANDLE dataset = hy_ok(writer->error) ? H5Dopen2(writer->file, path, H5P_DEFAULT) : H5I_INVALID_HID;
    if (dataset < 0 || find_scale(known, path) || hy_attribute_exists(dataset, "DIMENSION_LIST")) return;
    variable to = {.path = path, .dataset = dataset};
    to.group = hy_arena_string(&writer->arena, path, (size_t)hy_path_folder_length(path));
    HY_HANDLE space = H5Dget_space(dataset);
    HY_HANDLE type = H5Dget_type(dataset);
    hsize_t most[H5S_MAX_RANK] = {0};
    to.rank = H5Sget_simple_extent_dims(space, to.extent, most);
    const bool is_table = H5Tget_class(type) == H5T_COMPOUND
                              ? !hy_datatype_is_complex(type)
                              : !hy_attribute_exists(dataset, "_FillValue") &&
                                    !strcmp(path + strlen(to.group), "threads") && to.group[0];
    if (most[0] == H5S_UNLIMITED) {
        if (!attach_steps(known, &to))
            attach_dimension(known, &to, 0, to.group,
                             &(hy_coordinates){.name = "row", .values = H5I_INVALID_HID});
        attach_array_axes(known, &to, 1, origin);
    } else if (!is_table && to.group[0]) { // what a farm has collected
        attach_dimension(known, &to, 0, to.group,
                         &(hy_coordinates){.name = "task", .values = H5I_INVALID_HID});
        attach_array_axes(known, &to, 1, origin);
    } else if (!is_table) {
        attach_array_axes(known, &to, 0, origin);
    } else {
        attach_table_axes(known, &to);
    }
}

static herr_t list_link(hid_t root, const char *path, const H5L_info_t *link, void *context) {
    (void)root, (void)link;
    catalogue *known = context;
    HY_APPEND(&known->writer->arena, known->links, hy_writer_keep(known->writer, path));
    return 0;
}

static const hy_origin *find_origin(const catalogue *known, const char *path) {
    HY_EACH (origin, known->origins->arrays)
        if (!strcmp(origin->path, path)) return origin;
    return NULL;
}

// CDO knows one time in a file. Unless an array of four axes has a real one, it is the first dimension of
// such a result, or of an input that has an auxiliary time.
static void choose_records(catalogue *known) {
    HY_EACH (path, known->links) {
        HY_HANDLE dataset =
            strchr(*path, '/') ? H5I_INVALID_HID : H5Dopen2(known->writer->file, *path, H5P_DEFAULT);
        hsize_t extent[H5S_MAX_RANK];
        if (dataset < 0 || hy_dataset_extent(dataset, extent) != 4 || hy_dataset_axis(dataset, 0)) continue;
        const hy_origin *origin = find_origin(known, *path);
        const hy_dimension first = hy_dimension_at(origin ? origin->axes[0] : (hy_axis_origin){0});
        if (first.is_time) {
            known->records = 0;
            return;
        }
        bool has_kept_axis = extent[0] == 1 || extent[1] == 1 || extent[2] == 1 || extent[3] == 1;
        if (known->records || !(origin ? origin->is_derived || first.time[0] : has_kept_axis)) continue;
        known->records = (int64_t)extent[0];
        hy_coordinates dimension = dimension_of(known, origin, 0, known->records);
        memcpy(known->record, dimension.name, sizeof known->record);
        hy_handle_close(&dimension.values);
    }
}

static void attach_bounds(const catalogue *known, const hy_origin *origin) {
    HY_HANDLE array = H5Dopen2(known->writer->file, origin->path, H5P_DEFAULT);
    hsize_t extent[H5S_MAX_RANK];
    int rank = hy_dataset_extent(array, extent), first = strchr(origin->path, '/') != NULL;
    for (int own = first, axis; hy_ok(known->writer->error) && (axis = hy_dataset_axis(array, own)) < rank;
         own++) {
        hy_axis_origin from = origin->axes[own - first];
        if (!from.source && !from.made) continue;
        hy_coordinates dimension = hy_origin_dimension(known->origins, from, (int64_t)extent[axis]);
        HY_HANDLE copy = hy_scale_open(array, axis);
        hy_auxiliaries_bound(known->writer, &dimension, copy, array);
        hy_handle_close(&dimension.values);
    }
}

void hy_dimensions_attach(const hy_origins *origins) {
    hy_writer *writer = origins->writer;
    catalogue known = {writer, origins};
    hy_writer_expect(writer, H5Lvisit(writer->file, H5_INDEX_NAME, H5_ITER_INC, list_link, &known) >= 0);
    choose_records(&known);
    // Arrays with an origin have the first choice of names. They go in the order of their paths, so that a
    // resumed run chooses as an unbroken one does.
    HY_LIST(const hy_origin *) ordered = {0};
    HY_EACH (path, known.links) {
        const hy_origin *origin = find_origin(&known, *path);
        if (origin) HY_APPEND(&writer->arena, ordered, origin);
    }
    HY_EACH (origin, ordered) attach_all_axes(&known, (*origin)->path, *origin);
    HY_EACH (path, known.links) attach_all_axes(&known, *path, NULL);
    // Only arrays in the root get auxiliary coordinates. A snapshot would have to name them across groups.
    HY_EACH (origin, ordered)
        if (!strchr((*origin)->path, '/')) hy_auxiliaries_attach(origins, *origin);
    HY_EACH (origin, ordered) attach_bounds(&known, *origin);
    if (origins->inputs.count) hy_writer_expect(writer, hy_conventions_copy(origins->copies, writer->file));
}
