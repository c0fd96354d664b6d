#include "plan/destinations.h"

// The operand that a store copies as it is, if the sweep replaces that one too; else -1.
static int copied_operand(const hy_program *program, const hy_sweep *sweep, const hy_op *store) {
    const hy_op *value = hy_code_op(&sweep->code, store->operand[0]);
    if (value->opcode != HY_OP_LOAD || value->id == store->id || hy_access_is_shifted(&value->access))
        return -1;
    const hy_operand *source = &sweep->operands.at[value->id];
    return source->written && !program->arrays.at[source->array]->is_stream ? value->id : -1;
}

static bool is_read_by_others(const hy_sweep *sweep, const hy_operand *operand) {
    HY_EACH (other, sweep->operands)
        if (other->array == operand->array && other->indexing == HY_GATHERED) return true;
    return !hy_reach_is_none(&operand->reach);
}

static bool works_in_place(const hy_sweep *sweep) {
    return sweep->region.box.axes || sweep->scan.given || sweep->scatter;
}

const hy_destination *hy_destinations_of(const hy_program *program, const hy_sweep *sweep, hy_arena *arena) {
    int count = sweep->operands.count, *heir = HY_NEW(arena, int, count);
    hy_destination *destinations = HY_NEW(arena, hy_destination, count);
    for (int n = 0; n < count; n++) destinations[n] = (hy_destination){-1, heir[n] = -1};
    const bool in_place = works_in_place(sweep);
    HY_EACH (op, sweep->code.ops) {
        int source = op->opcode == HY_OP_STORE && !in_place ? copied_operand(program, sweep, op) : -1;
        if (source < 0 || heir[source] >= 0) continue;
        heir[source] = op->id;
        destinations[op->id].inherits = source;
    }
    // The last heir's buffer is the one that nothing takes over.
    for (int n = 0; n < count; n++) {
        if (!sweep->operands.at[n].written || destinations[n].inherits >= 0) continue;
        int last = n;
        while (heir[last] >= 0) last = heir[last];
        destinations[n].borrows = last;
        destinations[n].spare = !in_place && is_read_by_others(sweep, &sweep->operands.at[last]);
    }
    return destinations;
}

// Whether the first sweep to write either array replaces all of the original, and leaves the copy alone.
static bool replaces_original(const hy_program *program, const hy_routine *routine, hy_deferred_copy copy,
                              hy_arena *arena) {
    HY_EACH (action, *routine) {
        if (action->kind != HY_ACTION_SWEEP) return false;
        const hy_sweep *sweep = action->sweeps.at[0];
        int original = -1;
        for (int n = 0; n < sweep->operands.count; n++) {
            const hy_operand *operand = &sweep->operands.at[n];
            if (operand->written && operand->array == copy.to) return false;
            if (operand->written && operand->array == copy.from) original = n;
        }
        if (original >= 0)
            return !works_in_place(sweep) &&
                   hy_destinations_of(program, sweep, arena)[original].borrows == original;
    }
    return false;
}

hy_deferred_copies hy_defer_copies(const hy_program *program, const hy_routine *body, const hy_routine *next,
                                   hy_arena *arena) {
    const hy_deferred_copies none = {0};
    if (body->count != 1 || body->at[0].kind != HY_ACTION_SWEEP || works_in_place(body->at[0].sweeps.at[0]))
        return none;
    const hy_sweep *sweep = body->at[0].sweeps.at[0];
    hy_deferred_copies copies = {0};
    HY_EACH (store, sweep->code.ops) {
        if (store->opcode != HY_OP_STORE) continue;
        const hy_op *value = hy_code_op(&sweep->code, store->operand[0]);
        if (value->opcode != HY_OP_LOAD || hy_access_is_shifted(&value->access) ||
            sweep->operands.at[value->id].written)
            return none;
        hy_deferred_copy copy = {sweep->operands.at[value->id].array, sweep->operands.at[store->id].array};
        HY_EACH (earlier, copies)
            if (earlier->from == copy.from) return none;
        if (!hy_shape_equal(&program->arrays.at[copy.from]->shape, &sweep->shape) ||
            !replaces_original(program, next, copy, arena))
            return none;
        HY_APPEND(arena, copies, copy);
    }
    return copies;
}
