#include "lower/graph/split.h"

#include "lower/graph/extract.h"
#include "lower/graph/images.h"
#include "lower/graph/operands.h"
#include "lower/graph/regions.h"
#include "lower/graph/versions.h"

#include <string.h>

typedef struct {
    int from, until; // the first and last phase in which all that it loads is in memory
    bool uniform;    // the same in every cell
    bool in_loop;
} lifetime;

typedef struct {
    hy_graph *g;
    int nodes;
    lifetime *life;
    hy_ints loaded; // by version
    HY_LIST(hy_outcome) outcomes;
    // Of the sweep being made:
    int phase;
    hy_assembly assembly;
    hy_sweep *sweep;
    int *copy; // as in extract.h
} splitter;

static void find_lifetimes(splitter *s) {
    int loops = 0;
    s->life[0] = (lifetime){0, HY_FOREVER, true};
    for (int n = 1; n < s->nodes; n++) {
        const hy_op *op = hy_code_op(&s->g->code, n);
        bool loop_part = hy_kind_of(op->opcode) == HY_KIND_LOOP,
             by_cell = hy_kind_of(op->opcode) == HY_KIND_CELL;
        lifetime life = {0, HY_FOREVER, !loop_part && !by_cell, loop_part};
        for (int k = 0; k < 3; k++) {
            const lifetime *in = &s->life[op->operand[k]];
            life = (lifetime){HY_MAX(life.from, in->from), HY_MIN(life.until, in->until),
                              life.uniform && in->uniform, life.in_loop || in->in_loop};
        }
        if (op->opcode == HY_OP_LOAD || op->opcode == HY_OP_GATHER) {
            life.from = HY_MAX(life.from, hy_load_phase(s->g, op));
            life.until = HY_MIN(life.until, s->g->versions.at[op->id].until);
        }
        loops += (op->opcode == HY_OP_LOOP) - (op->opcode == HY_OP_END);
        if (op->opcode == HY_OP_FINAL) life.in_loop = loops > 0;
        s->life[n] = life;
    }
}

static int *loaded(splitter *s, int version) { return hy_entry_for(s->g->arena, &s->loaded, version); }

// A gradient knows interp() by its tests and weights, so those are made again from the position.
static bool stays_with_position(const hy_graph *g, const hy_op *op) {
    const hy_op *first = hy_code_op(&g->code, op->operand[0]);
    return g->is_differentiated && (op->opcode == HY_OP_NOT_EQUAL || op->opcode == HY_OP_AND ||
                                    (op->opcode == HY_OP_SUBTRACT && first->opcode == HY_OP_CONSTANT));
}

// A place means nothing outside its sweep.
static bool is_carried(const splitter *s, int node) {
    const lifetime *life = &s->life[node];
    return life->until < s->phase && life->from <= life->until && !life->in_loop &&
           hy_code_op(&s->g->code, node)->opcode != HY_OP_PLACE &&
           !stays_with_position(s->g, hy_code_op(&s->g->code, node));
}

// The version in which an earlier phase has left the node for its neighbours, or 0.
static int handed_over(const splitter *s, int node) {
    const hy_graph *g = s->g;
    int version = hy_handed_over(g, node);
    return version && g->versions.at[version].phase < s->phase && hy_shape_equal(&s->sweep->shape, &g->shape)
               ? version
               : 0;
}

// The node that a load stands for, if this same sweep computes it.
static int forwarded(const splitter *s, const hy_op *op) {
    if (op->opcode != HY_OP_LOAD || hy_access_is_shifted(&op->access)) return 0;
    const hy_version *version = &s->g->versions.at[op->id];
    return version->phase == s->phase ? version->value : 0;
}

static int copy_wave_number(splitter *s, int version, const hy_access *access) {
    const hy_array *array = hy_version_array(s->g, version);
    const hy_shape *shape = &s->sweep->shape;
    hy_code *code = &s->sweep->code;
    const hy_band band = array->spectrum->from_last[array->shape.axes - 1 - array->values_axis].band;
    if (hy_band_count(band) == 1) return hy_code_constant(code, HY_F64, 0);
    const int axis = shape->axes + access->index[array->values_axis].axis,
              offset = (int)access->index[array->values_axis].offset;
    const int index =
        offset ? hy_shifted_index(code, shape, axis, offset,
                                  hy_side_of(s->g, s->g->versions.at[version].array, axis, offset > 0))
               : hy_code_add(code, (hy_op){HY_OP_INDEX, HY_F64, .id = axis, .whole_below = HY_CELL_LIMIT});
    if (!band.high) return index;
    const int is_low =
                  hy_code_apply(code, HY_OP_LESS, index, hy_code_constant(code, HY_F64, (double)band.low), 0),
              negative = hy_code_apply(code, HY_OP_SUBTRACT, index,
                                       hy_code_constant(code, HY_F64, (double)hy_band_count(band)), 0);
    return hy_code_apply(code, HY_OP_SELECT, is_low, index, negative);
}

