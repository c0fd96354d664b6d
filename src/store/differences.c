#include "store/differences.h"

#include "store/upgrade.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_NAMED = 3 };

// Such as "parameter rate", "key relax.do" or "seed", and what follows that.
typedef struct {
    char *label, *value;
} line;

typedef struct {
    HY_LIST(line *) lines;
    hy_names by_label;
} meaning;

typedef struct {
    const hy_store *store;
    const hy_records *records;
    hy_arena *arena;
    meaning then, now;
    hy_text named;
    int count;
} comparison;

static bool starts_with(const char *text, const char *start) { return !strncmp(text, start, strlen(start)); }

// A function's line has its arguments before its name.
static line *parse_line(const char *text, hy_arena *arena) {
    line *own = HY_NEW(arena, line, 1);
    const char *name = text + strcspn(text, " ");
    const int kind = (int)(name - text);
    const bool has_name = *name && !starts_with(text, "seed ") && !starts_with(text, "order ") &&
                          !starts_with(text, "linked ") && !starts_with(text, "from ");
    if (starts_with(text, "function ") && strchr(text, '(')) name = memrchr(text, ' ', strcspn(text, "("));
    const int length = has_name ? 1 + (int)strcspn(name + 1, " (") : 0;
    *own = (line){hy_arena_print(arena, "%.*s%.*s", kind, text, length, name),
                  hy_arena_print(arena, "%s", starts_with(text, "function ") ? text : name + length)};
    return own;
}

static meaning parse(const char *text, hy_arena *arena) {
    meaning parsed = {0};
    char *lines = hy_arena_print(arena, "%s", text);
    for (const char *each; (each = strsep(&lines, "\n"));) {
        if (!*each) continue;
        line *own = parse_line(each, arena);
        HY_APPEND(arena, parsed.lines, own);
        hy_names_put(arena, &parsed.by_label, own->label, own);
    }
    return parsed;
}

static bool has_started(const comparison *c, int position) {
    const hy_program *program = c->store->program;
    hy_progress progress = {0};
    hy_record_read(c->records, "stage", program->stages.at[program->order.at[position]]->key, &progress,
                   sizeof progress);
    return progress.runs || progress.active;
}

// Whether more steps would have changed nothing so far. Earlier rounds have ended by a solve's tolerance or
// by their `until`, if it does not count steps.
static bool may_take_more_steps(const comparison *c, const hy_stage *stage, int64_t before) {
    hy_progress progress = {0};
    hy_record_read(c->records, "stage", stage->key, &progress, sizeof progress);
    const hy_stepping *stepping = &stage->stepping;
    if (!has_started(c, stage->top) || stage->solve) return true;
    if (stage->in_gradient) return false;
    if (!progress.runs && !stage->in_tasks) return progress.steps < before || !progress.active;
    return stepping->until.ops.count && before && before % stepping->monitor_every == 0 &&
           !hy_code_reads_scalar(&stepping->until, HY_SLOT_STEP);
}

static line *until_of(const comparison *c, const meaning *own, const hy_stage *stage) {
    return hy_names_find(&own->by_label, hy_arena_print(c->arena, "key %s.until", stage->name));
}

static int64_t steps_in(const line *stage) {
    return stage && starts_with(stage->value, " steps ") ? strtoll(stage->value + strlen(" steps "), NULL, 10)
                                                         : -1;
}

static const char *past_steps(const line *stage) { return strstr(stage->value, " monitor "); }

// An `until` may gain the `or step == N` that its failure advises, and with the steps, N may grow.
static void allow_more_steps(comparison *c, const hy_stage *stage) {
    const char *label = hy_arena_print(c->arena, "%s %s", hy_stage_kind_name(stage->kind), stage->name);
    line *then = hy_names_find(&c->then.by_label, label), *now = hy_names_find(&c->now.by_label, label);
    if (steps_in(then) < 0 || steps_in(now) < 0 || !past_steps(then)) return;
    const bool grows = steps_in(now) > steps_in(then) && may_take_more_steps(c, stage, steps_in(then));
    if (grows)
        then->value = hy_arena_print(c->arena, " steps %" PRId64 "%s", steps_in(now), past_steps(then));
    line *old = until_of(c, &c->then, stage), *until = until_of(c, &c->now, stage);
    if (!old || !until || (!grows && !strcmp(old->value, until->value))) return;
    if (grows) old->value[hy_length_before_last_step(old->value)] = '\0';
    until->value[hy_length_before_last_step(until->value)] = '\0';
}

