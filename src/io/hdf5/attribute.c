#include "io/hdf5/attribute.h"

#include "base/memory.h"
#include "base/text.h"
#include "io/hdf5/datatype.h"

#include <stdlib.h>
#include <string.h>

// An attribute's values as they are stored, followed by a NUL.
typedef struct {
    hid_t attribute, type, space;
    void *values; // NULL if they are not portable or cannot be read
} contents;

static contents load(hid_t object, const char *name) {
    contents loaded = {.attribute = H5Aopen(object, name, H5P_DEFAULT)};
    loaded.type = H5Aget_type(loaded.attribute);
    loaded.space = H5Aget_space(loaded.attribute);
    if (!hy_datatype_is_portable(loaded.type)) return loaded;
    void *values =
        hy_allocate((size_t)H5Sget_simple_extent_npoints(loaded.space) + 1, H5Tget_size(loaded.type));
    if (H5Aread(loaded.attribute, loaded.type, values) >= 0)
        loaded.values = values;
    else
        free(values);
    return loaded;
}

static void unload(contents *loaded) {
    if (loaded->values) hy_hdf5_reclaim(loaded->type, loaded->space, loaded->values);
    free(loaded->values);
    hy_handle_close(&loaded->space);
    hy_handle_close(&loaded->type);
    hy_handle_close(&loaded->attribute);
}

// NULL unless the attribute holds exactly one string.
static const char *single_string(const contents *loaded) {
    if (!loaded->values || H5Tget_class(loaded->type) != H5T_STRING ||
        H5Sget_simple_extent_npoints(loaded->space) != 1)
        return NULL;
    return H5Tis_variable_str(loaded->type) > 0 ? *(char **)loaded->values : loaded->values;
}

bool hy_attribute_read_text(hid_t object, const char *name, char *text, size_t size) {
    text[0] = '\0';
    if (!hy_attribute_exists(object, name)) return false;
    contents loaded = load(object, name);
    const char *found = single_string(&loaded);
    size_t length = found ? strlen(found) : 0;
    while (length && found[length - 1] == ' ') length--; // Fortran's padding
    bool fits = found && length < size;
    if (fits) *(char *)mempcpy(text, found, length) = '\0';
    unload(&loaded);
    return fits;
}

int hy_attribute_read_numbers(hid_t object, const char *name, long double *numbers, int most) {
    if (!hy_attribute_exists(object, name)) return 0;
    HY_HANDLE attribute = H5Aopen(object, name, H5P_DEFAULT);
    HY_HANDLE space = H5Aget_space(attribute);
    hssize_t count = H5Sget_simple_extent_npoints(space);
    if (count == 0) return 0;
    return count <= most && H5Aread(attribute, H5T_NATIVE_LDOUBLE, numbers) >= 0 ? (int)count : -1;
}

int hy_attribute_parse_numbers(hid_t object, const char *name, long double *numbers, int most) {
    char text[512];
    if (!hy_attribute_read_text(object, name, text, sizeof text))
        return hy_attribute_read_numbers(object, name, numbers, most);
    for (char *at = text; (at = strpbrk(at, "dD")); at++) // Fortran's exponent
        if (at[1] && strchr("+-0123456789", at[1])) *at = 'e';
    static const char separators[] = " \t\n,;[]()";
    int count = 0;
    for (char *at = text + strspn(text, separators), *end; *at; at = end + strspn(end, separators)) {
        if (count == most) return -1;
        numbers[count++] = strtold(at, &end);
        if (end == at) return -1;
        end += *end && strchr("fFdDsSbBlL", *end); // ncdump's suffix
        if (*end && !strchr(separators, *end)) return -1;
    }
    return count;
}

bool hy_attribute_holds_numbers(hid_t object, const char *name) {
    HY_HANDLE attribute = H5Aopen(object, name, H5P_DEFAULT);
    HY_HANDLE type = H5Aget_type(attribute);
    return H5Tget_class(type) == H5T_INTEGER || H5Tget_class(type) == H5T_FLOAT;
}

bool hy_attribute_write(hid_t object, const char *name, hid_t type, const void *value) {
    HY_HANDLE scalar = H5Screate(H5S_SCALAR);
    HY_HANDLE attribute = hy_attribute_exists(object, name)
                              ? H5Aopen(object, name, H5P_DEFAULT)
                              : H5Acreate2(object, name, type, scalar, H5P_DEFAULT, H5P_DEFAULT);
    return H5Awrite(attribute, type, value) >= 0;
}

static bool is_followed(const char *name) {
    static const char *const names[] = {"Conventions",   "coordinates",        "grid_mapping",
                                        "bounds",        "climatology",        "cell_measures",
                                        "formula_terms", "ancillary_variables"};
    for (int n = 0; n < HY_COUNT(names); n++)
        if (!strcmp(name, names[n])) return true;
    return false;
}

// Bytes that are not UTF-8, as in an old file's units, are kept as characters too.
bool hy_attribute_write_text(hid_t object, const char *name, const char *text) {
    size_t length = strlen(text);
    bool as_characters = is_followed(name) || hy_utf8_length(text, length) < length;
    HY_HANDLE type = as_characters ? H5Tcopy(H5T_C_S1) : hy_datatype_text();
    if (as_characters) H5Tset_size(type, length + 1);
    if (hy_attribute_exists(object, name) && H5Adelete(object, name) < 0) return false;
    return hy_attribute_write(object, name, type, as_characters ? (const void *)text : (const void *)&text);
}

bool hy_attribute_copy(hid_t from, const char *name, hid_t to) {
    contents loaded = load(from, name);
    const char *text = single_string(&loaded);
    bool copied = true;
    if (text && is_followed(name)) {
        copied = hy_attribute_write_text(to, name, text);
    } else if (loaded.values) {
        HY_HANDLE type = H5Tcopy(loaded.type); // a committed type cannot be used in another file
        HY_HANDLE copy = H5Acreate2(to, name, type, loaded.space, H5P_DEFAULT, H5P_DEFAULT);
        copied = H5Awrite(copy, type, loaded.values) >= 0;
    }
    unload(&loaded);
    return copied;
}

static bool same_values(const contents *a, const contents *b) {
    if (single_string(a) && single_string(b)) return !strcmp(single_string(a), single_string(b));
    hssize_t count = H5Sget_simple_extent_npoints(a->space);
    if (!b->values || H5Tequal(a->type, b->type) <= 0 || count != H5Sget_simple_extent_npoints(b->space))
        return false;
    if (H5Tis_variable_str(a->type) <= 0)
        return !memcmp(a->values, b->values, (size_t)count * H5Tget_size(a->type));
    char *const *of_a = a->values, *const *of_b = b->values;
    for (hssize_t n = 0; n < count; n++)
        if (strcmp(of_a[n] ? of_a[n] : "", of_b[n] ? of_b[n] : "") != 0) return false;
    return true;
}

bool hy_attribute_is_shared(hid_t object, const char *name, hid_t other) {
    contents own = load(object, name), theirs = load(other, name);
    bool shared = !own.values || same_values(&own, &theirs);
    unload(&own);
    unload(&theirs);
    return shared;
}
