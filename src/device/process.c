#include "device/process.h"

bool hy_process_agree(hy_process *process) {
    process->ended = !hy_world_agree(process->world, process->error);
    return !process->ended;
}

hy_binding *hy_process_bindings(const hy_process *process) {
    hy_binding *bindings =
        hy_process_leads(process) ? hy_allocate((size_t)process->world->size, sizeof *bindings) : NULL;
    hy_world_gather(process->world, &process->binding, bindings, sizeof *bindings, false);
    return bindings;
}

hy_transport hy_process_transport(const hy_process *process, int peer) {
    const int rank = process->world->rank;
    if (process->nodes[peer] != process->nodes[rank]) return process->between_nodes;
    const int in_run = process->binding.rank - rank + peer; // a farm's group is a stretch of the run's ranks
    HY_EACH (other, process->without_ipc)
        if (*other == in_run) return HY_BY_HOST;
    return process->within_node;
}

hy_phrase hy_process_spell_transports(const hy_process *process) {
    static const char *const names[] = {"host", "ipc", "device"};
    hy_phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "%s%s within nodes, %s between them",
             names[process->within_node], process->ipc_has_gaps ? " or host" : "",
             names[process->between_nodes]);
    return phrase;
}
