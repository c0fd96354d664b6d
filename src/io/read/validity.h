// The range of stored values that valid_range, valid_min and valid_max allow.
#pragma once

#include "io/read/decode.h"

typedef struct {
    long double least, most; // infinite where there is no bound
} hy_valid_range;

// Bounds that are no numbers, or are upside down, are ignored.
// The decoder must know its packing. `other_sign` says that _Unsigned overrides the dataset's type.
hy_valid_range hy_valid_range_of(hid_t dataset, const hy_decoder *decoder, bool other_sign);
