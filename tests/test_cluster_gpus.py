"""Drivers and cards that the machine need not have, through the mocks in mocks/."""

import os
import re
from collections import Counter

import harness
import pytest
from harness import BINARY, RAMP, ROOT
from library_support import run_python

pytestmark = pytest.mark.host

SAVED = RAMP + "save = yes\n"
NO_KERNELS = "[field u]\nshape = 4\nsave = yes\n"
# MPI may look for CUDA too, and must not meet the mock.
MPI_WITHOUT_CUDA = {"OMPI_MCA_opal_cuda_support": "0", "OMPI_MCA_accelerator": "null"}


def driver(hyapp, version, cuda, status):
    """The environment in which libcuda.so.1 is a mock."""
    if "no CUDA" in version:
        pytest.skip("hyapp was built without CUDA")
    source = ROOT / "tests" / "mocks" / "driver.c"
    flags = (f"-DVERSION={cuda}", f"-DSTATUS={status}", "-shared", "-fPIC")
    assert hyapp.call_other("cc", *flags, source, "-o", "libcuda.so.1").returncode == 0
    path = f"{hyapp.folder}:{hyapp.environment.get('LD_LIBRARY_PATH', '')}"
    return {"LD_LIBRARY_PATH": path, **MPI_WITHOUT_CUDA}


@pytest.fixture
def mocked(hyapp, monkeypatch):
    """Runs hyapp on make-believe GPUs."""
    binary = BINARY.with_name("hyapp-mock-gpu")
    if not binary.exists():
        pytest.skip(f"needs {binary}, which is built with CUDA and the tests")
    monkeypatch.setattr(harness, "BINARY", binary)
    hyapp.device = "gpu"
    return hyapp


def on_rank_1(**variables):
    settings = " ".join(f"{name}={value}" for name, value in variables.items())
    return ("sh", "-c", f'[ "$OMPI_COMM_WORLD_RANK" = 0 ] || export {settings}; exec "$@"', "-")


@pytest.mark.parametrize(
    ("cuda", "status", "cause"),
    [
        (11040, 0, "too old: it serves CUDA 11.4"),
        (99000, 803, "unsupported display driver"),
        (99000, 34, "stubs folder"),
    ],
    ids=["old", "mismatched", "stub"],
)
def test_a_faulty_driver_is_a_warning_that_quiet_does_not_hide(hyapp, version, cuda, status, cause):
    env = driver(hyapp, version, cuda, status)
    run = hyapp.run(SAVED, "--device", "auto", "-q", env=env)
    (warning,) = run.warnings
    assert "using CPUs" in warning and cause in warning
    assert run["u"].tolist() == [0, 1, 2, 3]
    hyapp.attempt(SAVED, "--device", "gpu", env=env).assert_error(cause)


def test_a_machine_without_a_gpu_gets_only_a_note_even_if_its_driver_is_old(hyapp, version):
    run = hyapp.run(NO_KERNELS, "--device", "auto", env=driver(hyapp, version, 11040, 100))
    assert "want of a GPU" in run.stderr and not run.warnings


def test_a_library_in_the_working_folder_is_not_loaded(hyapp, version):
    driver(hyapp, version, 11040, 0)
    folders = filter(os.path.isabs, hyapp.environment.get("LD_LIBRARY_PATH", "").split(":"))
    run = hyapp.run(NO_KERNELS, "--device", "auto", env={"LD_LIBRARY_PATH": ":".join(folders)})
    assert "CUDA 11.4" not in run.stderr


def test_a_fault_on_another_rank_is_told_too(hyapp, version):
    (faulty := hyapp.folder / "faulty").mkdir()
    driver(hyapp, version, 11040, 0)
    (hyapp.folder / "libcuda.so.1").rename(faulty / "libcuda.so.1")
    env = driver(hyapp, version, 11040, 100)
    prefix = on_rank_1(LD_LIBRARY_PATH='"faulty:$LD_LIBRARY_PATH"')
    run = hyapp.run(NO_KERNELS, "--device", "auto", ranks=2, env=env, prefix=prefix)
    assert len(run.warnings_about("too old")) == 1


