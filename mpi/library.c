#include "mpi/library.h"

#include "base/memory.h"
#include "base/names.h"

#include <mpi.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool is_claimed, is_inherited;

// Any thread may call libhyapp, one at a time.
static void initialise(void) {
    // Where it finds no launcher of its own, Open MPI would otherwise spawn a daemon that hyapp never needs.
    setenv("OMPI_MCA_ess_singleton_isolated", "1", false);
    MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &(int){0});
}

static bool has_launcher(void) {
    static const char *const signs[] = {"PMIX_RANK", "PMI_RANK", "OMPI_COMM_WORLD_SIZE",
                                        "SLURM_STEP_NUM_TASKS"};
    for (int n = 0; n < HY_COUNT(signs); n++)
        if (getenv(signs[n])) return true;
    return false;
}

// Open MPI would share a folder with other runs, each of which removes it at its end.
// The variables that it adds would break any mpirun that this process starts.
static void start_alone(void) {
    hy_arena arena = {0};
    hy_names known = {0};
    for (char **entry = environ; *entry; entry++)
        hy_names_put(&arena, &known, hy_arena_string(&arena, *entry, strcspn(*entry, "=")), *entry);
    setenv("OMPI_MCA_orte_create_session_dirs", "0", false);
    // A lone rank needs no fast network and no list of devices, and looking for those takes 0.2 s.
    setenv("OMPI_MCA_pml", "ob1", false);
    setenv("HWLOC_COMPONENTS", "-pci,-linuxio,-gl,-opencl", false);
    initialise();
    HY_LIST(const char *) added = {0};
    for (char **entry = environ; *entry; entry++) {
        const char *name = hy_arena_string(&arena, *entry, strcspn(*entry, "="));
        if (!hy_names_find(&known, name)) HY_APPEND(&arena, added, name);
    }
    HY_EACH (name, added) unsetenv(*name);
    hy_arena_free(&arena);
}

void hy_mpi_start(void) { (has_launcher() ? initialise : start_alone)(); }

// A rank that fails alone must not wait for the others. The launcher ends them.
static void end_at_exit(int status, void *unused) {
    (void)unused;
    if (!status && !is_inherited && !hy_mpi_has_ended()) MPI_Finalize();
}

void hy_mpi_start_until_exit(void) {
    hy_mpi_start();
    on_exit(end_at_exit, NULL);
}

bool hy_mpi_has_started(void) {
    int started;
    MPI_Initialized(&started);
    return started;
}

bool hy_mpi_has_ended(void) {
    int ended;
    MPI_Finalized(&ended);
    return ended;
}

void hy_mpi_claim(void) { is_claimed = true; }

bool hy_mpi_is_inherited(void) { return is_inherited; }

// The caller may have started MPI itself. With other ranks, its child could then only pose as its parent.
static void note_fork(void) {
    int ranks = 1;
    if (!is_claimed && hy_mpi_has_started() && !hy_mpi_has_ended()) MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    is_inherited = is_claimed || ranks > 1;
}

__attribute__((constructor)) static void watch_for_forks(void) { pthread_atfork(NULL, NULL, note_fork); }
