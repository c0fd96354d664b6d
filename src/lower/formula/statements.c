#include "lower/formula/statements.h"

#include "lower/formula/braces.h"
#include "lower/formula/expressions.h"
#include "lower/formula/loops.h"
#include "lower/formula/names.h"
#include "lower/formula/writes.h"
#include "lower/graph/regions.h"
#include "lower/graph/versions.h"
#include "lower/value/components.h"
#include "lower/value/operators.h"

#include <inttypes.h>
#include <string.h>

static void lower_block(hy_scope *s, const hy_statement *first);

// The parts that a statement assigns; without a name if it assigns a local.
static hy_array_ref target_arrays(hy_scope *s, const hy_formula *target) {
    if (target->kind == HY_FORMULA_PICK) {
        const hy_array_ref whole = target_arrays(s, target->child);
        return whole.name ? hy_pick_arrays(s, target, whole, hy_lower_any) : whole;
    }
    const hy_symbol *symbol = s->frame.locals ? NULL : hy_target_array(s->b, target);
    return symbol ? (hy_array_ref){symbol->name, symbol->id, hy_array_of(s->b, symbol)->components}
                  : (hy_array_ref){0};
}

// Its value, which this does not count as reading.
static hy_value local_before(hy_scope *s, const hy_formula *target) {
    if (target->kind == HY_FORMULA_PICK)
        return hy_pick_entry(s, target, local_before(s, target->child), hy_lower_any);
    const hy_local *local = hy_names_find(&hy_own_locals(s)->by_name, target->name);
    return local && hy_is_set(local->value) ? local->value : hy_lower_any(s, target);
}

static void assign_local(hy_scope *s, const hy_formula *target, hy_value value) {
    const hy_formula *name = hy_picked_from(target);
    if (name != target) value = hy_replace_entry(s, target, local_before(s, name), value, hy_lower_any);
    hy_assign_local(s, name, value);
}

// With transforms, a stage assigns arrays of several shapes. A phase stores only one of those.
static void take_shape(hy_scope *s, hy_span at, const hy_array *array, const hy_value *value) {
    hy_graph *g = s->graph;
    if (g->within && !hy_shape_equal(&array->shape, &g->shape))
        hy_reject_in(s, at, "the arrays that a region assigns have one shape, but '%s' is %s and not %s",
                     array->name, hy_shape_spell(&array->shape).text, hy_shape_spell(&g->shape).text);
    if (value->index.axes > array->shape.axes || (value->has_offsets && array->shape.axes != g->shape.axes))
        hy_reject_in(s, at, "this value has offsets or indices for %d axes, but '%s' has the shape %s",
                     g->shape.axes, array->name, hy_shape_spell(&array->shape).text);
    g->shape = array->shape;
    HY_EACH (outcome, g->outcomes)
        if (outcome->phase == g->phase && !hy_shape_equal(&outcome->shape, &array->shape)) g->phase++;
}

static void assign_part(hy_scope *s, const hy_formula *target, int array, hy_value value, hy_reach fixed) {
    hy_graph *g = s->graph;
    const hy_shape outer = g->shape;
    if (g->has_transforms) take_shape(s, target->at, s->b->program->arrays.at[array], &value);
    if (!hy_shape_broadcasts_to(&value.shape, &g->shape))
        hy_reject_in(s, target->at, "this value has the shape %s, which does not broadcast to the %s of '%s'",
                     hy_shape_spell(&value.shape).text, hy_shape_spell(&g->shape).text, target->name);
    hy_refuse_skipping_all(g, target->at, &fixed);
    if (memcmp(&value.fixed, &fixed, sizeof fixed) != 0)
        hy_note_change(s->b, target->at,
                       "a fixed side skips all the names of a statement; to keep the old values, assign them "
                       "one by one through locals");
    value.fixed = fixed;
    hy_store(g, array, value, g->phase);
    g->shape = outer;
}

static void assign(hy_scope *s, const hy_formula *target, hy_value value, hy_reach fixed) {
    const hy_array_ref ref = target_arrays(s, target);
    if (!ref.name) {
        assign_local(s, target, value);
        return;
    }
    const hy_values parts = hy_split_into_parts(s->graph, target->at, ref.name, &ref.components, value);
    hy_count_operations(s->graph, target->at, parts.count - 1);
    for (int n = 0; n < parts.count; n++) assign_part(s, target, ref.array + n, parts.at[n], fixed);
}

static bool overlap(hy_scope *s, const hy_formula *one, const hy_formula *other) {
    if (strcmp(one->name, other->name) != 0 || !strcmp(one->name, "_")) return false;
    if (one->kind == HY_FORMULA_NAME || other->kind == HY_FORMULA_NAME) return true;
    const hy_array_ref a = target_arrays(s, one), b = target_arrays(s, other);
    return a.name && a.array < b.array + hy_part_count(&b.components) &&
           b.array < a.array + hy_part_count(&a.components);
}