static int copy_load(splitter *s, int version, hy_access access) {
    if (hy_numbers_waves(hy_version_array(s->g, version))) return copy_wave_number(s, version, &access);
    *loaded(s, version) = true;
    return hy_assemble_load(&s->assembly, s->g->versions.at[version].array, access);
}

static int copy_own_cell(splitter *s, int version) {
    return copy_load(s, version, hy_access_own(s->sweep->shape.axes));
}

// One for the cells of this sweep.
static int carrier_for(splitter *s, int node) {
    hy_graph *g = s->g;
    const hy_sweep *sweep = s->sweep;
    hy_shape shape = sweep->shape;
    while (g->carriers.count <= node) HY_APPEND(g->arena, g->carriers, NULL);
    for (const hy_carrier *carrier = g->carriers.at[node]; carrier; carrier = carrier->next)
        if (hy_shape_equal(&hy_version_array(g, carrier->version)->shape, &shape) &&
            hy_region_equal(&carrier->region, &sweep->region))
            return carrier->version;
    hy_type type = hy_types[hy_code_op(&g->code, node)->type].stored_as;
    int array = hy_transient_array(g, type, shape, g->over_streams);
    hy_carrier *carrier = HY_NEW(g->arena, hy_carrier, 1);
    *carrier = (hy_carrier){hy_version_add(g, (hy_version){array, s->life[node].until}), sweep->region,
                            g->carriers.at[node]};
    g->carriers.at[node] = carrier;
    return carrier->version;
}

static int copy_carried(splitter *s, int node) {
    int version = carrier_for(s, node);
    if (!*loaded(s, version)) {
        hy_outcome outcome = hy_store_outcome(s->g, version, node);
        outcome.region = s->sweep->region;
        outcome.keeps = true;
        HY_APPEND(s->g->arena, s->outcomes, outcome);
    }
    return hy_code_cast(&s->sweep->code, copy_own_cell(s, version), hy_code_op(&s->g->code, node)->type);
}

static int copy_indexing(splitter *s, hy_op op) {
    const hy_version *version = &s->g->versions.at[op.id];
    // interp() applies the boundaries to its shifted positions.
    if (op.opcode == HY_OP_GATHER && hy_code_op(&s->g->code, op.operand[0])->subscript.interpolates)
        op.access = (hy_access){0};
    for (int k = 0; k < HY_COUNT(op.operand); k++) op.operand[k] = op.operand[k] ? s->copy[op.operand[k]] : 0;
    if (op.opcode == HY_OP_CHECK) return hy_assemble_check(&s->assembly, op, version->array);
    // No sweep gathers from a version of its own phase.
    if (op.opcode == HY_OP_PLACE)
        return hy_assemble_place(&s->assembly, op, version->array,
                                 version->phase == s->phase ? HY_SCATTERED : HY_GATHERED);
    *loaded(s, op.id) = true;
    return hy_assemble_gather(&s->assembly, op, version->array);
}

static int copy_forwarded(splitter *s, const hy_op *load) {
    const hy_array *array = hy_version_array(s->g, load->id);
    if (!hy_shape_equal(&array->shape, &s->sweep->shape))
        hy_reject(&s->g->b->reader, s->g->at,
                  "'%s' is assigned more than once here, and in between a value of the shape %s is made from "
                  "it; split the stage",
                  array->name, hy_shape_spell(&s->sweep->shape).text);
    return s->copy[forwarded(s, load)];
}

// Cells that a fixed side skips read meaningless values, on which a loop might never end.
// So they leave it at once.
static int copy_while(splitter *s, const hy_op *op) {
    hy_code *code = &s->sweep->code;
    int going = hy_code_apply(code, HY_OP_AND, hy_code_inside(code, op->margin), s->copy[op->operand[0]], 0);
    return hy_code_apply(code, HY_OP_WHILE, going, s->copy[op->operand[1]], 0);
}

