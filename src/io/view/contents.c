#include "io/view/contents.h"

#include "base/memory.h"
#include "io/hdf5/scale.h"
#include "io/read/netcdf.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

bool hy_contents_read_journal(const char *path, const char *dataset, hy_text *text, hy_error *error) {
    struct stat status;
    if (stat(path, &status) != 0)
        return hy_fail(error, HY_REFUSED, "cannot read '%s': %s", path, strerror(errno));
    HY_HANDLE file = S_ISREG(status.st_mode) ? hy_hdf5_open_to_read(path) : H5I_INVALID_HID;
    if (H5Lexists(file, "hyapp", H5P_DEFAULT) <= 0)
        return hy_fail(
            error, HY_REFUSED,
            "'%s' is no output of hyapp, or is damaged; to read arrays from any file, give them 'file'",
            path);
    return hy_dataset_read_text(file, dataset, text) ||
           hy_fail(error, HY_REFUSED,
                   "'%s' does not say how its stages ended, as outputs of 0.3.0 and earlier do not; give "
                   "its fields 'file' instead",
                   path);
}

bool hy_contents_has_array(const char *path, const char *name) {
    HY_HANDLE file = hy_hdf5_open_to_read(path);
    HY_HANDLE dataset = H5Dopen2(file, name, H5P_DEFAULT);
    return dataset >= 0;
}

static void append_string(hy_text *json, const char *text, size_t length) {
    hy_text_print(json, "\"");
    for (const char *at = text; at < text + length; at++)
        hy_text_print(json, (unsigned char)*at < ' ' || *at == '"' || *at == '\\' ? "\\u%04x" : "%c", *at);
    hy_text_print(json, "\"");
}

static void separate(hy_text *json) {
    hy_text_print(json, strchr("{[", json->data[json->length - 1]) ? "" : ", ");
}

// As NumPy spells it; empty for anything but numbers and text.
static hy_phrase spell_type(hid_t type) {
    const H5T_class_t class = H5Tget_class(type);
    const bool is_complex =
        class == H5T_COMPOUND && H5Tget_nmembers(type) == 2 && H5Tget_member_index(type, "i") == 1;
    const int kind = is_complex                          ? 'c'
                     : class == H5T_FLOAT                ? 'f'
                     : class != H5T_INTEGER              ? 0
                     : H5Tget_sign(type) == H5T_SGN_NONE ? 'u'
                                                         : 'i';
    hy_phrase spelt = {""};
    if (kind)
        snprintf(spelt.text, sizeof spelt.text, "%c%c%zu", H5Tget_order(type) == H5T_ORDER_BE ? '>' : '<',
                 kind, H5Tget_size(type));
    if (class == H5T_STRING) snprintf(spelt.text, sizeof spelt.text, "str");
    return spelt;
}

// Of an attribute or a dataset: a list of texts, or the bytes of numbers in hex.
static void append_values(hy_text *json, hid_t object, hid_t type) {
    const bool is_attribute = H5Iget_type(object) == H5I_ATTR, is_text = H5Tget_class(type) == H5T_STRING;
    HY_HANDLE space = is_attribute ? H5Aget_space(object) : H5Dget_space(object);
    const size_t size = H5Tget_size(type), count = (size_t)HY_MAX(H5Sget_simple_extent_npoints(space), 0);
    char *values = hy_allocate(count + 1, size);
    if (is_attribute)
        H5Aread(object, type, values);
    else
        H5Dread(object, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values);
    hy_text_print(json, ", \"values\": %s", is_text ? "[" : "\"");
    for (size_t n = 0; !is_text && n < count * size; n++)
        hy_text_print(json, "%02x", (unsigned char)values[n]);
    for (size_t n = 0; is_text && n < count; n++) {
        const bool is_variable = H5Tis_variable_str(type) > 0;
        // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): hy_allocate never gives NULL
        const char *text = is_variable ? ((const char **)values)[n] : values + n * size;
        separate(json);
        append_string(json, text, text ? strnlen(text, is_variable ? SIZE_MAX / 2 : size) : 0);
    }
    hy_text_print(json, is_text ? "]" : "\"");
    hy_hdf5_reclaim(type, space, values);
    free(values);
}

