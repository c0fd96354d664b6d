#include "lower/formula/symbols.h"

#include <string.h>

hy_symbol *hy_symbol_declare(hy_builder *b, hy_span name, hy_symbol symbol) {
    static const char *const kinds[] = {"a parameter", "an array", "a result", "a stage"};
    symbol.at = name;
    symbol.name = hy_token_name(&b->reader, name, kinds[symbol.kind]);
    if (!strcmp(symbol.name, "run") || !strcmp(symbol.name, "hyapp"))
        hy_reject(&b->reader, name, "the name '%s' is reserved", symbol.name);
    const hy_symbol *other = hy_names_find(&b->symbols, symbol.name);
    if (other) {
        bool in_order = other->at.document != name.document || other->at.first < name.first;
        hy_reject(&b->reader, in_order ? name : other->at, "'%.100s' is repeated: it already names %s, %s",
                  symbol.name, hy_symbol_describe(b, in_order ? other : &symbol),
                  hy_ini_place(&b->reader, in_order ? other->at : name, in_order ? name : other->at));
    }
    hy_symbol *kept = memcpy(HY_NEW(b->arena, hy_symbol, 1), &symbol, sizeof symbol);
    hy_names_put(b->arena, &b->symbols, kept->name, kept);
    return kept;
}

hy_function *hy_function_declare(hy_builder *b, hy_span name) {
    const char *text = hy_token_name(&b->reader, name, "a function");
    if (hy_names_find(&b->functions, text))
        hy_reject(&b->reader, name, "the function '%.100s' is repeated", text);
    hy_function *function = HY_NEW(b->arena, hy_function, 1);
    hy_names_put(b->arena, &b->functions, text, function);
    return function;
}

const char *hy_symbol_describe(const hy_builder *b, const hy_symbol *symbol) {
    switch (symbol->kind) {
    case HY_SYMBOL_PARAMETER: return "a parameter";
    case HY_SYMBOL_RESULT: return "a result";
    case HY_SYMBOL_STAGE: return "a stage";
    default: return b->program->arrays.at[symbol->id]->is_stream ? "a stream" : "a field";
    }
}

hy_symbol *hy_find_array(hy_builder *b, hy_span at, const char *name) {
    hy_symbol *symbol = hy_names_find(&b->symbols, name);
    if (symbol && symbol->kind == HY_SYMBOL_ARRAY) return symbol;
    if (symbol) hy_reject(&b->reader, at, "'%s' is %s, not an array", name, hy_symbol_describe(b, symbol));
    hy_guess guess = {.word = name};
    hy_names_offer(&b->symbols, &guess);
    hy_reject(&b->reader, at, "no array is named '%.100s'%s", name, hy_guess_hint(&guess).text);
}

hy_symbol *hy_target_array(hy_builder *b, const hy_formula *target) {
    if (target && target->kind == HY_FORMULA_CALL) target = target->child;
    if (target) target = hy_picked_from(target);
    hy_symbol *symbol =
        target && target->kind == HY_FORMULA_NAME ? hy_names_find(&b->symbols, target->name) : NULL;
    return symbol && symbol->kind == HY_SYMBOL_ARRAY ? symbol : NULL;
}

void hy_visit_targets(hy_builder *b, const hy_statement *first, hy_target_visitor *visit, void *context) {
    for (const hy_statement *statement = first; statement; statement = statement->next) {
        if (statement->kind == HY_STATEMENT_REGION) hy_visit_targets(b, statement->body, visit, context);
        for (const hy_formula *target = statement->targets; target; target = target->next)
            if (hy_target_array(b, target)) visit(context, statement, target->at, hy_target_array(b, target));
    }
}

hy_array *hy_array_of(hy_builder *b, const hy_symbol *symbol) {
    const hy_entry *like = symbol->awaited;
    if (like) hy_find_array(b, like->value, hy_span_string(&b->reader, like->value)); // rejects the name
    return b->program->arrays.at[symbol->id];
}

void hy_visit_aligned_arrays(hy_builder *b, const hy_formula *first, hy_array_visitor *visit, void *context) {
    for (const hy_formula *formula = first; formula; formula = formula->next) {
        const hy_symbol *symbol = formula->kind == HY_FORMULA_NAME ? hy_target_array(b, formula) : NULL;
        if (symbol) visit(context, hy_array_of(b, symbol));
        const bool indexes = formula->kind == HY_FORMULA_CALL && formula->child &&
                             (!strcmp(formula->name, "at") || !strcmp(formula->name, "interp"));
        hy_visit_aligned_arrays(b, indexes ? formula->child->next : formula->child, visit, context);
    }
}

void hy_descend(hy_builder *b, hy_span at) { hy_check_nesting(&b->reader, at, ++b->depth); }
