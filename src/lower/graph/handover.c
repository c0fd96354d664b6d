#include "lower/graph/handover.h"

#include "lower/graph/indexing.h"
#include "lower/graph/versions.h"

#include <stdlib.h>

enum { WORTH_HANDING_OVER = 100, WORTH_PADDING = 1000 }; // instructions
enum { NO_READ = -1000 };

// How far a value's reads go towards each side. It is negative if all go the other way.
typedef struct hy_handover {
    int any[HY_MAX_AXES][2], fixed[HY_MAX_AXES][2];
    bool gathers;    // then those say too little
    hy_shape padded; // the grid that it could be computed on; no axes for none
    bool is_padded;
} handover;

static const handover *handover_of(const hy_graph *g, int version) {
    return g->versions.at[version].handover;
}
static int towards(int side, int64_t offset) { return (int)(side == HY_HIGH ? offset : -offset); }

hy_op hy_op_to_shift(const hy_rewrite *r, int node) {
    const hy_graph *g = r->g;
    if (hy_padded_load(g, node)) return *hy_code_op(&g->code, hy_padded_load(g, node));
    hy_op op = *hy_code_op(&g->code, node);
    int version = node == r->last ? 0 : hy_handed_over(g, node);
    return version ? (hy_op){HY_OP_LOAD, op.type, .id = version, .access = hy_access_own(g->shape.axes)} : op;
}

static handover *find_reads(hy_rewrite *r) {
    hy_graph *g = r->g;
    handover *reads = HY_NEW(g->arena, handover, 1);
    for (int n = 0; n < 2 * HY_MAX_AXES; n++) reads->any[n / 2][n % 2] = reads->fixed[n / 2][n % 2] = NO_READ;
    HY_EACH (node, r->nodes) {
        const hy_op op = hy_op_to_shift(r, *node);
        const handover *inner = op.opcode == HY_OP_LOAD ? handover_of(g, op.id) : NULL;
        reads->gathers |= op.opcode == HY_OP_GATHER || (inner && inner->gathers);
        for (int n = 0; op.opcode == HY_OP_LOAD && n < 2 * HY_MIN(g->shape.axes, HY_MAX_AXES); n++) {
            const int axis = n / 2, side = n % 2,
                      own = towards(side, hy_access_offset(&op.access, g->shape.axes, axis));
            const int fixed = inner ? inner->fixed[axis][side]
                              : hy_side_of_version(g, op.id, axis, side) == HY_BOUNDARY_FIXED ? 0
                                                                                              : NO_READ;
            reads->any[axis][side] =
                HY_MAX(reads->any[axis][side], own + (inner ? inner->any[axis][side] : 0));
            if (fixed > NO_READ) reads->fixed[axis][side] = HY_MAX(reads->fixed[axis][side], own + fixed);
        }
    }
    return reads;
}

// Whether the value for a cell beyond a side of this axis is that of its periodic image.
static bool repeats_along(hy_rewrite *r, int axis) {
    hy_graph *g = r->g;
    const bool wraps = hy_boundary_at(&g->boundary, g->shape.axes, axis, HY_LOW) == HY_BOUNDARY_PERIODIC;
    HY_EACH (node, r->nodes) {
        const hy_op op = hy_op_to_shift(r, *node);
        if (op.opcode == HY_OP_INDEX && op.id == axis && !wraps) return false;
        for (int side = HY_LOW; side <= HY_HIGH && op.opcode == HY_OP_LOAD; side++) {
            hy_boundary boundary = hy_side_of_version(g, op.id, axis, side);
            bool has_axis = hy_version_array(g, op.id)->shape.axes >= g->shape.axes - axis;
            if (has_axis ? boundary != HY_BOUNDARY_PERIODIC : !hy_copies_cells(boundary)) return false;
        }
    }
    return true;
}

// The phase in which a sweep over the stage could store the value; or -1.
static int phase_to_hand_over(hy_rewrite *r) {
    hy_graph *g = r->g;
    int from = g->plain_since, until = HY_FOREVER;
    HY_EACH (node, r->nodes) {
        const hy_op op = hy_op_to_shift(r, *node);
        if (op.opcode == HY_OP_CHECK) return -1;
        if (op.opcode != HY_OP_LOAD && op.opcode != HY_OP_GATHER) continue;
        from = HY_MAX(from, hy_load_phase(g, &op));
        until = HY_MIN(until, g->versions.at[op.id].until);
    }
    return from <= until ? from : -1;
}

static int cost_of(const hy_rewrite *r) {
    int cost = 0;
    HY_EACH (node, r->nodes) {
        const hy_opcode opcode = hy_op_to_shift(r, *node).opcode;
        cost += opcode == HY_OP_LOOP ? WORTH_HANDING_OVER : hy_operations[opcode].cost;
    }
    return cost;
}

