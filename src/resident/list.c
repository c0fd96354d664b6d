// Turns stages into the tree and the tables of a resident kernel.
#include "ir/effects.h"
#include "resident/plan.h"

#include <string.h>

// More would take too long to compile.
enum { MOST_SWEEPS = 1000, MOST_OPERATIONS = 60000, DEEPEST = 12 };

typedef struct {
    hy_resident_plan *plan;
    const hy_program *program;
    int *stage_numbers, *field_numbers; // by the program's, plus 1
    bool *is_assigned;                  // by slot
    int operations, depth;
    double times; // that the node under way may run
    int stage;    // that it belongs to
} lister;

static void refuse(const lister *l, const char *obstacle) {
    if (!l->plan->obstacle) l->plan->obstacle = obstacle;
}

static int add_word(const lister *l, hy_word_source source) {
    return HY_APPEND(l->plan->arena, l->plan->words, source);
}

static hy_part add_numbers(const lister *l, const int *numbers, int count) {
    const hy_part part = {l->plan->numbers.count, count};
    for (int n = 0; n < count; n++) HY_APPEND(l->plan->arena, l->plan->numbers, numbers[n]);
    return part;
}

static int add_node(const lister *l, hy_node_kind kind, int item) {
    const int node = l->plan->nodes.count;
    return HY_APPEND(l->plan->arena, l->plan->nodes, (hy_node){(int)kind, item, .end = node + 1});
}

// Its children are the nodes since, but for their own descendants.
static int close_node(const lister *l, int node) {
    hy_resident_plan *plan = l->plan;
    hy_ints children = {0};
    for (int child = node + 1; child < plan->nodes.count; child = plan->nodes.at[child].end)
        HY_APPEND(plan->arena, children, child);
    plan->nodes.at[node].numbers = add_numbers(l, children.at, children.count);
    plan->nodes.at[node].end = plan->nodes.count;
    return node;
}

static int field_of(const lister *l, int id) {
    hy_resident_plan *plan = l->plan;
    if (l->field_numbers[id]) return l->field_numbers[id] - 1;
    const hy_array *array = l->program->arrays.at[id];
    const hy_partition partition = hy_partition_of_array(plan->decomposition, array);
    if (!hy_partition_is_slabs(&partition)) refuse(l, "its fields are cut into blocks");
    if (hy_padded_cells(array) >= 1 << 30) refuse(l, "a field is too large");
    hy_resident_field field = {(int)array->type,
                               array->shape.axes,
                               {1, 1, 1, 1},
                               .has_start = !array->transient,
                               add_word(l, (hy_word_source){HY_FROM_FIELD, .id = id}),
                               -1};
    add_word(l, (hy_word_source){HY_FROM_SPARE, .id = id});
    for (int axis = 0; axis < array->shape.axes; axis++) {
        field.length[axis] = (int)array->shape.length[axis];
        field.stride[axis] = (int)hy_layout_of(array).stride[axis];
    }
    HY_APPEND(plan->arena, plan->array_ids, id);
    return (l->field_numbers[id] = HY_APPEND(plan->arena, plan->fields, field) + 1) - 1;
}

// Scalar code is copied by hand, since hy_code_add would fold and merge what must stay apart.
static int add_op(const lister *l, hy_code *code, hy_op op) {
    return HY_APPEND(l->plan->arena, code->ops, op);
}

static int add_word_op(const lister *l, hy_code *code, hy_type type, hy_word_source source) {
    source.type = type;
    return add_op(l, code, (hy_op){HY_OP_SCALAR, type, .id = l->program->slot_count + add_word(l, source)});
}

static bool has_checks(const hy_sweep *sweep) {
    return hy_code_uses(&sweep->code, HY_OP_CHECK) || hy_code_uses(&sweep->code, HY_OP_FIT);
}

// The kernel knows these by itself.
static bool is_reserved(const hy_sweep *sweep, int argument) {
    if (has_checks(sweep) && argument >= sweep->fault_argument &&
        argument < sweep->fault_argument + HY_FAULT_WORDS)
        return true;
    HY_EACH (operand, sweep->operands) {
        const int words = operand->indexing == HY_SCATTERED ? HY_BINS_WORDS : HY_FOOTPRINT_WORDS;
        if (operand->indexing && argument >= operand->footprint && argument < operand->footprint + words)
            return true;
    }
    return false;
}