static int copy_node(splitter *s, int node) {
    hy_op op = *hy_code_op(&s->g->code, node);
    if (handed_over(s, node)) return copy_own_cell(s, handed_over(s, node));
    if (is_carried(s, node)) return copy_carried(s, node);
    if (forwarded(s, &op)) return copy_forwarded(s, &op);
    if (op.opcode == HY_OP_WHILE) return copy_while(s, &op);
    if (op.opcode == HY_OP_LOAD) return copy_load(s, op.id, op.access);
    if (op.opcode == HY_OP_INDEX && hy_access_is_shifted(&op.access))
        return hy_assemble_index(&s->assembly, op);
    if (op.opcode == HY_OP_CHECK || op.opcode == HY_OP_PLACE || op.opcode == HY_OP_GATHER)
        return copy_indexing(s, op);
    if (op.opcode == HY_OP_FIT)
        return hy_assemble_fit(
            &s->assembly,
            (hy_op){HY_OP_FIT, op.type, {s->copy[op.operand[0]], s->copy[op.operand[1]]}, .id = op.id});
    if (!s->life[node].uniform || hy_op_is_known(&op))
        return hy_copy_op(&s->sweep->code, op, s->copy, &s->sweep->shape);
    return hy_code_add(&s->sweep->code, (hy_op){HY_OP_SCALAR, op.type,
                                                .id = HY_APPEND(s->g->arena, s->assembly.arguments, node),
                                                .whole_below = op.whole_below});
}

// Copies into the sweep every node that is marked as needed, and all that those need.
static void copy_needed(splitter *s) {
    hy_graph *g = s->g;
    for (int n = s->nodes - 1; n > 0; n--) {
        if (!s->copy[n] || s->life[n].uniform || is_carried(s, n) || handed_over(s, n)) continue;
        hy_mark_operands(hy_code_op(&g->code, n), s->copy);
        s->copy[forwarded(s, hy_code_op(&g->code, n))] = 1;
    }
    // A loop's nodes are held back until its first result. So a node that does not depend on the loop is
    // copied before it, and is still in scope after its end.
    for (int n = 1, waiting = 1; n < s->nodes; n++) {
        if (s->life[n].in_loop) continue;
        for (; hy_code_op(&g->code, n)->opcode == HY_OP_FINAL && waiting < n; waiting++)
            if (s->life[waiting].in_loop && s->copy[waiting]) s->copy[waiting] = copy_node(s, waiting);
        if (s->copy[n]) s->copy[n] = copy_node(s, n);
    }
}

// A region is stored in place. If its cells read each other, they go to a hidden array, and are then copied.
static void add_store(splitter *s, const hy_outcome *outcome, hy_routine *afterwards) {
    hy_graph *g = s->g;
    int array = g->versions.at[outcome->version].array;
    if (!outcome->region.box.axes || !hy_region_reads_own_stores(s->sweep, array)) {
        hy_assemble_store(&s->assembly, array, s->copy[outcome->value]);
        return;
    }
    int between = hy_transient_array(g, hy_version_array(g, outcome->version)->type, outcome->shape, false);
    hy_assemble_store(&s->assembly, between, s->copy[outcome->value]);
    hy_assembly copying = hy_assembly_start(g, outcome);
    hy_assemble_store(&copying, array,
                      hy_assemble_load(&copying, between, hy_access_own(outcome->shape.axes)));
    hy_assembly_finish(&copying);
    hy_action action = {HY_ACTION_SWEEP};
    HY_APPEND(g->arena, action.sweeps, copying.sweep);
    HY_APPEND(g->arena, *afterwards, action);
}

static void add_scatter(splitter *s, const hy_outcome *outcome, bool alone) {
    hy_sweep *sweep = s->sweep;
    int operand =
        hy_indexed_operand_for(&s->assembly, s->g->versions.at[outcome->version].array, HY_SCATTERED);
    if (sweep->scatter == HY_SCATTER_SUM && alone && s->life[outcome->value].uniform)
        sweep->scatter = HY_SCATTER_COUNT;
    if (hy_type_is_whole(hy_version_array(s->g, outcome->version)->type)) hy_fault_words(&s->assembly);
    hy_code_add(&sweep->code,
                (hy_op){HY_OP_SCATTER,
                        hy_version_array(s->g, outcome->version)->type,
                        {s->copy[outcome->value], s->copy[outcome->place], s->copy[outcome->mask]},
                        .id = operand,
                        {.bits = (uint64_t)sweep->operands.at[operand].footprint}});
}

