// Lowering leaves each transform alone between two arrays. Here the formulas before and after it move into
// its sweep, with any transforms along the same axis that those feed. Then the arrays that are left share
// memory.
#include "ir/splice.h"
#include "pass/passage.h"
#include "plan/code_cost.h"

#include <string.h>

enum {
    MOST_TOGETHER = 8,         // transforms of a group
    MOST_WORDS = 100,          // of a formula, so that three and their groups fit one launch
    MOST_OPERATIONS = 1500,    // of a formula
    WORTH_STORING = 150,       // instructions that several sweeps would each repeat
    STRIDED_LINE_BYTES = 8192, // of all that a sweep holds of a line, where it needs several lines
};

typedef struct {
    hy_program *program;
    hy_arena *arena;
    int arrays;     // that lowering has made
    bool *outlives; // by those: it is read outside the sweeps of the routine that writes it
    hy_ints pool;   // the work arrays that have memory
    HY_LIST(hy_passage) list;
} fusion;

// Passages.

static void update(const fusion *f, hy_passage *passage) {
    if (passage->groups) passage->action = (hy_action){HY_ACTION_SWEEP};
    for (int n = 0; passage->groups && n <= passage->groups; n++) {
        if (passage->formulas[n]) HY_APPEND(f->arena, passage->action.sweeps, passage->formulas[n]);
        for (int k = 0; n < passage->groups && k < passage->transforms[n].count; k++)
            HY_APPEND(f->arena, passage->action.sweeps, passage->transforms[n].at[k]);
    }
    passage->effects = hy_effects_of_routine(&(hy_routine){&passage->action, 1}, f->arena);
}

static hy_passage passage_of(const fusion *f, hy_sweep *sweep) {
    hy_passage passage = {{HY_ACTION_SWEEP}, .groups = sweep->kind == HY_SWEEP_TRANSFORM};
    HY_APPEND(f->arena, passage.action.sweeps, sweep);
    if (passage.groups) HY_APPEND(f->arena, passage.transforms[0], sweep);
    update(f, &passage);
    return passage;
}

// One that has moved into another stays in the list, and does nothing.
static const hy_passage nothing = {{HY_ACTION_SWEEP}};

static bool can_move(const fusion *f, const hy_passage *passage, int from, int to) {
    for (int n = HY_MIN(from, to) + 1; n < HY_MAX(from, to); n++) {
        const hy_effects *other = &f->list.at[n].effects;
        if (hy_effects_conflict(&passage->effects.arrays, &other->arrays) ||
            hy_effects_conflict(&passage->effects.slots, &other->slots))
            return false;
    }
    return true;
}

static const hy_transform *transform_of(const hy_sweep *sweep) {
    return &sweep->transforms->groups[0].transform;
}

static bool is_lone_transform(const hy_passage *passage) {
    return passage->groups && passage->action.sweeps.count == 1;
}

// A plain sweep in which each cell needs only its own values; or NULL.
static hy_sweep *formula_in(const fusion *f, const hy_passage *passage) {
    hy_sweep *sweep = passage->action.sweeps.count ? passage->action.sweeps.at[0] : NULL;
    if (!sweep || !hy_sweep_of(&passage->action, HY_SWEEP_PLAIN) || passage->groups || sweep->folds.count ||
        hy_sweep_is_indexed(sweep) || hy_code_uses(&sweep->code, HY_OP_INSIDE) ||
        hy_code_uses(&sweep->code, HY_OP_HALF) || hy_sweep_words(sweep) > MOST_WORDS ||
        sweep->code.ops.count > MOST_OPERATIONS ||
        hy_box_cells(&sweep->cells) != hy_shape_cells(&sweep->shape))
        return NULL;
    HY_EACH (operand, sweep->operands) {
        const hy_array *array = f->program->arrays.at[operand->array];
        if (!hy_reach_is_none(&operand->reach) || operand->by_group || array->per_rank ||
            array->type != hy_type_computed(array->type))
            return NULL;
        for (int axis = 0; axis < sweep->shape.axes; axis++)
            if (operand->array_axis[axis] >= 0 &&
                operand->array_axis[axis] != axis + array->shape.axes - sweep->shape.axes)
                return NULL;
    }
    return sweep;
}

