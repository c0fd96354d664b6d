#include "runner/liveness.h"

#include "ir/effects.h"
#include "ir/gradient.h"

#include <string.h>

// Of an array: the cells that the stages that have run all skip, as under a `fixed` boundary.
typedef struct {
    hy_reach skipped;
    bool differs;
} rim;

typedef struct {
    const hy_program *program;
    hy_arena *arena;
    hy_livenesses found;
    rim *rims;
    bool *seen;   // by stage
    bool is_past; // the stages at hand have run
} walk;

// The margin within which the sweep assigns the array, if it reads that only to keep the other cells.
static const hy_reach *margin_of_store(const hy_sweep *sweep, int array) {
    const hy_code *code = &sweep->code;
    const hy_reach *margin = NULL;
    int reads = 0;
    HY_EACH (op, code->ops) {
        reads += op->opcode == HY_OP_GATHER && sweep->operands.at[op->id].array == array;
        for (int k = 0; k < HY_COUNT(op->operand); k++) {
            const hy_op *operand = hy_code_op(code, op->operand[k]);
            reads += operand->opcode == HY_OP_LOAD && sweep->operands.at[operand->id].array == array;
        }
        if (op->opcode != HY_OP_STORE || sweep->operands.at[op->id].array != array) continue;
        const hy_op *choice = hy_code_op(code, op->operand[0]),
                    *inside = hy_code_op(code, choice->operand[0]),
                    *kept = hy_code_op(code, choice->operand[2]);
        if (choice->opcode == HY_OP_SELECT && inside->opcode == HY_OP_INSIDE && kept->opcode == HY_OP_LOAD &&
            kept->id == op->id && !hy_access_is_shifted(&kept->access))
            margin = &inside->margin;
    }
    return reads == 1 && sweep->kind == HY_SWEEP_PLAIN ? margin : NULL;
}

static void follow(const walk *w, hy_liveness *value, bool reads, bool writes) {
    if (w->is_past) value->is_written |= writes;
    if (w->is_past || value->is_read || value->is_replaced) return;
    value->is_read = reads;
    value->is_replaced = writes && !reads;
}

static void follow_array(const walk *w, const hy_effect *effect, const hy_sweep *sweep) {
    hy_liveness *value = &w->found.arrays[effect->id];
    rim *own = &w->rims[effect->id];
    const hy_reach *margin = sweep && effect->writes ? margin_of_store(sweep, effect->id) : NULL;
    if (w->is_past && effect->writes && margin && !value->is_written) own->skipped = *margin;
    const bool keeps_rim = margin && !memcmp(margin, &own->skipped, sizeof *margin);
    if (w->is_past && effect->writes) own->differs |= !keeps_rim;
    if (!w->is_past && !value->is_read && !value->is_replaced) value->is_scratch = keeps_rim && !own->differs;
    follow(w, value, effect->reads_first || (sweep && sweep->kind == HY_SWEEP_REGION), effect->writes);
}

static void follow_routine(const walk *w, const hy_routine *routine) {
    HY_EACH (action, *routine) {
        const hy_effects effects = hy_effects_of_routine(&(hy_routine){action, 1}, w->arena);
        HY_EACH (effect, effects.arrays)
            follow_array(w, effect, action->kind == HY_ACTION_SWEEP ? action->sweeps.at[0] : NULL);
        HY_EACH (effect, effects.slots)
            follow(w, &w->found.slots[effect->id], effect->reads_first, effect->writes);
    }
}

static void follow_stage(const walk *w, const hy_stage *stage);

// What tasks assign ends with them, unless it is summed.
static void follow_farm(const walk *w, const hy_stage *farm) {
    const hy_program *program = w->program;
    walk task = {program,
                 w->arena,
                 {HY_NEW(w->arena, hy_liveness, program->arrays.count),
                  HY_NEW(w->arena, hy_liveness, program->slot_count)},
                 w->rims,
                 HY_NEW(w->arena, bool, program->stages.count)};
    HY_EACH (id, farm->stages) follow_stage(&task, program->stages.at[*id]);
    HY_EACH (item, farm->farm.items)
        follow(&task, item->array >= 0 ? &task.found.arrays[item->array] : &task.found.slots[item->slot],
               true, false);
    for (int n = 0; n < program->arrays.count; n++)
        follow(w, &w->found.arrays[n], task.found.arrays[n].is_read, false);
    for (int n = 0; n < program->slot_count; n++)
        follow(w, &w->found.slots[n], task.found.slots[n].is_read, false);
    HY_EACH (item, farm->farm.items) {
        if (item->summed && item->array >= 0) follow_array(w, &(hy_effect){item->array, .writes = 1}, NULL);
        if (item->summed && item->array < 0) follow(w, &w->found.slots[item->slot], false, true);
    }
}

// Its derivatives start from zero, whatever their memory holds.
static void start_derivatives(const walk *w, const hy_gradient *gradient) {
    HY_EACH (id, gradient->derivative_arrays) follow_array(w, &(hy_effect){*id, .writes = 1}, NULL);
    HY_EACH (slot, gradient->derivative_slots) follow(w, &w->found.slots[*slot], false, true);
}

static void follow_stage(const walk *w, const hy_stage *stage) {
    if (stage->kind == HY_STAGE_FARM) {
        follow_farm(w, stage);
        return;
    }
    if (stage->gradient) start_derivatives(w, stage->gradient);
    follow_routine(w, &stage->stepping.before);
    if (!hy_stage_takes_steps(stage) || stage->stepping.steps) {
        follow_routine(w, &stage->body);
        HY_EACH (id, stage->stages) {
            if (w->seen[*id]) continue;
            w->seen[*id] = true;
            follow_stage(w, w->program->stages.at[*id]);
        }
    }
    follow_routine(w, &stage->stepping.monitor);
    HY_EACH (op, stage->stepping.until.ops)
        if (op->opcode == HY_OP_SCALAR) follow(w, &w->found.slots[op->id], true, false);
}

// Snapshots begin with the fields as they are.
static void follow_order(walk *w, int first, int end, bool is_past) {
    w->is_past = is_past;
    w->seen = HY_NEW(w->arena, bool, w->program->stages.count);
    for (int position = first; position < end; position++) {
        const hy_stage *stage = w->program->stages.at[w->program->order.at[position]];
        for (int n = 0; stage->stepping.snapshot_every && n < stage->stepping.snapshots.count; n++)
            follow(w, &w->found.arrays[stage->stepping.snapshots.at[n]], true, false);
        follow_stage(w, stage);
    }
}

hy_livenesses hy_liveness_at(const hy_program *program, int position, bool has_begun, hy_arena *arena) {
    walk w = {
        program,
        arena,
        {HY_NEW(arena, hy_liveness, program->arrays.count), HY_NEW(arena, hy_liveness, program->slot_count)},
        HY_NEW(arena, rim, program->arrays.count)};
    follow_order(&w, 0, position + has_begun, true);
    follow_order(&w, position, program->order.count, false);
    return w.found;
}
