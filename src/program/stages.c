// The sections that run. Each is checked where it first runs, since that decides which results it may read.
#include "program/lowering.h"

#include <string.h>

_Static_assert(HY_SECTION_PROBE - HY_SECTION_LOOP == HY_STAGE_PROBE, "stages are listed in the same order");

const char *hy_stage_kind_name(hy_stage_kind kind) {
    return hy_schema_of((hy_section_kind)(HY_SECTION_LOOP + kind))->name;
}

static int add_stage(hy_builder *b, hy_stage stage, hy_symbol *symbol) {
    HY_APPEND(b->arena, b->stages, symbol);
    return HY_APPEND(b->arena, b->program->stages,
                     memcpy(HY_NEW(b->arena, hy_stage, 1), &stage, sizeof stage));
}

static hy_symbol *array_assigned(hy_builder *b, const hy_statement *statement) {
    hy_symbol *symbol = statement->value ? hy_names_find(&b->symbols, statement->name) : NULL;
    return symbol && symbol->kind == HY_SYMBOL_ARRAY ? symbol : NULL;
}

void hy_declare_stage(hy_builder *b, const hy_section *section, int position) {
    hy_stage_kind kind = (hy_stage_kind)(section->kind - HY_SECTION_LOOP);
    hy_symbol *symbol = hy_symbol_declare(
        b, section->names.at[0], (hy_symbol){HY_SYMBOL_STAGE, .section = section, .position = position});
    symbol->id = add_stage(b, (hy_stage){symbol->name, kind}, symbol);
    if (kind > HY_STAGE_REDUCE) return;
    symbol->statements = hy_parse_statements(&b->reader, hy_key_required(b, section, "do")->value);
    for (const hy_statement *statement = symbol->statements; statement && kind != HY_STAGE_REDUCE;
         statement = statement->next) {
        hy_symbol *target = array_assigned(b, statement);
        if (!target) continue;
        b->program->arrays.at[target->id]->assigned = true;
        target->assigner_position = HY_MIN(target->assigner_position, position);
    }
}

// Sets the `step` of formulas, and with it the tick of rand().
static void set_step(hy_lowering *l, int steps_later) {
    hy_value step = hy_value_number(l, 0);
    if (l->stage->kind == HY_STAGE_STENCIL || l->stage->kind == HY_STAGE_REPEAT) {
        step = hy_binary(l, l->at, HY_OP_ADD, hy_value_scalar(l, HY_SLOT_STEP, HY_CELL_LIMIT),
                         hy_value_number(l, steps_later));
        l->step = step.node;
    }
    if (l->context == HY_IN_UNTIL) return;
    int tick = hy_code_apply(&l->graph, HY_OP_MIX, hy_code_add(&l->graph, (hy_op){HY_OP_CONSTANT, HY_BITS}),
                             step.node, 0);
    l->tick = hy_code_apply(&l->graph, HY_OP_MIX, tick, hy_value_scalar(l, HY_SLOT_RUNS, 0).node, 0);
}

static hy_lowering start_lowering(hy_builder *b, const hy_symbol *symbol, hy_context context) {
    hy_lowering l = hy_lowering_start(b, context, symbol->name, symbol->section->header);
    l.stage = b->program->stages.at[symbol->id];
    set_step(&l, context == HY_IN_UNTIL);
    return l;
}

// Blames the last statement, which is most likely the one meant to assign an array.
static _Noreturn void refuse_idle_stage(hy_lowering *l, const hy_statement *last) {
    while (last->next || last->body) last = last->next ? last->next : last->body;
    if (array_assigned(l->b, last))
        hy_lowering_reject(l, last->at, "'%s' is an array, which a 'for' loop cannot assign", last->name);
    const hy_symbol *other = hy_names_find(&l->b->symbols, last->name);
    hy_guess guess = {.word = last->name};
    if (!other) hy_names_offer(&l->b->symbols, &guess);
    hy_lowering_reject(
        l, last->at, "this [%s] assigns no array: '%.100s' is %s%s", hy_stage_kind_name(l->stage->kind),
        last->name, other ? hy_symbol_describe(l->b, other) : "not declared, and as a local it is never read",
        hy_guess_hint(&guess).text);
}

