"""The Python tools: tools/plot, tools/bench and the scaling model."""

import json
import re
import sys

import pytest
from harness import BINARY, ROOT

TOOLS = ROOT / "tools"

ALL_THAT_IS_DRAWN = """
    [field line]
    shape = 30
    init  = i
    save  = yes
    [field cube]
    shape = 5, 6, 7
    init  = i == j ? nan : k
    save  = yes
    [field u]
    shape = 20, 30
    init  = j == 0
    units = K
    [stream x]
    shape = 8, 100
    [stencil relax]
    steps          = 20
    boundary       = fixed
    do             = u = 0.25 * (u[0,-1] + u[0,1] + u[-1,0] + u[1,0])
    monitor        = heat = sum(u)
    snapshot_every = 5
    [map fill]
    do = x = i * j
"""


def test_plot_draws_fields_snapshots_monitors_and_tasks(hyapp):
    pytest.importorskip("matplotlib", reason="tools/plot needs Matplotlib")
    from PIL import Image

    output = hyapp.run(ALL_THAT_IS_DRAWN, output="all.h5", ranks=2).output
    drawn = hyapp.call_other(sys.executable, TOOLS / "plot", output)
    assert drawn.returncode == 0, drawn.stderr
    names = {"line.png", "cube.png", "u.png", "x.png", "relax-u.gif", "relax-monitor.png", "fill-tasks.png"}
    assert set(drawn.stdout.split()) == {f"all-plots/{name}" for name in names}
    with Image.open(hyapp.folder / "all-plots" / "relax-u.gif") as animation:
        assert animation.n_frames == 5
    misspelt = hyapp.call_other(sys.executable, TOOLS / "plot", output, "cubes")
    assert misspelt.returncode == 2 and "no cubes" in misspelt.stderr


def test_bench_measures_checks_and_goes_on_after_a_wrong_result(hyapp):
    # This hyapp takes a step too few in unfused 3-D runs.
    faulty = hyapp.folder / "faulty"
    fault = 'case "$HYAPP_FUSE $1" in 1*seven_point*) set -- "$@" -s work.steps=13;; esac'
    faulty.write_text(f'#!/bin/sh\n{fault}\nexec "{BINARY}" "$@"\n')
    faulty.chmod(0o755)
    options = ("--small", "--no-peers", "--json", "figures.json", "--only", "cpu/s[eu]*32")
    bench = hyapp.call_other(sys.executable, TOOLS / "bench", *options, HYAPP=str(faulty))
    assert bench.returncode == 1, bench.stderr
    stencil, exact_sum = json.loads((hyapp.folder / "figures.json").read_text())["cases"]
    assert stencil["failure"].startswith("WrongResult")
    assert exact_sum["failure"] == "" and exact_sum["figures"][0]["ratio"] > 0


def test_the_scaling_model_is_linear_until_the_exchange_shows(hyapp):
    # A row takes 1 us and an exchange 100 us, so 102 rows are the least that hide it.
    given = "--rate 1 --depth 1 --shape 1024 1000 --latency 100 --bandwidth 1e9 --launch 1e-9 --gpus 16"
    model = hyapp.call_other(sys.executable, TOOLS / "scaling-model", *given.split())
    speed_ups = re.findall(r"^\| (\d+) \| 100% \| \d+ \| ([\d.]+) ", model.stdout, re.M)
    assert speed_ups == [("1", "1.0"), ("2", "2.0"), ("4", "4.0"), ("8", "8.0"), ("16", "10.0")]
