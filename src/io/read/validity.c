#include "io/read/validity.h"

#include "io/hdf5/attribute.h"

#include <float.h>
#include <math.h>

typedef struct {
    hid_t dataset;
    const hy_decoder *decoder;
    bool other_sign;
    hy_valid_range range;
} reading;

// Converts a bound to stored units. A result within rounding error of a whole number becomes that number.
static long double pack(const hy_decoder *decoder, long double bound) {
    long double stored = (bound - decoder->offset) / decoder->scale;
    long double slack = FLT_EPSILON * (fabsl(bound) + fabsl(decoder->offset)) / fabsl(decoder->scale);
    return fabsl(stored - rintl(stored)) <= 2 * slack ? rintl(stored) : stored;
}

// CF wants bounds in stored units. But reanalyses give packed integers float bounds, in unpacked units.
static void take_bound(reading *r, const char *name, long double bound, bool is_lower) {
    HY_HANDLE attribute = H5Aopen(r->dataset, name, H5P_DEFAULT);
    HY_HANDLE own = H5Aget_type(attribute);
    hid_t stored = r->decoder->stored_type;
    bool is_float = H5Tget_class(own) == H5T_FLOAT || bound != rintl(bound); // text has no type
    if (r->decoder->packed && is_float && H5Tget_class(stored) != H5T_FLOAT) {
        bound = pack(r->decoder, bound);
        is_lower ^= r->decoder->scale < 0;
    } else if (r->other_sign && !is_float && H5Tget_size(own) == H5Tget_size(stored) &&
               H5Tget_sign(own) == H5Tget_sign(stored)) {
        long double span = ldexpl(1, 8 * (int)H5Tget_size(stored));
        bound += bound < 0 ? span : bound >= span / 2 ? -span : 0;
    }
    if (!isnan(bound)) *(is_lower ? &r->range.least : &r->range.most) = bound;
}

static bool read_bounds(const reading *r, const char *name, long double *bounds, int count) {
    return hy_attribute_parse_numbers(r->dataset, name, bounds, count) == count;
}

hy_valid_range hy_valid_range_of(hid_t dataset, const hy_decoder *decoder, bool other_sign) {
    reading r = {dataset, decoder, other_sign, {-INFINITY, INFINITY}};
    long double bounds[2];
    if (read_bounds(&r, "valid_range", bounds, 2)) {
        take_bound(&r, "valid_range", bounds[0], true);
        take_bound(&r, "valid_range", bounds[1], false);
    } else {
        if (read_bounds(&r, "valid_min", bounds, 1)) take_bound(&r, "valid_min", bounds[0], true);
        if (read_bounds(&r, "valid_max", bounds, 1)) take_bound(&r, "valid_max", bounds[0], false);
    }
    return r.range.least <= r.range.most ? r.range : (hy_valid_range){-INFINITY, INFINITY};
}
