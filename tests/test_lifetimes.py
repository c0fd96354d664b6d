"""Nothing uncomputed is read, printed or saved, and nothing that is asked for is dropped."""

import pytest
from harness import RAMP, contents

GROW = "[stencil grow]\nsteps = 2\ndo = u += 1\n"
LOOK = "[reduce look]\ndo = top = max(u)\n"
SNAP = f"{GROW}snapshot_every = 1\n"
REPORT = "[reduce report]\ndo = twice = 2 * top\n"


def farm(stages, keys="sum = u"):
    return f"[farm f]\nstages = {stages}\ntasks = 2\n{keys}\n"


def repeat(stages, steps, name="time"):
    return f"[repeat {name}]\nstages = {stages}\nsteps = {steps}\n"


REFUSED = {
    "a result of tasks": (LOOK + farm("look", "collect = top") + REPORT, "'top'", "'sum'"),
    "a result of no round": (LOOK + repeat("look", 0) + REPORT, "'top'", "0 steps"),
    "a result of another farm": (
        LOOK + farm("look", "collect = top") + REPORT + farm("report", "sum = twice").replace(" f]", " g]"),
        "'top'",
    ),
    "a farm that keeps nothing": (GROW + farm("grow", ""), "'collect'"),
    "snapshots in tasks": (SNAP + farm("grow"), "snapshots", "'collect'"),
    "snapshots in rounds": (SNAP + repeat("grow", 2), "snapshots", "'time'"),
    "snapshots twice a round": (SNAP + repeat("grow, grow", 1), "snapshots"),
    "snapshots in outer rounds": (SNAP + repeat("grow", 1) + repeat("time", 2, "outer"), "snapshots"),
    "snapshots of nothing": ("save = no\n" + SNAP, "'snapshot'"),
    "a picture of first values": ("picture = u.png\n" + GROW + farm("grow", "collect = u"), "first values"),
    "a probe's text in tasks": ("[probe p]\ngrid = 1\nblock = 1\ntext = p.txt\n" + farm("p"), "'text'"),
    "step in a repeat": ("[stencil s]\ndo = u += step\n" + repeat("s", 3), "'time'", "steps = 1"),
}


@pytest.mark.host
@pytest.mark.parametrize("case", REFUSED)
def test_refused(hyapp, case):
    stages, *words = REFUSED[case]
    hyapp.attempt(RAMP + stages, "--check").assert_error(*words)


def test_snapshots_of_one_round_are_kept_and_so_are_the_last_on_request(hyapp):
    config = RAMP + SNAP + repeat("grow", 1)
    assert hyapp.run(config)["grow/snapshots/u"][:, 0].tolist() == [0, 1, 2]
    run = hyapp.run(config, settings={"time.steps": 3, "time.snapshot_every": "off"})
    assert run["grow/snapshots/u"][:, 0].tolist() == [4, 5, 6]


def test_only_what_was_computed_is_printed_and_saved(hyapp):
    config = """
        [field u, summed]
        shape = 2, 2
        [field asked]
        like = u
        save = yes
        [loop task]
        do = u, summed, asked = 1, 2, 3
        [reduce look]
        do = top = max(u)
        [farm f]
        stages  = task, look
        tasks   = 2
        collect = top
        sum     = summed
        [reduce rows]
        axis = 0
        do   = means = mean(u)
        [reduce check]
        do = error = max(u)
        [farm never]
        stages  = look
        tasks   = 2
        collect = top
        [repeat none]
        stages = rows, check, never
        steps  = 0
        [reduce report]
        do = total = sum(summed)
    """
    run = hyapp.run(config)
    assert run.results == {"total": 16} and not run["asked"].any()
    names = {name for name in contents(run.output) if "dim_" not in name and ":" not in name}
    assert names == {"summed", "asked", "total", "f/top", "f/task"}
