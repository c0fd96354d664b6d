#include "io/write/arrays.h"

#include "io/hdf5/attribute.h"

#include <math.h>
#include <stdlib.h>

hid_t hy_place_properties(void) {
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

static const char COMPONENT_AXES[] = "component_axes";

hy_range hy_dataset_component_axes(hid_t dataset) {
    long double axes[HY_MAX_AXES];
    const int count = hy_attribute_read_numbers(dataset, COMPONENT_AXES, axes, HY_MAX_AXES);
    return count > 0 ? (hy_range){(int64_t)axes[0], (int64_t)axes[0] + count} : (hy_range){0};
}

int hy_dataset_axis(hid_t dataset, int axis) {
    const hy_range components = hy_dataset_component_axes(dataset);
    return axis < components.first ? axis : axis + (int)hy_range_length(components);
}

void hy_dataset_note_components(hy_writer *writer, hid_t dataset, const hy_whole *whole, int first) {
    const hsize_t count = (hsize_t)hy_range_length(whole->component_axes);
    if (!count || hy_attribute_exists(dataset, COMPONENT_AXES)) return;
    int axes[HY_MAX_AXES];
    for (int n = 0; n < HY_MAX_AXES; n++) axes[n] = first + (int)whole->component_axes.first + n;
    HY_HANDLE space = H5Screate_simple(1, &count, NULL);
    HY_HANDLE attribute =
        H5Acreate2(dataset, COMPONENT_AXES, H5T_NATIVE_INT, space, H5P_DEFAULT, H5P_DEFAULT);
    hy_writer_expect(writer, H5Awrite(attribute, H5T_NATIVE_INT, axes) >= 0);
}

void hy_dataset_label(hy_writer *writer, hid_t dataset, const hy_output_array *array) {
    hy_writer_expect(writer, declare_missing(dataset, array->type));
    const hy_whole whole = hy_output_whole(array);
    hsize_t extent[H5S_MAX_RANK];
    hy_dataset_note_components(writer, dataset, &whole, hy_dataset_extent(dataset, extent) - whole.axes);
    bool wanted = array->units && array->units[0];
    if (wanted != hy_attribute_exists(dataset, "units"))
        hy_writer_expect(writer, wanted ? hy_attribute_write_text(dataset, "units", array->units)
                                        : H5Adelete(dataset, "units") >= 0);
}

int64_t hy_dataset_place(hy_writer *writer, hy_places *places, const hy_output_array *array, hid_t type) {
    if (!hy_ok(writer->error)) return 0;
    const hy_whole whole = hy_output_whole(array);
    hsize_t extent[1 + HY_MOST_WHOLE_AXES] = {(hsize_t)array->stacked};
    int first = array->stacked > 0;
    for (int axis = 0; axis < whole.axes; axis++) extent[first + axis] = (hsize_t)whole.length[axis];
    HY_HANDLE space = H5Screate_simple(first + whole.axes, extent, NULL);
    HY_HANDLE creation = hy_place_properties();
    HY_HANDLE dataset = hy_writer_require_dataset(writer, array->path, type, space, creation);
    if (!hy_writer_expect(writer, dataset >= 0)) return 0;
    int64_t bytes = HY_MAX(array->stacked, 1) * hy_whole_cells(&whole) * (int64_t)H5Tget_size(type);
    if (!bytes) return 0;
    haddr_t offset = H5Dget_offset(dataset);
    if (offset == HADDR_UNDEF || H5Dget_storage_size(dataset) != (hsize_t)bytes) {
        hy_fail(writer->error, HY_FAILED, "'%s' is in '%s' already, with another size", array->path,
                writer->part->file.path);
        return 0;
    }
    hy_dataset_label(writer, dataset, array);
    // After the flush, even the file of a killed run can be opened, to see how far the run came.
    if (hy_places_reserve(writer, places, array->path, (hy_range){(int64_t)offset, (int64_t)offset + bytes}))
        hy_writer_flush(writer);
    return (int64_t)offset;
}
