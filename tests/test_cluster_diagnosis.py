"""What hyapp says of its ranks: --probe, the warnings on binding, and the closing table."""

import os
import re
import socket

import pytest
from cluster_support import STENCIL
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
    (warning,) = run.warnings_about("core")
    assert "--" in warning, "it names no launcher flag"


def test_ranks_with_a_core_each_get_no_warning_about_cores(hyapp):
    cores = sorted(os.sched_getaffinity(0))
    if len(cores) < 2:
        pytest.skip("needs two cores")
    pin = f'exec taskset --cpu-list $((OMPI_COMM_WORLD_RANK ? {cores[-1]} : {cores[0]})) "$0" "$@"'
    run = hyapp.run(STENCIL, ranks=2, prefix=("sh", "-c", pin))
    assert not [line for line in run.warnings_about("core") if "share" in line]


def test_the_closing_table_has_each_stage_once_and_quiet_drops_it(hyapp):
    loud, quiet = hyapp.run(STENCIL, ranks=2), hyapp.run(STENCIL, "--quiet", ranks=2)
    assert len(re.findall(r"^.*compute.*halo.*$", loud.stderr, re.M)) == 1
    assert "stir" in loud.stderr and "stir" not in quiet.stderr
    assert quiet.stdout == loud.stdout


@pytest.mark.skipif(DEVICE != "gpu", reason="needs a GPU")
def test_auto_refuses_ranks_of_which_only_some_have_a_gpu(hyapp):
    hide = ("sh", "-c", '[ "$OMPI_COMM_WORLD_RANK" = 0 ] || export CUDA_VISIBLE_DEVICES=; exec "$@"', "-")
    run = hyapp.attempt(STENCIL, "--device", "auto", ranks=2, prefix=hide)
    run.assert_failed("rank 1", "no GPU")
