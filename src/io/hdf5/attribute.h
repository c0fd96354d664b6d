// Attributes of HDF5 objects.
#pragma once

#include "io/hdf5/handle.h"

static inline bool hy_attribute_exists(hid_t object, const char *name) { return H5Aexists(object, name) > 0; }

// Reads a single string of either kind. False, and empty, if there is none or it does not fit.
bool hy_attribute_read_text(hid_t object, const char *name, char *text, size_t size);

// Gives the number of values: 0 if there is no such attribute, -1 if it holds more than `most` or
// something other than numbers. A long double holds every 64-bit integer.
int hy_attribute_read_numbers(hid_t object, const char *name, long double *numbers, int most);

// The same, but the numbers may also be spelt in a string, as in "-999.f, -888".
int hy_attribute_parse_numbers(hid_t object, const char *name, long double *numbers, int most);

bool hy_attribute_holds_numbers(hid_t object, const char *name);

// These create or overwrite a scalar. Text has a variable length, which h5py reads as str, unless it is of
// the attributes that NCO follows only as characters.
bool hy_attribute_write(hid_t object, const char *name, hid_t type, const void *value);
bool hy_attribute_write_text(hid_t object, const char *name, const char *text);

// Copies numbers and strings. Skips other types, since they may hold references into their own file.
bool hy_attribute_copy(hid_t from, const char *name, hid_t to);
// Whether `other` has the same string or numbers. True of the types that copying skips.
bool hy_attribute_is_shared(hid_t object, const char *name, hid_t other);
