#include "mpi/communicator.h"

#include "base/memory.h"
#include "mpi/library.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static hy_world world_of(MPI_Comm handle) {
    hy_world world = {.communicator = hy_allocate(1, sizeof(struct hy_communicator))};
    world.communicator->handle = handle;
    MPI_Comm_rank(handle, &world.rank);
    MPI_Comm_size(handle, &world.size);
    MPI_Comm_rank(MPI_COMM_WORLD, &world.job_rank);
    MPI_Comm_size(MPI_COMM_WORLD, &world.job_size);
    return world;
}

hy_world hy_world_start(void) {
    hy_mpi_start();
    return world_of(MPI_COMM_WORLD);
}

hy_world hy_world_copy(const void *communicator) {
    hy_mpi_claim();
    MPI_Comm copy;
    MPI_Comm_dup(*(const MPI_Comm *)communicator, &copy);
    MPI_Comm_set_errhandler(copy, MPI_ERRORS_ARE_FATAL);
    return world_of(copy);
}

hy_world hy_world_copy_fortran(const void *handle) {
    MPI_Comm given = handle ? MPI_Comm_f2c(*(const MPI_Fint *)handle) : MPI_COMM_WORLD;
    return hy_world_copy(&given);
}

void hy_world_end(hy_world *world) {
    // Once a rank has left with a status, the launcher kills the rest, so all must be said by then.
    fflush(NULL);
    hy_world_wait(world);
    free(world->communicator);
    MPI_Finalize();
}

hy_phrase hy_world_version(void) {
    char text[MPI_MAX_LIBRARY_VERSION_STRING];
    int length;
    MPI_Get_library_version(text, &length);
    hy_phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "%.*s", (int)HY_MIN(strcspn(text, ",\n"), 100), text);
    return phrase;
}

// A yes that was not meant would crash inside MPI, so any other word is a no.
static bool says_yes(const char *word) {
    static const char *const spellings[] = {"1", "y", "yes", "true", "on"};
    for (int n = 0; n < HY_COUNT(spellings); n++)
        if (!strcasecmp(word, spellings[n])) return true;
    return false;
}

// The library that is running may not be the one that hyapp was built with, so it is asked by name.
// MPICH has both queries, but before version 4 the second fails an assertion.
bool hy_world_takes_gpu_memory(void) {
    enum { MPICH_CUDA = 0 }; // MPIX_GPU_SUPPORT_CUDA
    const char *promise = getenv("HYAPP_CUDA_AWARE_MPI");
    if (promise && *promise) return says_yes(promise);
    int (*query_kind)(int, int *) = dlsym(RTLD_DEFAULT, "MPIX_GPU_query_support"), supported = 0;
    if (query_kind) return query_kind(MPICH_CUDA, &supported) == MPI_SUCCESS && supported;
    int (*query_cuda)(void) = dlsym(RTLD_DEFAULT, "MPIX_Query_cuda_support");
    return query_cuda && query_cuda() == 1;
}

hy_world hy_world_of_host(const hy_world *world) {
    MPI_Comm part;
    MPI_Comm_split_type(hy_mpi_of(world), MPI_COMM_TYPE_SHARED, world->rank, MPI_INFO_NULL, &part);
    return world_of(part);
}

hy_world hy_world_split(const hy_world *world, int colour) {
    MPI_Comm part;
    MPI_Comm_split(hy_mpi_of(world), colour, world->rank, &part);
    return world_of(part);
}

void hy_world_leave(hy_world *part) {
    // A caller of the library may close late.
    if (!hy_mpi_has_ended()) MPI_Comm_free(&part->communicator->handle);
    free(part->communicator);
}

bool hy_world_agree(const hy_world *world, hy_error *error) {
    int first = hy_ok(error) ? world->size : world->rank;
    MPI_Allreduce(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, hy_mpi_of(world));
    if (first < world->size) hy_world_broadcast(world, first, error, sizeof *error);
    return first == world->size;
}

void hy_world_broadcast(const hy_world *world, int from, void *data, int64_t bytes) {
    for (int64_t done = 0; done < bytes; done += HY_LONGEST_MESSAGE)
        MPI_Bcast((char *)data + done, hy_next_message_bytes(bytes, done), MPI_BYTE, from, hy_mpi_of(world));
}

void hy_world_broadcast_text(const hy_world *world, int from, hy_text *text) {
    size_t length = text->length;
    hy_world_broadcast(world, from, &length, sizeof length);
    if (world->rank != from) {
        hy_text_free(text);
        *text = hy_text_of_zeros(length);
    }
    hy_world_broadcast(world, from, text->data, (int64_t)length);
}

void hy_world_maximum(const hy_world *world, double *values, int count) {
    MPI_Allreduce(MPI_IN_PLACE, values, count, MPI_DOUBLE, MPI_MAX, hy_mpi_of(world));
}

void hy_world_wait(const hy_world *world) { MPI_Barrier(hy_mpi_of(world)); }

void hy_world_add_words(const hy_world *world, void *words, int64_t bytes) {
    for (int64_t done = 0; done < bytes; done += HY_LONGEST_MESSAGE)
        MPI_Allreduce(MPI_IN_PLACE, (char *)words + done,
                      hy_next_message_bytes(bytes, done) / (int)sizeof(uint64_t), MPI_UINT64_T, MPI_SUM,
                      hy_mpi_of(world));
}

uint64_t hy_world_sum(const hy_world *world, uint64_t value) {
    hy_world_add_words(world, &value, sizeof value);
    return value;
}

void hy_world_gather(const hy_world *world, const void *own, void *all, int bytes, bool everywhere) {
    if (everywhere)
        MPI_Allgather(own, bytes, MPI_BYTE, all, bytes, MPI_BYTE, hy_mpi_of(world));
    else
        MPI_Gather(own, bytes, MPI_BYTE, all, bytes, MPI_BYTE, 0, hy_mpi_of(world));
}

// A binomial tree and a broadcast. MPI_Allreduce has no room for a context, and with a user's reducer
// could leave ranks with results that differ in the last bit.
void hy_world_combine(const hy_world *world, void *data, int64_t bytes, hy_merge *merge,
                      const void *context) {
    if (world->size == 1) return;
    void *other = hy_reallocate(NULL, (size_t)bytes);
    int distance = 1;
    for (; distance < world->size && !(world->rank & distance); distance *= 2) {
        if (world->rank + distance >= world->size) continue;
        hy_world_receive(world, world->rank + distance, other, bytes);
        merge(context, data, other, bytes);
    }
    if (world->rank) hy_world_send(world, world->rank - distance, data, bytes);
    free(other);
    hy_world_broadcast(world, 0, data, bytes);
}

void hy_world_send(const hy_world *world, int to, const void *data, int64_t bytes) {
    for (int64_t done = 0; done < bytes; done += HY_LONGEST_MESSAGE)
        MPI_Send((const char *)data + done, hy_next_message_bytes(bytes, done), MPI_BYTE, to, HY_TAG_DATA,
                 hy_mpi_of(world));
}

void hy_world_receive(const hy_world *world, int from, void *data, int64_t bytes) {
    for (int64_t done = 0; done < bytes; done += HY_LONGEST_MESSAGE)
        MPI_Recv((char *)data + done, hy_next_message_bytes(bytes, done), MPI_BYTE, from, HY_TAG_DATA,
                 hy_mpi_of(world), MPI_STATUS_IGNORE);
}
