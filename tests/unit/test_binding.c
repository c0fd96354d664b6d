#include "unit.h"

#include "device/binding.h"

#include <stdlib.h>
#include <unistd.h>

enum { HOSTS = 3, GPUS = 4, RANKS = HOSTS * GPUS, CORES = 32, SHARE = CORES / GPUS };

static void set_number(const char *name, int value) {
    char text[16];
    snprintf(text, sizeof text, "%d", value);
    setenv(name, text, true);
}

static const char *const launchers[] = {"OMPI_COMM_WORLD_LOCAL_RANK",
                                        "MV2_COMM_WORLD_LOCAL_RANK",
                                        "MPI_LOCALRANKID",
                                        "PALS_LOCAL_RANKID",
                                        "PMI_LOCAL_RANK",
                                        "FLUX_TASK_LOCAL_ID",
                                        "LOCAL_RANK",
                                        "SLURM_LOCALID"};

static void forget_launchers(void) {
    for (int n = 0; n < HY_COUNT(launchers); n++) unsetenv(launchers[n]);
    const char *others[] = {"SLURM_GPUS_ON_NODE", "SLURM_JOB_ID", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS",
                            "TORCHELASTIC_RUN_ID"};
    for (int n = 0; n < HY_COUNT(others); n++) unsetenv(others[n]);
}

static void pin(hy_binding *binding, int first, int count) {
    binding->cores[0] = (((uint64_t)1 << count) - 1) << first;
    binding->core_nodes = (first < CORES / 2 ? 1U : 0U) | (first + count > CORES / 2 ? 2U : 0U);
}

// A rank that sees `visible` GPUs of its host from `first` on takes one, as the launcher's variables say.
static void take_gpu(hy_binding *binding, int first, int visible) {
    int ordinal = hy_gpu_for(hy_launcher_local_rank(), visible), gpu = first + ordinal;
    char uuid[96];
    snprintf(uuid, sizeof uuid, "GPU-%s-%d", binding->host, gpu);
    hy_binding_add_gpu(binding, ordinal, visible, "card", "none", uuid);
    binding->gpu_node = 2 * gpu / GPUS;
}

// Hosts of two NUMA nodes, well bound. Ranks go round the hosts, so no local rank follows from its rank.
static void seat_cluster(hy_binding bindings[RANKS], const char *variable) {
    for (int rank = 0; rank < RANKS; rank++) {
        hy_binding *binding = &bindings[rank];
        *binding = (hy_binding){rank, rank / HOSTS, .host_cores = CORES, .memory_rate = 3e12 + 1e10 * rank};
        snprintf(binding->host, sizeof binding->host, "node%d", rank % HOSTS);
        pin(binding, binding->local_rank * SHARE, SHARE);
        set_number(variable, binding->local_rank);
        take_gpu(binding, 0, GPUS);
    }
}

// There is one warning, with these words in it; or with NULL, none.
static void assert_warning(const hy_binding *bindings, int count, const char *words, const char *remedy) {
    FILE *caught = tmpfile();
    int saved = dup(STDERR_FILENO);
    dup2(fileno(caught), STDERR_FILENO);
    hy_bindings_diagnose(bindings, count, &(hy_log){.speaks = true});
    dup2(saved, STDERR_FILENO);
    close(saved);
    char text[2048] = "";
    assert_true(pread(fileno(caught), text, sizeof text - 1, 0) >= 0);
    fclose(caught);
    if (!words) {
        assert_string_equal(text, "");
        return;
    }
    assert_contains(text, words);
    assert_contains(text, remedy);
    assert_string_equal(strchr(text, '\n'), "\n");
}

UNIT_TEST(every_launcher_gives_each_rank_its_own_gpu) {
    for (int n = 0; n < 2 * HY_COUNT(launchers); n++) {
        forget_launchers();
        if (n % 2) set_number("SLURM_LOCALID", 0); // what the ranks of an mpirun inherit from a job
        hy_binding bindings[RANKS];
        seat_cluster(bindings, launchers[n / 2]);
        for (int rank = 0; rank < RANKS; rank++) assert_int_equal(bindings[rank].device, rank / HOSTS);
        assert_warning(bindings, RANKS, NULL, NULL);
    }
}

UNIT_TEST(what_is_no_local_rank_is_passed_over) {
    forget_launchers();
    assert_int_equal(hy_launcher_local_rank(), -1);
    set_number("SLURM_LOCALID", 2);
    const char *nonsense[] = {"", "none", "-1", "99999999999"};
    for (int n = 0; n < HY_COUNT(nonsense); n++) {
        setenv("OMPI_COMM_WORLD_LOCAL_RANK", nonsense[n], true);
        assert_int_equal(hy_launcher_local_rank(), 2);
    }
}