@pytest.mark.parametrize(
    ("env", "words"),
    [
        ({"MOCK_NO_NVRTC": 1}, ["NVRTC does not load", "LD_LIBRARY_PATH"]),
        ({"MOCK_ARCH": 30}, ["does not know", "sm_30", "an older CUDA"]),
        ({"MOCK_ARCH": 990}, ["does not know", "sm_990", "a newer CUDA"]),
    ],
    ids=["no NVRTC", "old card", "new card"],
)
def test_a_gpu_that_cannot_be_compiled_for_is_named_with_the_cure(mocked, env, words):
    run = mocked.run(NO_KERNELS, "--device", "auto", "-q", env=env)
    (warning,) = run.warnings
    assert all(word in warning for word in words)
    assert "mock: context" not in run.stderr
    mocked.attempt(NO_KERNELS, env=env).assert_error(*words)


@pytest.mark.parametrize(
    ("key", "options", "has_context"),
    [
        ("CPU", [], False),
        ("auto", ["-s", "run.device=cpu"], False),
        ("gpu", ["--device", "cpu"], False),
        ("cpu", ["-s", "run.device=auto"], True),
        ("cpu", ["--device", "gpu"], True),
    ],
)
def test_only_a_run_that_may_use_a_gpu_makes_a_context(mocked, key, options, has_context):
    config = mocked.write_config([f"[run]\ndevice = {key}\n", NO_KERNELS])
    run = mocked.call(config, *options, env={"SLURM_LOCALID": 6})
    assert run.status == 0, run.stderr
    assert set(re.findall(r"mock: context on GPU (\d)", run.stderr)) == ({"2"} if has_context else set())


def test_a_config_in_a_pipe_is_left_for_the_proper_reading(hyapp):
    piped = ("bash", "-c", 'exec "$@" <(cat piped.ini)', "-")
    hyapp.write_config(["[run]\ndevice = cpu\n", SAVED], "piped.ini")
    run = hyapp.call("-o", "out.h5", prefix=piped, env={"SLURM_LOCALID": 0})
    assert run.status == 0, run.stderr


def test_cards_of_two_kinds_plan_alike_and_each_gets_its_own_code(mocked):
    """The mock refuses code for another architecture, and more shared memory than its card has."""
    config = """
        [field u]
        shape = 64, 128, 128
        [stencil spread]
        steps    = 64
        boundary = periodic
        do       = u = u[-1,0,0] + u[1,0,0] + u[0,-1,0] + u[0,1,0] + u[0,0,-1] + u[0,0,1]
    """
    small = {"MOCK_ARCH": 75, "MOCK_SHARED_KIB": 16}

    def plan(**how):
        return re.search(r"spread: .*", mocked.run(config, "--check", ranks=2, **how).stdout)[0]

    assert plan(prefix=on_rank_1(**small)) == plan(env=small) != plan()
    run = mocked.run(config, ranks=2, prefix=on_rank_1(**small))
    assert "mock: launch" in run.stderr and not run.warnings_about("GPU")


def test_the_probe_is_compiled_for_the_card_and_closing_frees_everything(mocked):
    config = """
        [stream x]
        shape = 8, 100
        [map fill]
        do = x = i
        [probe one]
        grid  = 3, 2
        block = 5, 4, 2
        [probe other]
        grid  = 1, 1
        block = 1024, 1, 1
    """
    run = mocked.run(config, env={"MOCK_ARCH": 86})
    assert "3 x 2 x 1 blocks of 5 x 4 x 2" in run.stderr and "1 x 1 x 1 blocks of 1024 x 1 x 1" in run.stderr
    taken, freed = (Counter(re.findall(rf"mock: [{sign}](\w+)", run.stderr)) for sign in "+-")
    assert taken.keys() == {"memory", "pinned", "event", "stream", "module", "library"}
    assert freed == taken


SHIFT = "[field u]\nshape = 8\n[stencil shift]\nboundary = periodic\ndo = u = u[1]\n"


def run_on_mock_library(hyapp, script, ranks=1, **env):
    """The script sees the mock's own calls as `mock`, and can `tell` among its lines."""
    library = BINARY.with_name("libhyapp-mock-gpu.so")
    if not library.exists():
        pytest.skip(f"needs {library}, which is built with CUDA and the tests")
    prelude = """
        import ctypes, threading
        from hyapp._library import library as mock
        def tell(*words): os.write(2, f"told: {' '.join(map(str, words))}\\n".encode())
        def current_gpu():
            mock.cuCtxGetCurrent(ctypes.byref(context := ctypes.c_size_t()))
            return context.value - 1
    """
    env = {"HYAPP_LIBRARY": str(library), **env}
    return run_python(hyapp, prelude.rstrip(" ") + script, ranks, env, SHIFT=SHIFT).stderr