// Parameters become words, so that a new value compiles nothing. So do the slots that never change.
static hy_code copy_scalars(lister *l, const hy_code *from, const hy_sweep *sweep) {
    hy_code code = {l->plan->arena};
    add_op(l, &code, (hy_op){0});
    int *copies = HY_NEW(l->plan->arena, int, from->ops.count + 1);
    bool *is_operand = HY_NEW(l->plan->arena, bool, from->ops.count + 1);
    HY_EACH (op, from->ops)
        for (int k = 0; k < HY_COUNT(op->operand); k++)
            is_operand[op->operand[k]] |= op->opcode != HY_OP_STORE;
    for (int n = 1; n < from->ops.count; n++) {
        const hy_op *original = hy_code_op(from, n), *value = hy_code_op(from, original->operand[0]);
        hy_op op = *original;
        if ((hy_op_is_known(&op) && !is_operand[n]) ||
            (op.opcode == HY_OP_STORE && sweep && is_reserved(sweep, op.id)))
            continue;
        for (int k = 0; k < HY_COUNT(op.operand); k++) op.operand[k] = copies[op.operand[k]];
        if (op.opcode == HY_OP_STORE && hy_op_is_known(value))
            op.operand[0] = add_word_op(l, &code, op.type, (hy_word_source){HY_FROM_OPERATION, .op = value});
        if (op.opcode == HY_OP_SCALAR && op.id == HY_SLOT_RUNS)
            l->plan->stages.at[l->stage].counts_runs = true;
        if (op.opcode == HY_OP_PARAMETER)
            copies[n] = add_word_op(l, &code, op.type, (hy_word_source){HY_FROM_OPERATION, .op = original});
        else if (op.opcode == HY_OP_SCALAR && !l->is_assigned[op.id])
            copies[n] = add_word_op(l, &code, op.type, (hy_word_source){HY_FROM_SLOT, .id = op.id});
        else
            copies[n] = add_op(l, &code, op);
    }
    l->operations += code.ops.count;
    return code;
}

static int add_scalars(const lister *l, hy_code code) {
    return HY_APPEND(l->plan->arena, l->plan->codes, (hy_resident_code){NULL, code});
}

static bool is_result(const hy_program *program, int slot) {
    HY_EACH (result, program->results)
        if (result->slot == slot) return true;
    return false;
}

static int add_until(lister *l, const hy_code *until) {
    hy_code code = copy_scalars(l, until, NULL);
    int found = add_op(l, &code, (hy_op){HY_OP_CONSTANT, HY_BOOL});
    for (int n = 1, count = code.ops.count; n < count; n++) {
        const hy_op op = code.ops.at[n];
        if (op.opcode != HY_OP_SCALAR) continue;
        const hy_word_source *word =
            op.id < l->program->slot_count ? NULL : &l->plan->words.at[op.id - l->program->slot_count];
        if (word ? word->from != HY_FROM_SLOT || !is_result(l->program, word->id)
                 : !is_result(l->program, op.id))
            continue;
        const int is_nan = add_op(l, &code, (hy_op){HY_OP_NOT_EQUAL, HY_BOOL, {n, n}});
        found = add_op(l, &code, (hy_op){HY_OP_OR, HY_BOOL, {found, is_nan}});
    }
    add_op(l, &code, (hy_op){HY_OP_STORE, HY_BOOL, {found}, .id = 1});
    return add_scalars(l, code);
}

static bool is_read_by_others(const hy_sweep *sweep, const hy_operand *operand) {
    HY_EACH (other, sweep->operands)
        if (other->array == operand->array &&
            (other->indexing == HY_GATHERED || !hy_reach_is_none(&other->reach)))
            return true;
    return false;
}

static void add_operand(const lister *l, int array, hy_layout layout, hy_resident_operand entry,
                        bool written) {
    hy_resident_plan *plan = l->plan;
    entry.field = field_of(l, array);
    for (int axis = 0; axis < HY_MAX_AXES; axis++) entry.stride[axis] = (int)layout.stride[axis];
    hy_resident_field *field = &plan->fields.at[entry.field];
    field->is_written |= written;
    if (entry.to_spare && field->bit < 0) field->bit = plan->spares++;
    HY_APPEND(plan->arena, plan->operands, entry);
}

