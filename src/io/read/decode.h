// From stored numbers to array values. HDF5 only puts the bytes in our order: its own conversions are
// slow, and do not all round as C does.
#pragma once

#include "grid/source.h"
#include "io/hdf5/handle.h"

enum {
    HY_MOST_MARKERS = 64,
    // The decoder passes several times over its cells, so they must stay in the nearest cache.
    HY_DECODED_CELLS = 2048,
};

// Values that a reader refuses, unless a key says what they mean. A bit each.
enum { HY_DOUBT_DEFAULT_FILL = 1, HY_DOUBT_ROUNDED = 2, HY_DOUBT_MISFIT = 4 };

typedef struct {
    hid_t stored_type; // in memory: what to ask H5Dread for
    const struct hy_number_format *format;
    bool is_complex, takes_imaginary;     // the stored values are pairs; the array is an imaginary part
    long double markers[HY_MOST_MARKERS]; // stored values that mean "missing"
    int marker_count;
    bool packed;
    double scale, offset;
    bool unpacks_in_float32;
    bool has_range;
    long double least, most; // stored values
    unsigned doubts;         // those to look for
    bool has_default_fill;
    long double default_fill;
    hy_type default_type;
} hy_decoder;

// Refuses a dataset of anything but numbers, and warns in `info` of attributes that it ignores.
// Close the decoder either way.
bool hy_decoder_open(hy_decoder *decoder, const hy_source *source, hid_t dataset, hy_source_info *info,
                     hy_error *error);
// The same for coordinates. A default fill value is missing there, but their valid range is often stale.
bool hy_decoder_open_coordinates(hy_decoder *decoder, hid_t dataset);
// A virtual dataset takes on the default fill value of a source in a NetCDF file.
void hy_decoder_inherit(hy_decoder *decoder, const hy_source *source, hid_t mapped);
void hy_decoder_close(hy_decoder *decoder);

// Whether decoding to `type` would change nothing.
bool hy_decoder_is_identity(const hy_decoder *decoder, hy_type type);
// Gives the HY_DOUBT bits of these values. Of complex ones, or for a small type, it takes HY_DECODED_CELLS at
// most.
unsigned hy_decoder_apply(const hy_decoder *decoder, const void *stored, int64_t cells, hy_type type,
                          void *values);
