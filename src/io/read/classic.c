#include "io/read/classic.h"

#ifdef HYAPP_HAVE_NETCDF

#include "base/memory.h"
#include "io/file/classic_length.h"
#include "io/hdf5/attribute.h"
#include "io/hdf5/memory_file.h"
#include "io/read/netcdf.h"

#include <errno.h>
#include <hdf5_hl.h>
#include <limits.h>
#include <netcdf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BUFFER_BYTES = 64 << 10, LINE_BYTES = 64 << 10 };

typedef struct {
    int id, rank, attributes, dimensions[NC_MAX_VAR_DIMS];
    nc_type type;
    char name[NC_MAX_NAME + 1];
} variable;

typedef struct {
    int file;
    hid_t description;
    int status; // the first failure
} describer;

static bool expect(describer *d, int status) {
    if (!d->status) d->status = status;
    return !d->status;
}

static bool inquire(describer *d, int id, variable *v) {
    v->id = id;
    return expect(d, nc_inq_varndims(d->file, id, &v->rank)) &&
           expect(d, v->rank > H5S_MAX_RANK ? NC_EMAXDIMS : NC_NOERR) &&
           expect(d, nc_inq_var(d->file, id, v->name, &v->type, NULL, v->dimensions, &v->attributes));
}

// The caller closes it.
static hid_t type_of(nc_type type) {
    switch (type) {
    case NC_BYTE: return H5Tcopy(H5T_NATIVE_INT8);
    case NC_UBYTE: return H5Tcopy(H5T_NATIVE_UINT8);
    case NC_SHORT: return H5Tcopy(H5T_NATIVE_INT16);
    case NC_USHORT: return H5Tcopy(H5T_NATIVE_UINT16);
    case NC_INT: return H5Tcopy(H5T_NATIVE_INT32);
    case NC_UINT: return H5Tcopy(H5T_NATIVE_UINT32);
    case NC_INT64: return H5Tcopy(H5T_NATIVE_INT64);
    case NC_UINT64: return H5Tcopy(H5T_NATIVE_UINT64);
    case NC_FLOAT: return H5Tcopy(H5T_NATIVE_FLOAT);
    case NC_DOUBLE: return H5Tcopy(H5T_NATIVE_DOUBLE);
    default: return H5Tcopy(H5T_C_S1);
    }
}