static void add_fold(splitter *s, const hy_outcome *outcome, hy_routine *afterwards) {
    hy_graph *g = s->g;
    hy_sweep *sweep = s->sweep;
    int array = g->versions.at[outcome->version].array;
    hy_fold fold = outcome->fold;
    const hy_op *mask = hy_code_op(&sweep->code, s->copy[outcome->mask]);
    fold.masked = mask->opcode != HY_OP_CONSTANT || mask->value.f64 == 0;
    fold.result = outcome->reduced_axes ? array : outcome->slot;
    if (outcome->streams && outcome->reduced_axes && !(outcome->reduced_axes & 1) && !outcome->by.groups) {
        // Each task has results of its own. They are written as a stream, and then collected into the field.
        fold.result = hy_hidden_array(g, HY_F64, hy_version_array(g, outcome->version)->shape, true);
        HY_APPEND(g->arena, *afterwards,
                  (hy_action){HY_ACTION_COLLECT, .array = fold.result, .target = array});
    }
    int id = HY_APPEND(g->arena, sweep->folds, fold);
    hy_code_add(&sweep->code, (hy_op){HY_OP_FOLD,
                                      fold.type,
                                      {s->copy[outcome->value], s->copy[outcome->mask],
                                       outcome->place ? s->copy[outcome->place] : 0},
                                      .id = id});
}

static bool is_counted_in_passing(const hy_outcome *outcome) {
    return outcome->selection && outcome->streams && hy_lines_are_long(&outcome->selection->lines);
}

// Sums that share a total lie near one another, and the first takes room in the sweep for all of them.
static bool has_room(const splitter *s, const hy_ints *waiting, int n, const hy_ints *taken, int *folds) {
    const int total = s->outcomes.at[waiting->at[n]].fold.total;
    if (!total) return ++*folds <= HY_FOLDS_PER_SWEEP;
    HY_EACH (other, *taken)
        if (s->outcomes.at[*other].fold.total == total) return true;
    int members = 0;
    for (int other = n; other < HY_MIN(waiting->count, n + 4 * HY_FOLDS_PER_SWEEP); other++)
        members += s->outcomes.at[waiting->at[other]].fold.total == total;
    return (*folds += members) <= HY_FOLDS_PER_SWEEP;
}

// Makes one sweep of the first `waiting` outcome and all that can join it, and takes them off the list.
static void make_sweep(splitter *s, hy_ints *waiting, hy_routine *actions) {
    hy_graph *g = s->g;
    hy_outcome first = s->outcomes.at[waiting->at[0]];
    s->assembly = hy_assembly_start(g, &first);
    s->sweep = s->assembly.sweep;
    memset(s->copy, 0, (size_t)s->nodes * sizeof *s->copy);

    hy_ints taken = {0};
    int left = 0, folds = 0;
    for (int n = 0; n < waiting->count; n++) {
        const hy_outcome *outcome = &s->outcomes.at[waiting->at[n]];
        bool shares = hy_outcomes_cover_same_cells(&first, outcome) && outcome->streams == first.streams;
        // Among reductions, what feeds a stream's transform is repeated for each pass that needs it.
        shares &= !first.streams || g->over_streams || outcome->feeds == first.feeds;
        if (shares && (outcome->kind != HY_OUTCOME_FOLD || has_room(s, waiting, n, &taken, &folds))) {
            s->copy[outcome->value] = s->copy[outcome->mask] = s->copy[outcome->place] = 1;
            HY_APPEND(g->arena, taken, waiting->at[n]);
        } else {
            waiting->at[left++] = waiting->at[n];
        }
    }
    waiting->count = left;
    copy_needed(s);
    hy_count_work(g->b, g->at, HY_WORK_PER_ITEM * (s->nodes + left));

    hy_action action = {first.streams ? HY_ACTION_PIPELINE : HY_ACTION_SWEEP};
    if (is_counted_in_passing(&first)) action.selection = first.selection;
    HY_APPEND(g->arena, action.sweeps, s->sweep);
    HY_APPEND(g->arena, *actions, action);
    HY_EACH (n, taken) {
        const hy_outcome *outcome = &s->outcomes.at[*n];
        if (outcome->kind == HY_OUTCOME_STORE) add_store(s, outcome, actions);
        if (outcome->kind == HY_OUTCOME_SCATTER) add_scatter(s, outcome, taken.count == 1);
        if (outcome->kind == HY_OUTCOME_FOLD) add_fold(s, outcome, actions);
    }
    hy_assembly_finish(&s->assembly);
}

static bool is_wanted(splitter *s, const hy_outcome *outcome) {
    if (outcome->kind != HY_OUTCOME_STORE)
        return outcome->kind == HY_OUTCOME_FOLD || outcome->kind == HY_OUTCOME_SCATTER;
    if (outcome->if_loaded) return *loaded(s, outcome->version);
    return s->g->versions.at[outcome->version].until > outcome->phase;
}