static void find_shape(hy_lowering *l, const hy_statement *first) {
    const char *kind = hy_stage_kind_name(l->stage->kind);
    const hy_symbol *model = NULL;
    for (const hy_statement *statement = first; statement; statement = statement->next) {
        hy_symbol *target = array_assigned(l->b, statement);
        if (!target) continue;
        const hy_array *array = hy_array_of(l->b, target);
        if (array->is_stream != l->over_streams)
            hy_lowering_reject(l, statement->at, "'%s' is %s, which a [%s] cannot assign; use a [%s]",
                               array->name, hy_symbol_describe(l->b, target), kind,
                               array->is_stream ? "map" : "loop");
        if (model && !hy_shape_equal(&array->shape, &l->shape))
            hy_lowering_reject(
                l, statement->at,
                "the arrays that a stage assigns have one shape, but '%s' is %s and '%s' is %s", array->name,
                hy_shape_spell(&array->shape).text, model->name, hy_shape_spell(&l->shape).text);
        if (l->stage->kind == HY_STAGE_STENCIL && array->shape.axes > 3)
            hy_lowering_reject(l, statement->at, "a stencil takes fields of 1 to 3 axes, but '%s' has 4",
                               array->name);
        model = target;
        l->shape = l->stage->shape = array->shape;
    }
}

static void add_snapshot(hy_builder *b, hy_span at, hy_stage *stage, int id) {
    hy_ints *fields = &stage->stepping.snapshots;
    hy_builder_spend(b, at, HY_GLANCE * fields->count);
    bool wanted = b->program->arrays.at[id]->save && !b->program->arrays.at[id]->is_stream;
    for (int n = 0; n < fields->count; n++) wanted &= fields->at[n] != id;
    if (wanted) HY_APPEND(b->arena, *fields, id);
}

// Saved fields that the stage, or any stage in it, assigns.
static void find_snapshots(hy_builder *b, hy_span at, hy_stage *stage) {
    for (int n = 0; n < stage->body.count; n++)
        for (int s = 0; s < stage->body.at[n].sweeps.count; s++) {
            const hy_sweep *sweep = stage->body.at[n].sweeps.at[s];
            for (int k = 0; k < sweep->operands.count; k++)
                if (sweep->operands.at[k].written) add_snapshot(b, at, stage, sweep->operands.at[k].array);
        }
    for (int n = 0; n < stage->stages.count; n++) {
        const hy_ints *inner = &b->program->stages.at[stage->stages.at[n]]->stepping.snapshots;
        for (int k = 0; k < inner->count; k++) add_snapshot(b, at, stage, inner->at[k]);
    }
}

static int64_t period(hy_builder *b, const hy_entry *entry, int64_t otherwise) {
    return entry && hy_span_is_word(entry->value, "off") ? 0 : hy_key_count(b, entry, 1, otherwise);
}

// A repeat copies the fields that its monitor calls old() as each monitored round begins.
static hy_routine keep_old_fields(hy_lowering *monitor) {
    hy_lowering l = hy_lowering_start(monitor->b, HY_IN_INIT, monitor->name, monitor->at);
    for (int n = 0; n < monitor->arrays.count; n++) {
        const hy_array_state *state = monitor->arrays.at[n];
        if (state->old)
            hy_store(&l, monitor->versions.at[state->old].array,
                     hy_load(&l, hy_version_current(&l, state->array), NULL), 0);
    }
    return hy_schedule(&l);
}

static void check_stepping(hy_lowering *l, const hy_symbol *symbol) {
    hy_builder *b = l->b;
    const hy_section *section = symbol->section;
    hy_stepping *stepping = &l->stage->stepping;
    const hy_entry *monitor = hy_ini_entry(section, "monitor"),
                   *every = hy_ini_entry(section, "monitor_every");
    const hy_entry *until = hy_ini_entry(section, "until");
    bool is_repeat = l->stage->kind == HY_STAGE_REPEAT;
    stepping->steps = hy_key_count(b, hy_ini_entry(section, "steps"), 0, 1);
    stepping->snapshot_every = period(b, hy_ini_entry(section, "snapshot_every"), 0);
    if (until && !hy_ini_entry(section, "steps"))
        hy_lowering_reject(l, until->key_at, "'until' needs 'steps', the most to take");
    if (until && !monitor && !is_repeat)
        hy_lowering_reject(l, until->key_at, "'until' needs a 'monitor' whose results it reads");
    if (every && !monitor && !until)
        hy_lowering_reject(l, every->key_at, "'monitor_every' needs a 'monitor'");
    if (monitor || until) stepping->monitor_every = hy_key_count(b, every, 1, 1);

    if (!stepping->steps && !is_repeat) { // the monitor sees the fields as they are
        l->goals.count = 0;
        for (int n = 0; n < l->arrays.count; n++) l->arrays.at[n]->current = 0;
    }
    if (monitor) {
        l->context = HY_IN_REDUCTIONS;
        set_step(l, 1);
        hy_lower_results(l, hy_parse_statements(&b->reader, monitor->value));
        stepping->monitor = hy_schedule(l);
        if (is_repeat) stepping->before = keep_old_fields(l);
    }
    if (until) {
        hy_lowering test = start_lowering(b, symbol, HY_IN_UNTIL);
        int node = hy_value_as(&test, hy_lower(&test, hy_parse_formula(&b->reader, until->value)), HY_F64);
        stepping->until = hy_schedule_scalars(&test, NULL, &node, NULL, 1);
    }
}

