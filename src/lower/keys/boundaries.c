#include "lower/keys/boundaries.h"

#include "lower/formula/expressions.h"
#include "lower/keys/keys.h"

#include <string.h>

static void read_sides(hy_builder *b, hy_span item, hy_boundary sides[2]) {
    hy_span rest = item, low = item;
    hy_next_item(&rest, ':', &low);
    hy_span high = rest.first <= rest.end && low.first < low.end ? hy_span_trim(rest) : low;
    sides[HY_LOW] = (hy_boundary)hy_key_word(b, low, "boundary", hy_boundary_names);
    sides[HY_HIGH] = (hy_boundary)hy_key_word(b, high, "boundary", hy_boundary_names);
    if ((sides[HY_LOW] == HY_BOUNDARY_PERIODIC) != (sides[HY_HIGH] == HY_BOUNDARY_PERIODIC))
        hy_reject(&b->reader, item, "'periodic' goes on both sides of an axis, or on neither");
}

// Modes line up with the last axes, so a map may leave out axis 0, and a broadcast field the axes it lacks.
static hy_boundaries read_boundary(hy_graph *g, const hy_entry *entry, int fewest) {
    hy_boundaries boundaries = {.at = entry->value};
    for (hy_span rest = hy_unbracket(entry->value), item; hy_next_item(&rest, ',', &item);) {
        if (boundaries.count == HY_MAX_AXES) hy_refuse_boundaries(g, &boundaries, g->shape.axes);
        read_sides(g->b, item, boundaries.modes[boundaries.count++]);
    }
    if (!boundaries.count) hy_refuse_boundaries(g, &boundaries, g->shape.axes);
    boundaries.fits_stage =
        boundaries.count == 1 || boundaries.count == g->shape.axes || boundaries.count == fewest;
    return boundaries;
}

// The array that a key such as `outside.u` names; or NULL.
static hy_symbol *array_after(hy_builder *b, const hy_entry *entry, const char *prefix) {
    size_t length = strlen(prefix);
    return strncmp(entry->key, prefix, length) ? NULL : hy_find_array(b, entry->key_at, entry->key + length);
}

static bool has_constant_side(const hy_boundaries *boundaries) {
    for (int axis = 0; axis < boundaries->count; axis++)
        for (int side = HY_LOW; side <= HY_HIGH; side++)
            if (boundaries->modes[axis][side] == HY_BOUNDARY_CONSTANT) return true;
    return false;
}

static void check_outside(hy_graph *g, const hy_entry *entry) {
    const hy_symbol *padded = array_after(g->b, entry, "outside.");
    if (!padded && strcmp(entry->key, "outside") != 0) return;
    bool used = has_constant_side(padded ? hy_boundaries_of(g, padded->id) : &g->boundary);
    HY_EACH (state, g->arrays)
        used |= !padded && !(*state)->outside.opcode && has_constant_side(&(*state)->boundary);
    if (!used)
        hy_reject(&g->b->reader, entry->key_at,
                  "'%s' is the value beyond a 'constant' side, but no side uses it; write 'boundary%s = "
                  "constant', or remove it",
                  entry->key, entry->key + strlen("outside"));
}

void hy_read_boundaries(hy_graph *g, const hy_section *section) {
    int task_axes = g->shape.axes - g->over_streams;
    HY_EACH (each, section->entries) {
        const hy_entry *entry = *each;
        hy_symbol *bounded = array_after(g->b, entry, "boundary."),
                  *padded = array_after(g->b, entry, "outside.");
        if (!strcmp(entry->key, "boundary")) g->boundary = read_boundary(g, entry, task_axes);
        if (bounded)
            hy_state_of(g, bounded->id)->boundary =
                read_boundary(g, entry, HY_MIN(hy_array_of(g->b, bounded)->shape.axes, task_axes));
        if (padded || !strcmp(entry->key, "outside"))
            *(padded ? &hy_state_of(g, padded->id)->outside : &g->outside) =
                hy_evaluate(g->b, hy_parse_formula(&g->b->reader, entry->value));
    }
    HY_EACH (entry, section->entries) check_outside(g, *entry);
}

static void check_count(hy_graph *g, const hy_boundaries *boundaries) {
    if (boundaries->count && !boundaries->fits_stage && !boundaries->fits_interp)
        hy_refuse_boundaries(g, boundaries, g->shape.axes);
}

void hy_check_boundaries(hy_graph *g) {
    check_count(g, &g->boundary);
    HY_EACH (state, g->arrays) check_count(g, &(*state)->boundary);
}
