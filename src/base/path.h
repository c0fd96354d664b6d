// The parts of a path, on disk or inside an HDF5 file.
#pragma once

#include <string.h>

// What follows the last slash.
static inline const char *hy_path_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

// Up to and with the last slash.
static inline int hy_path_folder_length(const char *path) { return (int)(hy_path_name(path) - path); }

// Up to the extension. A dot that starts the name starts none.
static inline int hy_path_stem_length(const char *path) {
    const char *name = hy_path_name(path), *dot = strrchr(name, '.');
    return (int)(dot && dot != name ? (size_t)(dot - path) : strlen(path));
}
