"""--probe, --check, --dump and `transport`: what a user tries before and after a job."""

import os
import re
import socket
import subprocess

import h5py
import numpy as np
import pytest
from cluster_support import STENCIL, assert_same_output
from harness import DEVICE


def test_the_probe_has_a_row_for_each_rank(hyapp):
    run = hyapp.call("--probe", "--device", hyapp.device, ranks=3)
    assert run.status == 0, run.stderr
    rows = re.findall(rf"^ *(\d+) +{re.escape(socket.gethostname())} +(\d+) (.*)$", run.stdout, re.M)
    assert [row[:2] for row in rows] == [("0", "0"), ("1", "1"), ("2", "2")]
    for _, _, rest in rows:
        assert float(rest.split()[-1]) > 0, "the bandwidth to a neighbour"
        assert ("GPU-" in rest) == (hyapp.device == "gpu")
    assert list(hyapp.folder.iterdir()) == []


@pytest.mark.parametrize("probe", [True, False], ids=["probe", "ordinary run"])
def test_ranks_pinned_to_one_core_get_one_warning_with_the_remedy(hyapp, probe):
    how = {"ranks": 2, "prefix": ("taskset", "--cpu-list", min(os.sched_getaffinity(0)))}
    run = hyapp.call("--probe", "--device", hyapp.device, **how) if probe else hyapp.run(STENCIL, **how)
    (warning,) = [line for line in run.warnings if "core" in line]
    assert "--" in warning, "it names no launcher flag"


def test_ranks_with_a_core_each_get_no_warning_about_cores(hyapp):
    cores = sorted(os.sched_getaffinity(0))
    if len(cores) < 2:
        pytest.skip("needs two cores")
    pin = f'exec taskset --cpu-list $((OMPI_COMM_WORLD_RANK ? {cores[-1]} : {cores[0]})) "$0" "$@"'
    run = hyapp.run(STENCIL, ranks=2, prefix=("sh", "-c", pin))
    assert not [line for line in run.warnings if "share" in line and "core" in line]


def test_check_prints_the_plan_and_runs_nothing(hyapp):
    run = hyapp.run(STENCIL, "--check", settings={"work": 1e9, "u.shape": "8192, 8192"}, ranks=2)
    for word in ("stir", "tally", "MiB"):
        assert word in run.stdout
    assert run.stdout.count("stir") == hyapp.run(STENCIL, "--check").stdout.count("stir")
    assert "total" not in run.results
    assert not list(hyapp.folder.glob("*.h5*"))


def test_check_needs_no_gpu(hyapp):
    run = hyapp.run(STENCIL, "--check", "--device", "gpu", env={"CUDA_VISIBLE_DEVICES": ""})
    assert "stir" in run.stdout


def test_check_opens_the_inputs(hyapp):
    hyapp.write_arrays(other=np.zeros(3))
    hyapp.attempt("[field u]\nfile = in.h5\n[loop a]\ndo = u += 1\n", "--check").assert_error(
        "in.h5", "other"
    )


def test_a_dump_holds_the_slab_and_log_of_each_rank(hyapp):
    run = hyapp.run(STENCIL, "--dump", "dump", ranks=3)
    assert_same_output(run.output, hyapp.run(STENCIL).output)
    folder, u = hyapp.folder / "dump", run["u"]
    for rank in range(3):
        assert "stir" in (folder / f"rank-{rank:04}.log").read_text()
        with h5py.File(folder / f"rank-{rank:04}.h5") as file:
            slab = file["stir/u"][()]
        assert len(u) // 3 <= len(slab) < len(u)
        assert u[len(u) * (2 * rank + 1) // 6].tobytes() in slab.tobytes(), "its middle row is not there"
    assert [path for path in folder.iterdir() if path.suffix in (".c", ".cu")]


def test_the_closing_table_has_each_stage_once_and_quiet_drops_it(hyapp):
    loud, quiet = hyapp.run(STENCIL, ranks=2), hyapp.run(STENCIL, "--quiet", ranks=2)
    assert len(re.findall(r"^.*compute.*halo.*$", loud.stderr, re.M)) == 1
    assert "stir" in loud.stderr and "stir" not in quiet.stderr
    assert quiet.stdout == loud.stdout


def mpi_takes_gpu_pointers():
    about = subprocess.check_output(["ompi_info", "--parsable", "--all"], text=True)
    return "mpi_built_with_cuda_support:value:true" in about


def test_device_transport_gives_the_same_bits(hyapp):
    if DEVICE == "gpu" and not mpi_takes_gpu_pointers():
        pytest.skip("needs a CUDA-aware MPI")
    run = hyapp.run(STENCIL, settings={"run.transport": "device"}, ranks=3)
    assert_same_output(run.output, hyapp.run(STENCIL).output)


def test_device_transport_is_refused_where_mpi_cannot_take_it(hyapp):
    if DEVICE != "gpu" or mpi_takes_gpu_pointers():
        pytest.skip("needs a GPU, and an MPI that is not CUDA-aware")
    run = hyapp.attempt(STENCIL, settings={"run.transport": "device"}, ranks=2)
    run.assert_error("transport", "CUDA-aware")
    assert not run.output.exists()
