#include "lower/reducers.h"

#include "lower/formula/expressions.h"
#include "lower/graph/extract.h"
#include "lower/keys/keys.h"

#include <math.h>

// Host code for a formula of `acc` and one other name.
static hy_code lower_combiner(hy_builder *b, const hy_formula *formula, const char *other) {
    hy_scope s = hy_scope_start(b, b->arena, HY_IN_CONSTANT, NULL, formula->at);
    hy_argument acc = {"acc", hy_value_cast(s.graph, hy_value_scalar(s.graph, 0, 0), HY_F64)};
    hy_argument second = {other, hy_value_cast(s.graph, hy_value_scalar(s.graph, 1, 0), HY_F64),
                          .next = &acc};
    int node = hy_value_as(s.graph, hy_inline(&s, formula, &second), HY_F64);
    return hy_extract_scalars(s.graph, NULL, &node, NULL, 1);
}

static hy_reducer *make_reducer(hy_builder *b, double start, hy_span update, hy_span merge) {
    hy_reducer *reducer = HY_NEW(b->arena, hy_reducer, 1);
    reducer->start = start;
    reducer->update = lower_combiner(b, hy_parse_formula(&b->reader, update), "x");
    reducer->merge = lower_combiner(b, hy_parse_formula(&b->reader, merge), "x");
    return reducer;
}

static double combine(const hy_code *code, double acc, double x) {
    hy_word words[] = {{acc}, {x}};
    hy_code_run(code, words, words);
    return words[0].f64;
}

// Whether the code is acc + x, acc * x, min(acc, x), max(acc, x) or just acc, which merge as they update.
static bool is_plain(const hy_code *code) {
    const hy_op *op = hy_code_op(code, code->ops.at[code->ops.count - 1].operand[0]);
    const hy_op *a = hy_code_op(code, op->operand[0]), *b = hy_code_op(code, op->operand[1]);
    bool combines = op->opcode == HY_OP_ADD || op->opcode == HY_OP_MULTIPLY || op->opcode == HY_OP_MINIMUM ||
                    op->opcode == HY_OP_MAXIMUM;
    if (op->opcode == HY_OP_SCALAR) return op->id == 0;
    return combines && a->opcode == HY_OP_SCALAR && b->opcode == HY_OP_SCALAR && a != b;
}

// Of the values from `first` up to `end`, which go round.
static double part_of(const hy_reducer *reducer, const double *values, int count, int first, int end) {
    double acc = reducer->start;
    for (int n = first; n < end; n++) acc = combine(&reducer->update, acc, values[n % count]);
    return acc;
}

// A few values cannot prove a reducer right. But they catch most wrong merges, a `start` that changes the
// result each time that it is merged in, and formulas that depend on the order.
static void try_splitting(hy_builder *b, const hy_section *section, const hy_reducer *reducer) {
    static const struct {
        const char *text;
        int count;
        double values[3];
    } trials[] = {{"2 and 3", 2, {2, 3}}, {"-5 and 7", 2, {-5, 7}}, {"1, 40 and 17", 3, {1, 40, 17}}};
    for (int n = 0; n < HY_COUNT(trials); n++) {
        const int count = trials[n].count;
        const double *values = trials[n].values, whole = part_of(reducer, values, count, 0, count);
        for (int first = 0; first < count && isfinite(whole); first++)
            for (int cut = first + 1; cut < first + count; cut++) {
                double split = combine(&reducer->merge, part_of(reducer, values, count, first, cut),
                                       part_of(reducer, values, count, cut, first + count));
                if (!(fabs(split - whole) <= 1e-5 * (1 + fabs(whole))))
                    hy_reject(
                        &b->reader, section->header,
                        "this reducer's result depends on how the work is split: %s give %g in one part, but "
                        "%g in two%s; "
                        "'start' must change nothing, and 'merge' must join two partial results in any order",
                        trials[n].text, whole, split, first ? " in another order" : "");
            }
    }
}

void hy_lower_reducers(hy_builder *b) {
    for (int n = 0; n < b->program->ini->sections.count; n++) {
        const hy_section *section = b->program->ini->sections.at[n];
        if (section->kind != HY_SECTION_REDUCER) continue;
        const hy_entry *update = hy_key_required(b, section, "update"),
                       *merge = hy_ini_entry(section, "merge");
        const hy_entry *post = hy_ini_entry(section, "post");
        double start = hy_key_number(b, hy_key_required(b, section, "start"), 0);
        hy_function reducer = {.reducer =
                                   make_reducer(b, start, update->value, (merge ? merge : update)->value)};
        if (!merge && !is_plain(&reducer.reducer->update))
            hy_reject(&b->reader, update->value,
                      "this reducer needs a 'merge' of two partial results, acc and x, such as 'merge = acc "
                      "+ x' for a sum "
                      "of squares; only a plain sum, product, min or max goes without");
        try_splitting(b, section, reducer.reducer);
        if (post) {
            reducer.post = hy_parse_formula(&b->reader, post->value);
            lower_combiner(b, reducer.post, "n"); // only to check it: each call lowers it in place
        }
        *hy_function_declare(b, section->names.at[0]) = reducer;
    }
}
