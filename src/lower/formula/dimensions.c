#include "lower/formula/dimensions.h"

#include "grid/made.h"
#include "lower/graph/extract.h"
#include "lower/graph/versions.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

// An axis of an array that is read, and the axis of the shape that it lies along.
typedef struct {
    const hy_source *origin;
    int own, axis;
} read_axis;

typedef HY_LIST(read_axis) read_axes;

static void add_axes_of(hy_scope *s, const hy_op *load, const hy_shape *shape, read_axes *found) {
    const hy_array *array = hy_version_array(s->graph, load->id);
    const hy_source *origin = s->graph->versions.at[load->id].origin;
    if (!origin) origin = array->origin;
    for (int own = 0; origin && own < array->shape.axes; own++) {
        int axis = shape->axes + load->access.index[own].axis;
        if (axis >= 0 && axis < shape->axes && array->shape.length[own] == shape->length[axis] &&
            origin->dimensions[own].name[0])
            HY_APPEND(s->graph->arena, *found, (read_axis){origin, own, axis});
    }
}

// In the order of the nodes, and within each in the order of its formula.
static read_axes read_axes_in(hy_scope *s, const hy_shape *shape, const hy_ints *nodes) {
    read_axes found = {0};
    HY_EACH (node, *nodes) {
        int *needed = hy_mark_needed(s->graph, *node);
        for (int n = 1; n <= *node; n++)
            if (needed[n] && hy_code_op(&s->graph->code, n)->opcode == HY_OP_LOAD)
                add_axes_of(s, hy_code_op(&s->graph->code, n), shape, &found);
        free(needed);
    }
    return found;
}

hy_source hy_dimensions_in(hy_scope *s, const hy_shape *shape, const hy_ints *nodes) {
    hy_source all = {.is_derived = true};
    int weights[HY_MAX_AXES] = {0};
    read_axes found = read_axes_in(s, shape, nodes);
    HY_EACH (read, found) {
        hy_dimension *known = &all.dimensions[read->axis];
        const hy_dimension *other = &read->origin->dimensions[read->own];
        int weight = 1 + 2 * other->has_coordinates + !read->origin->aligns_by_position;
        if (weight <= weights[read->axis]) continue;
        weights[read->axis] = weight;
        *known = *other;
        all.derived[read->axis] = hy_axis_origin_of(read->origin, read->own);
    }
    return all;
}

hy_named_axes hy_named_axes_in(hy_scope *s, const hy_shape *shape, const hy_ints *nodes) {
    hy_named_axes names = {0};
    const read_axes found = read_axes_in(s, shape, nodes);
    HY_EACH (read, found)
        HY_APPEND(s->graph->arena, names,
                  (hy_named_axis){read->origin->dimensions[read->own].name, read->axis});
    return names;
}

static _Noreturn void refuse_name(hy_builder *b, hy_given_axis given, const hy_named_axes *names,
                                  const char *user) {
    hy_guess guess = {.word = given.name};
    const char *list = NULL;
    hy_names listed = {0};
    HY_EACH (other, *names) {
        if (!*other->name || hy_names_find(&listed, other->name)) continue;
        hy_names_put(b->arena, &listed, other->name, other);
        hy_guess_offer(&guess, other->name);
        list = hy_arena_print(b->arena, "%s%s%s", list ? list : "there are ", list ? ", " : "", other->name);
    }
    hy_reject(&b->reader, given.at,
              "'%.100s' is neither a parameter nor a dimension of what %s runs over; %s%s", given.name, user,
              list ? list : HY_WHENCE_DIMENSIONS, hy_guess_hint(&guess).text);
}

int hy_find_axis(hy_builder *b, hy_given_axis given, const hy_shape *shape, const hy_named_axes *names,
                 const char *user) {
    if (given.has_number && (given.number < -shape->axes || given.number >= shape->axes))
        hy_reject(&b->reader, given.at, "there is no axis %" PRId64 " in the shape %s that %s runs over",
                  given.number, hy_shape_spell(shape).text, user);
    int axis = given.has_number ? (int)hy_wrap(given.number, shape->axes) : -1;
    HY_EACH (named, *names) {
        if (!given.name || strcmp(named->name, given.name) != 0 || named->axis == axis) continue;
        if (given.has_number)
            hy_reject(
                &b->reader, given.at,
                "'%s' could be your parameter or the dimension; write %d for the dimension, or +%s for the "
                "parameter",
                given.name, named->axis, given.name);
        if (axis >= 0)
            hy_reject(&b->reader, given.at, "in what %s runs over, '%s' is both axis %d and axis %d", user,
                      given.name, axis, named->axis);
        axis = named->axis;
    }
    if (axis < 0) refuse_name(b, given, names, user);
    return axis;
}

static const hy_source *keep_if_named(hy_scope *s, const hy_source *origin) {
    for (int axis = 0; axis < HY_MAX_AXES; axis++)
        if (origin->dimensions[axis].name[0])
            return memcpy(HY_NEW(s->b->arena, hy_source, 1), origin, sizeof *origin);
    return NULL;
}

const hy_source *hy_origin_of_result(hy_scope *s, const hy_source *cells, const hy_lines *lines,
                                     const hy_shape *result) {
    hy_source origin = {.is_derived = true};
    for (int axis = 0, own = 0; axis < lines->shape.axes; own += hy_result_has_axis(lines, result, axis++)) {
        if (lines->by.groups && axis == lines->by.axis) {
            origin.derived[own].made = lines->by.groups->dimension;
            origin.dimensions[own] = hy_dimension_of_made(lines->by.groups->dimension);
        } else if (!(lines->reduced_axes >> axis & 1)) {
            origin.derived[own] = cells->derived[axis];
            origin.dimensions[own] = cells->dimensions[axis];
        }
    }
    return keep_if_named(s, &origin);
}

const hy_source *hy_origin_of_value(hy_scope *s, hy_value value) {
    hy_source origin = hy_dimensions_in(s, &value.shape, &(hy_ints){&value.node, 1});
    return keep_if_named(s, &origin);
}

const char *hy_units_of(const hy_scope *s, hy_value value) {
    HY_EACH (kept, s->kept_units)
        if (kept->node == value.node) return kept->units;
    const hy_op *op = hy_code_op(&s->graph->code, value.node);
    return op->opcode == HY_OP_LOAD ? hy_version_array(s->graph, op->id)->units : NULL;
}
