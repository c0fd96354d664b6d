// The types of values. Like arithmetic.h, this header is also compiled into every kernel.
#pragma once

// X(enumerator, short name, C's type), for the types that arrays have.
#define HY_EACH_ARRAY_TYPE(X) X(HY_F32, f32, float) X(HY_F64, f64, double)

#define HY_TYPE_ENUMERATOR(type, ...) type,
// The last two exist only inside formulas.
typedef enum {
    HY_EACH_ARRAY_TYPE(HY_TYPE_ENUMERATOR) HY_BOOL,
    HY_BITS,
    HY_TYPES,
    HY_ARRAY_TYPES = HY_BOOL
} hy_type;
