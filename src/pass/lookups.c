// Where a rank's reads are few beside the box that they could reach, a sweep of its own stores their places,
// the owners send those cells, and the sweep loads them as it does any other array.
#include "pass/lookups.h"

#include "ir/splice.h"
#include "plan/footprint.h"

// So many cells of a box cost as much as one of a list: to route, and to send once it is routed.
enum { CELLS_PER_ROUTING = 32, CELLS_PER_SENDING = 4 };

typedef struct {
    const hy_pass_context *context;
    const hy_stage *stage; // NULL for an init
    const hy_sweep *sweep;
    bool *listed, *steady; // by operand
    // By operation:
    int *level;           // the listed reads on the longest way to it, itself included
    int *places, *values; // arrays, of a listed read
} plan;

static bool is_listed(const plan *p, const hy_op *op, hy_opcode opcode) {
    return op->opcode == opcode && p->listed[op->id];
}

// Gives 0 if one of them stands in a loop, where it has many places.
static int count_reads(const hy_sweep *sweep, int operand) {
    int reads = 0, loops = 0;
    HY_EACH (op, sweep->code.ops) {
        loops += (op->opcode == HY_OP_LOOP) - (op->opcode == HY_OP_END);
        if (op->opcode != HY_OP_GATHER || op->id != operand) continue;
        if (loops) return 0;
        reads++;
    }
    return reads;
}

static bool *places_in(const hy_sweep *sweep, int operand, hy_arena *arena) {
    bool *places = HY_NEW(arena, bool, sweep->code.ops.count);
    HY_EACH (op, sweep->code.ops)
        if (op->opcode == HY_OP_GATHER && op->id == operand) places[op->operand[0]] = true;
    return places;
}

// Whether its places are the same at every step, of which there are several.
static bool has_steady_places(const plan *p, int operand) {
    if (!p->stage || (p->stage->stepping.steps < 2 && !p->stage->repeated)) return false;
    return hy_values_are_steady(p->context->program, p->stage, p->sweep,
                                places_in(p->sweep, operand, p->context->arena));
}

static bool pays_to_list(const plan *p, int operand, int reads, int ranks) {
    const hy_program *program = p->context->program;
    const hy_sweep *sweep = p->sweep;
    if (!reads || hy_is_worth_replicating(program->arrays.at[sweep->operands.at[operand].array]))
        return false;
    hy_arena scratch = {0};
    hy_word scalars[HY_WORDS_PER_SWEEP];
    hy_code_run(&sweep->arguments, HY_NEW(&scratch, hy_word, program->slot_count), scalars);
    hy_arena_free(&scratch);
    const int64_t rows = hy_divide_up(sweep->shape.length[0], ranks);
    hy_box share = sweep->cells;
    share.along[0].end = HY_MIN(share.along[0].end, share.along[0].first + rows);
    const hy_box box = hy_footprint_of(program, sweep, operand, &share, scalars);
    const double entries = (double)reads * (double)rows * (double)hy_shape_row_cells(&sweep->shape);
    return entries < INT32_MAX && (p->steady[operand] ? CELLS_PER_SENDING : CELLS_PER_ROUTING) * entries <
                                      (double)hy_box_cells(&box);
}

static plan plan_for(const hy_pass_context *context, const hy_stage *stage, const hy_sweep *sweep) {
    hy_arena *arena = context->arena;
    const int operands = sweep->operands.count, ops = sweep->code.ops.count;
    return (plan){context,
                  stage,
                  sweep,
                  HY_NEW(arena, bool, operands),
                  HY_NEW(arena, bool, operands),
                  HY_NEW(arena, int, ops),
                  HY_NEW(arena, int, ops),
                  HY_NEW(arena, int, ops)};
}

static void choose_reads(plan *p, int ranks) {
    const hy_sweep *sweep = p->sweep;
    int words = hy_sweep_words(sweep);
    for (int n = 0; n < sweep->operands.count; n++) {
        const int reads = count_reads(sweep, n);
        p->steady[n] = reads && has_steady_places(p, n);
        p->listed[n] = words + 2 * reads <= HY_WORDS_PER_SWEEP && pays_to_list(p, n, reads, ranks);
        words += 2 * reads * p->listed[n];
    }
}

