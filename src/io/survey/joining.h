// What joining learns from an archive's files. The first by name is the model, which all others must match.
#pragma once

#include "grid/calendar.h"
#include "io/read/coordinates.h"
#include "io/read/variable.h"
#include "io/survey/files.h"

// A dimension of the model, or a variable that its `coordinates` attribute names.
typedef struct {
    hy_coordinates own;     // open, if it has values
    const char *word;       // of that attribute; NULL for a dimension
    int axes[HY_MAX_AXES];  // of the dataset, for each of its own
    hy_axis_values numbers; // no values if it has none, or has labels; of a joined grid, its first row
    uint64_t labels;        // their fingerprint
    bool is_time;           // and its units can be read
    hy_time_units clock;

    bool is_joined;                 // it runs along the joined axis
    bool is_left_out;               // of the description
    bool is_float32;                // in all files
    bool is_steady;                 // a joined grid whose rows have all been the same so far, as WRF's are
    bool has_bounds;                // in any file
    HY_LIST(double) joined, bounds; // of the files in the order of their names, in the model's units
} hy_track;

typedef struct {
    const char *path;
    int listed;    // its place in the list
    hy_range rows; // if the files are joined in the order of their names
} hy_joined_file;

typedef struct {
    const hy_source *source;
    hy_arena arena;
    hy_source_info *info; // takes the warnings
    hy_error *error;

    int file_count;
    hy_source model_source;
    hy_variable model;
    HY_LIST(hy_track) tracks; // one for each axis of the model, then the auxiliary ones
    HY_LIST(hy_joined_file) members;
    hy_track *time;   // an auxiliary time along the joined axis, or NULL
    hy_track *leader; // the coordinates of the joined axis, or NULL
    hy_type type;
    uint64_t identity;
    hy_text linked;              // the paths of further files that hold values
    const char *path_with_units; // the first file whose values have any
    bool warned_of_values;
} hy_joining;

static inline bool hy_track_is_grid(const hy_track *track) {
    return track->is_joined && track->own.taken.rank > 1;
}
bool hy_track_varies(const hy_track *track); // along the joined axis

// Looks into each file in turn, and refuses one that is damaged or does not match. Close it either way.
bool hy_joining_files(hy_joining *s, const hy_file_list *files);
void hy_joining_close(hy_joining *s);
