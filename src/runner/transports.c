#include "runner/transports.h"

#include "mpi/trial.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

// MPI takes one path for short messages and another for long ones.
enum { SHORT_BYTES = 64, LONG_BYTES = 1 << 20, LARGEST_PAGE = 1 << 16 };
enum { PATIENCE_SECONDS = 20 };

// What fails during a trial goes to `fault`, and does not end the run.
typedef struct {
    hy_device *device;
    hy_error fault;
    char *allocation, *out, *in; // on the device
    char *pinned;
} trial;

static void copy_now(const trial *t, void *to, const void *from, int bytes) {
    hy_device_copy(t->device, HY_QUEUE_MAIN, to, from, bytes);
    t->device->finish(t->device, HY_QUEUE_MAIN);
}

static char pattern_of(int rank, int place) { return (char)(1 + (rank + place) % 127); }

static void fill(const trial *t, int rank, int bytes) {
    for (int n = 0; n < bytes; n++) t->pinned[n] = pattern_of(rank, n);
    t->device->clear(t->device, HY_QUEUE_MAIN, t->in, bytes);
    copy_now(t, t->out, t->pinned, bytes);
}

static void expect(trial *t, int rank, int bytes) {
    copy_now(t, t->pinned, t->in, bytes);
    for (int n = 0; n < bytes && hy_ok(&t->fault); n++)
        if (t->pinned[n] != pattern_of(rank, n))
            hy_fail(&t->fault, HY_FAILED, "a test message arrived with other bytes");
}

typedef struct {
    hy_memory_handle handle;
    int64_t offset;
    int rank; // in the run
    bool is_made;
} offer;

static bool can_read(trial *t, const offer *theirs, int pattern) {
    if (!theirs->is_made) return false;
    hy_error earlier = t->fault;
    t->fault = (hy_error){0};
    const char *memory = t->device->import_memory(t->device, &theirs->handle);
    if (memory) copy_now(t, t->in, memory + theirs->offset, SHORT_BYTES);
    expect(t, pattern, SHORT_BYTES);
    bool can = hy_ok(&t->fault);
    if (!hy_ok(&earlier)) t->fault = earlier;
    return can;
}

// Any two ranks of a node may be neighbours, and use IPC if each can read the other's memory.
// Gives the number of ranks that this one uses it with.
static int try_ipc(hy_process *process, trial *t, const hy_world *node) {
    hy_device *device = t->device;
    const size_t ranks = (size_t)node->size, self = (size_t)node->rank;
    fill(t, node->rank, SHORT_BYTES);
    offer own = {device->export_memory(device, t->allocation), t->out - t->allocation, process->world->rank},
          *offers = hy_allocate(ranks, sizeof own);
    own.is_made = hy_ok(&t->fault);
    hy_world_gather(node, &own, offers, sizeof own, true);

    bool *reads = hy_allocate(ranks + 1, ranks * sizeof *reads), *own_reads = reads + ranks * ranks;
    for (size_t rank = 0; rank < ranks; rank++)
        own_reads[rank] = rank == self || can_read(t, &offers[rank], (int)rank);
    device->drop_imports(device);
    hy_world_gather(node, own_reads, reads, (int)(ranks * sizeof *reads), true);
    for (size_t rank = 0; rank < ranks; rank++)
        if (!own_reads[rank] || !reads[rank * ranks + self])
            HY_APPEND(&process->arena, process->without_ipc, offers[rank].rank);
    free(reads);
    free(offers);
    return node->size - 1 - process->without_ipc.count;
}

// The kernel answers with an error where the process would get a signal.
static bool host_can_write(char *memory, int bytes) {
    int zeros = open("/dev/zero", O_RDONLY | O_CLOEXEC);
    bool can = zeros >= 0 && read(zeros, memory, (size_t)bytes) == bytes;
    if (zeros >= 0) close(zeros);
    return can;
}