// The results of folds along axes follow the sweep's own.
static hy_part add_operands(const lister *l, const hy_sweep *sweep) {
    const hy_resident_plan *plan = l->plan;
    const int first = plan->operands.count;
    const hy_partition cells = hy_partition_in_slabs(&sweep->shape, 1);
    HY_EACH (operand, sweep->operands) {
        hy_resident_operand entry = {.footprint = operand->indexing ? operand->footprint : -1};
        entry.to_spare = operand->written && is_read_by_others(sweep, operand) &&
                         (sweep->kind == HY_SWEEP_PLAIN || sweep->kind == HY_SWEEP_AXIS);
        for (int axis = 0; axis < HY_MAX_AXES; axis++)
            for (int side = HY_LOW; side <= HY_HIGH; side++)
                entry.boundary[axis][side] = (int)operand->boundary[axis][side];
        add_operand(l, operand->array, hy_layout_of_operand(plan->decomposition, &cells, operand), entry,
                    operand->written);
    }
    for (int n = 0; sweep->kind == HY_SWEEP_AXIS && n < sweep->folds.count; n++)
        add_operand(l, sweep->folds.at[n].result, hy_layout_of_result(l->program, sweep),
                    (hy_resident_operand){.footprint = -1}, true);
    return (hy_part){first, plan->operands.count - first};
}

static void check_sweep(const lister *l, const hy_sweep *sweep) {
    if (sweep->kind > HY_SWEEP_SCATTER) refuse(l, "it has a transform or a window");
    HY_EACH (fold, sweep->folds)
        if (fold->total && sweep->kind == HY_SWEEP_AXIS) refuse(l, "it sums components along an axis");
    if (sweep->by.groups) refuse(l, "it has groups");
    if (sweep->lookups.count || sweep->on_owners) refuse(l, "its stages also run on several ranks");
    if (hy_shape_cells(&sweep->shape) >= 1 << 30) refuse(l, "a field is too large");
    if (sweep->kind == HY_SWEEP_AXIS && hy_box_cells(&sweep->cells) < hy_shape_cells(&sweep->shape))
        refuse(l, "it reduces a part of a field along an axis");
    if (sweep->scatter && hy_type_is_small(l->program->arrays.at[hy_scatter_target(sweep)->array]->type))
        refuse(l, "it adds into a float16 or integer field through at() or interp()");
}

static void lay_out_cells(hy_resident_sweep *entry, const hy_sweep *sweep) {
    entry->serial_axes = sweep->kind == HY_SWEEP_SCAN ? 1 << sweep->scan.axis : (int)sweep->reduced_axes;
    entry->reverse = sweep->scan.reverse;
    for (int axis = 0; axis < HY_MAX_AXES; axis++) {
        const bool exists = axis < sweep->shape.axes,
                   is_laid_out = exists && !(entry->serial_axes >> axis & 1);
        const hy_range along = is_laid_out ? sweep->cells.along[axis] : (hy_range){0, 1};
        entry->length[axis] = exists ? (int)sweep->shape.length[axis] : 1;
        entry->first[axis] = (int)along.first;
        entry->step[axis] =
            sweep->kind == HY_SWEEP_REGION && exists ? (int)HY_MAX(sweep->region.step[axis], 1) : 1;
        entry->count[axis] = (int)hy_divide_up(hy_range_length(along), entry->step[axis]);
    }
}

