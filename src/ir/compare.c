#include "ir/compare.h"

#include "ir/interval.h"
#include "ir/sliding.h"
#include "ir/transform.h"

#include <string.h>

typedef struct {
    bool copies;
    const char *section;
    hy_likeness found;
} walk;

static void note(walk *w, unsigned degree) {
    if (degree > w->found.degree) w->found = (hy_likeness){degree, w->section};
}

static bool require(walk *w, bool is_same) {
    if (!is_same) note(w, HY_OTHER_CODE);
    return is_same;
}

#define SAME(a, b, member)                                                                                   \
    (!memcmp((const char *)&(a)->member, (const char *)&(b)->member, sizeof(a)->member))

// A constant with an identity is a parameter that has been compiled in.
static bool is_parameter(const hy_op *op) {
    return op->opcode == HY_OP_PARAMETER || (op->opcode == HY_OP_CONSTANT && op->identity);
}

// True if a value differs. Bounds on whole numbers follow from the values.
static bool follow_code(walk *w, const hy_code *own, const hy_code *other) {
    bool differs = false;
    for (int n = 1; require(w, own->ops.count == other->ops.count) && n < own->ops.count; n++) {
        hy_op *op = &own->ops.at[n], like = other->ops.at[n];
        if (is_parameter(op) && is_parameter(&like)) {
            differs |= op->value.bits != like.value.bits;
            if (op->opcode != like.opcode ||
                (op->opcode == HY_OP_CONSTANT && op->value.bits != like.value.bits))
                note(w, HY_OTHER_PLAN);
            like.opcode = op->opcode;
            like.value = op->value;
        }
        like.whole_below = op->whole_below;
        if (require(w, !memcmp((const char *)op, (const char *)&like, sizeof like)) && w->copies)
            *op = other->ops.at[n];
    }
    return differs;
}

// Plans and kernels count on the ranges of these.
static int bounded_value(const hy_code *code, int n) {
    switch (hy_code_op(code, n)->opcode) {
    case HY_OP_PLACE:
    case HY_OP_CHECK: return hy_code_op(code, n)->operand[0];
    case HY_OP_LOOP:
    case HY_OP_FLOOR:
    case HY_OP_CEIL:
    case HY_OP_TRUNC:
    case HY_OP_ROUND: return n;
    default: return 0;
    }
}

static bool ranges_differ(const hy_sweep *own, const hy_sweep *other) {
    hy_arena arena = {0};
    hy_intervals ours = hy_intervals_over(&own->code, own->cells, NULL),
                 theirs = hy_intervals_over(&other->code, own->cells, NULL);
    bool differs = false;
    for (int n = 1; n < own->code.ops.count && !differs; n++) {
        const int value = bounded_value(&own->code, n);
        if (!value) continue;
        const hy_interval a = hy_interval_of(&ours, value, &arena),
                          b = hy_interval_of(&theirs, value, &arena);
        differs =
            !SAME(&a, &b, low) || !SAME(&a, &b, high) || a.whole != b.whole || a.maybe_nan != b.maybe_nan;
    }
    hy_arena_free(&arena);
    return differs;
}

static bool is_same_place(const hy_sweep *own, const hy_sweep *other) {
    bool same = own->kind == other->kind && hy_shape_equal(&own->shape, &other->shape) &&
                SAME(own, other, cells.along) && hy_region_equal(&own->region, &other->region) &&
                own->operands.count == other->operands.count && own->folds.count == other->folds.count &&
                own->outside_argument == other->outside_argument;
    for (int n = 0; same && n < own->operands.count; n++)
        same = own->operands.at[n].array == other->operands.at[n].array;
    for (int n = 0; same && n < own->folds.count; n++)
        same = own->folds.at[n].kind == other->folds.at[n].kind &&
               own->folds.at[n].result == other->folds.at[n].result;
    return same && (!own->sliding || SAME(own, other, sliding->number)) &&
           (own->outside_argument >= 0 || SAME(own, other, outside));
}

static void follow_sweep(walk *w, const hy_sweep *own, const hy_sweep *other);

static void follow_transforms(walk *w, const hy_transforms *own, const hy_transforms *other) {
    if (!require(w, own->axis == other->axis && own->count == other->count)) return;
    for (int n = 0; n < own->count; n++)
        require(w, hy_transform_equal(&own->groups[n].transform, &other->groups[n].transform));
    for (int n = 0; n <= own->count; n++) follow_sweep(w, own->formulas[n], other->formulas[n]);
}