UNIT_TEST(an_outer_launchers_word_is_passed_over) {
    forget_launchers();
    set_number("SLURM_JOB_ID", 77);
    set_number("SLURM_LOCALID", 0);
    set_number("SLURM_PROCID", 0);
    assert_int_equal(hy_launcher_local_rank(), -1); // the shell of a batch job
    assert_int_equal(hy_launcher_place(5, 8), 5);

    set_number("SLURM_STEP_NUM_TASKS", 8);
    set_number("SLURM_LOCALID", 2);
    set_number("SLURM_PROCID", 5);
    assert_int_equal(hy_launcher_place(5, 8), 2);
    assert_int_equal(hy_launcher_place(0, 1), 2);  // a separate run for each task
    assert_int_equal(hy_launcher_place(7, 16), 7); // the task is a launcher

    set_number("OMPI_COMM_WORLD_LOCAL_RANK", 1);
    set_number("LOCAL_RANK", 3);
    assert_int_equal(hy_launcher_place(5, 8), 1);
    setenv("TORCHELASTIC_RUN_ID", "none", true);
    assert_int_equal(hy_launcher_place(0, 1), 3);
}

// Each rank of the cluster sees only some GPUs, from `first_step` times its local rank on.
static void hide_gpus(hy_binding bindings[RANKS], int first_step, int visible) {
    forget_launchers();
    seat_cluster(bindings, "SLURM_LOCALID");
    set_number("SLURM_GPUS_ON_NODE", GPUS);
    for (hy_binding *binding = bindings; binding < bindings + RANKS; binding++) {
        set_number("SLURM_LOCALID", binding->local_rank);
        take_gpu(binding, first_step * binding->local_rank, visible);
        binding->gpu_node = -1;
    }
}

UNIT_TEST(a_gpu_for_each_task_is_fine_though_all_are_number_0) {
    hy_binding bindings[RANKS];
    hide_gpus(bindings, 1, 1);
    for (int rank = 0; rank < RANKS; rank++) assert_int_equal(bindings[rank].device, 0);
    assert_warning(bindings, RANKS, NULL, NULL);
}

UNIT_TEST(sharing_a_gpu_is_a_fault_only_while_another_idles) {
    hy_binding bindings[RANKS];
    hide_gpus(bindings, 0, 2);
    assert_warning(bindings, RANKS, "on node0, 4 ranks share 2 of 4 GPUs", "--gpus-per-task=1");
    assert_warning(bindings, 2 * HOSTS, NULL, NULL);
    for (int rank = 0; rank < RANKS; rank++) bindings[rank].host_gpus = 2;
    assert_warning(bindings, RANKS, NULL, NULL);
}

UNIT_TEST(sharing_cores_is_a_fault_only_below_one_for_each_rank) {
    hy_binding bindings[RANKS];
    forget_launchers();
    seat_cluster(bindings, "MPI_LOCALRANKID");
    for (int rank = 0; rank < RANKS; rank++) pin(&bindings[rank], 0, CORES);
    assert_int_equal((int)hy_binding_core_share(bindings, bindings, 3), CORES / 3);
    assert_warning(bindings, RANKS, NULL, NULL);
    pin(&bindings[1], 5, 1);
    pin(&bindings[1 + HOSTS], 5, 1);
    assert_warning(bindings, RANKS, "on node1, rank 1 shares its cores", "--cpus-per-task");
    for (int rank = 0; rank < RANKS; rank++) bindings[rank].host_cores = GPUS - 1; // no flag would help
    assert_warning(bindings, RANKS, NULL, NULL);
}

UNIT_TEST(a_rank_on_the_far_numa_node_is_named) {
    hy_binding bindings[RANKS];
    forget_launchers();
    seat_cluster(bindings, "SLURM_LOCALID");
    pin(&bindings[RANKS - 1], 0, SHARE);
    assert_warning(bindings, RANKS, "on node2, rank 11 runs on cores",
                   "--gpu-bind=single:1 --gres-flags=allow-task-sharing");
    bindings[RANKS - 1].gpu_node = -1;
    assert_warning(bindings, RANKS, NULL, NULL);
}

UNIT_TEST(a_slow_gpu_is_named_but_not_a_lesser_card_or_a_cpu) {
    hy_binding bindings[RANKS];
    forget_launchers();
    seat_cluster(bindings, "SLURM_LOCALID");
    bindings[7].memory_rate = 1e12;
    assert_warning(bindings, RANKS, "the GPU of rank 7 is slow: 1000 GB/s", "--exclude=node1");
    snprintf(bindings[7].gpu_name, sizeof bindings[7].gpu_name, "a lesser card");
    assert_warning(bindings, RANKS, NULL, NULL);
    snprintf(bindings[7].gpu_name, sizeof bindings[7].gpu_name, "card");
    for (hy_binding *binding = bindings; binding < bindings + RANKS; binding++) {
        binding->device = binding->gpu_node = -1;
        binding->host_gpus = 0;
        binding->uuid[0] = 0;
    }
    assert_warning(bindings, RANKS, NULL, NULL);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_launcher_gives_each_rank_its_own_gpu),
        cmocka_unit_test(what_is_no_local_rank_is_passed_over),
        cmocka_unit_test(an_outer_launchers_word_is_passed_over),
        cmocka_unit_test(a_gpu_for_each_task_is_fine_though_all_are_number_0),
        cmocka_unit_test(sharing_a_gpu_is_a_fault_only_while_another_idles),
        cmocka_unit_test(sharing_cores_is_a_fault_only_below_one_for_each_rank),
        cmocka_unit_test(a_rank_on_the_far_numa_node_is_named),
        cmocka_unit_test(a_slow_gpu_is_named_but_not_a_lesser_card_or_a_cpu),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