static void check_elementwise(hy_builder *b, const hy_symbol *symbol) {
    hy_lowering l = start_lowering(b, symbol, HY_IN_STATEMENTS);
    l.over_streams = l.stage->kind == HY_STAGE_MAP;
    find_shape(&l, symbol->statements);
    if (!l.shape.axes) refuse_idle_stage(&l, symbol->statements);
    hy_read_boundaries(&l, symbol->section);
    hy_lower_statements(&l, symbol->statements);
    l.stage->body = hy_schedule(&l);
    if (l.stage->kind == HY_STAGE_STENCIL) check_stepping(&l, symbol);
}

static hy_selection read_selection(hy_builder *b, const hy_section *section) {
    const hy_entry *stride = hy_ini_entry(section, "stride"), *keepdims = hy_ini_entry(section, "keepdims");
    hy_selection keys = {.offset_key = hy_ini_entry(section, "offset"),
                         .count_key = hy_ini_entry(section, "count"),
                         .axis_key = hy_ini_entry(section, "axis")};
    keys.strided = keys.offset_key || stride || keys.count_key;
    keys.offset = hy_key_count(b, keys.offset_key, 0, 0);
    keys.stride = hy_key_count(b, stride, 1, 1);
    keys.count = hy_key_count(b, keys.count_key, 0, 0);
    keys.axis_count = hy_key_counts(b, keys.axis_key, -HY_MAX_AXES, keys.axes, HY_MAX_AXES);
    keys.keepdims = hy_key_flag(b, keepdims, false);
    if (keys.keepdims && !keys.axis_key)
        hy_reject(&b->reader, keepdims->key_at, "'keepdims' needs an 'axis'");
    return keys;
}

static void check_reduce(hy_builder *b, const hy_symbol *symbol) {
    hy_lowering l = start_lowering(b, symbol, HY_IN_WHERE);
    const hy_entry *where = hy_ini_entry(symbol->section, "where");
    hy_selection selection = read_selection(b, symbol->section);
    if (where) selection.where = hy_lower(&l, hy_parse_formula(&b->reader, where->value));
    l.selection = selection;
    l.context = HY_IN_REDUCTIONS;
    hy_lower_results(&l, symbol->statements);
    l.stage->body = hy_schedule(&l);
}

// The limits are CUDA's, and hold on a CPU too, so that a config means the same everywhere.
static void check_probe(hy_builder *b, const hy_section *section, hy_probe *probe) {
    const hy_entry *grid = hy_key_required(b, section, "grid"), *block = hy_key_required(b, section, "block");
    *probe = (hy_probe){{1, 1},
                        {1, 1, 1},
                        hy_key_count(b, hy_ini_entry(section, "busy"), 0, 0),
                        hy_key_text(b, hy_ini_entry(section, "text"))};
    hy_key_counts(b, grid, 1, probe->grid, 2);
    hy_key_counts(b, block, 1, probe->block, 3);
    double threads = (double)probe->block[0] * (double)probe->block[1] * (double)probe->block[2];
    if (threads > 1024 || probe->block[2] > 64)
        hy_reject(&b->reader, block->value, "a 'block' has at most 1024 threads, and at most 64 along z");
    if (probe->grid[1] > 65535 || threads * (double)probe->grid[0] * (double)probe->grid[1] > INT32_MAX)
        hy_reject(&b->reader, grid->value,
                  "a 'grid' has at most 65535 blocks along y, and fewer than 2^31 threads in all");
}

static void find_members(hy_builder *b, const hy_symbol *repeat) {
    hy_stage *stage = b->program->stages.at[repeat->id];
    hy_span list = hy_key_required(b, repeat->section, "stages")->value;
    for (const hy_formula *item = hy_parse_list(&b->reader, list); item; item = item->next) {
        hy_guess guess = {.word = hy_span_string(&b->reader, item->at)};
        const hy_symbol *member =
            item->kind == HY_FORMULA_NAME ? hy_names_find(&b->symbols, item->name) : NULL;
        if (!member || member->kind != HY_SYMBOL_STAGE) {
            for (int n = 0; n < b->stages.count; n++) hy_guess_offer(&guess, b->stages.at[n]->name);
            hy_reject(&b->reader, item->at, "no stage is named '%.100s'%s", guess.word,
                      hy_guess_hint(&guess).text);
        }
        b->program->stages.at[member->id]->repeated = true;
        HY_APPEND(b->arena, stage->stages, member->id);
    }
}

