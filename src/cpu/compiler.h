// The system's C compiler: $HYAPP_CC, or the one that hyapp was built with.
#pragma once

#include "base/text.h"

// Stands for the compiler's version and flags, and for this CPU's features.
hy_phrase hy_cc_identify(hy_error *error);

// Makes a shared object.
bool hy_cc_compile(const char *source, hy_text *binary, hy_error *error);
