#include "exec/sweep/dependencies.h"

hy_dependencies hy_dependencies_of(const hy_sweep *sweep, bool *wanted, hy_arena *arena) {
    hy_dependencies dependencies = {sweep, .changes = -1};
    hy_code_mark_needed(&sweep->code, wanted);
    for (int n = 1; n < sweep->code.ops.count; n++) {
        const hy_op *op = hy_code_op(&sweep->code, n);
        if (wanted[n] && (op->opcode == HY_OP_LOAD || op->opcode == HY_OP_GATHER))
            HY_APPEND(arena, dependencies.arrays, sweep->operands.at[op->id].array);
        if (wanted[n] && (op->opcode == HY_OP_SCALAR || op->opcode == HY_OP_PARAMETER))
            HY_APPEND(arena, dependencies.arguments, op->id);
    }
    if (dependencies.arrays.count && sweep->outside_argument >= 0)
        HY_APPEND(arena, dependencies.arguments, sweep->outside_argument + HY_F64);
    dependencies.values = HY_NEW(arena, hy_word, dependencies.arguments.count);
    return dependencies;
}

bool hy_dependencies_have_changed(hy_dependencies *dependencies, const hy_runtime *runtime) {
    int64_t changes = 0;
    HY_EACH (array, dependencies->arrays) changes += runtime->arrays->at[*array].changes;
    bool changed = changes != dependencies->changes;
    dependencies->changes = changes;
    hy_word scalars[HY_WORDS] = {0}; // a float32 fills only half of one
    hy_code_run(&dependencies->sweep->arguments, runtime->slots, scalars);
    for (int n = 0; n < dependencies->arguments.count; n++) {
        changed |= dependencies->values[n].bits != scalars[dependencies->arguments.at[n]].bits;
        dependencies->values[n] = scalars[dependencies->arguments.at[n]];
    }
    return changed;
}
