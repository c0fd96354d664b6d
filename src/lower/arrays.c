#include "lower/arrays.h"

#include "lower/keys/keys.h"
#include "lower/keys/saving.h"
#include "lower/sources.h"

typedef HY_LIST(hy_symbol *) symbol_list;

static void resolve(hy_builder *b, hy_symbol *symbol);

static void wait_for(hy_builder *b, hy_symbol *symbol, const hy_entry *like) {
    const char *name = hy_key_text(b, like);
    symbol_list *waiting = hy_names_find(&b->waiting, name);
    if (!waiting) {
        waiting = HY_NEW(b->arena, symbol_list, 1);
        hy_names_put(b->arena, &b->waiting, name, waiting);
    }
    HY_APPEND(b->arena, *waiting, symbol);
    symbol->awaited = like;
}

// Gives the `like` to wait for, which may be the model's own; or NULL if the model has a shape.
static const hy_entry *take_from_model(hy_builder *b, hy_array *array, const hy_entry *like) {
    const char *name = hy_key_text(b, like);
    if (!hy_names_find(&b->symbols, name)) return like;
    hy_symbol *symbol = hy_find_array(b, like->value, name);
    if (symbol->state == HY_VISITING)
        hy_reject(&b->reader, like->value, "'like' goes round in a circle through '%s'", symbol->name);
    hy_descend(b, like->value);
    resolve(b, symbol);
    b->depth--;
    const hy_array *model = b->program->arrays.at[symbol->id];
    array->shape = model->shape;
    array->type = model->type;
    array->origin = model->origin;
    return symbol->awaited;
}

static void refuse_together(hy_builder *b, const hy_section *section, const char *key, const char *other) {
    const hy_entry *entry = hy_ini_entry(section, key);
    if (entry && hy_ini_entry(section, other))
        hy_reject(&b->reader, entry->key_at, "give '%s' or '%s', not both", key, other);
}

static void check_keys(hy_builder *b, const hy_section *section) {
    static const char *const file_keys[] = {"dataset", "slice", "decode", "stack", "gaps"};
    refuse_together(b, section, "like", "shape");
    refuse_together(b, section, "init", "file");
    const hy_entry *picture = hy_ini_entry(section, "picture");
    if (picture && section->names.count > 1)
        hy_reject(&b->reader, picture->key_at,
                  "one 'picture' cannot show several fields; declare them apart");
    if (hy_ini_entry(section, "file")) return;
    for (int n = 0; n < HY_COUNT(file_keys); n++) {
        const hy_entry *entry = hy_ini_entry(section, file_keys[n]);
        if (entry) hy_reject(&b->reader, entry->key_at, "'%s' needs a 'file'", entry->key);
    }
    HY_EACH (entry, section->entries)
        if (hy_is_selector(*entry))
            hy_reject(&b->reader, (*entry)->key_at, "'%s' needs a 'file'", (*entry)->key);
    if (!hy_ini_entry(section, "shape") && !hy_ini_entry(section, "like"))
        hy_reject(&b->reader, section->header, "this section needs 'shape', 'like' or 'file'");
}

// The array keeps the coordinates of its model, if it has one, but they need not agree with what it meets.
static void align_by_position(hy_builder *b, hy_array *array) {
    hy_source *own = HY_NEW(b->arena, hy_source, 1);
    *own = array->origin ? *array->origin : (hy_source){.is_derived = true};
    own->aligns_by_position = true;
    array->origin = own;
}

static void read_keys(hy_builder *b, const hy_symbol *symbol, hy_array *array) {
    const hy_section *section = symbol->section;
    // Each name of a section reads all of its keys again.
    for (int n = 0; n < section->entries.count; n++)
        hy_count_work(b, symbol->at, 10 + hy_span_length(section->entries.at[n]->value) / 2.0);
    const hy_entry *shape = hy_ini_entry(section, "shape"), *like = hy_ini_entry(section, "like");
    if (shape) array->shape.axes = hy_key_counts(b, shape, 1, array->shape.length, HY_MAX_AXES);
    if (hy_ini_entry(section, "file"))
        hy_take_from_file(b, symbol, array, like ? like : shape);
    else if (hy_aligns_by_position(b, section))
        align_by_position(b, array);

    if (hy_exceeds_cell_limit(&array->shape))
        hy_reject(&b->reader, shape ? shape->value : section->header,
                  "'%s' is too large for the memory of any number of ranks: the shape %s passes the limit of "
                  "2^50 elements",
                  array->name, hy_shape_spell(&array->shape).text);
    array->type = (hy_type)hy_key_choice(b, hy_ini_entry(section, "type"),
                                         (const char *const[]){"float32", "float64", NULL}, (int)array->type);
    if (hy_ini_entry(section, "units")) array->units = hy_key_text(b, hy_ini_entry(section, "units"));
    array->picture = hy_key_text(b, hy_ini_entry(section, "picture"));
    array->save = hy_key_flag(b, hy_ini_entry(section, "save"), array->assigned);
    array->compress = hy_read_compress(b, section);
    array->attributes = hy_read_attributes(b, section);
}

static void resolve(hy_builder *b, hy_symbol *symbol) {
    if (symbol->state != HY_UNVISITED) return;
    symbol->state = HY_VISITING;
    check_keys(b, symbol->section);
    hy_array *array = b->program->arrays.at[symbol->id];
    const hy_entry *like = hy_ini_entry(symbol->section, "like");
    const hy_entry *awaited = like ? take_from_model(b, array, like) : NULL;
    if (awaited)
        wait_for(b, symbol, awaited);
    else
        read_keys(b, symbol, array);
    symbol->state = HY_VISITED;
}

void hy_resolve_arrays(hy_builder *b) {
    HY_EACH (symbol, b->arrays) resolve(b, *symbol);
}

// An array stands after its model in the list.
void hy_resolve_arrays_like(hy_builder *b, const char *result) {
    const symbol_list *waiting = hy_names_find(&b->waiting, result);
    if (!waiting) return;
    HY_EACH (symbol, *waiting) {
        (*symbol)->awaited = NULL;
        (*symbol)->state = HY_UNVISITED;
        resolve(b, *symbol);
    }
}