// Whether a formula of the same shape reads what a transform gives, or with `out` false writes what it takes.
static bool meets(const fusion *f, const hy_sweep *formula, const hy_sweep *transform, bool out) {
    HY_EACH (own, transform->operands)
        HY_EACH (other, formula->operands)
            if (own->array == other->array && own->written == out && (out ? other->read : other->written) &&
                hy_shape_equal(&f->program->arrays.at[own->array]->shape, &formula->shape))
                return true;
    return false;
}

// Formulas count 0, 2 and 4, and the groups between them 1 and 3.
static int level_of(const hy_passage *passage, const hy_sweep *sweep) {
    for (int n = 0; n < passage->groups; n++) {
        if (passage->formulas[n] == sweep) return 2 * n;
        HY_EACH (transform, passage->transforms[n])
            if (*transform == sweep) return 2 * n + 1;
    }
    return 2 * passage->groups;
}

// Within a sweep, nothing goes through memory. So a value reaches only what comes right after it.
static bool is_sound(const hy_passage *passage) {
    HY_EACH (one, passage->action.sweeps)
        HY_EACH (other, passage->action.sweeps) {
            const int level = level_of(passage, *one), apart = level_of(passage, *other) - level;
            const bool is_next = apart == 1 || (apart == 2 && level % 2);
            for (int n = 0; one < other && n < (*one)->operands.count; n++)
                HY_EACH (theirs, (*other)->operands)
                    if ((*one)->operands.at[n].written && (*one)->operands.at[n].array == theirs->array &&
                        (!is_next || !theirs->read))
                        return false;
        }
    return true;
}

static bool fits_fast_memory(const hy_passage *passage) {
    const hy_sweep *first = passage->transforms[0].at[0];
    const hy_transforms *own = first->transforms;
    int64_t line = 0, slots = 0;
    for (int n = 0; n < passage->groups; n++) {
        const hy_transform *transform = transform_of(passage->transforms[n].at[0]);
        const int count = passage->transforms[n].count;
        if (count > MOST_TOGETHER || transform->radix) return false;
        line = HY_MAX(line, hy_line_bytes(transform, own->type));
        slots =
            hy_transforms_are_opposite(transform_of(first), transform) ? HY_MAX(slots, count) : slots + count;
    }
    return slots == 1 ||
           slots * line <= (own->axis == first->shape.axes - 1 ? HY_LINE_BYTES : STRIDED_LINE_BYTES);
}

// Adds a lone transform to a group, if the sweep can hold it.
static bool try_to_add(fusion *f, int into, int group, int lone) {
    hy_passage wider = f->list.at[into];
    hy_sweep *sweep = f->list.at[lone].transforms[0].at[0];
    const hy_sweep *first = wider.transforms[0].at[0];
    const hy_transform *before = transform_of(first), *own = transform_of(sweep);
    const bool follows = hy_entries_out(before) == hy_entries_in(own) && before->out.low == own->in.low &&
                         before->out.high == own->in.high;
    if (sweep->transforms->axis != first->transforms->axis ||
        sweep->transforms->type != first->transforms->type ||
        !(group < wider.groups ? hy_transform_equal(transform_of(wider.transforms[group].at[0]), own)
                               : follows) ||
        !can_move(f, &f->list.at[lone], lone, into))
        return false;
    wider.groups = group + 1;
    wider.transforms[group] = (hy_sweeps){0};
    HY_EACH (other, f->list.at[into].transforms[group]) HY_APPEND(f->arena, wider.transforms[group], *other);
    HY_APPEND(f->arena, wider.transforms[group], sweep);
    update(f, &wider);
    if (!fits_fast_memory(&wider) || !is_sound(&wider)) return false;
    f->list.at[into] = wider;
    f->list.at[lone] = nothing;
    return true;
}

static bool try_formula(fusion *f, int into, int number, hy_sweep *formula) {
    hy_passage wider = f->list.at[into];
    wider.formulas[number] = formula;
    update(f, &wider);
    if (is_sound(&wider)) f->list.at[into] = wider;
    return f->list.at[into].formulas[number];
}

