"""[repeat]: order, counters, nesting, histories and until."""

import numpy as np
import pytest
from harness import RAMP

CONFIG = """
    [field digits, u, root]
    shape = 4
    init  = 0

    [stream ticks]
    shape = 5, 2

    # Each stage appends a digit, so that `digits` spells the order in which they ran.
    [loop one]
    do = digits = 10 * digits + 1

    [loop counter]
    do = digits = 10 * digits + 5 + inner

    [loop before]
    do = digits = 9

    [repeat inner]
    stages = counter
    steps  = 2

    [repeat outer]
    stages = inner, one
    steps  = 3

    [loop after]
    do = digits = 10 * digits + 2

    [stencil climb]
    steps          = 2
    do             = u += 1 + watched
    monitor        = height = max(u)
    snapshot_every = 1

    [map tick]
    do = ticks += height

    [repeat watched]
    stages         = climb, tick
    steps          = 5
    snapshot_every = 2
    monitor_every  = 2
    monitor =
        gain   = mean(u - old(u))
        rounds = step + 0 * gain

    [reduce guess]
    do = estimate = 1 + at(root, 0)

    [loop improve]
    do = root = (estimate + 2 / estimate) / 2

    [reduce judge]
    do = estimate = mean(root)

    [repeat newton]
    stages = improve, judge
    steps  = 50
    until  = abs(estimate**2 - 2) < 1e-9
"""


@pytest.fixture(scope="module", params=[1, 3])
def run(request, module_hyapp):
    return module_hyapp.run(CONFIG, ranks=request.param)


def test_stages_run_in_the_repeats_order_and_place_and_see_its_counter(run):
    assert run["digits"].tolist() == [9_561_561_561_2] * 4
    assert run.attributes("outer")["steps"] == 3


def test_monitor_compares_with_the_round_before(run):
    assert run["watched/monitor/step"].tolist() == run["watched/monitor/rounds"].tolist() == [2, 4, 5]
    assert run["watched/monitor/gain"].tolist() == [4, 8, 10]


def test_snapshots_are_taken_between_rounds(run):
    assert run["watched/snapshots/step"].tolist() == [0, 2, 4]
    assert run["watched/snapshots/u"].tolist() == [[0] * 4, [6] * 4, [20] * 4]


def test_inner_stages_keep_the_histories_of_their_last_round(run):
    assert run["climb/monitor/step"].tolist() == [1, 2]
    assert run["climb/monitor/height"].tolist() == [25, 30]
    assert run["climb/snapshots/u"][:, 0].tolist() == [20, 25, 30]


def test_a_map_in_place_is_applied_once_a_round(run):
    np.testing.assert_array_equal(run["ticks"], np.full((5, 2), 2 + 6 + 12 + 20 + 30))
    assert run["tick/tasks"]["count"].sum() == 5


def test_until_reads_any_result(run):
    estimate, rounds = 1.0, 0
    while abs(estimate**2 - 2) >= 1e-9:
        estimate, rounds = (estimate + 2 / estimate) / 2, rounds + 1
    assert run.results["estimate"] == estimate
    assert run.attributes("newton")["steps"] == rounds
    assert run.attributes("newton")["converged"]


def test_each_result_is_printed_once(run):
    assert [line.split()[0] for line in run.stdout.splitlines()] == ["height", "gain", "rounds", "estimate"]


def test_a_nan_in_a_repeats_until_is_a_failure(hyapp):
    run = hyapp.attempt(
        f"{RAMP}[reduce look]\ndo = ratio = at(u, 0) / 0\n"
        "[repeat again]\nstages = look\nsteps = 5\nuntil = ratio > 1\n"
    )
    run.assert_error("again", "ratio", status=1)
    assert not run.output.exists()


def test_a_reduce_that_never_ran_gets_a_warning(hyapp):
    run = hyapp.run([RAMP, "[reduce look]\ndo = top = max(u)\n[repeat never]\nstages = look\nsteps = 0\n"])
    assert len(run.warnings_about("'look' never ran")) == 1
