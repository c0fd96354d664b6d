#include "device/seat.h"

#include "base/memory.h"
#include "base/text.h"

#include <ctype.h>
#include <limits.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int count_in(const char *text) {
    char *end;
    long value = text ? strtol(text, &end, 10) : -1;
    return value >= 0 && value <= INT_MAX && end != text ? (int)value : -1;
}

int hy_launcher_local_rank(void) {
    // Slurm comes last: the ranks of an mpirun inside a job all inherit SLURM_LOCALID=0.
    static const char *const variables[] = {"OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "SLURM_LOCALID"};
    int rank = -1;
    for (int n = 0; n < HY_COUNT(variables) && rank < 0; n++) rank = count_in(getenv(variables[n]));
    return rank;
}

static bool has_core(const hy_seat *seat, int core) {
    return core >= 0 && core < 64 * HY_CORE_WORDS && seat->cores[core / 64] >> core % 64 & 1;
}

static void spell_cores(hy_seat *seat) {
    hy_text text = {0};
    for (int core = 0; core < 64 * HY_CORE_WORDS; core++) {
        if (!has_core(seat, core)) continue;
        if (!has_core(seat, core - 1))
            hy_text_print(&text, "%s%d", text.length ? "," : "", core);
        else if (!has_core(seat, core + 1))
            hy_text_print(&text, "-%d", core);
    }
    snprintf(seat->cpus, sizeof seat->cpus, "%s", text.data ? text.data : "");
    hy_text_free(&text);
}

hy_seat hy_seat_on_host(int rank, int local_rank) {
    hy_seat seat = {rank, local_rank, .device = -1, .host_cores = (int)sysconf(_SC_NPROCESSORS_ONLN),
                    .gpu_node = -1};
    gethostname(seat.host, sizeof seat.host - 1);
    sched_getaffinity(0, sizeof seat.cores, (cpu_set_t *)seat.cores);
    spell_cores(&seat);
    return seat;
}

static void find_nodes(hy_seat *seat) {
    char path[128];
    snprintf(path, sizeof path, "/sys/bus/pci/devices/%s/numa_node", seat->pci_id);
    for (char *letter = path; *letter; letter++) *letter = (char)tolower((unsigned char)*letter);
    hy_text text = {0};
    if (hy_text_load(&text, path, 16)) seat->gpu_node = count_in(text.data);
    hy_text_free(&text);
    for (int core = 0; core < 64 * HY_CORE_WORDS && seat->gpu_node >= 0; core++)
        for (int node = 0; node < 64 && has_core(seat, core); node++) {
            snprintf(path, sizeof path, "/sys/devices/system/cpu/cpu%d/node%d", core, node);
            if (access(path, F_OK) != 0) continue;
            seat->core_nodes |= (uint64_t)1 << node;
            break;
        }
}

void hy_seat_add_gpu(hy_seat *seat, int ordinal, int visible, const char *name, const char *pci_id,
                     const char *uuid) {
    seat->device = ordinal;
    seat->host_gpus = HY_MAX(visible, count_in(getenv("SLURM_GPUS_ON_NODE")));
    snprintf(seat->gpu_name, sizeof seat->gpu_name, "%s", name);
    snprintf(seat->pci_id, sizeof seat->pci_id, "%s", pci_id);
    snprintf(seat->uuid, sizeof seat->uuid, "%s", uuid);
    find_nodes(seat);
}

double hy_seat_core_share(const hy_seat *seat, const hy_seat *seats, int count) {
    double share = 0;
    for (int core = 0; core < 64 * HY_CORE_WORDS; core++) {
        int users = 0;
        for (int n = 0; n < count && has_core(seat, core); n++) users += has_core(&seats[n], core);
        if (users) share += 1.0 / users;
    }
    return share + 1e-9;
}
