#include "io/read/sniff.h"

#include "base/memory.h"
#include "io/hdf5/handle.h"
#include "io/hdf5/library.h"

#include <errno.h>
#include <string.h>

#define MAGIC(bytes) (bytes), sizeof(bytes) - 1

static const struct {
    const char *magic;
    size_t length;
    const char *verdict;
} other_formats[] = {
    {MAGIC("MATLAB 5.0"), "a MATLAB file older than 7.3; save it again with save(NAME, '-v7.3')"},
    {MAGIC("\x0e\x03\x13\x01"), "an HDF4 file; convert it with h4toh5"},
    {MAGIC("\x93NUMPY"), "a NumPy file, not HDF5; store the array with h5py"},
    {MAGIC("GRIB"), "a GRIB file, not HDF5; convert it with 'cdo -f nc4 copy OLD NEW'"},
    {MAGIC("\x1f\x8b"), "compressed with gzip; unpack it with gunzip"},
    {MAGIC("PK\x03\x04"), "a zip archive, not HDF5; unpack it, or store its arrays with h5py"},
    {MAGIC("version https://git-lfs"), "a Git LFS pointer; fetch the file with 'git lfs pull'"},
};

// The signature stands at the start, or after a user block of 512, 1024, ... bytes.
static bool has_hdf5_signature(const hy_text *head) {
    static const char signature[8] = {'\x89', 'H', 'D', 'F', '\r', '\n', '\x1a', '\n'};
    for (size_t at = 0; at + sizeof signature <= head->length; at = at ? 2 * at : 512)
        if (!memcmp(head->data + at, signature, sizeof signature)) return true;
    return false;
}

static const char *name_other_format(const hy_text *head) {
    if (!head->length) return "empty; copy or write it again";
    for (int i = 0; i < HY_COUNT(other_formats); i++)
        if (head->length >= other_formats[i].length &&
            !memcmp(head->data, other_formats[i].magic, other_formats[i].length))
            return other_formats[i].verdict;
    return "not an HDF5, NetCDF or MATLAB 7.3 file; convert it, with h5py or h5import for instance";
}

bool hy_sniff_classic(const char *path) {
    hy_text head = {0};
    bool found = hy_text_load(&head, path, 4) && head.length == 4 && !memcmp(head.data, "CDF", 3) &&
                 (head.data[3] == 1 || head.data[3] == 2 || head.data[3] == 5);
    hy_text_free(&head);
    return found;
}

bool hy_sniff_closed(const char *path, hy_error *error) {
    return !hy_hdf5_is_being_written(path) ||
           hy_fail(error, HY_REFUSED,
                   "'%s' is open for writing, so its values may not all be there; have its writer close it",
                   path);
}

void hy_sniff_refuse(const char *path, const char *reason, hy_error *error) {
    if (!hy_sniff_closed(path, error)) return;
    hy_text head = {0};
    if (!hy_text_load(&head, path, 1 << 16))
        hy_fail(error, HY_REFUSED, "cannot read '%s': %s", path, strerror(errno));
    else if (!has_hdf5_signature(&head))
        hy_fail(error, HY_REFUSED, "'%s' is %s", path, name_other_format(&head));
    else if (strstr(reason, "truncated"))
        hy_fail(error, HY_REFUSED, "'%s' is truncated: its end is missing; copy or write it again", path);
    else if (strstr(reason, "already open for write"))
        hy_fail(
            error, HY_REFUSED,
            "'%s' is marked as open for writing; have its writer close it or, if that died, run 'h5clear -s' "
            "on it",
            path);
    else if (hy_hdf5_reason_is_novelty(reason))
        hy_fail(error, HY_REFUSED, "'%s' is " HY_TOO_NEW, path, hy_hdf5_version().text, reason);
    else
        hy_fail(error, HY_REFUSED, "'%s' is damaged (%s); copy or write it again", path, reason);
    hy_text_free(&head);
}