static void list_sweep(lister *l, const hy_sweep *sweep) {
    hy_resident_plan *plan = l->plan;
    check_sweep(l, sweep);
    if (plan->obstacle) return;
    hy_resident_sweep entry = {(int)sweep->kind, sweep->shape.axes, .scatter = (int)sweep->scatter};
    lay_out_cells(&entry, sweep);
    entry.operands = add_operands(l, sweep);
    entry.folds = (hy_part){plan->folds.count, sweep->folds.count};
    HY_EACH (fold, sweep->folds) HY_APPEND(plan->arena, plan->folds, *fold);
    if (sweep->kind != HY_SWEEP_AXIS) plan->most_folds = HY_MAX(plan->most_folds, sweep->folds.count);
    entry.formula = HY_APPEND(plan->arena, plan->codes, (hy_resident_code){sweep});
    entry.arguments = add_scalars(l, copy_scalars(l, &sweep->arguments, sweep));
    entry.argument_count = sweep->argument_count;
    entry.outside_argument = sweep->outside_argument;
    if (sweep->outside_argument < 0)
        entry.outside_word = add_word(l, (hy_word_source){.value = {sweep->outside}});
    entry.fault_word = -1;
    if (has_checks(sweep)) {
        entry.fault_word = add_word(l, (hy_word_source){HY_FROM_FAULTS, .id = plan->sweeps.count});
        plan->stages.at[l->stage].counts_runs |= !hy_resident_is_farm(plan);
    }
    HY_EACH (op, sweep->code.ops) entry.writes += op->opcode == HY_OP_SCATTER;
    if (sweep->scatter) entry.target = (int)(hy_scatter_target(sweep) - sweep->operands.at);
    add_node(l, HY_NODE_SWEEP, HY_APPEND(plan->arena, plan->sweeps, entry));
    plan->largest = HY_MAX(plan->largest, hy_shape_cells(&sweep->shape));
    plan->sweeps_run += l->times;
    l->operations += sweep->code.ops.count;
    if (plan->sweeps.count > MOST_SWEEPS || l->operations > MOST_OPERATIONS)
        refuse(l, "its formulas are too long");
}

// Sharing a buffer would save little here.
static const hy_sweep *sweep_that_copies(const lister *l, const hy_action *share) {
    hy_arena *arena = l->plan->arena;
    const hy_array *array = l->program->arrays.at[share->array];
    hy_sweep *sweep = HY_NEW(arena, hy_sweep, 1);
    *sweep = (hy_sweep){array->shape, hy_box_of(&array->shape), .outside_argument = -1, .code = {arena}};
    for (int written = 0; written < 2; written++) {
        hy_operand operand = {written ? share->target : share->array, {-1, -1, -1, -1}, !written, written};
        for (int axis = 0; axis < array->shape.axes; axis++) operand.array_axis[axis] = (int8_t)axis;
        HY_APPEND(arena, sweep->operands, operand);
    }
    const hy_type type = hy_type_computed(array->type);
    const int value =
        hy_code_add(&sweep->code, (hy_op){HY_OP_LOAD, type, .access = hy_access_own(array->shape.axes)});
    hy_code_add(&sweep->code, (hy_op){HY_OP_STORE, type, {value}, .id = 1});
    return sweep;
}

static void list_fetch(const lister *l, const hy_action *fetch) {
    const hy_array *array = l->program->arrays.at[fetch->array];
    const hy_layout layout = hy_layout_of(array);
    const hy_box cell = hy_box_of_cell(&array->shape, fetch->cell);
    if (array->is_stream) refuse(l, "it uses a stream");
    const int numbers[] = {field_of(l, fetch->array), (int)hy_layout_place(&layout, &cell), fetch->target};
    const int node = add_node(l, HY_NODE_FETCH, 0);
    l->plan->nodes.at[node].numbers = add_numbers(l, numbers, HY_COUNT(numbers));
}

static void list_actions(lister *l, const hy_routine *routine, int first) {
    for (int n = first; n < routine->count && !l->plan->obstacle; n++) {
        const hy_action *action = &routine->at[n];
        switch (action->kind) {
        case HY_ACTION_SWEEP: list_sweep(l, action->sweeps.at[0]); break;
        case HY_ACTION_SHARE: list_sweep(l, sweep_that_copies(l, action)); break;
        case HY_ACTION_FETCH: list_fetch(l, action); break;
        case HY_ACTION_SCALARS:
            add_node(l, HY_NODE_SCALARS, add_scalars(l, copy_scalars(l, &action->code, NULL)));
            break;
        case HY_ACTION_SELECT: refuse(l, "it has a quantile"); break;
        default: refuse(l, "it uses a stream");
        }
    }
}

static void list_routine(lister *l, const hy_routine *routine, bool ever_runs) {
    const int node = add_node(l, HY_NODE_LIST, 0);
    if (ever_runs) list_actions(l, routine, 0);
    close_node(l, node);
}