// A parameter counts only while a formula names it.
static bool is_named(const comparison *c, const meaning *own, const char *parameter) {
    const char *word = hy_arena_print(c->arena, " %s", parameter);
    HY_EACH (each, own->lines)
        for (const char *at = (*each)->value; (at = strstr(at, word)); at++)
            if (strchr(" }", at[strlen(word)])) return true;
    return false;
}

static const char *spell_parameter(const comparison *c, const line *own) {
    char *end;
    const hy_word value = {.bits = strtoull(own->value, &end, 16)};
    return *end ? NULL : hy_arena_print(c->arena, "%s", hy_spell_number(value.f64).text);
}

static void describe(comparison *c, const line *then, const line *now) {
    const char *label = (now ? now : then)->label, *name = strchr(label, ' ');
    const int kind = (int)strcspn(label, " ");
    hy_text *text = &c->named;
    if (starts_with(label, "key ") && strchr(name, '.'))
        hy_text_print(text, "'%.200s' of '%.*s'", strchr(name, '.') + 1, (int)strcspn(name + 1, "."),
                      name + 1);
    else if (starts_with(label, "input "))
        hy_text_print(text, "the input of '%.200s'", name + 1);
    else if (name)
        hy_text_print(text, "the %.*s '%.200s'", kind, label, name + 1);
    else
        hy_text_print(text, "%s",
                      !strcmp(label, "order")    ? "the list of stages"
                      : !strcmp(label, "seed")   ? "the 'seed'"
                      : !strcmp(label, "linked") ? "a file that an input links to"
                      : !strcmp(label, "from")   ? "the file of 'from'"
                                                 : "'compress'");
    if (!then || !now)
        hy_text_print(text, now ? " is new" : " is gone");
    else if (starts_with(label, "parameter ") && spell_parameter(c, then) && spell_parameter(c, now))
        hy_text_print(text, " was %s, and is %s", spell_parameter(c, then), spell_parameter(c, now));
    else if (steps_in(then) != steps_in(now))
        hy_text_print(text, " had 'steps = %" PRId64 "', and has %" PRId64 "%s", steps_in(then),
                      steps_in(now),
                      steps_in(now) > steps_in(then) ? ", but has already run to its end" : "");
    else if (steps_in(now) >= 0)
        hy_text_print(text, " has other 'monitor_every', 'snapshot_every' or 'stages'");
    else if (starts_with(label, "field ") || starts_with(label, "stream "))
        hy_text_print(text, " has another shape or type, or is read or saved otherwise");
    else
        hy_text_print(text, " differs");
}

static void compare(comparison *c, const line *then, const line *now) {
    if (then && now && !strcmp(then->value, now->value)) return;
    const char *label = (now ? now : then)->label;
    if (starts_with(label, "parameter ") && !is_named(c, now ? &c->now : &c->then, strchr(label, ' ') + 1))
        return;
    if (c->count++ >= MOST_NAMED) return;
    hy_text_print(&c->named, c->count > 1 ? "; " : "");
    describe(c, then, now);
}

const char *hy_differences_fault(const hy_store *store, const char *then, const char *now,
                                 const hy_records *records, hy_arena *arena) {
    comparison c = {store, records, arena, parse(then, arena), parse(now, arena)};
    HY_EACH (stage, store->program->stages)
        if ((*stage)->name && !(*stage)->hidden && hy_stage_takes_steps(*stage)) allow_more_steps(&c, *stage);
    HY_EACH (own, c.now.lines) compare(&c, hy_names_find(&c.then.by_label, (*own)->label), *own);
    HY_EACH (own, c.then.lines)
        if (!hy_names_find(&c.now.by_label, (*own)->label)) compare(&c, *own, NULL);
    if (c.count > MOST_NAMED) hy_text_print(&c.named, "; and %d more", c.count - MOST_NAMED);
    const char *fault = c.count ? hy_arena_print(arena, HY_FOREIGN_CHECKPOINT " (%s)", c.named.data) : NULL;
    hy_text_free(&c.named);
    return fault;
}
