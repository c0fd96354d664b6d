#include "pass/passage.h"

#include "ir/splice.h"

int hy_add_array_like(hy_program *program, int model, bool is_virtual, hy_arena *arena) {
    const hy_array *other = program->arrays.at[model];
    hy_array *array = HY_NEW(arena, hy_array, 1);
    *array = (hy_array){other->name,
                        NULL,
                        other->type,
                        other->shape,
                        other->is_stream,
                        .hidden = true,
                        .transient = true,
                        .first_writer = -1,
                        .last_writer = -1,
                        .last_reader = -1,
                        .is_virtual = is_virtual};
    return HY_APPEND(arena, program->arrays, array);
}

hy_sweep *hy_stores_of(const hy_sweep *sweep, const bool *operands, hy_arena *arena) {
    bool *needed = HY_NEW(arena, bool, sweep->code.ops.count), any = false;
    for (int n = 1; n < sweep->code.ops.count; n++) {
        const hy_op *op = hy_code_op(&sweep->code, n);
        any |= needed[n] = op->opcode == HY_OP_STORE && operands[op->id];
    }
    if (!any) return NULL;
    hy_code_mark_needed(&sweep->code, needed);
    const hy_splice splice = hy_splice_from(hy_sweep_like(sweep, arena), sweep);
    hy_splice_ops(&splice, needed, false);
    hy_splice_ops(&splice, needed, true);
    return splice.to;
}

typedef struct {
    hy_program *program;
    const hy_passage *passage;
    hy_arena *arena;
    hy_transforms *transforms; // until its formulas are made, its operands are virtual arrays
} assembly;

static int *side_of(hy_transform_arrays *arrays, bool out) { return out ? arrays->out : arrays->in; }

// Copies between the arrays of a group and the virtual ones that stand for them in fast memory.
static hy_sweep *copies_for(const assembly *a, int group, bool out, const hy_shape *shape) {
    hy_sweep *sweep = hy_sweep_like(&(hy_sweep){*shape, hy_box_of(shape), .outside_argument = -1}, a->arena);
    if (group < 0 || group >= a->passage->groups) return sweep;
    for (int n = 0; n < a->passage->transforms[group].count; n++) {
        hy_transform_arrays arrays = hy_arrays_of_transform(a->passage->transforms[group].at[n]);
        int *own = side_of(&a->transforms->groups[group].operands.at[n], out);
        for (int part = 0; part < 2; part++) {
            const int array = side_of(&arrays, out)[part];
            own[part] = array < 0 ? -1 : hy_add_array_like(a->program, array, true, a->arena);
            if (array < 0) continue;
            const int value = hy_sweep_add_own_cell(sweep, a->program, out ? own[part] : array, 0);
            hy_sweep_add_own_cell(sweep, a->program, out ? array : own[part], value);
        }
    }
    return sweep;
}

static void number_operands(const assembly *a, int group, bool out, const hy_sweep *formula) {
    if (group < 0 || group >= a->passage->groups) return;
    HY_EACH (operands, a->transforms->groups[group].operands)
        for (int part = 0; part < 2; part++) {
            int *own = &side_of(operands, out)[part], found = formula->operands.count - 1;
            while (found >= 0 && formula->operands.at[found].array != *own) found--;
            *own = found;
        }
}

static const hy_sweep *make_formula(const assembly *a, int number, const bool *stored, int known_arrays) {
    hy_transform_arrays first = hy_arrays_of_transform(a->passage->transforms[number ? number - 1 : 0].at[0]);
    const int *side = side_of(&first, number);
    const hy_shape shape = a->program->arrays.at[HY_MAX(side[0], side[1])]->shape;
    const hy_sweep *all = copies_for(a, number - 1, true, &shape);
    if (a->passage->formulas[number]) all = hy_sweeps_merged(all, a->passage->formulas[number], a->arena);
    all = hy_sweeps_merged(all, copies_for(a, number, false, &shape), a->arena);
    bool *kept = HY_NEW(a->arena, bool, all->operands.count), any = false;
    for (int n = 0; n < all->operands.count; n++) {
        const hy_operand *operand = &all->operands.at[n];
        kept[n] = operand->array >= known_arrays || stored[operand->array];
        any |= kept[n] && operand->written;
    }
    const hy_sweep *formula = any ? hy_stores_of(all, kept, a->arena) : all;
    number_operands(a, number - 1, true, formula);
    number_operands(a, number, false, formula);
    return formula;
}

static void add_operands(hy_sweep *whole, const hy_transforms *transforms, int formula) {
    const hy_sweep *own = transforms->formulas[formula];
    for (int n = 0; n < own->operands.count; n++)
        if (!hy_is_transformed(transforms, formula, n))
            HY_APPEND(whole->code.arena, whole->operands, own->operands.at[n]);
}

hy_sweep *hy_assemble_transforms(hy_program *program, const hy_passage *passage, const bool *stored,
                                 hy_arena *arena) {
    const hy_sweep *first = passage->transforms[0].at[0];
    const int known_arrays = program->arrays.count;
    hy_transforms *transforms = HY_NEW(arena, hy_transforms, 1);
    *transforms = (hy_transforms){first->transforms->axis, first->transforms->type, passage->groups};
    for (int group = 0; group < passage->groups; group++) {
        transforms->groups[group].transform =
            passage->transforms[group].at[0]->transforms->groups[0].transform;
        for (int n = 0; n < passage->transforms[group].count; n++)
            HY_APPEND(arena, transforms->groups[group].operands, (hy_transform_arrays){0});
    }
    hy_sweep *whole = hy_sweep_like(first, arena);
    whole->transforms = transforms;
    for (int n = 0; n <= passage->groups; n++)
        transforms->formulas[n] =
            make_formula(&(assembly){program, passage, arena, transforms}, n, stored, known_arrays);
    for (int n = 0; n <= passage->groups; n++) {
        add_operands(whole, transforms, n);
        hy_splice_from(whole, transforms->formulas[n]); // so that it shows which slots are read
    }
    return whole;
}
