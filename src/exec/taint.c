#include "exec/taint.h"

#include "ir/transform.h"

#include <stdlib.h>

typedef struct {
    const hy_program *program;
    hy_taint *arrays, *slots;
    hy_taint own; // of all that the routine under way stores
    bool grew;
} flow;

static hy_taint taint_of(double value) {
    return isnan(value) ? HY_TAINT_NAN : isinf(value) ? HY_TAINT_NONFINITE : 0;
}

static void add(flow *f, hy_taint *to, hy_taint more) {
    f->grew |= (more & ~*to) != 0;
    *to |= more;
}

static void store(flow *f, hy_taint *to, hy_taint value) { add(f, to, value | f->own | HY_TAINT_CHANGES); }

// Of a value that a condition or an index picks.
static hy_taint picked(hy_taint value, hy_taint choice) {
    if (!(choice & HY_TAINT_CHANGES)) return value;
    return value | HY_TAINT_CHANGES | (value & HY_TAINT_NONFINITE ? HY_TAINT_LATE : 0);
}

static hy_taint of_constant(const hy_code *code, int value) {
    const hy_op *op = hy_code_op(code, value);
    return hy_op_is_known(op) ? taint_of(op->value.f64) : 0;
}

// isnan(), isinf() and isfinite() do not change with the finite values.
static hy_taint of_comparison(const hy_code *code, const hy_op *op, hy_taint operands) {
    bool tests_finiteness = op->operand[0] == op->operand[1] || of_constant(code, op->operand[1]);
    bool changes = operands & (tests_finiteness ? HY_TAINT_LATE : HY_TAINT_CHANGES);
    return (changes ? HY_TAINT_CHANGES : 0) |
           (operands & (HY_TAINT_NONFINITE | HY_TAINT_MASK) ? HY_TAINT_MASK : 0);
}

// A NaN in a formula counts as made, unless it is put where a mask says: isnan(depth) ? nan : u.
static hy_taint of_select(const hy_code *code, const hy_op *op, const hy_taint *of) {
    hy_taint value = of[op->operand[1]] | of[op->operand[2]];
    if (of[op->operand[0]] & HY_TAINT_MASK)
        value |= of_constant(code, op->operand[1]) | of_constant(code, op->operand[2]);
    return picked(value, of[op->operand[0]]);
}

static hy_taint *array_of(const flow *f, const hy_sweep *sweep, const hy_op *op) {
    return &f->arrays[sweep->operands.at[op->id].array];
}

// The code is a sweep's, or with NULL the host's.
static hy_taint follow_op(const flow *f, const hy_sweep *sweep, const hy_code *code, const hy_op *op,
                          const hy_taint *of, const hy_taint *scalars) {
    const hy_taint a = of[op->operand[0]], all = a | of[op->operand[1]] | of[op->operand[2]];
    if (hy_kind_of(op->opcode) == HY_KIND_COMPARISON) return of_comparison(code, op, all);
    // A loop's assignments are chained, so all that it reads reaches all that it leaves.
    if (hy_kind_of(op->opcode) == HY_KIND_LOOP) return picked(all, all);
    switch (op->opcode) {
    case HY_OP_SCALAR: return scalars[op->id];
    case HY_OP_INSIDE: return HY_TAINT_MASK;
    case HY_OP_SELECT: return of_select(code, op, of);
    case HY_OP_LOAD:
        return *array_of(f, sweep, op) | (hy_access_is_shifted(&op->access) ? taint_of(sweep->outside) : 0);
    case HY_OP_GATHER: return a | picked(*array_of(f, sweep, op) | taint_of(sweep->outside), a);
    default: return all;
    }
}

// Gives the taint of each operation, to free.
static hy_taint *follow_code(const flow *f, const hy_sweep *sweep, const hy_code *code,
                             const hy_taint *scalars) {
    hy_taint *of = hy_allocate((size_t)code->ops.count + 1, sizeof *of);
    for (int n = 1; n < code->ops.count; n++)
        of[n] = follow_op(f, sweep, code, hy_code_op(code, n), of, scalars);
    return of;
}

static void follow_scalars(flow *f, const hy_code *code, hy_taint *outputs) {
    hy_taint *of = follow_code(f, NULL, code, f->slots);
    HY_EACH (op, code->ops) {
        if (op->opcode != HY_OP_STORE) continue;
        if (outputs == f->slots)
            store(f, &outputs[op->id], of[op->operand[0]]);
        else
            outputs[op->id] = of[op->operand[0]];
    }
    free(of);
}