static int number_of_stage(lister *l, const hy_stage *stage) {
    hy_resident_plan *plan = l->plan;
    if (l->stage_numbers[stage->id]) return l->stage_numbers[stage->id] - 1;
    const hy_stepping *stepping = &stage->stepping;
    hy_resident_stage entry = {stage->kind == HY_STAGE_REPEAT, stage->round_slot,
                               !stepping->monitor_every       ? HY_NEVER
                               : stepping->monitor_every == 1 ? HY_ALWAYS
                                                              : HY_SOMETIMES,
                               .until = -1, -1};
    if (hy_stage_takes_steps(stage)) {
        entry.steps_word = add_word(l, (hy_word_source){.value.bits = (uint64_t)stepping->steps});
        add_word(l, (hy_word_source){.value.bits = (uint64_t)stepping->monitor_every});
        entry.is_watched = stepping->steps && !stepping->allows_nonfinite;
    }
    entry.history.first = plan->numbers.count;
    for (int n = 0; n < stepping->monitored.count && !hy_resident_is_farm(plan); n++)
        entry.history.count += add_numbers(l, &stepping->monitored.at[n].slot, 1).count;
    entry.first_row = plan->history_words;
    if (entry.history.count) plan->history_words += HY_HISTORY_ROWS * (1 + entry.history.count);
    HY_APPEND(plan->arena, plan->stage_ids, stage->id);
    l->stage = HY_APPEND(plan->arena, plan->stages, entry);
    if (stepping->until.ops.count) {
        const int until = add_until(l, &stepping->until);
        plan->stages.at[l->stage].until = until;
    }
    if (stepping->snapshot_when.ops.count) {
        const int when = add_scalars(l, copy_scalars(l, &stepping->snapshot_when, NULL));
        plan->stages.at[l->stage].when = when;
    }
    return (l->stage_numbers[stage->id] = l->stage + 1) - 1;
}

static void list_stage(lister *l, const hy_stage *stage, bool first_sweep_done);

// What a stage of a task assigns, and a later one may find.
static void list_look(lister *l, const hy_stage *stage) {
    hy_resident_plan *plan = l->plan;
    const hy_effects effects = hy_effects_of_stage(l->program, stage, true, plan->arena);
    hy_ints assigned = {0};
    HY_EACH (effect, effects.arrays)
        if (effect->writes && !l->program->arrays.at[effect->id]->hidden)
            HY_APPEND(plan->arena, assigned, field_of(l, effect->id));
    HY_EACH (effect, effects.slots)
        if (effect->writes && is_result(l->program, effect->id))
            HY_APPEND(plan->arena, assigned, ~effect->id);
    const int number = number_of_stage(l, stage);
    plan->stages.at[number].assigned = add_numbers(l, assigned.at, assigned.count);
    add_node(l, HY_NODE_LOOK, number);
}

static void list_stages(lister *l, const hy_stage *outer) {
    const int node = add_node(l, HY_NODE_LIST, 0);
    int joined = -1;
    HY_EACH (id, outer->stages) {
        const hy_stage *stage = l->program->stages.at[*id];
        if (!l->plan->obstacle) list_stage(l, stage, *id == joined);
        if (!l->plan->obstacle && outer->kind == HY_STAGE_FARM) list_look(l, stage);
        joined = stage->joined_reduce ? stage->joined_reduce->id : -1;
    }
    close_node(l, node);
}

static void list_steps(lister *l, const hy_stage *stage, int number) {
    const hy_stepping *stepping = &stage->stepping;
    const double times = l->times;
    if (!stepping->steps && stepping->monitor_every) refuse(l, "a stage has a monitor and no steps");
    l->times *= (double)stepping->steps;
    list_routine(l, &stepping->before, true);
    if (stage->kind == HY_STAGE_REPEAT)
        list_stages(l, stage);
    else
        list_routine(l, &stage->body, stepping->monitor_every != 1);
    l->stage = number;
    l->times /= (double)HY_MAX(stepping->monitor_every, 1);
    list_routine(l, &stepping->monitor, true);
    l->times = times;
}

