#include "io/read/storage.h"

#include "base/memory.h"
#include "grid/units.h"
#include "io/hdf5/attribute.h"
#include "io/hdf5/fill.h"
#include "io/hdf5/filters.h"
#include "io/hdf5/mapping.h"
#include "io/read/netcdf.h"
#include "io/read/source.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

enum { MOST_VIRTUAL_LEVELS = 64 };

typedef struct {
    const hy_source *source;
    hid_t named; // the source's dataset
    hy_hyperslab *hyperslab;
    hy_decoder *decoder;
    hy_text *files;
    hy_error *error;
    int level;       // of virtual datasets followed
    int sources;     // that were compared so far
    bool is_packed;  // the first of those
    char units[128]; // of the first that has any
} search;

static bool check_dataset(search *s, hid_t dataset, const hy_bounds *wanted);

static void note_file(hy_text *files, const char *path) { hy_text_append(files, path, strlen(path) + 1); }

// HDF5's type for this callback lets it change the flags.
// NOLINTBEGIN(readability-non-const-parameter)
static herr_t note_link(const char *holder, const char *group, const char *target_file, const char *target,
                        unsigned *flags, hid_t access, void *files) {
    (void)group, (void)target_file, (void)target, (void)flags, (void)access;
    note_file(files, holder);
    return 0;
}
// NOLINTEND(readability-non-const-parameter)

// Notes the file of each external link on the way, and the one that holds the dataset.
static hid_t open_noting_files(const search *s, hid_t file, const char *name) {
    HY_HANDLE access = H5Pcreate(H5P_DATASET_ACCESS);
    H5Pset_elink_cb(access, note_link, s->files);
    hid_t dataset = H5Dopen2(file, name, access);
    char path[PATH_MAX];
    if (H5Fget_name(dataset, path, sizeof path) > 0) note_file(s->files, path);
    return dataset;
}

static hy_range bytes_within(hid_t dataset, const hy_bounds *bounds) {
    HY_HANDLE type = H5Dget_type(dataset);
    hsize_t extent[H5S_MAX_RANK], first = 0, last = 0, size = H5Tget_size(type);
    hy_dataset_extent(dataset, extent);
    for (int axis = 0; axis < bounds->rank; axis++) {
        first = first * extent[axis] + bounds->low[axis];
        last = last * extent[axis] + bounds->high[axis];
    }
    return (hy_range){(int64_t)(first * size), (int64_t)((last + 1) * size)};
}

static bool check_filters(const search *s, hid_t creation) {
    hy_filter missing;
    return !hy_filters_find_missing(creation, &missing) ||
           hy_source_refuse(s->source, s->error,
                            "needs HDF5 filter %d (%s), which is not installed; install %s, and set "
                            "HDF5_PLUGIN_PATH to the plugin's folder; or store the data with gzip",
                            missing.id, missing.name[0] ? missing.name : "unnamed", missing.package);
}

// HDF5 reads past the end of a raw file as zeros.
static bool check_raw_files(const search *s, hid_t dataset, hid_t creation, hy_range wanted) {
    char prefix[PATH_MAX] = ""; // from HDF5_EXTFILE_PREFIX
    HY_HANDLE access = H5Dget_access_plist(dataset);
    H5Pget_efile_prefix(access, prefix, sizeof prefix - 1);
    hy_range held = {0};
    for (int i = 0; held.end < wanted.end && i < H5Pget_external_count(creation); i++) {
        char name[PATH_MAX] = "", path[2 * PATH_MAX];
        off_t offset = 0;
        hsize_t bytes = 0;
        struct stat status;
        H5Pget_external(creation, (unsigned)i, sizeof name - 1, name, &offset, &bytes);
        bool prefixed = prefix[0] && name[0] != '/';
        snprintf(path, sizeof path, "%s%s%s", prefixed ? prefix : "", prefixed ? "/" : "", name);
        held = (hy_range){held.end, held.end + (int64_t)HY_MIN(bytes, (hsize_t)(wanted.end - held.end))};
        if (held.end > wanted.first &&
            (stat(path, &status) != 0 || status.st_size < offset + hy_range_length(held)))
            return hy_source_refuse(s->source, s->error,
                                    "keeps its values in '%s', which is missing or cut short", path);
        note_file(s->files, path);
    }
    return true;
}

