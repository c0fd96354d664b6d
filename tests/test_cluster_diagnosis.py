"""--probe, --dump and the warnings on binding: what a user tries before and after a job."""

import os
import re
import socket

import h5py
import numpy as np
import pytest
from cluster_support import STENCIL
from harness import DEVICE, assert_same_bits, assert_same_output, from_file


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


def test_a_dump_has_halos_messages_and_every_stage(hyapp):
    grid = np.arange(30.0).reshape(5, 6)
    hyapp.write_arrays(u=grid)
    stages = "[stencil roll]\nboundary = periodic\ndo = u = u[1,0]\n[loop lift]\ndo = u += 10\n"
    hyapp.run([from_file("field", "u"), stages], "--dump", "dump", ranks=2)
    log = (hyapp.folder / "dump" / "rank-0001.log").read_text()
    assert all(words in log for words in ("local rank 1", "to rank 0", "roll took", "lift took"))
    with h5py.File(hyapp.folder / "dump" / "rank-0001.h5") as file:
        rolled, lifted = file["roll/u"][1:-1], file["lift/u"][1:-1]
    assert len(rolled) in (2, 3)
    assert_same_bits(rolled, np.roll(grid, -1, 0)[-len(rolled) :])
    assert_same_bits(lifted, rolled + 10)


@pytest.mark.skipif(DEVICE != "gpu", reason="needs a GPU")
def test_auto_refuses_ranks_of_which_only_some_have_a_gpu(hyapp):
    hide = ("sh", "-c", '[ "$OMPI_COMM_WORLD_RANK" = 0 ] || export CUDA_VISIBLE_DEVICES=; exec "$@"', "-")
    run = hyapp.attempt(STENCIL, "--device", "auto", ranks=2, prefix=hide)
    run.assert_failed("rank 1", "no GPU")