static void note_streams(hy_builder *b, hy_span at, const hy_routine *routine, int top) {
    hy_builder_spend(b, at, HY_GLANCE * routine->count);
    for (int n = 0; n < routine->count; n++)
        for (int s = 0; s < routine->at[n].sweeps.count; s++) {
            const hy_sweep *sweep = routine->at[n].sweeps.at[s];
            hy_builder_spend(b, at, HY_GLANCE * sweep->operands.count);
            for (int k = 0; k < sweep->operands.count; k++) {
                const hy_operand *operand = &sweep->operands.at[k];
                hy_array *array = b->program->arrays.at[operand->array];
                if (operand->read) array->last_reader = top;
                if (operand->written) array->last_writer = top;
                if (operand->written && array->first_writer < 0) array->first_writer = top;
            }
        }
}

static void check_stage(hy_builder *b, hy_symbol *symbol, int top) {
    hy_stage *stage = b->program->stages.at[symbol->id];
    if (symbol->state == HY_CHECKING)
        hy_reject(&b->reader, hy_ini_entry(symbol->section, "stages")->value,
                  "the repeat '%s' is among its own stages", symbol->name);
    if (symbol->state == HY_CHECKED && symbol->last_top == top) return;
    bool first_time = symbol->state == HY_UNCHECKED;
    symbol->state = HY_CHECKING;
    symbol->last_top = top;
    if (first_time) stage->top = top;
    if (first_time && stage->kind == HY_STAGE_REPEAT) stage->round_slot = b->program->slot_count++;
    for (int n = 0; n < stage->stages.count; n++) {
        hy_builder_descend(b, symbol->at);
        hy_builder_spend(b, symbol->at, 1);
        check_stage(b, b->stages.at[stage->stages.at[n]], top);
        b->depth--;
    }
    if (first_time) {
        hy_lowering l = start_lowering(b, symbol, HY_IN_REDUCTIONS);
        if (stage->kind == HY_STAGE_REPEAT)
            check_stepping(&l, symbol);
        else if (stage->kind == HY_STAGE_PROBE)
            check_probe(b, symbol->section, &stage->probe);
        else if (stage->kind == HY_STAGE_REDUCE)
            check_reduce(b, symbol);
        else
            check_elementwise(b, symbol);
        find_snapshots(b, symbol->at, stage);
    }
    note_streams(b, symbol->at, &stage->body, top);
    note_streams(b, symbol->at, &stage->stepping.monitor, top);
    symbol->state = HY_CHECKED;
}

void hy_check_stages(hy_builder *b) {
    hy_program *program = b->program;
    for (int id = 0; id < program->stages.count; id++)
        if (program->stages.at[id]->kind == HY_STAGE_REPEAT) find_members(b, b->stages.at[id]);
    for (int id = 0; id < program->stages.count; id++)
        if (!program->stages.at[id]->repeated)
            check_stage(b, b->stages.at[id], HY_APPEND(b->arena, program->order, id));
    // What is left can only hang from a circle of repeats, which this finds and rejects.
    for (int id = 0; id < program->stages.count; id++)
        if (b->stages.at[id]->state == HY_UNCHECKED && program->stages.at[id]->stages.count)
            check_stage(b, b->stages.at[id], 0);
}

// A saved stream goes straight into the output only from a last map that runs once. Any other is copied
// there.
void hy_add_saving_maps(hy_builder *b) {
    hy_program *program = b->program;
    for (int id = 0, count = program->arrays.count; id < count; id++) {
        const hy_array *array = program->arrays.at[id];
        if (!array->is_stream || !array->save) continue;
        if (array->last_writer >= 0 &&
            program->stages.at[program->order.at[array->last_writer]]->kind == HY_STAGE_MAP)
            continue;
        hy_lowering l = hy_lowering_start(b, HY_IN_STATEMENTS, array->name, b->arrays.at[id]->at);
        l.over_streams = true;
        hy_store(&l, id, hy_load(&l, hy_version_current(&l, id), NULL), 0);
        hy_stage stage = {.kind = HY_STAGE_MAP,
                          .top = program->order.count,
                          .shape = array->shape,
                          .body = hy_schedule(&l)};
        note_streams(b, l.at, &stage.body, stage.top);
        HY_APPEND(b->arena, program->order, add_stage(b, stage, NULL));
    }
}