// `version` has no array yet.
static int store_hidden(hy_graph *g, hy_version version, const hy_shape *shape, int node,
                        const hy_boundaries *sides) {
    version.array = hy_transient_array(g, hy_code_op(&g->code, node)->type, *shape, false);
    hy_state_of(g, version.array)->boundary = *sides;
    const int added = hy_version_add(g, version);
    hy_outcome outcome = hy_store_outcome(g, added, node);
    outcome.if_loaded = outcome.keeps = true;
    HY_APPEND(g->arena, g->outcomes, outcome);
    return added;
}

// The padded grid.

static int index_along(hy_graph *g, int axis, int64_t shift) {
    int index = hy_index_node(g, axis);
    return shift ? hy_code_apply(&g->code, HY_OP_ADD, index,
                                 hy_code_constant(&g->code, HY_F64, (double)shift), 0)
                 : index;
}

static int64_t margin_of(const hy_graph *g, const hy_shape *shape, int axis) {
    return (shape->length[axis] - g->shape.length[axis]) / 2;
}

// For a cell of the grid `from`, which may be the padded one or the stage's. interp() applies the boundary.
static hy_value read_across(hy_graph *g, hy_span at, int version, const hy_shape *from, hy_offsets by) {
    const hy_shape *shape = &hy_version_array(g, version)->shape;
    hy_element element = {at, version, .interpolates = true};
    for (int axis = 0; axis < g->shape.axes; axis++)
        element.index[axis].node =
            index_along(g, axis, by.cells[axis] + margin_of(g, shape, axis) - margin_of(g, from, axis));
    return hy_gather(g, &element);
}

static int padded_copy(hy_graph *g, hy_span at, int version, const hy_shape *padded,
                       const hy_boundaries *sides) {
    const hy_version original = g->versions.at[version];
    if (original.padded && hy_shape_equal(&hy_version_array(g, original.padded)->shape, padded))
        return original.padded;
    const bool is_gone = HY_MAX(g->plain_since, original.phase + 1) > original.until;
    hy_value copy =
        read_across(g, at, is_gone ? hy_version_kept(g, version) : version, padded, (hy_offsets){0});
    const int added =
        store_hidden(g, (hy_version){.phase = HY_MAX(g->plain_since, copy.phase)}, padded, copy.node, sides);
    return g->versions.at[version].padded = added;
}

// What the value reads, if it can be computed on that grid.
typedef enum { CANNOT_PAD, READS_ARRAYS, READS_HANDED_OVER, READS_PADDED } padding;

static padding padding_of(hy_rewrite *r, const hy_shape *padded) {
    hy_graph *g = r->g;
    padding found = READS_ARRAYS;
    HY_EACH (node, r->nodes) {
        const hy_op op = hy_op_to_shift(r, *node);
        if (op.opcode == HY_OP_INDEX || hy_kind_of(op.opcode) >= HY_KIND_SPECIAL) continue;
        if (op.opcode != HY_OP_LOAD) return CANNOT_PAD;
        const handover *inner = handover_of(g, op.id);
        const bool fits = inner ? hy_shape_equal(&inner->padded, padded)
                                : hy_shape_equal(&hy_version_array(g, op.id)->shape, &g->shape) &&
                                      hy_boundaries_of(g, g->versions.at[op.id].array)->fits_stage;
        if (!fits) return CANNOT_PAD;
        if (inner) found = HY_MAX(found, inner->is_padded ? READS_PADDED : READS_HANDED_OVER);
    }
    return found;
}

static int hand_over_padded(hy_rewrite *r, hy_span at, const hy_shape *padded, const hy_boundaries *sides);

static int padded_version(hy_graph *g, hy_span at, int version, const hy_shape *padded,
                          const hy_boundaries *sides) {
    if (!handover_of(g, version)) return padded_copy(g, at, version, padded, sides);
    if (handover_of(g, version)->is_padded) return version;
    const int value = g->versions.at[version].value;
    if (hy_padded_load(g, value)) return hy_code_op(&g->code, hy_padded_load(g, value))->id;
    hy_rewrite r = hy_rewrite_start_shift(g, value);
    return hand_over_padded(&r, at, padded, sides);
}

