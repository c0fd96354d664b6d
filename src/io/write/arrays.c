#include "io/write/arrays.h"

#include "io/hdf5/attribute.h"

#include <math.h>
#include <stdlib.h>

hid_t hy_arrays_properties(void) {
    hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY);
    H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER);
    return creation;
}

// CDO and NCO take NaN for a missing value only if the attribute says so.
static bool declare_missing(hid_t dataset, hy_type array_type) {
    HY_HANDLE type = H5Dget_type(dataset);
    if (H5Tget_class(type) != H5T_FLOAT || hy_attribute_exists(dataset, "_FillValue")) return true;
    void *nan = hy_allocate(1, (size_t)hy_type_size(array_type));
    hy_type_write(array_type, nan, 0, NAN);
    bool written = hy_attribute_write(dataset, "_FillValue", type, nan);
    free(nan);
    return written;
}

void hy_arrays_label(hy_writer *writer, hid_t dataset, const hy_output_array *array) {
    hy_writer_expect(writer, declare_missing(dataset, array->type));
    bool wanted = array->units && array->units[0];
    if (wanted != hy_attribute_exists(dataset, "units"))
        hy_writer_expect(writer, wanted ? hy_attribute_write_text(dataset, "units", array->units)
                                        : H5Adelete(dataset, "units") >= 0);
}

int64_t hy_arrays_place(hy_writer *writer, hy_places *places, const hy_output_array *array, hid_t type) {
    if (!hy_ok(writer->error)) return 0;
    hsize_t extent[1 + HY_MAX_AXES] = {(hsize_t)array->stacked};
    int first = array->stacked > 0;
    for (int axis = 0; axis < array->shape.axes; axis++)
        extent[first + axis] = (hsize_t)array->shape.length[axis];
    HY_HANDLE space = H5Screate_simple(first + array->shape.axes, extent, NULL);
    HY_HANDLE creation = hy_arrays_properties();
    HY_HANDLE dataset = hy_writer_has(writer, array->path)
                            ? H5Dopen2(writer->file, array->path, H5P_DEFAULT)
                            : hy_writer_create_dataset(writer, array->path, type, space, creation);
    if (!hy_writer_expect(writer, dataset >= 0)) return 0;
    int64_t bytes = HY_MAX(array->stacked, 1) * hy_shape_cells(&array->shape) * (int64_t)H5Tget_size(type);
    if (!bytes) return 0;
    haddr_t offset = H5Dget_offset(dataset);
    if (offset == HADDR_UNDEF || H5Dget_storage_size(dataset) != (hsize_t)bytes) {
        hy_fail(writer->error, HY_FAILED, "'%s' is in '%s' already, with another size", array->path,
                writer->part->file.path);
        return 0;
    }
    hy_arrays_label(writer, dataset, array);
    // After the flush, even the file of a killed run can be opened, to see how far the run came.
    if (hy_places_reserve(writer, places, array->path, (hy_range){(int64_t)offset, (int64_t)offset + bytes}))
        hy_writer_flush(writer);
    return (int64_t)offset;
}