// Long lines.

static void add_transform(fusion *f, hy_sweep *sweep) {
    const hy_transforms *whole = sweep->transforms;
    const hy_transform *transform = transform_of(sweep);
    const hy_transform_arrays ends = hy_arrays_of_transform(sweep);
    int64_t radices[HY_MOST_SWEEPS_A_LINE], done = 1;
    const int count = hy_split_line(transform, whole->type, whole->axis == sweep->shape.axes - 1, radices);
    hy_transform_arrays arrays = ends;
    for (int n = 0; n < count && count > 1; done *= radices[n++]) {
        hy_transform part = hy_transform_of(transform->kind, false, transform->length);
        part.radix = radices[n];
        part.done = done;
        if (n == 0) part.in = transform->in;
        if (n == count - 1) part.out = transform->out, part.scale = transform->scale;
        for (int k = 0; k < 2; k++) {
            arrays.in[k] = n ? arrays.out[k] : ends.in[k];
            arrays.out[k] =
                n == count - 1 ? ends.out[k] : hy_add_array_like(f->program, ends.in[0], true, f->arena);
            if (n < count - 1)
                f->program->arrays.at[arrays.out[k]]->shape.length[whole->axis] = transform->length;
        }
        const hy_passage passage =
            passage_of(f, hy_transform_sweep(f->program, &part, whole->axis, arrays, f->arena));
        HY_APPEND(f->arena, f->list, passage);
    }
    const hy_passage alone = passage_of(f, sweep);
    if (count == 1) HY_APPEND(f->arena, f->list, alone);
}

// Formulas that treat their transforms apart, as of the components of a vector, can each join their own.

static bool is_work_array(const fusion *f, int array) {
    const hy_array *own = f->program->arrays.at[array];
    return own->is_virtual && own->transient && !(array < f->arrays && f->outlives[array]);
}

static int root_of(const int *leaders, int n) {
    while (leaders[n] != n) n = leaders[n];
    return n;
}

static void unite(int *leaders, int a, int b) { leaders[root_of(leaders, a)] = root_of(leaders, b); }

// By operand. A store goes with the transforms' arrays that it reads, and with the stores of any others.
static int *find_families(const fusion *f, const hy_sweep *sweep, const hy_sweeps *all) {
    const hy_operand *operands = sweep->operands.at;
    int *leaders = HY_NEW(f->arena, int, sweep->operands.count);
    bool *needed = HY_NEW(f->arena, bool, sweep->code.ops.count);
    for (int n = 0; n < sweep->operands.count; n++) leaders[n] = n;
    HY_EACH (store, sweep->code.ops) {
        if (store->opcode != HY_OP_STORE) continue;
        memset(needed, 0, (size_t)sweep->code.ops.count);
        needed[store - sweep->code.ops.at] = true;
        hy_code_mark_needed(&sweep->code, needed);
        HY_EACH (load, sweep->code.ops)
            if (needed[load - sweep->code.ops.at] && load->opcode == HY_OP_LOAD &&
                (operands[load->id].written || is_work_array(f, operands[load->id].array)))
                unite(leaders, load->id, store->id);
    }
    HY_EACH (transform, *all)
        for (int n = 0, first = -1; (*transform)->transforms && n < sweep->operands.count; n++)
            HY_EACH (own, (*transform)->operands) {
                if (own->array != operands[n].array) continue;
                first = first < 0 ? n : first;
                unite(leaders, n, first);
            }
    return leaders;
}

// The stores that read no transform stay together.
static void add_formula(fusion *f, hy_sweep *sweep, const hy_sweeps *all) {
    const int count = sweep->operands.count, *leaders = find_families(f, sweep, all);
    bool *follows = HY_NEW(f->arena, bool, count), *own = HY_NEW(f->arena, bool, count);
    for (int n = 0; n < count; n++)
        follows[root_of(leaders, n)] |=
            sweep->operands.at[n].read && is_work_array(f, sweep->operands.at[n].array);
    for (int leader = 0; leader <= count; leader++) {
        for (int n = 0; n < count; n++)
            own[n] = follows[root_of(leaders, n)] ? root_of(leaders, n) == leader : leader == count;
        hy_sweep *part = hy_stores_of(sweep, own, f->arena);
        const hy_passage passage = part ? passage_of(f, part) : nothing;
        if (part) HY_APPEND(f->arena, f->list, passage);
    }
}

