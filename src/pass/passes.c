#include "pass/passes.h"

#include "ir/print.h"
#include "ir/verify.h"
#include "pass/pass.h"

#include <string.h>

// The list of a round comes early, since the next three move work across the ends of stages.
static const struct {
    const char *name;
    hy_pass *run;
} passes[] = {
    {"fuse transforms", hy_fuse_transforms},
    {"fold in place", hy_fold_in_place},
    {"list rounds", hy_list_rounds},
    {"postpone stores", hy_postpone_stores},
    {"join reduces", hy_join_reduces},
    {"share copies", hy_share_copies},
    {"wrap remainders", hy_wrap_remainders},
    {"scatter on owners", hy_scatter_on_owners},
    {"keep coarse grids whole", hy_keep_coarse_grids_whole},
    {"gather by lookup", hy_gather_by_lookup},
    {"keep partial sums", hy_keep_partial_sums},
};

static void find_sole_uses(const hy_program *program, hy_arena *arena) {
    int *uses = HY_NEW(arena, int, program->stages.count);
    for (int id = 0; id < program->stages.count; id++) program->stages.at[id]->id = id;
    HY_EACH (outer, program->stages)
        HY_EACH (id, (*outer)->stages) {
            hy_stage *inner = program->stages.at[*id];
            inner->only_in = uses[*id]++ || inner->in_gradient ? NULL : *outer;
        }
}

static void list_if_changed(hy_text *listing, hy_text *last, const hy_program *program, const char *after) {
    hy_text now = {0};
    hy_print_program(&now, program);
    if (now.length && (now.length != last->length || strcmp(now.data, last->data) != 0))
        hy_text_print(listing, "# after: %s\n%s", after, now.data);
    hy_text_free(last);
    *last = now;
}

void hy_passes_run(hy_program *program, int ranks, hy_text *listing, hy_arena *arena) {
    const hy_pass_context context = {program, ranks, arena};
    hy_text last = {0};
    find_sole_uses(program, arena);
    for (int n = -1; n < HY_COUNT(passes); n++) {
        const char *name = n < 0 ? "lowering" : passes[n].name;
        if (n >= 0) passes[n].run(&context);
        if (HYAPP_VERIFY) hy_program_verify(program, name);
        if (listing) list_if_changed(listing, &last, program, name);
    }
    hy_text_free(&last);
}
