"""Resident memory stays bounded: by the slab for fields, and by the batch for streams."""

import re
import sys

import h5py
import numpy as np
import pytest
from harness import ROOT

MIB = 2**20


def measure(hyapp, config, **how):
    """The run, and the most bytes that any one rank (or its compiler) had resident."""
    run = hyapp.run(config, prefix=[sys.executable, ROOT / "tests" / "peak_memory.py"], **how)
    return run, max(map(int, re.findall(r"peak memory (\d+)", run.stderr)))


def test_memory_does_not_grow_with_steps_or_snapshots(hyapp):
    config = """
        [field u]
        shape = 512, 512

        [stencil count_up]
        do             = u += 1
        monitor        = top = max(u)
        snapshot_every = 1

        [repeat again]
        stages         = count_up
        steps          = 2
        snapshot_every = off
    """
    _, few = measure(hyapp, config, settings={"count_up.steps": 10})
    run, many = measure(hyapp, config, settings={"count_up.steps": 100})
    assert run.results["top"] == 200
    assert many < few + 32 * MIB


def test_memory_does_not_grow_with_tasks(hyapp):
    config = """
        [params]
        tasks = 1

        [stream x]
        shape = tasks, 2**18
        type  = float32
        init  = i

        [reduce tally]
        do = top = max(x)
    """
    _, few = measure(hyapp, config, settings={"tasks": 200})
    run, many = measure(hyapp, config, settings={"tasks": 2000})
    assert run.results["top"] == 1999
    assert many < few + 32 * MIB


@pytest.mark.slow
def test_groups_and_quantiles_of_a_stream_need_neither_memory_nor_disk(hyapp):
    config = """
        [params]
        tasks = 1

        [stream x]
        shape = tasks, 2**16
        type  = float32
        init  = i

        [reduce halves]
        by = i % 2
        do = highest = max(x)

        [reduce whole]
        do = middle = median(x)
    """
    _, few = measure(hyapp, config, settings={"tasks": 200})
    run, many = measure(hyapp, config, settings={"tasks": 1000})
    assert run.results["middle"] == 499.5 and run["highest"][:, -1].tolist() == [998, 999]
    assert many < few + 32 * MIB
    assert "scratch" not in hyapp.run(config, "--check", settings={"tasks": 1000}).stdout


@pytest.mark.large
@pytest.mark.parametrize("io", ["parallel", "root"])
def test_no_rank_holds_a_whole_field(hyapp, io):
    config = """
        [field u]
        shape = 2**14, 2**14

        [loop number]
        do = u = i
    """
    run, peak = measure(hyapp, config, ranks=4, settings={"run.io": io})
    with h5py.File(run.output, "r") as file:
        np.testing.assert_array_equal(file["u"][:, -1], np.arange(2**14))
    assert peak < 1536 * MIB


@pytest.mark.large
@pytest.mark.parametrize("io", ["parallel", "root"])
def test_ten_gibibytes_pass_through_under_one_a_rank(hyapp, io):
    tasks, length = 640, 2**22
    with h5py.File(hyapp.folder / "in.h5", "w") as file:
        x = file.create_dataset("x", (tasks, length), np.float32)
        for task in range(tasks):
            x[task] = np.arange(length, dtype=np.float32) + task
    config = """
        [stream x]
        file = in.h5

        [map odd]
        do = x = 2*x + 1

        [reduce tally]
        do =
            total = sum(x)
            right = count(x == 2 * (i + j) + 1)
    """
    run, peak = measure(hyapp, config, ranks=2, settings={"run.io": io}, timeout=1200)
    assert run.results == {"total": tasks * length * (tasks + length - 1), "right": tasks * length}
    assert peak < 1024 * MIB


@pytest.mark.host
@pytest.mark.parametrize("kind", ["field", "stream"])
def test_a_mean_of_large_frames_needs_no_tally_for_each_output(hyapp, kind):
    config = f"[{kind} x]\nshape = 10, 10980, 10980\ntype = float32\n[reduce r]\naxis = 0\ndo = m = mean(x)\n"
    planned = re.search(r"memory per rank: ([\d.]+) GiB", hyapp.run(config, "--check", ranks=2).stdout)
    assert float(planned[1]) < 3.5


@pytest.mark.host
def test_memory_does_not_grow_with_stages(hyapp):
    def planned(count):
        stencil = "boundary = nearest\ndo =\n  was = u\n  u += 1\n  u = u[1,0] - was\n"
        stages = [
            f"[stencil s{n}]\n{stencil}[reduce r{n}]\naxis = 0\ndo = top = max(u)\n" for n in range(count)
        ]
        run = hyapp.run(["[field u]\nshape = 8, 1e6\n", *stages], "--check")
        return re.search("memory per rank: (.*)", run.stdout)[1]

    assert planned(12) == planned(1)
