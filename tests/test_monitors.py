"""A stencil's monitor, until and snapshots."""

import re

import numpy as np
import pytest
from harness import assert_same_bits, from_file
from oracle import reductions
from oracle.boundaries import neighbours

START = np.random.default_rng(0).random((11, 14)).astype(np.float32)

CONFIG = """
    [field unsaved]
    like = u
    save = no

    [field decaying, slow]
    shape = 5
    init  = 1

    [stencil watched]
    steps    = 10
    boundary = fixed, periodic
    do =
        u       = 0.5 * u[-1,0] + 0.25 * u[0,1] + weight
        unsaved = u
    snapshot_every = 4
    monitor_every  = 3
    monitor =
        change = normmax(u - old(u))
        rough  = mean(abs(u[1,1] - u))
        corner = at(u, -1, 2)
        spread = std(u)
        scaled = change * step

    [stencil settles]
    steps         = 1000
    do            = decaying /= 2
    monitor_every = 4
    monitor       = left = max(decaying)
    until         = left < 0.01

    [stencil runs_out]
    steps   = 3
    do      = slow += left
    monitor = reached = min(slow)
    until   = reached > 2 or step == 3
"""


@pytest.fixture(scope="module", params=[(1, 1), (3, 8)], ids=["one rank", "three ranks, fused"])
def run(request, module_hyapp):
    module_hyapp.write_arrays(u=START, weight=START[0])
    ranks, fuse = request.param
    return module_hyapp.run(
        [from_file("field", ["u", "weight"]), CONFIG], ranks=ranks, env={"HYAPP_FUSE": fuse}
    )


@pytest.fixture(scope="module")
def states():
    """u after 0 to 10 steps."""
    states = [START]
    for _ in range(10):
        f = neighbours(states[-1], ["fixed", "periodic"])
        states.append(np.vstack([START[:1], (0.5 * f(-1, 0) + 0.25 * f(0, 1) + START[0])[1:]]))
    return states


MONITORED = [3, 6, 9, 10]
MONITORS = {
    "change": lambda u, old, step: abs(u - old).max(),
    "rough": lambda u, old, step: reductions.mean(abs(np.roll(u, -1, 1)[1:] - u[:-1])),
    "corner": lambda u, old, step: u[-1, 2],
    "spread": lambda u, old, step: reductions.reduce("std", u),
    "scaled": lambda u, old, step: float(abs(u - old).max()) * step,
}


def test_monitor_runs_every_so_often_and_after_the_last_step(run):
    assert run["watched/monitor/step"].tolist() == MONITORED


@pytest.mark.parametrize("name", MONITORS)
def test_history_and_last_value(run, states, name):
    expected = np.array([MONITORS[name](states[n], states[n - 1], n) for n in MONITORED], np.float64)
    assert_same_bits(run[f"watched/monitor/{name}"], expected)
    assert run[name] == run.results[name] == expected[-1]


def test_snapshots_hold_the_assigned_saved_fields_from_step_0(run, states):
    assert run["watched/snapshots/step"].tolist() == [0, 4, 8]
    assert_same_bits(run["watched/snapshots/u"], np.array(states[::4]))
    assert_same_bits(run["u"], states[10])
    assert "watched/snapshots/unsaved" not in run
    assert "watched/snapshots/weight" not in run


def test_until_stops_at_the_first_monitor_that_satisfies_it(run):
    assert run["settles/monitor/step"].tolist() == [4, 8]
    assert run["decaying"].tolist() == [2.0**-8] * 5
    assert run.attributes("settles")["steps"] == 8
    assert run.attributes("settles")["converged"]


def test_until_may_end_at_the_last_step(run):
    assert run.results["reached"] == 1 + 3 * 2.0**-8
    assert run.attributes("runs_out")["steps"] == 3 and not run.warnings


def test_blowing_up_under_until_fails_and_names_the_step_and_the_value(hyapp):
    # One cell on the last rank reaches 2**1024 = inf at step 128, and inf - inf is NaN a step later.
    config = """
        [field u]
        shape = 5
        init  = i == 4

        [stencil grow]
        steps   = 1000
        do      = u *= 256
        monitor = change = max(abs(u - old(u)))
        until   = change < 1e-3
    """
    run = hyapp.attempt(config, ranks=2)
    run.assert_error("change", status=1)
    assert re.search(r"error:.*\b129\b", run.stderr)
    assert not run.output.exists()


def test_early_stop_leaves_no_unwritten_snapshots(hyapp):
    config = """
        [field u]
        shape = 3

        [stencil count_up]
        steps          = 1000
        do             = u += 1
        snapshot_every = 2
        monitor        = top = max(u)
        until          = top >= 5
    """
    run = hyapp.run(config)
    assert run["count_up/snapshots/step"].tolist() == [0, 2, 4]
    assert run["count_up/snapshots/u"].tolist() == [[0] * 3, [2] * 3, [4] * 3]


@pytest.mark.parametrize("ranks", [1, 3])
def test_a_monitor_over_a_stream_wraps_its_neighbours(hyapp, ranks):
    u, weight = np.random.default_rng(5).integers(100, size=(2, 7, 5)).astype(float)
    hyapp.write_arrays(u=u, weight=weight)
    stencil = """
        [stencil grow]
        boundary = periodic
        do       = u += 1
        monitor  = overlap = sum(weight * u[9,-1])
    """
    run = hyapp.run([from_file("field", "u"), from_file("stream", ["weight"]), stencil], ranks=ranks)
    assert run.results["overlap"] == (weight * np.roll(u + 1, (-9, 1), (0, 1))).sum()