// Gives the number of levels, which is 0 if nothing is listed.
static int add_arrays(plan *p) {
    const hy_sweep *sweep = p->sweep;
    int levels = 0;
    for (int n = 1; n < sweep->code.ops.count; n++) {
        const hy_op *op = hy_code_op(&sweep->code, n);
        for (int k = 0; k < 3; k++) p->level[n] = HY_MAX(p->level[n], p->level[op->operand[k]]);
        if (!is_listed(p, op, HY_OP_GATHER)) continue;
        p->level[n]++;
        levels = HY_MAX(levels, p->level[n]);
        p->places[n] = hy_add_hidden_field(p->context, p->stage, HY_F64, sweep->shape);
        const hy_array *read = p->context->program->arrays.at[sweep->operands.at[op->id].array];
        p->values[n] = hy_add_hidden_field(p->context, p->stage, read->type, sweep->shape);
    }
    return levels;
}

// Copies the wanted operations and all that they need, but for outcomes. Only the last sweep checks indices.
static void copy_values(const plan *p, const hy_splice *splice, bool *wanted, bool is_last) {
    const hy_code *code = &p->sweep->code;
    for (int n = code->ops.count - 1; n > 0; n--) {
        const hy_op *op = hy_code_op(code, n);
        const bool is_check = op->opcode == HY_OP_CHECK;
        wanted[n] |= is_check && is_last;
        const int operands = is_listed(p, op, HY_OP_GATHER) ? 0 : is_check && !is_last ? 1 : 3;
        for (int k = 0; wanted[n] && k < operands; k++) wanted[op->operand[k]] = true;
    }
    for (int n = 0; n < p->sweep->operands.count && !is_last; n++)
        if (p->listed[n]) hy_splice_flat_places(splice, p->context->program, n);
    for (int n = 1; n < code->ops.count; n++) {
        const hy_op *op = hy_code_op(code, n);
        if (!wanted[n] || splice->copies[n] || hy_kind_of(op->opcode) == HY_KIND_OUTCOME) continue;
        if (is_listed(p, op, HY_OP_GATHER))
            splice->copies[n] = hy_sweep_add_own_cell(splice->to, p->context->program, p->values[n], 0);
        else if (is_listed(p, op, HY_OP_PLACE))
            splice->copies[n] = splice->copies[op->operand[1]];
        else if (op->opcode == HY_OP_CHECK && !is_last)
            splice->copies[n] = splice->copies[op->operand[0]];
        else
            hy_splice_op(splice, n);
    }
}

static void add_lookups(const plan *p, hy_sweep *sweep, int level) {
    hy_arena *arena = p->context->arena;
    for (int operand = 0; operand < p->sweep->operands.count; operand++) {
        hy_lookup lookup = {p->sweep->operands.at[operand].array, p->steady[operand]};
        for (int n = 1; n < p->sweep->code.ops.count; n++) {
            const hy_op *op = hy_code_op(&p->sweep->code, n);
            if (!is_listed(p, op, HY_OP_GATHER) || op->id != operand || p->level[n] != level) continue;
            HY_APPEND(arena, lookup.places, p->places[n]);
            HY_APPEND(arena, lookup.values, p->values[n]);
        }
        if (lookup.places.count) HY_APPEND(arena, sweep->lookups, lookup);
    }
}

