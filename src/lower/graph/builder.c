#include "lower/graph/builder.h"

#include "base/hash.h"

#include <inttypes.h>
#include <string.h>

int hy_array_add(hy_builder *b, hy_array array) {
    array.first_writer = array.last_writer = array.last_reader = -1;
    return HY_APPEND(b->arena, b->program->arrays,
                     memcpy(HY_NEW(b->arena, hy_array, 1), &array, sizeof array));
}

int hy_field_of_values(hy_builder *b, const char *name, hy_array field) {
    const uint64_t hash = hy_hash_of(field.values, (size_t)hy_shape_cells(&field.shape) * sizeof(double)).low;
    field.key = hy_arena_print(b->arena, "%s/%s/%016" PRIx64, name, hy_shape_spell(&field.shape).text, hash);
    int *known = hy_names_find(&b->host_fields, field.key);
    if (known) return *known;
    field.type = HY_F64;
    field.hidden = true;
    known = HY_NEW(b->arena, int, 1);
    hy_names_put(b->arena, &b->host_fields, field.key, known);
    return *known = hy_array_add(b, field);
}

int hy_stage_add(hy_builder *b, hy_stage stage) {
    return HY_APPEND(b->arena, b->program->stages,
                     memcpy(HY_NEW(b->arena, hy_stage, 1), &stage, sizeof stage));
}

void hy_count_work(hy_builder *b, hy_span at, double work) {
    b->work += work;
    if (b->work > HY_WORK_LIMIT)
        hy_reject(&b->reader, at,
                  "with all its sections expanded, the config passes the limit of %d,000,000 operations",
                  HY_WORK_LIMIT / 1000000);
}

void hy_note_change(hy_builder *b, hy_span at, const char *change) {
    if (!b->changed_meaning)
        b->changed_meaning =
            hy_arena_print(b->arena, "at %s:%d, %s", at.document->name, hy_span_line(at), change);
}

bool hy_exceeds_cell_limit(const hy_shape *shape) {
    double cells = 1;
    for (int axis = 0; axis < shape->axes; axis++) cells *= (double)shape->length[axis];
    return cells >= HY_CELL_LIMIT;
}