// Copies that cannot join the sweep which destroys their values must come before it.
static hy_ints outcomes_in_order(splitter *s) {
    hy_arena *arena = s->g->arena;
    hy_ints wanted = {0}, ordered = {0};
    const hy_outcome *destroyer = NULL;
    for (int n = 0; n < s->outcomes.count; n++) {
        const hy_outcome *outcome = &s->outcomes.at[n];
        if (outcome->phase != s->phase || !is_wanted(s, outcome)) continue;
        HY_APPEND(arena, wanted, n);
        if (!destroyer && !outcome->keeps) destroyer = outcome;
    }
    for (int late = 0; late < 2; late++)
        HY_EACH (n, wanted) {
            const hy_outcome *outcome = &s->outcomes.at[*n];
            if (late == (!outcome->keeps || (destroyer && hy_outcomes_cover_same_cells(outcome, destroyer))))
                HY_APPEND(arena, ordered, *n);
        }
    return ordered;
}

// Those whose values a later phase or a later transform loads. They ask for their own values in turn.
static hy_routine transforms_of_phase(splitter *s) {
    hy_graph *g = s->g;
    hy_routine actions = {0};
    HY_EACH (own, g->transforms) {
        if (own->phase != s->phase || !(*loaded(s, own->out[0]) || (own->out[1] && *loaded(s, own->out[1]))))
            continue;
        hy_transform_arrays arrays;
        for (int part = 0; part < 2; part++) {
            arrays.in[part] = own->in[part] ? g->versions.at[own->in[part]].array : -1;
            arrays.out[part] = own->out[part] ? g->versions.at[own->out[part]].array : -1;
            if (!own->in[part]) continue;
            *loaded(s, own->in[part]) = true;
            hy_outcome store = hy_store_outcome(g, own->in[part], own->values[part]);
            store.feeds = store.keeps = true;
            if (own->stores) HY_APPEND(g->arena, s->outcomes, store);
        }
        hy_action action = {hy_version_array(g, own->in[0])->is_stream ? HY_ACTION_PIPELINE
                                                                       : HY_ACTION_SWEEP};
        HY_APPEND(g->arena, action.sweeps,
                  hy_transform_sweep(g->b->program, &own->transform, own->axis, arrays, g->arena));
        HY_APPEND(g->arena, actions, action);
    }
    return actions;
}

static hy_routine split_phase(splitter *s) {
    hy_arena *arena = s->g->arena;
    hy_routine actions = {0};
    hy_count_work(s->g->b, s->g->at, HY_WORK_PER_ITEM * s->outcomes.count);
    const hy_routine transforms = transforms_of_phase(s);
    hy_ints waiting = outcomes_in_order(s);
    while (waiting.count) make_sweep(s, &waiting, &actions);
    HY_EACH (action, transforms) HY_APPEND(arena, actions, *action);
    for (int n = 0; n < s->outcomes.count; n++) {
        const hy_outcome *outcome = &s->outcomes.at[n];
        if (outcome->selection && outcome->phase == s->phase && !is_counted_in_passing(outcome))
            HY_APPEND(arena, actions,
                      (hy_action){HY_ACTION_SELECT, .array = outcome->selection->array,
                                  .selection = outcome->selection});
        if (outcome->kind == HY_OUTCOME_FETCH && outcome->phase == s->phase)
            HY_APPEND(arena, actions,
                      (hy_action){HY_ACTION_FETCH, .array = s->g->versions.at[outcome->version].array,
                                  .target = outcome->slot, .cell = outcome->cell});
    }
    return actions;
}

hy_phases hy_split(hy_graph *g) {
    splitter s = {g, g->code.ops.count};
    s.life = HY_NEW(g->arena, lifetime, s.nodes + 1);
    s.copy = HY_NEW(g->arena, int, s.nodes + 1);
    find_lifetimes(&s);
    int last = -1;
    HY_EACH (outcome, g->outcomes) {
        HY_APPEND(g->arena, s.outcomes, *outcome);
        last = HY_MAX(last, outcome->phase);
        if (outcome->kind == HY_OUTCOME_FETCH || outcome->kind == HY_OUTCOME_SELECT)
            *loaded(&s, outcome->version) = true;
    }
    hy_phases phases = {HY_NEW(g->arena, hy_routine, last + 2), last + 2};
    for (s.phase = last; s.phase >= -1; s.phase--) phases.at[s.phase + 1] = split_phase(&s);
    return phases;
}
