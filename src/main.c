// config text -> checked program -> plan -> kernels -> stages -> HDF5
#include "base/clock.h"
#include "cuda/gpu.h"
#include "io/library.h"
#include "stage/load.h"
#include "stage/run.h"

static volatile sig_atomic_t signalled;

static void note_signal(int number) { signalled = number; }

static void mask_stop_signal(int how) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGUSR1);
    pthread_sigmask(how, &signals, NULL);
}

// Libraries that MPI loads take signals for themselves, so SIGUSR1 waits until it has started.
static void take_signals(void) {
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = note_signal, .sa_flags = SA_RESTART}, NULL);
    mask_stop_signal(SIG_UNBLOCK);
    signal(SIGXFSZ, SIG_IGN); // the write then fails, with a cause to name
    signal(SIGCHLD, SIG_DFL); // if a parent ignored it, the compiler's status would be lost
}

static void run_config(hy_team *team, const hy_options *options, hy_arena *arena, double start_time) {
    hy_manifest inputs = {.arena = arena};
    const hy_program *program = hy_program_load(team->world, options, team->log, &inputs, arena, team->error);
    if (program && hy_team_open(team, program->settings.device, options->check))
        hy_run_program(&(hy_run_request){program, &inputs, options, team, start_time, &signalled});
}

static void print_about(const hy_options *options) {
    if (options->help)
        fputs(hy_options_help(), stdout);
    else
        printf("hyapp %s\n%s\n%s\n%s\n", HYAPP_VERSION, hy_world_version().text, hy_hdf5_version().text,
               hy_gpu_version().text);
}

int main(int argc, char **argv) {
    mask_stop_signal(SIG_BLOCK);
    double start_time = hy_clock();
    hy_arena arena = {0};
    hy_error error = {0};
    hy_options options = {0};
    bool works = hy_options_parse(&options, argc, argv, &arena, &error) && !options.help && !options.version;

    hy_hdf5_start();
    if (works && options.device != HY_DEVICE_CPU) hy_gpu_bind_early();
    hy_world world = hy_world_start();
    take_signals();
    hy_log log = {.speaks = world.rank == 0, .quiet = options.quiet};
    hy_team team = {&world, &log, &error};

    if (works && !options.probe) run_config(&team, &options, &arena, start_time);
    if (works && options.probe && hy_team_open(&team, options.device, false)) hy_team_examine(&team);
    if (!works && hy_ok(&error) && log.speaks) print_about(&options);
    if (!hy_world_agree(&world, &error) && log.speaks) hy_error_print(&error);

    hy_team_close(&team);
    hy_world_end(&world);
    hy_arena_free(&arena);
    return (int)error.status;
}