// Gives the version.
static int hand_over_padded(hy_rewrite *r, hy_span at, const hy_shape *padded, const hy_boundaries *sides) {
    hy_graph *g = r->g;
    hy_rewrite own = {g, r->nodes, r->last};
    int phase = g->plain_since;
    HY_EACH (node, r->nodes) {
        hy_op op = hy_op_to_shift(r, *node);
        int copy;
        if (op.opcode == HY_OP_LOAD) {
            hy_value load = hy_load(g, padded_version(g, at, op.id, padded, sides), &op.access);
            phase = HY_MAX(phase, load.phase);
            copy = load.node;
        } else if (op.opcode == HY_OP_INDEX) {
            copy = index_along(g, op.id, -margin_of(g, padded, op.id));
        } else {
            copy = hy_code_add(&g->code, hy_rewrite_op(&own, *node));
        }
        *hy_rewrite_copy(&own, *node) = copy;
    }
    handover *reads = find_reads(r);
    reads->padded = *padded;
    reads->is_padded = true;
    const int version = store_hidden(g, (hy_version){.phase = phase, .handover = reads}, padded,
                                     hy_rewrite_result(&own), sides);
    const int load = hy_load(g, version, NULL).node;
    *hy_entry_for(g->arena, &g->padded_loads, r->last) = load;
    return version;
}

hy_value hy_read_handed_over(hy_graph *g, hy_span at, int version, hy_offsets by) {
    const handover *reads = handover_of(g, version);
    if (!reads->is_padded && (reads->gathers || g->region.box.axes)) return (hy_value){0};
    hy_reach fixed = {0};
    for (int n = 0; n < 2 * HY_MIN(g->shape.axes, HY_MAX_AXES); n++) {
        const int axis = n / 2, side = n % 2, own = towards(side, by.cells[axis]);
        const int farthest = HY_MAX(own, own + reads->any[axis][side]);
        if (farthest > HY_OFFSET_LIMIT && reads->is_padded)
            hy_reject(&g->b->reader, at, "the offsets add up to %d, past the limit of %d",
                      towards(side, farthest), HY_OFFSET_LIMIT);
        fixed.cells[axis][side] = (int8_t)HY_MAX(0, own + reads->fixed[axis][side]);
        const bool is_there = reads->is_padded || own <= fixed.cells[axis][side] ||
                              hy_side_of_version(g, version, axis, side) == HY_BOUNDARY_PERIODIC;
        if (farthest > HY_OFFSET_LIMIT || !is_there) return (hy_value){0};
    }
    const hy_access access = hy_access_at(g, by);
    hy_value value = hy_load(g, version, &access);
    if (reads->is_padded) {
        const int load = value.node;
        value = read_across(g, at, version, &g->shape, by);
        *hy_entry_for(g->arena, &g->padded_loads, value.node) = load;
    }
    value.fixed = fixed;
    return value;
}

static int hand_over_within(hy_rewrite *r, hy_offsets by, const hy_shape *padded, const hy_boundaries *sides,
                            hy_value *shifted) {
    hy_graph *g = r->g;
    const int phase = phase_to_hand_over(r);
    if (phase < 0) return 0;
    if (!hy_handed_over(g, r->last)) {
        handover *reads = find_reads(r);
        reads->padded = *padded;
        const int version = store_hidden(g, (hy_version){.phase = phase, .value = r->last, .handover = reads},
                                         &g->shape, r->last, sides);
        *hy_entry_for(g->arena, &g->handed_over, r->last) = version;
    }
    const hy_access access = hy_access_at(g, by);
    hy_value load = hy_load(g, hy_handed_over(g, r->last), &access);
    shifted->phase = HY_MAX(shifted->phase, load.phase);
    return load.node;
}

int hy_hand_over(hy_rewrite *r, hy_span at, hy_offsets by, hy_value *shifted) {
    hy_graph *g = r->g;
    const int cost = cost_of(r);
    if (cost <= WORTH_HANDING_OVER || hy_code_op(&g->code, r->last)->type >= HY_ARRAY_TYPES ||
        !g->sequential || g->over_streams || g->scan.given || g->region.box.axes || shifted->counter ||
        g->has_transforms)
        return 0;
    hy_boundaries sides = {g->shape.axes, .fits_stage = true};
    hy_shape padded = g->shape;
    bool is_within = true;
    for (int axis = 0; axis < HY_MIN(g->shape.axes, HY_MAX_AXES); axis++) {
        const bool repeats = repeats_along(r, axis);
        if (llabs(by.cells[axis]) > HY_OFFSET_LIMIT) return 0;
        is_within &= repeats || llabs(by.cells[axis]) <= shifted->fixed.cells[axis][by.cells[axis] > 0];
        if (repeats) sides.modes[axis][HY_LOW] = sides.modes[axis][HY_HIGH] = HY_BOUNDARY_PERIODIC;
        padded.length[axis] += repeats ? 0 : 2 * HY_OFFSET_LIMIT;
    }
    const padding way = padding_of(r, &padded);
    if (is_within && way != READS_PADDED)
        return hand_over_within(r, by, way ? &padded : &(hy_shape){0}, &sides, shifted);
    if (!way || (way == READS_ARRAYS && cost <= WORTH_PADDING)) return 0;
    hy_value read = hy_read_handed_over(g, at, hand_over_padded(r, at, &padded, &sides), by);
    shifted->phase = HY_MAX(shifted->phase, read.phase);
    return read.node;
}
