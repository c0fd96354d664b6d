#include "lower/keys/reduce_keys.h"

#include "lower/formula/coordinates.h"
#include "lower/formula/expressions.h"
#include "lower/graph/rewrite.h"
#include "lower/keys/axes.h"
#include "lower/keys/boundaries.h"
#include "lower/keys/keys.h"
#include "lower/value/truth.h"

#include <inttypes.h>

enum { MOST_GROUPS = 1 << 24 };

static hy_reduce_keys read_numbers(hy_builder *b, const hy_section *section) {
    const hy_entry *keepdims = hy_ini_entry(section, "keepdims");
    hy_reduce_keys keys = {.offset_key = hy_ini_entry(section, "offset"),
                           .stride_key = hy_ini_entry(section, "stride"),
                           .count_key = hy_ini_entry(section, "count"),
                           .axis_key = hy_ini_entry(section, "axis"),
                           .by_key = hy_ini_entry(section, "by")};
    keys.offset = hy_key_count(b, keys.offset_key, 0, 0);
    keys.stride = hy_key_count(b, keys.stride_key, 1, 1);
    keys.count = hy_key_count(b, keys.count_key, 0, 0);
    if (keys.axis_key)
        keys.axes = hy_read_reduce_axes(b, keys.axis_key);
    else
        keys.axis_key = keys.by_key;
    keys.keepdims = hy_key_flag(b, keepdims, false);
    if (keys.keepdims && !keys.axis_key)
        hy_reject(&b->reader, keepdims->key_at, "'keepdims' needs an 'axis'");
    return keys;
}

static hy_value read_formula(hy_scope *s, const hy_entry *key) {
    hy_value value;
    hy_lower_over_cells(s, hy_parse_formula(&s->b->reader, key->value), 1, &value);
    return hy_require_real(s, key->value, value);
}

// A cell that `where` leaves out may have any index.
static hy_value read_within(hy_scope *s, const hy_entry *key, const hy_reduce_keys *keys) {
    hy_value value = read_formula(s, key);
    if (keys->where.node)
        value.node =
            hy_guard_checks(s->graph, value, value.node, hy_value_as(s->graph, keys->where, HY_BOOL));
    return value;
}

static const hy_made_dimension *read_groups(hy_scope *s, const hy_entry *key) {
    hy_builder *b = s->b;
    const hy_made_dimension *named = hy_names_find(&b->dimensions, hy_span_string(&b->reader, key->value));
    const int64_t count = named ? named->coordinates.count : hy_key_count(b, key, 1, 1);
    if (count > MOST_GROUPS) hy_reject_in(s, key->value, "there are at most 2^24 'groups'");
    hy_count_work(b, key->value, (double)count * 0x1p-8);
    HY_APPEND(b->arena, b->meanings,
              hy_arena_print(b->arena, "groups %s %" PRId64 " %s", s->stage->name, count,
                             named ? named->name : ""));
    if (named) return named;
    hy_made_dimension *made = HY_NEW(b->arena, hy_made_dimension, 1);
    *made =
        (hy_made_dimension){"group", {HY_NEW(b->arena, double, count), .count = count}, .holds_keys = true};
    for (int64_t n = 0; n < count; n++) made->coordinates.values[n] = (double)n;
    return made;
}

static void read_by(hy_scope *s, hy_reduce_keys *keys) {
    const hy_formula *by = hy_parse_formula(&s->b->reader, keys->by_key->value);
    keys->by = keys->groups ? read_within(s, keys->by_key, keys) : hy_lower(s, by);
    bool is_calendar = by->kind == HY_FORMULA_CALL && hy_is_part_of_date(by->name) &&
                       !hy_names_find(&s->b->functions, by->name);
    keys->by_name = is_calendar ? by->name : "group";
}

static void read_window(hy_scope *s, hy_reduce_keys *keys) {
    hy_builder *b = s->b;
    const hy_entry *key = keys->window_key;
    hy_span sides[2];
    if (!hy_split_at_word(key->value, "to", sides))
        hy_reject_in(s, key->value,
                     "'window' takes the offsets of its two ends, such as '-45 to 45' or '-6 to 0'");
    for (int side = HY_LOW; side <= HY_HIGH; side++)
        keys->window[side] = hy_count_of(b, key->key, hy_parse_formula(&b->reader, sides[side]), INT64_MIN);
    if (keys->window[HY_LOW] > keys->window[HY_HIGH])
        hy_reject_in(s, key->value, "this 'window' ends before it starts");
    if (keys->by_key)
        hy_reject_in(s, key->key_at, "give 'window' or 'by', not both; each can have a [reduce] of its own");
    if (keys->axes.count != 1) hy_reject_in(s, key->key_at, "'window' needs one 'axis' to run along");
    HY_APPEND(b->arena, b->meanings,
              hy_arena_print(b->arena, "window %s %" PRId64 " %" PRId64, s->stage->name, keys->window[HY_LOW],
                             keys->window[HY_HIGH]));
}

void hy_read_reduce_keys(hy_scope *s, const hy_section *section) {
    const hy_entry *where = hy_ini_entry(section, "where"), *groups = hy_ini_entry(section, "groups");
    hy_reduce_keys keys = read_numbers(s->b, section);
    keys.weight_key = hy_ini_entry(section, "weight");
    keys.window_key = hy_ini_entry(section, "window");
    hy_read_boundaries(s->graph, section);
    if (where) keys.where = hy_surely_true(s->graph, where->value, read_formula(s, where));
    if (keys.weight_key) keys.weight = read_within(s, keys.weight_key, &keys);
    if (groups && !keys.by_key)
        hy_reject_in(s, groups->key_at, "'groups' needs a 'by' that gives the labels");
    if (groups) keys.groups = read_groups(s, groups);
    if (keys.by_key) read_by(s, &keys);
    if (keys.window_key) read_window(s, &keys);
    s->keys = keys;
}