static void widen_to_parts(hy_reach *fixed, hy_value value) {
    hy_reach_widen(fixed, &value.fixed);
    for (int n = 0; value.compound && n < value.compound->count; n++)
        widen_to_parts(fixed, value.compound->items[n]);
}

static void lower_assignment(hy_scope *s, const hy_statement *statement) {
    hy_count_operations(s->graph, statement->at, hy_formula_count(statement->targets));
    hy_values values = hy_lower_right_side(s, statement);
    hy_value *value = values.at;
    if (statement->assign.opcode) {
        const hy_formula *target = statement->targets;
        hy_value current = target_arrays(s, target).name ? hy_lower_any(s, target) : local_before(s, target);
        *value = hy_apply_binary(s->graph, statement->assign.at, statement->assign.opcode, current, *value);
    }
    // A fixed side skips the whole statement, so that a swap is never half done.
    hy_reach fixed = {0};
    HY_EACH (each, values) widen_to_parts(&fixed, *each);
    for (const hy_formula *target = statement->targets; target; target = target->next) {
        for (const hy_formula *other = statement->targets; other != target; other = other->next)
            if (overlap(s, other, target))
                hy_reject_in(s, target->at, "'%.100s' is assigned twice in one statement", target->name);
        assign(s, target, *value++, fixed);
    }
}

static hy_stride read_slice(hy_scope *s, const hy_statement *region, const hy_slice_formula *formula,
                            int axis) {
    hy_slice_part part = hy_evaluate_slice(s->b, formula);
    int64_t length = s->graph->shape.length[axis];
    if (part.kind == HY_SLICE_NEW_AXIS) hy_reject_in(s, region->at, "a region cannot add an axis");
    if (part.kind != HY_SLICE_INDEX) return hy_slice_range(&part, length);
    if (part.start < -length || part.start >= length)
        hy_reject_in(s, formula->bound[0]->at, "the index %" PRId64 " is outside axis %d of the shape %s",
                     part.start, axis, hy_shape_spell(&s->graph->shape).text);
    return (hy_stride){hy_wrap(part.start, length), 1, 1};
}

// As in NumPy, an ellipsis and the axes left out at the end stand for whole axes.
static hy_region read_region(hy_scope *s, const hy_statement *statement) {
    const hy_shape *shape = &s->graph->shape;
    int named = 0, ellipses = 0;
    for (const hy_slice_formula *part = statement->slice; part; part = part->next)
        *(part->colons || part->bound[0] ? &named : &ellipses) += 1;
    if (named > shape->axes || ellipses > 1)
        hy_reject_in(s, statement->at, "this region takes one slice for each axis of the shape %s",
                     hy_shape_spell(shape).text);
    hy_region region = {0};
    for (const hy_slice_formula *part = statement->slice; part; part = part->next)
        for (int times = part->colons || part->bound[0] ? 1 : shape->axes - named; times; times--)
            hy_region_add_axis(&region, read_slice(s, statement, part, region.box.axes));
    while (region.box.axes < shape->axes)
        hy_region_add_axis(&region, (hy_stride){0, 1, shape->length[region.box.axes]});
    return region;
}

static void note_first(void *first, const hy_statement *statement, hy_span at, hy_symbol *array) {
    (void)statement, (void)at;
    if (!*(hy_symbol **)first) *(hy_symbol **)first = array;
}

static void lower_region(hy_scope *s, const hy_statement *statement) {
    const char *place = s->frame.calls     ? "a function"
                        : s->loop          ? "a 'for' loop"
                        : s->graph->within ? "another region"
                                           : NULL;
    if (place) hy_reject_in(s, statement->at, "a region cannot stand in %s", place);
    hy_count_operations(s->graph, statement->at, 1);
    const hy_shape outer = s->graph->shape;
    hy_symbol *first = NULL;
    if (s->graph->has_transforms) hy_visit_targets(s->b, statement->body, note_first, &first);
    if (first) s->graph->shape = hy_array_of(s->b, first)->shape;
    hy_region region = read_region(s, statement);
    hy_region_enter(s->graph, &region);
    lower_block(s, statement->body);
    hy_region_leave(s->graph);
    hy_end_region_locals(s);
    s->graph->shape = outer;
}

const hy_statement *hy_lower_until_return(hy_scope *s, const hy_statement *first) {
    for (const hy_statement *statement = first; statement; statement = statement->next) {
        switch (statement->kind) {
        case HY_STATEMENT_ASSIGN: lower_assignment(s, statement); break;
        case HY_STATEMENT_WRITE: hy_lower_write(s, statement); break;
        case HY_STATEMENT_LOOP: hy_lower_loop(s, statement, lower_block); break;
        case HY_STATEMENT_REGION: lower_region(s, statement); break;
        case HY_STATEMENT_RETURN: return statement;
        }
    }
    return NULL;
}

static void lower_block(hy_scope *s, const hy_statement *first) { hy_lower_until_return(s, first); }

void hy_lower_statements(hy_scope *s, const hy_statement *first) {
    lower_block(s, first);
    hy_refuse_unread_locals(s, &s->locals);
    s->locals = (hy_locals){0};
}
