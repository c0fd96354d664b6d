#include "io/hdf5/handle.h"

#include "io/hdf5/driver.h"
#include "io/hdf5/library.h"

#include <stdio.h>
#include <string.h>

void hy_handle_close(hid_t *handle) {
    if (*handle >= 0) H5Idec_ref(hy_handle_take(handle));
}

static herr_t keep_innermost(unsigned depth, const H5E_error2_t *entry, void *phrase) {
    hy_phrase *reason = phrase;
    if (depth == 0 && entry->desc) snprintf(reason->text, sizeof reason->text, "%s", entry->desc);
    return 0;
}

hy_phrase hy_hdf5_reason(void) {
    hy_phrase reason = {"HDF5 gives no reason"};
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_innermost, &reason);
    return reason;
}

// Every release writes the same two versions of object header, so a bad one is damage.
bool hy_hdf5_reason_is_novelty(const char *reason) {
    return (strstr(reason, "version") && !strstr(reason, "object header version")) ||
           strstr(reason, "fail if unknown") || strstr(reason, "unknown datatype class");
}

void hy_hdf5_reclaim(hid_t type, hid_t space, void *values) {
#if H5_VERSION_GE(1, 12, 0)
    H5Treclaim(type, space, H5P_DEFAULT, values);
#else
    H5Dvlen_reclaim(type, space, H5P_DEFAULT, values);
#endif
}

int hy_dataset_extent(hid_t dataset, hsize_t extent[H5S_MAX_RANK]) {
    HY_HANDLE space = H5Dget_space(dataset);
    return H5Sget_simple_extent_dims(space, extent, NULL);
}

bool hy_dataset_read_text(hid_t file, const char *path, hy_text *text) {
    HY_HANDLE dataset = H5Dopen2(file, path, H5P_DEFAULT);
    HY_HANDLE type = H5Dget_type(dataset);
    HY_HANDLE scalar = H5Screate(H5S_SCALAR);
    char *read = NULL;
    if (H5Tis_variable_str(type) <= 0 ||
        H5Dread(dataset, type, scalar, H5S_ALL, H5P_DEFAULT, (void *)&read) < 0)
        return false;
    hy_text_print(text, "%s", read ? read : "");
    hy_hdf5_reclaim(type, scalar, (void *)&read);
    return true;
}

hid_t hy_hdf5_open_to_read(const char *path) {
    hy_hdf5_flush_callers(path);
    hid_t access = hy_driver_access(NULL), file = H5Fopen(path, H5F_ACC_RDONLY, access);
    hid_t reasons = H5Eget_current_stack(); // closing would forget them
    H5Pclose(access);
    H5Eset_current_stack(reasons);
    return file;
}