static void follow_sweep(flow *f, const hy_sweep *sweep) {
    hy_taint *arguments = hy_allocate((size_t)sweep->argument_count + 1, sizeof *arguments);
    follow_scalars(f, &sweep->arguments, arguments);
    HY_EACH (lookup, sweep->lookups)
        for (int n = 0; n < lookup->places.count; n++) {
            const hy_taint place = f->arrays[lookup->places.at[n]];
            add(f, &f->arrays[lookup->values.at[n]],
                place | picked(f->arrays[lookup->array] | taint_of(sweep->outside), place));
        }
    hy_taint *of = follow_code(f, sweep, &sweep->code, arguments);
    HY_EACH (op, sweep->code.ops) {
        if (hy_kind_of(op->opcode) != HY_KIND_OUTCOME) continue;
        hy_taint *to =
            op->opcode != HY_OP_FOLD
                ? array_of(f, sweep, op)
                : &(sweep->kind == HY_SWEEP_AXIS ? f->arrays : f->slots)[sweep->folds.at[op->id].result];
        (sweep->is_cached ? add : store)(f, to,
                                         picked(of[op->operand[0]], of[op->operand[1]] | of[op->operand[2]]));
    }
    free(of);
    free(arguments);
}

// A transform spreads a NaN along its line, and makes one of an infinity.
static void follow_transforms(flow *f, const hy_transforms *transforms) {
    for (int n = 0; n <= transforms->count; n++) follow_sweep(f, transforms->formulas[n]);
    for (int n = 0; n < transforms->count; n++)
        HY_EACH (operands, transforms->groups[n].operands)
            for (int pair = 0; pair < 4; pair++) {
                const int in = operands->in[pair / 2], out = operands->out[pair % 2];
                if (in < 0 || out < 0) continue;
                add(f, &f->arrays[transforms->formulas[n + 1]->operands.at[out].array],
                    f->arrays[transforms->formulas[n]->operands.at[in].array]);
            }
}

static void follow_routine(flow *f, const hy_routine *routine) {
    HY_EACH (action, *routine) {
        HY_EACH (sweep, action->sweeps)
            if ((*sweep)->transforms)
                follow_transforms(f, (*sweep)->transforms);
            else
                follow_sweep(f, *sweep);
        if (action->kind == HY_ACTION_SCALARS) follow_scalars(f, &action->code, f->slots);
        if (action->kind == HY_ACTION_FETCH) store(f, &f->slots[action->target], f->arrays[action->array]);
        if (action->kind == HY_ACTION_COLLECT || action->kind == HY_ACTION_SHARE)
            store(f, &f->arrays[action->target], f->arrays[action->array]);
        if (!action->selection) continue;
        HY_EACH (quantile, action->selection->quantiles)
            store(f, &f->arrays[quantile->result], f->arrays[action->selection->array]);
    }
}

// `seen` has a bit for each way in which a stage can be met: under `finite = no`, or not.
static void follow_stage(flow *f, const hy_stage *stage, bool allowed, uint8_t *seen) {
    const hy_stepping *stepping = &stage->stepping;
    allowed |= stepping->allows_nonfinite;
    if (hy_stage_has_stages(stage)) add(f, &f->slots[stage->round_slot], HY_TAINT_CHANGES);
    HY_EACH (id, stage->stages) {
        if (seen[*id] & 1 << allowed) continue;
        seen[*id] |= allowed ? 2 : 1;
        follow_stage(f, f->program->stages.at[*id], allowed, seen);
    }
    f->own = allowed ? HY_TAINT_NONFINITE | HY_TAINT_LATE : 0;
    follow_routine(f, &stepping->before);
    follow_routine(f, &stage->body);
    follow_routine(f, &stepping->monitor);
    HY_EACH (result, stepping->monitored) // it may first be computed at a later step
        if (stepping->monitor_every > 1)
            add(f, &f->slots[result->slot], picked(f->slots[result->slot], HY_TAINT_CHANGES));
}

void hy_taints_spread(const hy_program *program, const hy_stage *stage, hy_taint *taints) {
    hy_taint *slots = taints + program->arrays.count;
    slots[HY_SLOT_STEP] = slots[HY_SLOT_RUNS] = HY_TAINT_CHANGES;
    for (flow f = {program, taints, slots, .grew = true}; f.grew;) {
        uint8_t *seen = hy_allocate((size_t)program->stages.count, sizeof *seen);
        f.grew = false;
        follow_stage(&f, stage, false, seen);
        free(seen);
    }
}
