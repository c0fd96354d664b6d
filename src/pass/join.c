// A reduce often reads what the stage before it has just written, as a dot product reads a matrix product.
#include "ir/splice.h"
#include "pass/pass.h"

static bool can_join(const hy_sweep *writing, const hy_sweep *folding) {
    if (!writing || !folding || hy_code_uses(&folding->code, HY_OP_STORE) ||
        hy_code_uses(&writing->code, HY_OP_LOOP) || hy_sweep_is_indexed(folding))
        return false;
    // Those two slots would be the wrong stage's.
    return hy_sweeps_can_merge(writing, folding) &&
           !hy_code_reads_scalar(&folding->arguments, HY_SLOT_STEP) &&
           !hy_code_reads_scalar(&folding->arguments, HY_SLOT_RUNS);
}

static void join_pair(const hy_pass_context *context, hy_stage *stage, hy_stage *next) {
    if (!hy_stage_runs_once(stage) || !stage->body.count || next->kind != HY_STAGE_REDUCE ||
        !next->body.count)
        return;
    const hy_sweep *writing = hy_sweep_of(&stage->body.at[stage->body.count - 1], HY_SWEEP_PLAIN),
                   *folding = hy_sweep_of(&next->body.at[0], HY_SWEEP_PLAIN);
    if (!can_join(writing, folding)) return;
    hy_replace_last_sweep(&stage->body, hy_sweeps_merged(writing, folding, context->arena));
    stage->joined_reduce = next;
}

void hy_join_reduces(const hy_pass_context *context) { hy_each_pair(context, join_pair); }