static herr_t list_attribute(hid_t object, const char *name, const H5A_info_t *info, void *json) {
    (void)info;
    HY_HANDLE attribute = H5Aopen(object, name, H5P_DEFAULT);
    HY_HANDLE type = H5Aget_type(attribute);
    const bool is_of_format = !strcmp(name, "CLASS") || !strcmp(name, "NAME") ||
                              !strcmp(name, "DIMENSION_LABELS") || !strcmp(name, "_NCProperties") ||
                              !strncmp(name, "_Netcdf4", strlen("_Netcdf4"));
    if (is_of_format || !spell_type(type).text[0]) return 0;
    separate(json);
    append_string(json, name, strlen(name));
    hy_text_print(json, ": {\"type\": \"%s\"", spell_type(type).text);
    append_values(json, attribute, type);
    hy_text_print(json, "}");
    return 0;
}

static void append_axes(hy_text *json, hid_t dataset) {
    hsize_t extent[H5S_MAX_RANK];
    const int rank = hy_dataset_extent(dataset, extent);
    hy_text_print(json, ", \"axes\": [");
    for (int axis = 0; axis < rank; axis++) {
        HY_HANDLE scale = hy_scale_open(dataset, axis);
        char path[1024] = "";
        H5Iget_name(scale, path, sizeof path);
        separate(json);
        hy_text_print(json, "[");
        append_string(json, path, strlen(path));
        hy_text_print(json, ", %llu]", (unsigned long long)extent[axis]);
    }
    hy_text_print(json, "]");
}

static herr_t list_object(hid_t file, const char *path, const H5L_info_t *link, void *json) {
    (void)link;
    HY_HANDLE object = H5Oopen(file, path, H5P_DEFAULT);
    HY_HANDLE type = H5Iget_type(object) == H5I_DATASET ? H5Dget_type(object) : H5I_INVALID_HID;
    if (!strncmp(path, "hyapp/", strlen("hyapp/")) ||
        (type >= 0 && (!spell_type(type).text[0] || hy_netcdf_is_bare_dimension(object))))
        return 0;
    separate(json);
    append_string(json, path, strlen(path));
    hy_text_print(json, ": {\"attributes\": {");
    H5Aiterate2(object, H5_INDEX_NAME, H5_ITER_INC, NULL, list_attribute, json);
    hy_text_print(json, "}");
    if (type >= 0) {
        hy_text_print(json, ", \"type\": \"%s\"", spell_type(type).text);
        append_axes(json, object);
        if (H5Tget_class(type) == H5T_STRING) append_values(json, object, type);
    }
    hy_text_print(json, "}");
    return 0;
}

bool hy_contents_list(const char *path, hy_text *json, hy_error *error) {
    HY_HANDLE file = hy_hdf5_open_to_read(path);
    hy_text_print(json, "{");
    if (file < 0 || list_object(file, "/", NULL, json) < 0 ||
        H5Lvisit(file, H5_INDEX_NAME, H5_ITER_INC, list_object, json) < 0)
        return hy_fail(error, HY_FAILED, "cannot read '%s': %s", path, hy_hdf5_reason().text);
    hy_text_print(json, "}");
    return true;
}

bool hy_contents_read_values(const char *path, const char *dataset, void *values, int64_t bytes,
                             hy_error *error) {
    HY_HANDLE file = hy_hdf5_open_to_read(path);
    HY_HANDLE opened = H5Dopen2(file, dataset, H5P_DEFAULT);
    HY_HANDLE type = H5Dget_type(opened);
    HY_HANDLE space = H5Dget_space(opened);
    if (!spell_type(type).text[0] || H5Tget_class(type) == H5T_STRING)
        return hy_fail(error, HY_REFUSED, "the output has no numbers named '%.200s'", dataset);
    const int64_t needed = H5Sget_simple_extent_npoints(space) * (int64_t)H5Tget_size(type);
    if (bytes != needed)
        return hy_fail(error, HY_REFUSED, "'%s' takes %" PRId64 " bytes, not %" PRId64, dataset, needed,
                       bytes);
    return !bytes || H5Dread(opened, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) >= 0 ||
           hy_fail(error, HY_FAILED, "cannot read '%s' in '%s': %s", dataset, path, hy_hdf5_reason().text);
}