static void list_stage(lister *l, const hy_stage *stage, bool first_sweep_done) {
    const hy_stepping *stepping = &stage->stepping;
    const bool is_root = stage == l->plan->root,
               steps_once =
                   stage->kind == HY_STAGE_STENCIL && stepping->steps == 1 && !stepping->monitor_every,
               has_steps = hy_stage_takes_steps(stage) && (is_root || !steps_once);
    if (!hy_stage_takes_steps(stage) && stage->kind != HY_STAGE_LOOP && stage->kind != HY_STAGE_REDUCE &&
        stage->kind != HY_STAGE_SCAN)
        refuse(l, "it runs a stage that is no loop, stencil, scan, reduce or repeat");
    if (!is_root && stepping->snapshot_every) refuse(l, "one of its stages saves snapshots");
    if (++l->depth > DEEPEST) refuse(l, "its repeats nest too deep");
    const int number = l->stage = number_of_stage(l, stage),
              node = add_node(l, has_steps ? HY_NODE_STEPS : HY_NODE_STAGE, number);
    if (has_steps)
        list_steps(l, stage, number);
    else
        list_actions(l, &stage->body, first_sweep_done);
    close_node(l, node);
    l->depth--;
}

static void mark_rounds(const lister *l, const hy_stage *stage, bool *seen) {
    if (seen[stage->id]) return;
    seen[stage->id] = true;
    if (hy_stage_has_stages(stage)) l->is_assigned[stage->round_slot] = true;
    HY_EACH (id, stage->stages) mark_rounds(l, l->program->stages.at[*id], seen);
}

// The step and the runs are set anew wherever a launch goes on.
static void list_assigned_slots(const lister *l) {
    hy_resident_plan *plan = l->plan;
    const hy_effects effects = hy_effects_of_stage(l->program, plan->root, true, plan->arena);
    HY_EACH (effect, effects.slots) l->is_assigned[effect->id] = effect->writes;
    HY_EACH (item, plan->root->farm.items)
        if (item->array < 0) l->is_assigned[item->slot] = true;
    mark_rounds(l, plan->root, HY_NEW(plan->arena, bool, l->program->stages.count));
    if (hy_resident_is_farm(plan)) l->is_assigned[l->program->task_slot] = true;
    for (int slot = HY_FIRST_FREE_SLOT; slot < l->program->slot_count; slot++)
        if (l->is_assigned[slot]) plan->assigned_slots.count += add_numbers(l, &slot, 1).count;
    l->is_assigned[HY_SLOT_STEP] = l->is_assigned[HY_SLOT_RUNS] = true;
}

static void list_items(const lister *l) {
    HY_EACH (item, l->plan->root->farm.items) {
        const hy_components components = item->summed ? (hy_components){0} : item->components;
        const hy_shape shape = item->array >= 0 ? l->program->arrays.at[item->array]->shape : (hy_shape){0};
        const int part = item->summed ? 0 : item->part, step = 1 + components.is_complex;
        int run = 1;
        for (int axis = components.axis; axis < shape.axes; axis++) run *= (int)shape.length[axis];
        const hy_resident_item entry = {item->array >= 0 ? field_of(l, item->array) : ~item->slot,
                                        add_word(l, (hy_word_source){0}),
                                        hy_part_count(&components),
                                        run,
                                        step,
                                        part / step * run * step + part % step};
        HY_APPEND(l->plan->arena, l->plan->items, entry);
    }
}

bool hy_resident_list(hy_resident_plan *plan) {
    const hy_program *program = hy_resident_program(plan);
    lister l = {plan,
                program,
                HY_NEW(plan->arena, int, program->stages.count),
                HY_NEW(plan->arena, int, program->arrays.count + 1),
                HY_NEW(plan->arena, bool, program->slot_count),
                .times = 1};
    while (plan->words.count < HY_FIRST_FREE_WORD) add_word(&l, (hy_word_source){0});
    list_assigned_slots(&l);
    if (hy_resident_is_farm(plan))
        list_stages(&l, plan->root);
    else
        list_stage(&l, plan->root, false);
    list_items(&l);
    if (!plan->sweeps.count && !plan->choice.mode && !hy_resident_is_farm(plan))
        refuse(&l, "it computes no array");
    return !plan->obstacle;
}