static hy_sweep *store_places(const plan *p, int level) {
    const hy_code *code = &p->sweep->code;
    hy_sweep *sweep = hy_sweep_like(p->sweep, p->context->arena);
    sweep->kind = sweep->kind == HY_SWEEP_REGION ? HY_SWEEP_REGION : HY_SWEEP_PLAIN;
    sweep->reduced_axes = 0;
    sweep->scatter = HY_SCATTER_NONE;
    sweep->is_cached = true;
    const hy_splice splice = hy_splice_from(sweep, p->sweep);
    bool *wanted = HY_NEW(p->context->arena, bool, code->ops.count);
    for (int n = 1; n < code->ops.count; n++)
        if (is_listed(p, hy_code_op(code, n), HY_OP_GATHER) && p->level[n] == level)
            wanted[hy_code_op(code, n)->operand[0]] = true;
    copy_values(p, &splice, wanted, false);
    const int one = hy_sweep_add_number(sweep, 1);
    for (int n = 1; n < code->ops.count; n++) {
        if (!is_listed(p, hy_code_op(code, n), HY_OP_GATHER) || p->level[n] != level) continue;
        const int number =
            hy_sweep_apply(sweep, HY_OP_ADD, splice.copies[hy_code_op(code, n)->operand[0]], one);
        hy_sweep_add_own_cell(sweep, p->context->program, p->places[n], number);
    }
    add_lookups(p, sweep, level - 1);
    return sweep;
}

static hy_sweep *load_values(const plan *p, int levels) {
    const hy_code *code = &p->sweep->code;
    const hy_splice splice = hy_splice_from(hy_sweep_like(p->sweep, p->context->arena), p->sweep);
    bool *wanted = HY_NEW(p->context->arena, bool, code->ops.count);
    for (int n = 1; n < code->ops.count; n++)
        wanted[n] = hy_kind_of(hy_code_op(code, n)->opcode) == HY_KIND_OUTCOME ||
                    hy_kind_of(hy_code_op(code, n)->opcode) == HY_KIND_LOOP;
    copy_values(p, &splice, wanted, true);
    hy_splice_ops(&splice, NULL, true);
    add_lookups(p, splice.to, levels);
    return splice.to;
}

static bool is_accepted(const hy_action *action) {
    const hy_sweep *sweep = action->kind == HY_ACTION_SWEEP ? action->sweeps.at[0] : NULL;
    if (!sweep || !hy_code_uses(&sweep->code, HY_OP_GATHER)) return false;
    return sweep->kind == HY_SWEEP_PLAIN || sweep->kind == HY_SWEEP_REGION ||
           (sweep->kind == HY_SWEEP_AXIS && !sweep->by.groups) ||
           (sweep->kind == HY_SWEEP_SCATTER && !sweep->on_owners);
}

static void list_reads(const hy_pass_context *context, const hy_stage *stage, hy_routine *routine,
                       int ranks) {
    hy_arena *arena = context->arena;
    hy_routine rewritten = {0};
    HY_EACH (action, *routine) {
        plan p = {context, stage};
        int levels = 0;
        if (is_accepted(action)) {
            p = plan_for(context, stage, action->sweeps.at[0]);
            choose_reads(&p, ranks);
            levels = add_arrays(&p);
        }
        for (int level = 1; level <= levels; level++)
            HY_APPEND(arena, rewritten, hy_action_of(store_places(&p, level)));
        HY_APPEND(arena, rewritten, levels ? hy_action_of(load_values(&p, levels)) : *action);
    }
    *routine = rewritten;
}

bool hy_can_sample(const hy_pass_context *context, const hy_stage *stage, const hy_sweep *sweep,
                   const bool *sampled, int64_t most) {
    int reads = 0;
    for (int n = 0; n < sweep->operands.count; n++) {
        if (!sampled[sweep->operands.at[n].array]) continue;
        if (!count_reads(sweep, n) || !has_steady_places(&(plan){context, stage, sweep}, n)) return false;
        reads += count_reads(sweep, n);
    }
    return (double)reads * (double)hy_shape_cells(&sweep->shape) <= (double)most &&
           hy_sweep_words(sweep) + 2 * reads <= HY_WORDS_PER_SWEEP;
}

hy_sampling hy_sampling_of(const hy_pass_context *context, const hy_stage *stage, const hy_sweep *sweep,
                           const bool *sampled) {
    plan p = plan_for(context, stage, sweep);
    for (int n = 0; n < sweep->operands.count; n++)
        p.listed[n] = p.steady[n] = sampled[sweep->operands.at[n].array];
    const hy_sweep *listing = add_arrays(&p) ? store_places(&p, 1) : NULL;
    return (hy_sampling){listing, load_values(&p, 1)};
}

void hy_gather_by_lookup(const hy_pass_context *context) { hy_each_shared_routine(context, list_reads); }