// Joining.

// The formula joins the last transform that it reads, with as many others as fit.
static void join_to_earlier(fusion *f, int own) {
    hy_sweep *formula = formula_in(f, &f->list.at[own]);
    int into = formula ? own - 1 : -1;
    for (bool found = false; into >= 0; into--) {
        const hy_passage *passage = &f->list.at[into];
        for (int n = 0; passage->groups && n < passage->transforms[passage->groups - 1].count; n++)
            found |= meets(f, formula, passage->transforms[passage->groups - 1].at[n], true);
        if (found) break;
    }
    const int groups = into < 0 ? 0 : f->list.at[into].groups;
    if (!groups || f->list.at[into].formulas[groups] || !can_move(f, &f->list.at[own], own, into) ||
        !try_formula(f, into, groups, formula))
        return;
    f->list.at[own] = nothing;
    for (int n = into - 1; n >= 0 && groups == 1; n--)
        if (is_lone_transform(&f->list.at[n]) && meets(f, formula, f->list.at[n].transforms[0].at[0], true))
            try_to_add(f, into, 0, n);
    for (int n = own + 1; n < f->list.count && groups == 1; n++)
        if (is_lone_transform(&f->list.at[n]) && meets(f, formula, f->list.at[n].transforms[0].at[0], false))
            try_to_add(f, into, 1, n);
}

static bool is_taken_by(const hy_sweeps *transforms, int array) {
    HY_EACH (transform, *transforms)
        HY_EACH (operand, (*transform)->operands)
            if (operand->read && operand->array == array) return true;
    return false;
}

static bool feeds(const hy_passage *earlier, const hy_passage *later) {
    HY_EACH (operand, earlier->transforms[0].at[0]->operands)
        if (operand->written && is_taken_by(&later->transforms[0], operand->array)) return true;
    return false;
}

// Transforms take the formula before them along. If that feeds others too, each takes only its own part.
static void join_to_later(fusion *f, int own, int into) {
    hy_sweep *formula = formula_in(f, &f->list.at[own]);
    const hy_sweeps *transforms = &f->list.at[into].transforms[0];
    bool is_fed = false, feeds_others = false;
    HY_EACH (transform, *transforms) is_fed |= formula && meets(f, formula, *transform, false);
    if (!is_fed || f->list.at[into].formulas[0]) return;
    bool *taken = HY_NEW(f->arena, bool, 2 * formula->operands.count),
         *left = taken + formula->operands.count;
    for (int n = 0; n < formula->operands.count; n++) {
        const hy_operand *operand = &formula->operands.at[n];
        taken[n] = is_taken_by(transforms, operand->array);
        left[n] = !taken[n];
        feeds_others |= left[n] && operand->written && is_work_array(f, operand->array);
    }
    if (!feeds_others && can_move(f, &f->list.at[own], own, into) && try_formula(f, into, 0, formula)) {
        f->list.at[own] = nothing;
        return;
    }
    hy_sweep *part = hy_stores_of(formula, taken, f->arena), *rest = hy_stores_of(formula, left, f->arena);
    if (!rest ||
        hy_code_cost(&part->code) + hy_code_cost(&rest->code) - hy_code_cost(&formula->code) > WORTH_STORING)
        return;
    const hy_passage whole = f->list.at[own], moving = passage_of(f, part);
    f->list.at[own] = passage_of(f, rest);
    if (!can_move(f, &moving, own - 1, into) || !try_formula(f, into, 0, part)) f->list.at[own] = whole;
}

// Memory.

