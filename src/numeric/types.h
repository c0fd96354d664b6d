// The types of values, in one table.
#pragma once

#include "numeric/type_list.h"

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    const char *name;       // in configs and messages
    const char *short_name; // in kernels and in printed code
    const char *c_name;
    const char *math_suffix; // of C's functions
    int bytes;
    hy_type stored_as;                // in an array
    hy_type promoted[HY_ARRAY_TYPES]; // the type of an operation with a value of that one
} hy_type_traits;

extern const hy_type_traits hy_types[HY_TYPES];

static inline int64_t hy_type_size(hy_type type) { return hy_types[type].bytes; }
static inline int hy_type_registers(hy_type type) { return (hy_types[type].bytes + 3) / 4; } // of a GPU
static inline const char *hy_type_name(hy_type type) { return hy_types[type].name; }
static inline hy_type hy_type_promote(hy_type a, hy_type b) { return hy_types[a].promoted[b]; }

// The host holds a value of any real type as the float64 that equals it.
double hy_type_round(hy_type type, double value);
static inline double hy_type_read(hy_type type, const void *values, int64_t index) {
    return type == HY_F32 ? ((const float *)values)[index] : ((const double *)values)[index];
}
uint64_t hy_type_read_bits(hy_type type, const void *values, int64_t index);
void hy_type_write(hy_type type, void *values, int64_t index, double value);
void hy_type_make_canonical(hy_type type, void *values, int64_t count); // every NaN the one that files hold