static void copy_attribute(describer *d, const variable *from, int number, hid_t to) {
    char name[NC_MAX_NAME + 1];
    nc_type stored;
    size_t count;
    if (!expect(d, nc_inq_attname(d->file, from->id, number, name)) ||
        !expect(d, nc_inq_att(d->file, from->id, name, &stored, &count)) || !count)
        return;
    HY_HANDLE type = type_of(stored);
    void *values = hy_allocate(count, H5Tget_size(type));
    expect(d, nc_get_att(d->file, from->id, name, values));
    if (stored == NC_CHAR) H5Tset_size(type, count);
    HY_HANDLE space = H5Screate_simple(stored != NC_CHAR, &(hsize_t){count}, NULL);
    HY_HANDLE attribute = H5Acreate2(to, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
    H5Awrite(attribute, type, values);
    free(values);
}

static void copy_values(describer *d, const variable *from, hid_t to, hid_t type, size_t cells) {
    void *values = hy_allocate(cells + 1, H5Tget_size(type));
    if (expect(d, nc_get_var(d->file, from->id, values)))
        H5Dwrite(to, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values);
    free(values);
}

static bool is_coordinate(const describer *d, const variable *v) {
    int dimension;
    return v->rank == 1 && !nc_inq_dimid(d->file, v->name, &dimension) && dimension == v->dimensions[0];
}

// Gives an invalid handle if the description has the variable already.
static hid_t add_variable(describer *d, const variable *v, bool with_values) {
    char path[sizeof HY_NON_COORDINATE + NC_MAX_NAME];
    bool hides_dimension = !nc_inq_dimid(d->file, v->name, &(int){0}) && !is_coordinate(d, v);
    snprintf(path, sizeof path, "%s%s", hides_dimension ? HY_NON_COORDINATE : "", v->name);
    if (H5Lexists(d->description, path, H5P_DEFAULT) > 0) return H5I_INVALID_HID;
    hsize_t extent[H5S_MAX_RANK];
    size_t cells = 1;
    for (int axis = 0; axis < v->rank; axis++) {
        size_t length = 0;
        expect(d, nc_inq_dimlen(d->file, v->dimensions[axis], &length));
        cells *= extent[axis] = length;
    }
    HY_HANDLE type = type_of(v->type);
    hid_t dataset = hy_memory_file_add(d->description, path, type, v->rank, extent);
    for (int n = 0; n < v->attributes; n++) copy_attribute(d, v, n, dataset);
    if (with_values) copy_values(d, v, dataset, type, cells);
    if (is_coordinate(d, v)) H5DSset_scale(dataset, v->name);
    return dataset;
}

static void attach_dimension(describer *d, hid_t dataset, int axis, int dimension) {
    char name[NC_MAX_NAME + 1];
    size_t length;
    if (!expect(d, nc_inq_dim(d->file, dimension, name, &length))) return;
    variable v;
    HY_HANDLE scale = H5I_INVALID_HID;
    if (H5Lexists(d->description, name, H5P_DEFAULT) > 0)
        scale = H5Dopen2(d->description, name, H5P_DEFAULT);
    else if (!nc_inq_varid(d->file, name, &v.id) && inquire(d, v.id, &v) && is_coordinate(d, &v))
        scale = add_variable(d, &v, true);
    else
        scale = hy_netcdf_add_bare_dimension(d->description, name, length);
    H5DSattach_scale(dataset, scale, (unsigned)axis);
}

static hid_t add_with_dimensions(describer *d, const variable *v, bool with_values) {
    hid_t dataset = add_variable(d, v, with_values || is_coordinate(d, v));
    for (int axis = 0; dataset >= 0 && axis < v->rank && !is_coordinate(d, v); axis++)
        attach_dimension(d, dataset, axis, v->dimensions[axis]);
    return dataset;
}

static void add_named_variables(describer *d, hid_t dataset, const char *attribute) {
    char words[PATH_MAX];
    hy_attribute_read_text(dataset, attribute, words, sizeof words);
    HY_EACH_NAME (word, words) {
        variable v;
        if (nc_inq_varid(d->file, word, &v.id) || !inquire(d, v.id, &v)) continue;
        hy_handle_close(&(hid_t){add_with_dimensions(d, &v, true)});
    }
}

// Of the coordinates that the description has.
static void add_bounds(describer *d) {
    variable v;
    int count = 0;
    expect(d, nc_inq_nvars(d->file, &count));
    for (int id = 0; id < count && !nc_inq_varname(d->file, id, v.name); id++) {
        if (H5Lexists(d->description, v.name, H5P_DEFAULT) <= 0) continue;
        HY_HANDLE coordinates = H5Dopen2(d->description, v.name, H5P_DEFAULT);
        add_named_variables(d, coordinates, "bounds");
        add_named_variables(d, coordinates, "climatology");
    }
}

static void add_companions(describer *d, hid_t dataset) {
    add_named_variables(d, dataset, "coordinates");
    add_named_variables(d, dataset, "grid_mapping");
    add_bounds(d);
    int number;
    if (!nc_inq_attid(d->file, NC_GLOBAL, "Conventions", &number))
        copy_attribute(d, &(variable){NC_GLOBAL}, number, d->description);
}

// For the refusal of a dataset that is not among them.
static void list_variables(describer *d) {
    variable v;
    int count = 0;
    expect(d, nc_inq_nvars(d->file, &count));
    for (int id = 0; id < count && inquire(d, id, &v); id++)
        hy_handle_close(&(hid_t){hy_memory_file_add(d->description, v.name, H5T_NATIVE_INT8, 0, NULL)});
}

static void describe(describer *d, hy_classic *classic, const char *name, bool with_coordinates) {
    variable v;
    hy_netcdf_mark_file(d->description);
    if (nc_inq_varid(d->file, name + strspn(name, "/"), &classic->variable)) {
        list_variables(d);
    } else if (inquire(d, classic->variable, &v) &&
               expect(d, nc_inq_type(d->file, v.type, NULL, &classic->size))) {
        HY_HANDLE dataset = with_coordinates ? add_with_dimensions(d, &v, false) : add_variable(d, &v, false);
        if (with_coordinates) add_companions(d, dataset);
    }
}

hid_t hy_classic_open(hy_classic *classic, const hy_source *source, bool with_coordinates, hy_error *error) {
    if (!hy_classic_check_length(source->path, error)) return H5I_INVALID_HID;
    // The library would take some paths for web addresses, but no resolved one.
    char path[PATH_MAX] = "";
    describer d = {.description = hy_memory_file_create(),
                   .status = realpath(source->path, path) ? 0 : errno};
    classic->is_open = !d.status && expect(&d, nc__open(path, NC_NOWRITE, &(size_t){BUFFER_BYTES}, &d.file));
    classic->file = d.file;
    if (classic->is_open) describe(&d, classic, source->dataset, with_coordinates);
    if (!d.status) return d.description;
    hy_handle_close(&d.description);
    hy_fail(error, HY_REFUSED, "'%s' cannot be read (%s); if it is damaged, copy or write it again",
            source->path, nc_strerror(d.status));
    return H5I_INVALID_HID;
}

// Takes every `stride`th value of a line. The library's own strides make a call for each value.
static int read_line(const hy_classic *classic, int last, size_t *start, size_t *count, size_t cells,
                     size_t stride, char *values) {
    char line[LINE_BYTES];
    size_t most = (LINE_BYTES / classic->size - 1) / stride + 1;
    int status = NC_NOERR;
    for (size_t run; cells && !status; cells -= run, start[last] += run * stride) {
        run = HY_MIN(cells, most);
        count[last] = (run - 1) * stride + 1;
        status = nc_get_vara(classic->file, classic->variable, start, count, line);
        for (size_t n = 0; n < run; n++)
            values = mempcpy(values, line + n * stride * classic->size, classic->size);
    }
    return status;
}

bool hy_classic_read(const hy_classic *classic, const hy_hyperslab *hyperslab, const hy_box *box,
                     void *values, hy_phrase *reason) {
    if (hy_box_is_empty(box)) return true;
    hy_ascending part = hy_ascending_of(hyperslab, box);
    // One call reads all the axes after the last that has a stride.
    int last = hyperslab->rank - 1, outer = hyperslab->rank, status = NC_NOERR;
    size_t start[H5S_MAX_RANK] = {0}, count[H5S_MAX_RANK] = {0}, cells = 1;
    while (outer && (part.stride[outer - 1] == 1 || part.count[outer - 1] == 1)) cells *= part.count[--outer];
    bool by_lines = outer && outer == hyperslab->rank;
    if (by_lines) cells = part.count[--outer];
    for (size_t done = 0; done < (size_t)part.cells && !status; done += cells) {
        size_t rest = done / cells;
        for (int axis = last; axis >= 0; axis--) {
            start[axis] = part.start[axis] + (axis < outer ? rest % part.count[axis] * part.stride[axis] : 0);
            count[axis] = axis < outer ? 1 : part.count[axis];
            if (axis < outer) rest /= part.count[axis];
        }
        char *next = (char *)values + done * classic->size;
        status = by_lines ? read_line(classic, last, start, count, cells, part.stride[last], next)
                          : nc_get_vara(classic->file, classic->variable, start, count, next);
    }
    if (status) snprintf(reason->text, sizeof reason->text, "%s", nc_strerror(status));
    if (!status) hy_ascending_reorder(hyperslab, &part, classic->size, values);
    return !status;
}

void hy_classic_close(hy_classic *classic) {
    if (classic->is_open) nc_close(classic->file);
    classic->is_open = false;
}

#else

hid_t hy_classic_open(hy_classic *classic, const hy_source *source, bool with_coordinates, hy_error *error) {
    (void)classic, (void)with_coordinates;
    hy_fail(
        error, HY_REFUSED,
        "'%s' is a NetCDF-3 file, and this hyapp was built without the NetCDF library; build it with that, "
        "or convert the file with 'nccopy -k nc4 OLD NEW'",
        source->path);
    return H5I_INVALID_HID;
}

bool hy_classic_read(const hy_classic *classic, const hy_hyperslab *hyperslab, const hy_box *box,
                     void *values, hy_phrase *reason) {
    (void)classic, (void)hyperslab, (void)box, (void)values, (void)reason;
    return false;
}

void hy_classic_close(hy_classic *classic) { (void)classic; }

#endif