static bool *find_stored(const fusion *f) {
    bool *stored = HY_NEW(f->arena, bool, f->program->arrays.count);
    for (int n = 0; n < f->program->arrays.count; n++)
        stored[n] = !f->program->arrays.at[n]->transient || (n < f->arrays && f->outlives[n]);
    HY_EACH (passage, f->list)
        HY_EACH (effect, passage->effects.arrays) stored[effect->id] |= effect->reads_first;
    return stored;
}

static hy_sweep *renamed(const fusion *f, const hy_sweep *sweep, const int *homes) {
    hy_sweep *copy = memcpy(HY_NEW(f->arena, hy_sweep, 1), sweep, sizeof *copy);
    memset(&copy->operands, 0, sizeof copy->operands);
    HY_EACH (operand, sweep->operands) {
        const int added = HY_APPEND(f->arena, copy->operands, *operand);
        if (homes[operand->array]) copy->operands.at[added].array = homes[operand->array];
    }
    if (!sweep->transforms) return copy;
    hy_transforms *transforms =
        memcpy(HY_NEW(f->arena, hy_transforms, 1), sweep->transforms, sizeof *transforms);
    for (int n = 0; n <= transforms->count; n++)
        transforms->formulas[n] = renamed(f, transforms->formulas[n], homes);
    copy->transforms = transforms;
    return copy;
}

// A sweep reads whole lines before it writes any. That holds for the sublines of a long line only at the end.
static bool may_overwrite(const hy_sweep *sweep, int array) {
    const hy_transforms *own = sweep->transforms;
    const hy_transform *first = own ? &own->groups[0].transform : NULL;
    if (!own || (first->radix && first->radix * first->done != first->length)) return false;
    for (int n = 1; n <= own->count; n++)
        HY_EACH (operand, own->formulas[n]->operands)
            if (operand->array == array) return false;
    return true;
}

static int find_home(fusion *f, int array, int now, const int *busy_until) {
    const hy_array *own = f->program->arrays.at[array];
    for (int n = 0; n < f->pool.count; n++) {
        const hy_array *other = f->program->arrays.at[f->pool.at[n]];
        if (busy_until[n] <= now && other->type == own->type && other->is_stream == own->is_stream &&
            hy_shape_equal(&other->shape, &own->shape))
            return n;
    }
    const int added = hy_add_array_like(f->program, array, false, f->arena);
    return HY_APPEND(f->arena, f->pool, added);
}

// Each work array gets one of the pool, from its first write to its last read.
static void share_memory(fusion *f, hy_sweeps *sweeps) {
    const int arrays = f->program->arrays.count;
    int *homes = HY_NEW(f->arena, int, arrays), *free_from = HY_NEW(f->arena, int, arrays),
        *busy_until = HY_NEW(f->arena, int, f->pool.count + arrays);
    for (int n = 0; n < sweeps->count; n++)
        HY_EACH (operand, sweeps->at[n]->operands)
            free_from[operand->array] =
                n + (operand->written || !may_overwrite(sweeps->at[n], operand->array));
    for (int n = 0; n < sweeps->count; n++)
        HY_EACH (operand, sweeps->at[n]->operands) {
            if (homes[operand->array] || !is_work_array(f, operand->array)) continue;
            const int home = find_home(f, operand->array, n, busy_until);
            homes[operand->array] = f->pool.at[home];
            busy_until[home] = free_from[operand->array];
        }
    HY_EACH (sweep, *sweeps) *sweep = renamed(f, *sweep, homes);
}

// Routines.

static hy_routine fused(fusion *f, const hy_routine *routine);

// Its sweeps are a routine of their own.
static hy_action fused_pipeline(const fusion *outer, hy_action pipeline) {
    fusion f = {outer->program, outer->arena, outer->arrays, outer->outlives};
    hy_routine routine = {0};
    HY_EACH (sweep, pipeline.sweeps) HY_APPEND(f.arena, routine, hy_action_of(*sweep));
    routine = fused(&f, &routine);
    memset(&pipeline.sweeps, 0, sizeof pipeline.sweeps);
    HY_EACH (action, routine) HY_APPEND(f.arena, pipeline.sweeps, action->sweeps.at[0]);
    return pipeline;
}

