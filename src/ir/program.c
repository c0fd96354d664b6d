#include "ir/program.h"

#include <string.h>

_Static_assert(HY_SECTION_SOLVE - HY_SECTION_LOOP == HY_STAGE_SOLVE, "stages are listed in the same order");

const char *hy_stage_kind_name(hy_stage_kind kind) {
    return hy_schema_of((hy_section_kind)(HY_SECTION_LOOP + kind))->name;
}

int hy_input_number(const hy_program *program, const hy_array *array) {
    for (int n = 0; array->source && n < program->inputs.count; n++)
        if (!strcmp(program->inputs.at[n], array->source->path)) return n;
    return -1;
}

bool hy_routine_may_pause(const hy_routine *routine) {
    HY_EACH (action, *routine)
        if (action->kind == HY_ACTION_PIPELINE || action->kind == HY_ACTION_SELECT) return true;
    return false;
}

bool hy_reaches_along(const hy_operand *operand, int axis) {
    return operand->reach.cells[axis][HY_LOW] || operand->reach.cells[axis][HY_HIGH];
}

bool hy_boundaries_agree(const hy_operand *one, const hy_operand *other) {
    for (int axis = 0; axis < HY_MAX_AXES; axis++)
        if (hy_reaches_along(one, axis) && hy_reaches_along(other, axis) &&
            memcmp(one->boundary[axis], other->boundary[axis], sizeof *one->boundary) != 0)
            return false;
    return true;
}

const hy_operand *hy_scatter_target(const hy_sweep *sweep) {
    HY_EACH (operand, sweep->operands)
        if (operand->indexing == HY_SCATTERED) return operand;
    return NULL;
}
