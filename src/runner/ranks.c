#include "runner/ranks.h"

#include "farm/group.h"

enum { USUAL_RANKS_ON_NODE = 4 };

// A split may be meant for the groups of a farm.
static bool suits_a_farm(const hy_program *program, int asked, int ranks) {
    HY_EACH (stage, program->stages)
        if ((*stage)->kind == HY_STAGE_FARM && hy_group_size(&(*stage)->farm, ranks) == asked) return true;
    return false;
}

// This is then the first of them. Planning sends no message to a single rank, so none is missed.
static void plan_for(hy_process *process, int ranks, int on_node, hy_world *planned) {
    int *nodes = HY_NEW(&process->arena, int, ranks);
    for (int rank = 0; rank < ranks; rank++) nodes[rank] = rank / on_node;
    *planned = *process->world;
    planned->size = ranks;
    process->world = planned;
    process->nodes = nodes;
    process->only_plans_ranks = true;
}

bool hy_ranks_settle(hy_process *process, const hy_program *program, const hy_options *options,
                     hy_world *planned) {
    const int asked = (int)hy_split_ranks(&program->settings.split), started = process->world->size;
    if ((options->ranks || options->ranks_on_node) && started > 1)
        hy_fail(process->error, HY_REFUSED,
                "--np and --npernode stand in for mpirun, so start hyapp without it");
    const int checked = options->ranks ? options->ranks : asked;
    if (options->check && started == 1 && checked > 1)
        plan_for(process, checked, options->ranks_on_node ? options->ranks_on_node : USUAL_RANKS_ON_NODE,
                 planned);
    const int ranks = process->world->size;
    if (asked && asked != ranks && !suits_a_farm(program, asked, ranks))
        hy_fail(process->error, HY_REFUSED,
                "[run] split is for %d rank%s, but there %s %d; start so many, or use split = auto", asked,
                hy_plural(asked), ranks == 1 ? "is" : "are", ranks);
    return hy_process_agree(process);
}