// An MPI may claim to take device memory, and then treat it as the host's. CUDA keeps those addresses
// reserved on the host, so with pages of zeros there such an MPI sends the wrong bytes instead of crashing.
static void try_mpi(trial *t, const hy_world *ring, bool trusted) {
    bool lends_pages = !host_can_write(t->out, 2 * LONG_BYTES);
    if (lends_pages) mprotect(t->out, 2L * LONG_BYTES, PROT_READ | PROT_WRITE);
    if (!trusted && !host_can_write(t->out, 2 * LONG_BYTES))
        hy_fail(&t->fault, HY_FAILED, "MPI cannot be tested safely here");
    for (int round = 0; round < 2; round++) {
        int bytes = round ? LONG_BYTES : SHORT_BYTES;
        fill(t, ring->rank, bytes);
        if (!hy_world_agree(ring, &t->fault)) break;
        if (!hy_world_try_ring(ring, t->out, t->in, bytes, PATIENCE_SECONDS))
            hy_fail(&t->fault, HY_FAILED, "MPI did not deliver a test message");
        expect(t, (ring->rank + ring->size - 1) % ring->size, bytes);
    }
    // After a failure MPI may still be at work there.
    if (hy_world_agree(ring, &t->fault) && lends_pages) mprotect(t->out, 2L * LONG_BYTES, PROT_NONE);
}

static bool passed(hy_process *process, trial *t, const char *where) {
    if (hy_world_agree(process->world, &t->fault)) return true;
    hy_log_note(process->log, "hyapp: halos go through the host %s: %s", where, t->fault.message);
    t->fault = (hy_error){0};
    return false;
}

static void choose_within_nodes(hy_process *process, trial *t, const hy_world *node) {
    bool some_pass = hy_world_sum(process->world, (uint64_t)try_ipc(process, t, node));
    bool all_pass = passed(process, t, some_pass ? "for some ranks within nodes" : "within nodes");
    if (!some_pass) return;
    process->within_node = HY_BY_IPC;
    process->ipc_has_gaps = !all_pass;
    process->ipc_ranks = hy_world_split(node, 0);
}

static void choose_by_trials(hy_process *process, trial *t) {
    const hy_world *world = process->world;
    hy_world node = hy_world_of_host(world);
    if (hy_world_sum(world, node.size > 1)) choose_within_nodes(process, t, &node);
    if (node.size < world->size) {
        hy_world across = hy_world_split(world, node.rank);
        if (!hy_world_takes_gpu_memory())
            hy_fail(&t->fault, HY_FAILED, "%s is not CUDA-aware", hy_world_version().text);
        if (across.size > 1) try_mpi(t, &across, false);
        if (passed(process, t, "between nodes")) process->between_nodes = HY_BY_DEVICE_MPI;
        hy_world_leave(&across);
    }
    hy_world_leave(&node);
}

static void insist_on_mpi(hy_process *process, trial *t) {
    if (process->card.is_gpu && !hy_world_takes_gpu_memory())
        hy_fail(
            process->error, HY_REFUSED,
            "transport = device needs a CUDA-aware MPI, and %s is not known to be one; use transport = auto, "
            "or if you know better, set HYAPP_CUDA_AWARE_MPI=1",
            hy_world_version().text);
    if (!hy_process_agree(process)) return;
    try_mpi(t, process->world, true);
    if (!hy_ok(&t->fault))
        hy_fail(process->error, HY_REFUSED,
                "transport = device needs a CUDA-aware MPI, but %.1000s; use transport = auto",
                t->fault.message);
    process->within_node = process->between_nodes = HY_BY_DEVICE_MPI;
}

static void run_trials(hy_process *process, hy_transport_choice choice) {
    hy_device *device = process->device;
    trial t = {device, .allocation = device->allocate(device, 2 * LONG_BYTES + LARGEST_PAGE, HY_MEMORY_PLAIN),
               .pinned = device->allocate(device, LONG_BYTES, HY_MEMORY_PINNED)};
    if (!hy_process_agree(process)) return;
    t.out = t.allocation + -(uintptr_t)t.allocation % LARGEST_PAGE;
    t.in = t.out + LONG_BYTES;
    device->error = &t.fault;
    (choice == HY_TRANSPORT_AUTO ? choose_by_trials : insist_on_mpi)(process, &t);
    device->error = process->error;
}

bool hy_transports_choose(hy_process *process, hy_transport_choice choice) {
    bool can_try = process->device->info.is_separate && !process->offline;
    if (choice != HY_TRANSPORT_HOST && process->world->size > 1 && !hy_world_sum(process->world, !can_try))
        run_trials(process, choice);
    return hy_process_agree(process);
}

// Exported memory must outlast the others' imports. A caller of the library may fail on one rank alone, so
// the wait has an end.
void hy_transports_close(hy_process *process) {
    if (process->within_node != HY_BY_IPC) return;
    process->device->drop_imports(process->device);
    if (hy_world_try_wait(&process->ipc_ranks, PATIENCE_SECONDS))
        hy_world_leave(&process->ipc_ranks);
    else
        process->device->keeps_exports = true;
}
