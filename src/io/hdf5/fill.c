#include "io/hdf5/fill.h"

#include "io/hdf5/attribute.h"

bool hy_fill_declared(hid_t dataset, long double *fill) {
    HY_HANDLE creation = H5Dget_create_plist(dataset);
    H5D_fill_value_t status = H5D_FILL_VALUE_ERROR;
    H5Pfill_value_defined(creation, &status);
    if (status == H5D_FILL_VALUE_USER_DEFINED && H5Pget_fill_value(creation, H5T_NATIVE_LDOUBLE, fill) >= 0)
        return true;
    return hy_attribute_read_numbers(dataset, "_FillValue", fill, 1) == 1;
}

bool hy_fill_is_skipped(hid_t dataset, long double *fill) {
    HY_HANDLE creation = H5Dget_create_plist(dataset);
    H5D_fill_time_t time = H5D_FILL_TIME_ERROR;
    H5D_fill_value_t status = H5D_FILL_VALUE_ERROR;
    H5Pget_fill_time(creation, &time);
    H5Pfill_value_defined(creation, &status);
    H5D_layout_t layout = H5Pget_layout(creation);
    // A virtual dataset fills what it does not map, whatever its fill time.
    bool skips = status == H5D_FILL_VALUE_UNDEFINED || (time == H5D_FILL_TIME_NEVER && layout != H5D_VIRTUAL);
    bool is_whole = layout == H5D_COMPACT || (layout == H5D_CONTIGUOUS && H5Dget_storage_size(dataset) > 0);
    if (!skips || is_whole) return false;
    if (!hy_fill_declared(dataset, fill)) *fill = 0;
    return true;
}

bool hy_fill_is_needless(hid_t dataset) {
    HY_HANDLE creation = H5Dget_create_plist(dataset);
    HY_HANDLE space = H5Dget_space(dataset);
    hsize_t extent[H5S_MAX_RANK], chunk[H5S_MAX_RANK], all = 1, written = 0;
    if (H5Pget_layout(creation) != H5D_CHUNKED || H5Pget_chunk(creation, H5S_MAX_RANK, chunk) < 0)
        return false;
    for (int axis = hy_dataset_extent(dataset, extent) - 1; axis >= 0; axis--)
        all *= (extent[axis] + chunk[axis] - 1) / chunk[axis];
    return H5Dget_num_chunks(dataset, space, &written) >= 0 && written == all;
}

void hy_fill_memory(long double fill, hid_t type, hid_t selected, void *values) {
    if (H5Dfill(&fill, H5T_NATIVE_LDOUBLE, values, type, selected) < 0)
        H5Dfill(NULL, type, values, type, selected);
}
