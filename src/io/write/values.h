// Single values in the output: scalar datasets, and attributes. Each call replaces what is there.
#pragma once

#include "grid/components.h"
#include "io/write/writer.h"

void hy_values_write_parts(hy_writer *writer, const char *path, const hy_components *components,
                           const double *values);
void hy_values_write_text(hy_writer *writer, const char *path, const char *text);
// The first makes a group of that path if need be; the second takes any object that is there.
void hy_values_set_attribute(hy_writer *writer, const char *path, const char *name, hid_t type,
                             const void *value);
void hy_values_set_text(hy_writer *writer, const char *path, const char *name, const char *text);
