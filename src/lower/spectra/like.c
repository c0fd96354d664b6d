#include "lower/spectra/like.h"

#include "lower/formula/dimensions.h"
#include "lower/formula/expressions.h"
#include "lower/spectra/calls.h"
#include "lower/value/components.h"

#include <string.h>

typedef struct {
    hy_builder *b;
    hy_named_arrays found;
} listing;

static bool is_result_to_come(hy_builder *b, const hy_formula *name) {
    HY_EACH (stage, b->stages) {
        if ((*stage)->section->kind != HY_SECTION_REDUCE) continue;
        for (const hy_statement *line = (*stage)->statements; line; line = line->next) {
            hy_count_work(b, name->at, HY_WORK_PER_ITEM);
            for (const hy_formula *target = line->targets; target; target = target->next)
                if (target->kind == HY_FORMULA_NAME && !strcmp(target->name, name->name)) return true;
        }
    }
    return false;
}

static void note_array(void *context, const hy_formula *formula) {
    listing *l = context;
    if (formula->kind != HY_FORMULA_NAME) return;
    hy_symbol *symbol = hy_names_find(&l->b->symbols, formula->name);
    if (!symbol && is_result_to_come(l->b, formula)) l->found.result = formula;
    HY_EACH (other, l->found.declared)
        if (*other == symbol) return;
    if (symbol && symbol->kind == HY_SYMBOL_ARRAY) HY_APPEND(l->b->arena, l->found.declared, symbol);
}

hy_named_arrays hy_arrays_named_in(hy_builder *b, const hy_formula *formula) {
    listing l = {b};
    hy_visit_formulas(b, &(hy_statement){.value = (hy_formula *)formula}, note_array, &l);
    return l.found;
}

// The formula is never computed, so the hidden arrays that it asks for are forgotten again.
void hy_take_from_formula(hy_builder *b, const hy_formula *formula, hy_array *array) {
    const int arrays = b->program->arrays.count, transients = b->transient_fields.count;
    const hy_names host_fields = b->host_fields;
    b->host_fields = (hy_names){0};
    hy_scope s = hy_scope_start(b, b->arena, HY_IN_WHERE, array->name, formula->at);
    const hy_value value = hy_lower_any(&s, formula), all = hy_value_summary(s.graph, formula->at, value);
    if (!all.shape.axes) hy_reject_in(&s, formula->at, "'like' takes an array, or a formula of arrays");
    const hy_value first = hy_parts_in(s.graph, value).at[0];
    const hy_source cells = hy_dimensions_in(&s, &all.shape, &(hy_ints){(int[]){first.node}, 1});
    array->shape = all.shape;
    array->type = hy_value_real_type(s.graph, first);
    array->components = hy_components_of(s.graph, formula->at, value);
    array->spectrum = all.spectrum;
    array->origin = hy_origin_of_spectrum(b, all.spectrum, &all.shape, &cells, true);
    b->program->arrays.count = arrays;
    b->transient_fields.count = transients;
    b->host_fields = host_fields;
}
