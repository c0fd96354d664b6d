#include "device/launcher.h"

#include <limits.h>
#include <stdlib.h>

// Open MPI, MVAPICH, MPICH's and Intel's Hydra, PALS, Cray's PMI and Flux. Slurm comes after all of them,
// since whatever is launched inside a job inherits its values.
static const char *const local_rank[] = {"OMPI_COMM_WORLD_LOCAL_RANK",
                                         "MV2_COMM_WORLD_LOCAL_RANK",
                                         "MPI_LOCALRANKID",
                                         "PALS_LOCAL_RANKID",
                                         "PMI_LOCAL_RANK",
                                         "FLUX_TASK_LOCAL_ID",
                                         "LOCAL_RANK",
                                         NULL};
static const char *const tasks[] = {"OMPI_COMM_WORLD_SIZE", "MV2_COMM_WORLD_SIZE",  "PMI_SIZE",
                                    "FLUX_JOB_SIZE",        "SLURM_STEP_NUM_TASKS", NULL};

// -1 if the variable holds none.
static int count_in(const char *variable) {
    char *text = getenv(variable), *end;
    long value = text ? strtol(text, &end, 10) : -1;
    return value >= 0 && value <= INT_MAX && end != text ? (int)value : -1;
}

static int first_count(const char *const *variables) {
    int count = -1;
    while (count < 0 && *variables) count = count_in(*variables++);
    return count;
}

// torchrun is itself started by one of the others. Without it, LOCAL_RANK may be any script's leftover.
static int local_rank_without_slurm(void) {
    return getenv("TORCHELASTIC_RUN_ID") ? count_in("LOCAL_RANK") : first_count(local_rank);
}

// The shell of a batch job has a SLURM_LOCALID of 0, but belongs to no step.
int hy_launcher_local_rank(void) {
    int said = local_rank_without_slurm(), slurms = count_in("SLURM_LOCALID");
    bool is_batch_shell = !slurms && getenv("SLURM_JOB_ID") && !getenv("SLURM_STEP_NUM_TASKS");
    return said >= 0 || is_batch_shell ? said : slurms;
}

// If Slurm gives this process another rank than MPI does, it speaks of whatever launched it.
// Launchers fill one node after another by default, so the rank itself then spreads over the GPUs.
int hy_launcher_place(int job_rank, int job_size) {
    bool is_slurms = job_size == 1 || count_in("SLURM_PROCID") == job_rank;
    int said = is_slurms ? hy_launcher_local_rank() : local_rank_without_slurm();
    return said >= 0 ? said : job_rank;
}

int hy_launcher_host_gpus(void) { return count_in("SLURM_GPUS_ON_NODE"); }

void hy_launcher_check_alone(const char *mpi, hy_log *log) {
    int started = first_count(tasks);
    if (started <= 1) return;
    hy_log_warn(
        log,
        "the launcher started %d tasks, but each is a separate run of one rank; if you meant one run, "
        "use the mpirun of %s, or srun with the --mpi plugin that fits it (pmix for Open MPI, pmi2 for "
        "MPICH)",
        started, mpi);
}
