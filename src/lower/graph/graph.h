// The formulas of one section become one graph of pure operations, and a list of outcomes: what must be
// stored, folded or fetched. Each outcome has a phase, and needs only what earlier phases leave in memory.
#pragma once

#include "lower/graph/builder.h"
#include "lower/graph/spectrum.h"

enum { HY_FOREVER = INT32_MAX }; // a phase that never comes

// A parameter that a gradient is taken by must not fold. In a graph it is a SCALAR of this slot, with the
// value and the identity of a PARAMETER, which it becomes in finished code.
enum { HY_VARIED_SLOT = -1 };

static inline bool hy_op_is_varied(const hy_op *op) {
    return op->opcode == HY_OP_SCALAR && op->id == HY_VARIED_SLOT;
}

// What a reduction along axes has made a result of.
typedef struct {
    hy_lines lines;
    hy_shape result;
} hy_reduced;

// The contents of an array between two assignments. Loads name a version.
typedef struct {
    int array;
    int phase;                          // in which it is computed; -1 if before the stage
    int until;                          // the phase in which it is replaced
    int value;                          // its node, if its own phase may use that instead of memory
    int kept;                           // the version of a hidden copy that outlives it, or 0
    int padded;                         // the version of its copy on a padded grid, or 0
    const struct hy_handover *handover; // see handover.h; or NULL
    const hy_source *origin;            // of a reduction's result, whose array other sections share
    const hy_reduced *reduced;          // if it is such a result of this section
} hy_version;

typedef struct {
    enum {
        HY_OUTCOME_STORE,
        HY_OUTCOME_SCATTER,
        HY_OUTCOME_FOLD,
        HY_OUTCOME_FETCH,
        HY_OUTCOME_RESULT,
        HY_OUTCOME_SELECT
    } kind;
    int phase;
    hy_shape shape;
    hy_range rows;
    bool streams;
    bool if_loaded; // a store that is dropped unless something loads it
    unsigned reduced_axes;
    int value, mask; // nodes
    int version;     // stored, fetched from, or made by a fold along an axis
    int slot;
    hy_fold fold;
    int64_t cell; // to fetch
    hy_grouping by;
    hy_selection *selection; // among the version's values; a store may have one too
    hy_region region;
    bool feeds; // a transform
    bool keeps; // a hidden copy of values that its phase destroys
    int place;  // the node that a scatter writes to; of a fold, its label
    hy_scatter_kind scatter;
    const struct hy_sliding *sliding; // of a store, whose value only gathers the ends of its windows
} hy_outcome;

// One mode stands for all axes. Several line up with the last ones.
typedef struct {
    int count; // 0 if none is given
    hy_boundary modes[HY_MAX_AXES][2];
    hy_span at;
    bool fits_stage, fits_interp; // the count is right for offsets; for an array that interp() has read
} hy_boundaries;

// A hidden array that carries a node's values into later phases, for some cells.
typedef struct hy_carrier {
    int version;
    hy_region region;
    struct hy_carrier *next;
} hy_carrier;

// What the section knows of one array.
typedef struct {
    int array;
    int initial, current, old; // versions; 0 for none yet
    bool in_where;             // the section's `where` reads it
    bool taken;                // the section uses this transient array already
    hy_boundaries boundary;
    hy_op outside; // its own, if that has an opcode
    hy_span read_at, gathered_at, scattered_at;
    unsigned round_axes, axes_examined; // a bit for each axis of longitudes along which interp() wraps
} hy_array_state;

typedef struct {
    hy_builder *b;
    hy_arena *arena;
    const char *name; // of the stage, or of the array whose init this is
    hy_span at;       // what to blame for a fault of the section as a whole
    hy_shape shape;   // no axes where each reduction has its own
    bool over_streams;
    bool has_lists;      // so its nodes are not in the order of written-out formulas
    bool sequential;     // statements are being added, each of which sees what those before it stored
    bool has_transforms; // so a value may have any shape, and lengths are those of the sweep that computes it
    bool is_differentiated; // a gradient runs the stage
    hy_boundaries boundary;
    hy_op outside; // a constant or a parameter
    hy_scan scan;
    hy_region region; // that stores are confined to just now, by a sweep of its own
    hy_region on;     // the cells of the open `on`, be it large or small
    int within;       // a node that is true in those; else 0
    int guard;        // a node that is true where the formula being added counts; 0 for everywhere

    hy_code code; // a node is the number of one of its operations
    HY_LIST(hy_version) versions;
    HY_LIST(hy_outcome) outcomes;
    HY_LIST(hy_graph_transform) transforms;
    HY_LIST(hy_array_state *) arrays; // those met so far
    HY_LIST(hy_carrier *) carriers;   // by node
    hy_ints handed_over;              // by node: the version that holds it for its neighbours, or 0
    hy_ints padded_loads;             // by node: the load that stands for it on a padded grid, or 0
    hy_names known_loops;             // the values of those that the host has run
    int phase;                        // of the latest statement
    int plain_since;                  // the first phase after those of regions and scatters
    int operations;                   // as the user wrote them, with functions and loops expanded
} hy_graph;

hy_graph *hy_graph_new(hy_builder *b, hy_arena *arena, const char *name, hy_span at);
void hy_count_operations(hy_graph *g, hy_span at, int operations); // rejects the section past the limit

hy_array_state *hy_state_of(hy_graph *g, int array);
hy_boundaries *hy_boundaries_of(hy_graph *g, int array); // its own, or else the section's
void hy_fit_boundaries(hy_graph *g);                     // to the graph's shape: sets each `fits_stage`
hy_boundary hy_boundary_at(const hy_boundaries *boundaries, int axes, int axis, int side); // fixed if none
// What a shifted read of the array finds beyond a side of the stage, also along an axis that the array lacks.
hy_boundary hy_side_of(hy_graph *g, int array, int axis, int side);
hy_op hy_outside_of(hy_graph *g, int array); // its own, the section's, or 0
_Noreturn void hy_refuse_boundaries(hy_graph *g, const hy_boundaries *boundaries, int axes);
int *hy_entry_for(hy_arena *arena, hy_ints *table, int key); // grows the table with zeros
static inline int hy_handed_over(const hy_graph *g, int node) {
    return node < g->handed_over.count ? g->handed_over.at[node] : 0;
}
static inline int hy_padded_load(const hy_graph *g, int node) {
    return node < g->padded_loads.count ? g->padded_loads.at[node] : 0;
}
bool hy_outcomes_cover_same_cells(const hy_outcome *a, const hy_outcome *b);
