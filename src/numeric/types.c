#include "numeric/types.h"

#include "numeric/arithmetic.h"

const hy_type_traits hy_types[HY_TYPES] = {
    [HY_F32] = {"float32", "f32", "float", "f", 4, HY_F32, {HY_F32, HY_F64}},
    [HY_F64] = {"float64", "f64", "double", "", 8, HY_F64, {HY_F64, HY_F64}},
    [HY_BOOL] = {"truth", "truth", "bool", "", 8, HY_F32, {HY_F32, HY_F64}},
    [HY_BITS] = {"bits", "bits", "uint64_t", "", 8, HY_F64, {HY_F64, HY_F64}},
};

// Runs a statement in which `real` and `word` are C's types for a value and for its bits.
#define WITH_TYPE(type, ...)                                                                                 \
    if ((type) == HY_F32) {                                                                                  \
        typedef float real __attribute__((unused));                                                          \
        typedef uint32_t word __attribute__((unused, may_alias));                                            \
        __VA_ARGS__;                                                                                         \
    } else {                                                                                                 \
        typedef double real __attribute__((unused));                                                         \
        typedef uint64_t word __attribute__((unused, may_alias));                                            \
        __VA_ARGS__;                                                                                         \
    }

double hy_type_round(hy_type type, double value){WITH_TYPE(type, return (real)value)}

uint64_t hy_type_read_bits(hy_type type, const void *values, int64_t index) {
    WITH_TYPE(type, return ((const word *)values)[index])
}

void hy_type_write(hy_type type, void *values, int64_t index, double value) {
    WITH_TYPE(type, ((real *)values)[index] = (real)value)
}

void hy_type_make_canonical(hy_type type, void *values, int64_t count) {
    WITH_TYPE(type, real *cells = values;
              for (int64_t n = 0; n < count; n++) cells[n] = isnan(cells[n]) ? (real)HY_NAN : cells[n])
}