static bool same_number(long double a, long double b) { return a == b || (isnan(a) && isnan(b)); }

static long double number_or(hid_t dataset, const char *name, long double otherwise) {
    long double number;
    return hy_attribute_parse_numbers(dataset, name, &number, 1) == 1 ? number : otherwise;
}

static int read_markers(hid_t dataset, long double markers[HY_MOST_MARKERS]) {
    markers[0] = number_or(dataset, "_FillValue", NAN);
    int more = hy_attribute_parse_numbers(dataset, "missing_value", markers + 1, HY_MOST_MARKERS - 1);
    return 1 + HY_MAX(more, 0);
}

// Numbers are compared as float32, since an attribute may be copied with another type.
static bool masks(hid_t dataset, long double marker) {
    long double own[HY_MOST_MARKERS];
    for (int n = read_markers(dataset, own) - 1; n >= 0; n--)
        if ((float)marker == (float)own[n]) return true;
    return isnan(marker);
}

// Bound 0 is the lower one.
static float valid_bound(hid_t dataset, int bound) {
    long double range[2];
    if (hy_attribute_parse_numbers(dataset, "valid_range", range, 2) == 2) return (float)range[bound];
    return (float)number_or(dataset, bound ? "valid_max" : "valid_min", NAN);
}

// An attribute that decodes the source but not the virtual dataset, or NULL.
static const char *lost_attribute(hid_t virtual, hid_t source) {
    static const char *const packing[] = {"add_offset", "scale_factor"};
    for (int neutral = 1; neutral >= 0; neutral--) {
        const char *name = packing[neutral];
        if (hy_attribute_exists(source, name) &&
            (float)number_or(source, name, neutral) != (float)number_or(virtual, name, neutral))
            return name;
    }
    long double markers[HY_MOST_MARKERS];
    for (int n = 0, count = read_markers(source, markers); n < count; n++)
        if (!masks(virtual, markers[n])) return n ? "missing_value" : "_FillValue";
    for (int bound = 0; bound < 2; bound++)
        if (!isnan(valid_bound(source, bound)) && valid_bound(source, bound) != valid_bound(virtual, bound))
            return "valid_range";
    char flag[8];
    bool is_unsigned =
        hy_attribute_read_text(source, "_Unsigned", flag, sizeof flag) && !strcasecmp(flag, "true");
    HY_HANDLE type = H5Dget_type(source);
    return is_unsigned && H5Tget_sign(type) == H5T_SGN_2 && !hy_attribute_exists(virtual, "_Unsigned")
               ? "_Unsigned"
               : NULL;
}

static bool check_units(search *s, hid_t mapped, const hy_mapped_names *names) {
    char units[sizeof s->units];
    hy_attribute_read_text(mapped, "units", units, sizeof units);
    if (!s->units[0]) memcpy(s->units, units, sizeof units);
    return !units[0] || s->source->has_units || hy_units_agree(units, s->units) ||
           hy_source_refuse(
               s->source, s->error,
               "is virtual, and its source '%s' in '%s' has the units '%s', not '%s'; convert it, or if "
               "they mean the same, give the array a 'units' key",
               names->dataset, names->file, units, s->units);
}

// A virtual dataset gives its sources' numbers as they are stored, so their attributes are not applied.
static bool check_decoding(search *s, hid_t mapped, const hy_mapped_names *names) {
    if (s->source->decode == HY_DECODE_NO || s->source->decode == HY_DECODE_LENIENT) return true;
    const char *lost = lost_attribute(s->named, mapped);
    if (lost)
        return hy_source_refuse(
            s->source, s->error,
            "is virtual, and does not have the %s of its source '%s' in '%s'; name the sources in "
            "'file', which decodes each by itself, or add 'decode = lenient' to do without",
            lost, names->dataset, names->file);
    HY_HANDLE creation = H5Dget_create_plist(mapped);
    if (H5Pget_layout(creation) == H5D_VIRTUAL) return true;
    hy_decoder_inherit(s->decoder, s->source, mapped);
    bool is_packed = number_or(mapped, "scale_factor", 1) != 1 || number_or(mapped, "add_offset", 0) != 0;
    if (!s->sources++) s->is_packed = is_packed;
    return is_packed == s->is_packed ||
           hy_source_refuse(
               s->source, s->error,
               "is virtual, and only some of its sources have a scale_factor or add_offset; name them in "
               "'file', which decodes each by itself, or add 'decode = lenient' to treat all alike");
}

