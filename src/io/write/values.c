#include "io/write/values.h"

#include "io/hdf5/attribute.h"
#include "io/hdf5/datatype.h"
#include "io/write/arrays.h"

static void write_scalar(hy_writer *writer, const char *path, hid_t type, const void *value) {
    if (!hy_ok(writer->error)) return;
    HY_HANDLE scalar = H5Screate(H5S_SCALAR);
    HY_HANDLE creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_layout(creation, H5D_COMPACT);
    HY_HANDLE dataset = hy_writer_require_dataset(writer, path, type, scalar, creation);
    hy_writer_expect(writer, H5Dwrite(dataset, type, scalar, H5S_ALL, H5P_DEFAULT, value) >= 0);
}

void hy_values_write_parts(hy_writer *writer, const char *path, const hy_components *components,
                           const double *values) {
    const hy_whole whole = hy_whole_of(&(hy_shape){0}, HY_F64, components);
    HY_HANDLE type = hy_datatype_create(HY_F64, components->is_complex);
    if (!whole.axes) write_scalar(writer, path, type, values);
    if (!whole.axes || !hy_ok(writer->error)) return;
    hsize_t extent[HY_MAX_AXES];
    for (int axis = 0; axis < whole.axes; axis++) extent[axis] = (hsize_t)whole.length[axis];
    HY_HANDLE space = H5Screate_simple(whole.axes, extent, NULL);
    HY_HANDLE creation = H5Pcreate(H5P_DATASET_CREATE);
    HY_HANDLE dataset = hy_writer_require_dataset(writer, path, type, space, creation);
    hy_writer_expect(writer, H5Dwrite(dataset, type, space, H5S_ALL, H5P_DEFAULT, values) >= 0);
    hy_dataset_note_components(writer, dataset, &whole, 0);
}

void hy_values_write_text(hy_writer *writer, const char *path, const char *text) {
    HY_HANDLE type = hy_datatype_text();
    write_scalar(writer, path, type, (const void *)&text);
}

void hy_values_set_attribute(hy_writer *writer, const char *path, const char *name, hid_t type,
                             const void *value) {
    if (!hy_ok(writer->error)) return;
    HY_HANDLE group = hy_writer_require_group(writer, path);
    hy_writer_expect(writer, group >= 0 && hy_attribute_write(group, name, type, value));
}

void hy_values_set_text(hy_writer *writer, const char *path, const char *name, const char *text) {
    if (!hy_ok(writer->error)) return;
    HY_HANDLE object = H5Oopen(writer->file, path, H5P_DEFAULT);
    hy_writer_expect(writer, hy_attribute_write_text(object, name, text));
}
