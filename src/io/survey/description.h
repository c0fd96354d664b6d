// Describes the joined dataset in an HDF5 file in memory, as io/read/open.h says.
#pragma once

#include "io/survey/joining.h"

bool hy_joining_describe(hy_joining *joining, hy_text *image);
