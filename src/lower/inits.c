#include "lower/inits.h"

#include "lower/formula/expressions.h"
#include "lower/graph/schedule.h"
#include "lower/graph/versions.h"
#include "lower/value/components.h"

static void lower_init(hy_builder *b, int id, const hy_symbol *symbol) {
    hy_array *array = b->program->arrays.at[id];
    const hy_entry *init = hy_ini_entry(symbol->section, "init");
    if (!init) return;
    hy_scope s = hy_scope_start(b, b->arena, HY_IN_INIT, array->name, init->value);
    s.own = symbol;
    s.graph->shape = array->shape;
    s.graph->over_streams = array->is_stream;
    hy_word first_step_of_first_run = {.bits = hy_mix(hy_mix(0, 0), 0)};
    s.random_counter =
        hy_code_add(&s.graph->code, (hy_op){HY_OP_CONSTANT, HY_BITS, .value = first_step_of_first_run});
    hy_formula *formula = hy_parse_formula(&b->reader, init->value);
    s.graph->has_transforms = b->transforms->are_in(b, &(hy_statement){.value = formula});
    const hy_value value = hy_lower_any(&s, formula), all = hy_value_summary(s.graph, init->value, value);
    if (!hy_shape_broadcasts_to(&all.shape, &array->shape))
        hy_reject_in(&s, init->value,
                     "this value has the shape %s, which does not broadcast to the %s of '%s'",
                     hy_shape_spell(&all.shape).text, hy_shape_spell(&array->shape).text, array->name);
    const hy_values parts =
        hy_split_into_parts(s.graph, init->value, array->name, &hy_array_of(b, symbol)->components, value);
    // Each part is an array with a routine of its own.
    const int shared = s.graph->outcomes.count;
    for (int n = 0; n < parts.count; n++) {
        const hy_op *op = hy_code_op(&s.graph->code, parts.at[n].node);
        if (op->opcode == HY_OP_CONSTANT && !op->value.bits) continue; // arrays start as zeros
        s.graph->outcomes.count = shared;
        hy_store(s.graph, id + n, parts.at[n], parts.at[n].phase);
        b->program->arrays.at[id + n]->init = hy_schedule(s.graph);
    }
}

void hy_lower_inits(hy_builder *b) {
    HY_EACH (symbol, b->arrays) {
        hy_array_of(b, *symbol); // rejects one that still waits for a result
        lower_init(b, (*symbol)->id, *symbol);
    }
    // The inits of streams have asked for these.
    HY_EACH (symbol, b->arrays)
        if ((*symbol)->initial_copy) lower_init(b, (*symbol)->initial_copy, *symbol);
}