// The reader has one value for all that was never written.
static bool note_holes(const search *s, hid_t mapped) {
    hy_hyperslab *hyperslab = s->hyperslab;
    long double fill;
    if (!hy_fill_is_skipped(mapped, &fill) || hy_fill_is_needless(mapped)) return true;
    if (!hyperslab->has_holes) hyperslab->unwritten = fill;
    hyperslab->has_holes = true;
    return same_number(fill, hyperslab->unwritten) || s->source->decode == HY_DECODE_LENIENT ||
           hy_source_refuse(
               s->source, s->error,
               "is virtual, and its sources have unwritten parts with different fill values; name the "
               "sources in 'file', or add 'decode = lenient' to read all those parts as %Lg",
               hyperslab->unwritten);
}

// HDF5 reads a missing source as fill values, without a word, and follows a circle until it crashes.
static bool check_mapping(search *s, const hy_mapping *mapping, const hy_bounds *wanted) {
    if (s->level == MOST_VIRTUAL_LEVELS)
        return hy_source_refuse(s->source, s->error,
                                "is virtual, and its sources go round in a circle, or deeper than %d",
                                MOST_VIRTUAL_LEVELS);
    for (int block = 0;; block++) {
        hy_mapped_names names = hy_mapping_names(mapping, block);
        HY_HANDLE file = hy_mapping_open_file(mapping, names.file);
        HY_HANDLE mapped = open_noting_files(s, file, names.dataset);
        if (mapped < 0)
            return names.numbered ||
                   hy_source_refuse(
                       s->source, s->error,
                       "is virtual, and its source '%s' in '%s' cannot be opened; put that back, "
                       "or slice around it",
                       names.dataset, names.file);
        hy_bounds behind;
        if (hy_mapping_project(mapping, wanted, mapped, &behind)) {
            if (!check_units(s, mapped, &names) || !check_decoding(s, mapped, &names) ||
                !note_holes(s, mapped))
                return false;
            s->level++;
            if (!check_dataset(s, mapped, &behind)) return false;
            s->level--;
        }
        if (!names.numbered) return true;
    }
}

static bool check_dataset(search *s, hid_t dataset, const hy_bounds *wanted) {
    HY_HANDLE creation = H5Dget_create_plist(dataset);
    if (H5Pget_layout(creation) != H5D_VIRTUAL)
        return check_filters(s, creation) &&
               check_raw_files(s, dataset, creation, bytes_within(dataset, wanted));
    size_t count = 0;
    H5Pget_virtual_count(creation, &count);
    for (hy_mapping mapping = {dataset, creation}; mapping.index < count; mapping.index++)
        if (hy_mapping_touches(&mapping, wanted) && !check_mapping(s, &mapping, wanted)) return false;
    return true;
}

bool hy_storage_check(const hy_source *source, hid_t file, hy_hyperslab *hyperslab, hy_decoder *decoder,
                      hy_text *files, hy_error *error) {
    search s = {source, .hyperslab = hyperslab, decoder, files, error};
    hy_bounds wanted = {hyperslab->rank};
    for (int axis = 0; axis < hyperslab->rank; axis++) {
        hy_stride along = hyperslab->along[axis];
        wanted.low[axis] = (hsize_t)HY_MIN(along.start, hy_stride_last(along));
        wanted.high[axis] = (hsize_t)HY_MAX(along.start, hy_stride_last(along));
    }
    hy_text path = hy_netcdf_dataset_path(file, source->dataset);
    HY_HANDLE dataset = open_noting_files(&s, file, path.data);
    hy_text_free(&path);
    s.named = dataset;
    return check_dataset(&s, dataset, &wanted);
}