def test_a_runner_keeps_its_gpu_in_any_thread_and_leaves_the_callers_alone(hyapp):
    script = """
        runner = hyapp.Runner(SHIFT, device="gpu")
        assert current_gpu() == -1
        def work():
            mock.cudaSetDevice(3)
            runner["u"] = np.arange(8)
            runner.run()
            runner.close()
            tell(current_gpu())
        thread = threading.Thread(target=work)
        thread.start(), thread.join()
    """
    said = run_on_mock_library(hyapp, script, PALS_LOCAL_RANKID="6")
    assert re.findall("context on GPU (.*)", said) == ["2 before MPI", "2", "3"]
    assert "told: 3" in said and "mock: launch" in said and "wrong GPU" not in said


@pytest.mark.parametrize("call", ['SHIFT, device="cpu"', '"[run]\\ndevice = cpu\\n" + SHIFT'])
def test_a_runner_on_cpus_makes_no_context(hyapp, call):
    assert "context" not in run_on_mock_library(hyapp, f"        hyapp.run({call})", PALS_LOCAL_RANKID="1")


@pytest.mark.slow
def test_runners_on_parts_of_a_job_spread_over_the_gpus_under_an_unknown_launcher(hyapp):
    pytest.importorskip("mpi4py")
    script = """
        from mpi4py import MPI
        del os.environ["OMPI_COMM_WORLD_LOCAL_RANK"]
        hyapp.Runner(SHIFT, device="gpu", comm=MPI.COMM_SELF)
    """
    said = run_on_mock_library(hyapp, script, 3, SLURM_LOCALID="0", SLURM_PROCID="0")
    assert sorted(re.findall("context on GPU (.*)", said)) == ["0", "1", "2"]


def test_ipc_handles_are_opened_once_and_closed_before_any_memory_is_freed(hyapp):
    script = """
        os.dup2(os.open("log", os.O_WRONLY | os.O_CREAT | os.O_APPEND), 2)  # mpirun would mix the order
        with hyapp.Runner(SHIFT, device="gpu") as runner:
            for _ in range(5):
                runner["u"] = np.arange(8)
                runner.run()
            if os.environ["OMPI_COMM_WORLD_RANK"] == "1":
                threading.Event().wait(0.3)
    """
    run_on_mock_library(hyapp, script, 2, MOCK_IPC="1")
    said = re.findall(r"mock: (.import|-memory)", (hyapp.folder / "log").read_text())
    assert said.count("+import") == said.count("-import") == 4, "each rank's self-test, and its neighbour"
    assert "-import" not in said[said.index("-memory") :]


def test_mpichs_query_that_can_abort_is_not_asked(mocked):
    (mocked.folder / "mpich.c").write_text("""
        void abort(void);
        int MPIX_Query_cuda_support(void) { abort(); }
        int MPIX_GPU_query_support(int kind, int *supported) { return *supported = kind == 0, 0; }
    """)
    assert mocked.call_other("cc", "-shared", "-fPIC", "mpich.c", "-o", "mpich.so").returncode == 0
    prefix = ("env", "LD_PRELOAD=./mpich.so", "ASAN_OPTIONS=verify_asan_link_order=0:detect_leaks=0")
    run = mocked.run(NO_KERNELS, "-s", "run.transport=device", ranks=2, prefix=prefix)
    assert run.attributes("hyapp")["transport"].startswith("device within nodes")


def test_a_failing_pair_leaves_ipc_to_the_others(mocked):
    run = mocked.run(SHIFT, ranks=4, prefix=on_rank_1(MOCK_IPC=1))
    assert "halos go through the host for some ranks within nodes" in run.stderr
    assert run.attributes("hyapp")["transport"].startswith("ipc or host within nodes")
    assert run.stderr.count("+import") == 3 * 3 + 4, "the self-test, and the links between ranks 1, 2 and 3"
