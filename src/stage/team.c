#include "stage/team.h"

#include "cpu/cpu.h"
#include "cuda/gpu.h"

#include <stdlib.h>
#include <string.h>

static void open_gpu(hy_team *team, hy_device_choice choice, bool only_planning) {
    const char *architecture = only_planning ? getenv("HYAPP_CHECK_ARCH") : NULL;
    if (architecture && !*architecture) architecture = NULL;
    hy_error why_not = {0};
    if (!architecture) team->device = hy_gpu_open(team->seat.local_rank, team->error, &why_not);
    if (only_planning && !team->device && (architecture || choice == HY_DEVICE_GPU)) {
        team->device = hy_gpu_imagine(architecture, team->error, &why_not);
        team->imaginary = team->device;
        team->can_compile = team->device && architecture;
    }
    double some_have = team->device != NULL;
    hy_world_maximum(team->world, &some_have, 1);
    if (team->device) return;
    if (some_have > 0)
        hy_fail(team->error, HY_REFUSED,
                "rank %d on %s has no GPU (%.500s), but other ranks have; give each one, or use --device cpu",
                team->world->rank, team->seat.host, why_not.message);
    else if (choice == HY_DEVICE_GPU && !only_planning)
        hy_fail(team->error, HY_REFUSED, "a GPU was asked for, but %s has none to use: %.500s",
                team->seat.host, why_not.message);
    else
        hy_log_note(team->log, "hyapp: using CPUs, for want of a GPU: %s", why_not.message);
}

// What this rank shares with the others on its host.
static void look_around(hy_team *team, const hy_world *host) {
    hy_seat *seats = hy_allocate((size_t)host->size, sizeof *seats);
    hy_world_gather(host, &team->seat, seats, sizeof *seats, true);
    team->threads = HY_MAX(1, (int)hy_seat_core_share(&team->seat, seats, host->size));
    for (int n = 0; n < host->size; n++) team->sharers += !strcmp(seats[n].uuid, team->seat.uuid);
    free(seats);
}

bool hy_team_open(hy_team *team, hy_device_choice choice, bool only_planning) {
    // The launcher's local rank, which bound the GPU before MPI started, gives way to this one.
    hy_world host = hy_world_of_host(team->world);
    team->seat = hy_seat_on_host(team->world->rank, host.rank);
    if (choice != HY_DEVICE_CPU) open_gpu(team, choice, only_planning);
    if (team->device && !team->imaginary) {
        const hy_device_info *info = &team->device->info;
        hy_seat_add_gpu(&team->seat, info->ordinal, info->visible, info->name, info->pci_id, info->uuid);
    }
    look_around(team, &host);
    hy_world_leave(&host);
    if (!team->device) team->device = hy_cpu_open(team->threads, team->error);
    team->card = team->device->info.card;
    hy_world_broadcast(team->world, 0, &team->card, sizeof team->card);
    return hy_world_agree(team->world, team->error);
}

void hy_team_close(hy_team *team) {
    if (team->device) team->device->close(team->device);
}

hy_seat *hy_team_seats(const hy_team *team) {
    hy_seat *seats = team->world->rank ? NULL : hy_allocate((size_t)team->world->size, sizeof *seats);
    hy_world_gather(team->world, &team->seat, seats, sizeof *seats, false);
    return seats;
}
