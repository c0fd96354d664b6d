// Tells what a file is, and why HDF5 will not open it.
#pragma once

#include "base/error.h"

bool hy_sniff_classic(const char *path); // whether it is NetCDF-3

// Refuses a file that is open for writing elsewhere.
bool hy_sniff_closed(const char *path, hy_error *error);

// Refuses the file, by its first bytes and HDF5's `reason`, and says how to make it readable.
void hy_sniff_refuse(const char *path, const char *reason, hy_error *error);