static bool has_transforms(const hy_action *action) {
    HY_EACH (sweep, action->sweeps)
        if ((*sweep)->transforms) return true;
    return false;
}

static void list_passages(fusion *f, const hy_routine *routine) {
    hy_sweeps all = {0};
    f->list.count = 0;
    HY_EACH (action, *routine)
        if (action->kind == HY_ACTION_SWEEP) HY_APPEND(f->arena, all, action->sweeps.at[0]);
    HY_EACH (action, *routine) {
        const bool is_pipeline = action->kind == HY_ACTION_PIPELINE && has_transforms(action);
        hy_passage passage = {is_pipeline ? fused_pipeline(f, *action) : *action};
        update(f, &passage);
        if (hy_sweep_of(action, HY_SWEEP_TRANSFORM))
            add_transform(f, action->sweeps.at[0]);
        else if (formula_in(f, &passage))
            add_formula(f, action->sweeps.at[0], &all);
        else
            HY_APPEND(f->arena, f->list, passage);
    }
}

static hy_routine fused(fusion *f, const hy_routine *routine) {
    list_passages(f, routine);
    for (int n = 0; n < f->list.count; n++) join_to_earlier(f, n);
    for (int n = 0; n < f->list.count; n++)
        for (int later = n + 1; later < f->list.count && f->list.at[n].groups == 1; later++)
            if (is_lone_transform(&f->list.at[later]) && feeds(&f->list.at[n], &f->list.at[later]))
                try_to_add(f, n, 1, later);
    for (int n = 0; n < f->list.count; n++)
        for (int earlier = n - 1; earlier >= 0 && f->list.at[n].groups; earlier--)
            join_to_later(f, earlier, n);
    hy_routine result = {0};
    HY_EACH (passage, f->list) {
        if (passage->groups)
            passage->action =
                hy_action_of(hy_assemble_transforms(f->program, passage, find_stored(f), f->arena));
        if (passage->action.kind != HY_ACTION_SWEEP || passage->action.sweeps.count)
            HY_APPEND(f->arena, result, passage->action);
    }
    return result;
}

// Streams pass through one pipeline, and fields through the whole routine.
static void fuse_routine(fusion *f, hy_routine *routine) {
    bool any = false;
    HY_EACH (action, *routine) any |= has_transforms(action);
    if (!any) return;
    *routine = fused(f, routine);
    hy_sweeps all = {0};
    HY_EACH (action, *routine)
        HY_EACH (sweep, action->sweeps) HY_APPEND(f->arena, all, *sweep);
    share_memory(f, &all);
    hy_sweep **next = all.at;
    for (int n = 0; next && n < routine->count; n++)
        HY_EACH (sweep, routine->at[n].sweeps) *sweep = *next++;
}

static void note_outliving(fusion *f, hy_routine *routine) {
    hy_arena scratch = {0};
    const hy_effects effects = hy_effects_of_routine(routine, &scratch);
    HY_EACH (effect, effects.arrays) {
        hy_array *array = f->program->arrays.at[effect->id];
        f->outlives[effect->id] |= effect->reads_first;
        if (effect->reads_first && array->transient) array->is_virtual = false;
    }
    hy_arena_free(&scratch);
    HY_EACH (action, *routine) {
        if (!action->selection) continue;
        f->outlives[action->selection->array] = true;
        f->program->arrays.at[action->selection->array]->is_virtual = false;
    }
}

static void each_routine(fusion *f, void (*call)(fusion *f, hy_routine *routine)) {
    for (int n = 0; n < f->arrays; n++) call(f, &f->program->arrays.at[n]->init);
    HY_EACH (stage, f->program->stages) {
        call(f, &(*stage)->body);
        call(f, &(*stage)->stepping.before);
        call(f, &(*stage)->stepping.monitor);
    }
}

void hy_fuse_transforms(const hy_pass_context *context) {
    hy_program *program = context->program;
    fusion f = {program, context->arena, program->arrays.count,
                HY_NEW(context->arena, bool, program->arrays.count)};
    each_routine(&f, note_outliving);
    each_routine(&f, fuse_routine);
}