static void follow_sweep(walk *w, const hy_sweep *own, const hy_sweep *other) {
    if (!require(w, !own == !other) || !own || !require(w, is_same_place(own, other))) return;
    if (own->transforms) follow_transforms(w, own->transforms, other->transforms);
    const bool differs = follow_code(w, &own->code, &other->code);
    const bool arguments_differ = follow_code(w, &own->arguments, &other->arguments);
    if (w->copies) ((hy_sweep *)own)->outside = other->outside;
    const bool lists_cells = own->is_cached && !own->is_hoisted;
    if (w->found.degree == HY_OTHER_VALUES &&
        ((differs && ranges_differ(own, other)) || ((differs || arguments_differ) && lists_cells)))
        note(w, HY_OTHER_PLAN);
}

static void follow_routine(walk *w, const hy_routine *own, const hy_routine *other) {
    for (int n = 0; require(w, own->count == other->count) && n < own->count; n++) {
        const hy_action *a = &own->at[n], *b = &other->at[n];
        if (!require(w, a->kind == b->kind && a->array == b->array && a->target == b->target &&
                            a->sweeps.count == b->sweeps.count && !a->selection == !b->selection))
            return;
        follow_code(w, &a->code, &b->code);
        for (int k = 0; k < a->sweeps.count; k++) follow_sweep(w, a->sweeps.at[k], b->sweeps.at[k]);
        if (a->cell != b->cell) note(w, HY_OTHER_PLAN);
        for (int k = 0; a->selection && require(w, SAME(a, b, selection->quantiles.count)) &&
                        k < a->selection->quantiles.count;
             k++)
            require(w, SAME(a, b, selection->quantiles.at[k].fraction));
    }
}

static void follow_stage(walk *w, const hy_stage *own, const hy_stage *other) {
    w->section = hy_stage_label(own);
    follow_routine(w, &own->body, &other->body);
    follow_routine(w, &own->stepping.before, &other->stepping.before);
    follow_routine(w, &own->stepping.monitor, &other->stepping.monitor);
    follow_code(w, &own->stepping.until, &other->stepping.until);
    follow_code(w, &own->stepping.snapshot_when, &other->stepping.snapshot_when);
    for (int n = 0; require(w, own->round.count == other->round.count) && n < own->round.count; n++) {
        const hy_round_sweep *a = &own->round.at[n], *b = &other->round.at[n];
        follow_sweep(w, a->sweep, b->sweep);
        for (int k = 0; require(w, a->arguments.count == b->arguments.count) && k < a->arguments.count; k++)
            if (follow_code(w, a->arguments.at[k].code, b->arguments.at[k].code) &&
                a->role == HY_ROLE_PRECEDES && !a->sweep->is_hoisted)
                note(w, HY_OTHER_PLAN);
    }
}

static void follow_array(walk *w, const hy_array *own, const hy_array *other) {
    w->section = own->name ? own->name : "a stage";
    if (!require(w, own->type == other->type && hy_shape_equal(&own->shape, &other->shape) &&
                        !own->values == !other->values))
        return;
    require(w, !own->values || !memcmp(own->values, other->values,
                                       (size_t)hy_shape_cells(&own->shape) * sizeof *own->values));
    follow_routine(w, &own->init, &other->init);
}

static hy_likeness follow_program(walk w, const hy_program *own, const hy_program *other) {
    for (int id = 0; id < HY_MIN(own->stages.count, other->stages.count); id++)
        follow_stage(&w, own->stages.at[id], other->stages.at[id]);
    for (int id = 0; id < HY_MIN(own->arrays.count, other->arrays.count); id++)
        follow_array(&w, own->arrays.at[id], other->arrays.at[id]);
    require(&w, own->stages.count == other->stages.count && own->arrays.count == other->arrays.count &&
                    own->slot_count == other->slot_count);
    return w.found;
}

hy_likeness hy_programs_compare(const hy_program *one, const hy_program *other) {
    return follow_program((walk){0}, one, other);
}

void hy_program_take_values(hy_program *program, const hy_program *from) {
    follow_program((walk){.copies = true}, program, from);
}
