"""An `until` that never comes true, and what a run that fails keeps in STEM.failed.h5."""

import h5py
import numpy as np
import pytest
from cluster_support import AT_ONCE, STOPPED, Job
from harness import RAMP, assert_same_bits, contents, slow_except

COUNT = """
    [params]
    work = 1
    goal = 99
    [field u]
    shape = 7, 3
    init  = i
    [stencil count]
    steps          = 6
    do             = u += 1
    monitor        = top = max(u)
    until          = top >= goal
    snapshot_every = 2
"""

LATER = """
    [stream s]
    shape = 3, 2
    [map fill]
    do = s = 1
    [reduce rows]
    axis = 1
    do   = means = mean(u)
    [reduce tally]
    do = total = sum(u)
    [farm f]
    stages  = tally
    tasks   = 2
    collect = total
    [reduce last]
    do = least = min(u)
"""

START = np.indices((7, 3))[0].astype(float)


def kept(path):
    return {name: values for name, values in contents(path).items() if "dim_" not in name}


@pytest.mark.parametrize(("ranks", "compress"), [(1, "no"), (3, "yes")])
def test_it_keeps_fields_snapshots_and_monitors_and_nothing_uncomputed(hyapp, ranks, compress):
    earlier = hyapp.run(COUNT, output="job.h5", settings={"goal": 7}).output.read_bytes()
    run = hyapp.attempt([COUNT, LATER], output="job.h5", ranks=ranks, settings={"run.compress": compress})
    run.assert_error(
        "'count'", "until", "top = 12", "or step == 6", "after step 6", "job.failed.h5", status=1
    )
    assert not run.stdout and [path.read_bytes() for path in hyapp.folder.glob("job.h5*")] == [earlier]
    found = kept(hyapp.folder / "job.failed.h5")
    assert_same_bits(found.pop("u"), START + 6)
    assert_same_bits(found.pop("count/snapshots/u"), np.stack([START + step for step in (0, 2, 4, 6)]))
    assert {name: values.tolist() for name, values in found.items()} == {
        "top": 12,
        "count:steps": 6,
        "count:converged": 0,
        "count/snapshots/step": [0, 2, 4, 6],
        "count/monitor/step": [1, 2, 3, 4, 5, 6],
        "count/monitor/top": [7, 8, 9, 10, 11, 12],
    }


def test_or_step_is_the_way_out_of_stencils_and_repeats(hyapp):
    rounds = "[stencil inner]\ndo = u += 1\nsteps = 5\nmonitor_every = 2\nmonitor = low = min(u)\n"
    rounds += "until = low < 0 or step == 5\n"
    rounds += "[repeat outer]\nstages = inner\nsteps = 3\nuntil = low < 0 or step == 3\n"
    config = [COUNT.replace(">= goal", ">= goal or step == 6"), rounds]
    assert_same_bits(hyapp.run(config)["u"], START + 21)
    for stage in ("inner", "outer"):
        run = hyapp.attempt(config, settings={f"{stage}.until": "low < 0"})
        run.assert_error(f"'{stage}' took all", "of 'outer'" if stage == "inner" else "failed.h5", status=1)


def test_the_checkpoint_stays_and_resumes(hyapp):
    stages = "[stream early]\nshape = 4, 2\n[map first]\ndo = early = i\n"
    head, stencil = COUNT.split("    [stencil")
    job = Job(hyapp, [head, stages, "    [stencil" + stencil, LATER])
    while b"next count" not in (job.checkpoint.read_bytes() if job.checkpoint.exists() else b""):
        assert job.attempt(*AT_ONCE).status == STOPPED
    checkpoint = job.checkpoint.read_bytes()
    job.attempt("--resume", ranks=2).assert_error("until", status=1)
    assert job.checkpoint.read_bytes() == checkpoint
    failed = job.output.with_suffix(".failed.h5")
    before = failed.read_bytes()
    assert kept(failed)["early"][:, 0].tolist() == [0, 1, 2, 3]
    run = job.attempt("--resume", "-s", "count.until=top >= goal or step == 6")
    assert "resuming" in run.stderr and failed.read_bytes() == before
    job.assert_complete(run, hyapp.run(job.config, settings={"goal": 12}))


def test_it_replaces_only_its_own_earlier_failure(hyapp):
    first, second, third = (hyapp.folder / f"job.failed{ending}.h5" for ending in ("", "-2", "-3"))
    hyapp.write_arrays(first.name, precious=[1.0])
    foreign = first.read_bytes()
    for goal in (98, 99):
        run = hyapp.attempt(COUNT, "--force", output="job.h5", settings={"goal": goal})
        run.assert_error(second.name, status=1)
    own = second.read_bytes()
    again = COUNT.replace("init  = i", f"file = {second.name}")
    hyapp.attempt(again, output="job.h5").assert_error(third.name, status=1)
    assert (first.read_bytes(), second.read_bytes()) == (foreign, own)
    assert_same_bits(hyapp.read(third.name, "u"), START + 12)


@pytest.mark.parametrize("ranks", slow_except([1], [1, 3]))
def test_a_farm_keeps_its_finished_tasks_and_nan_for_the_others(hyapp, ranks):
    stages = """
        [stencil grow]
        steps   = 2
        do      = u += f
        monitor = top = max(u)
        until   = f != 4 and step == 2
        [farm f]
        stages  = grow
        tasks   = 50
        collect = u, top
    """
    run = hyapp.attempt([RAMP, stages], output="job.h5", ranks=ranks)
    run.assert_error("task 4 of 'f'", "until", "job.failed.h5", status=1)
    u, top = (hyapp.read("job.failed.h5", f"f/{name}") for name in ("u", "top"))
    done = ~np.isnan(top)
    assert done[:2].any() and not done[4]
    assert_same_bits(u, np.where(done[:, None], np.arange(4) + 2 * np.arange(50)[:, None], np.nan))


def test_a_bad_index_in_a_round_leaves_all_ranks_at_one_step(hyapp):
    stages = """
        [field v]
        shape = 4
        [stencil count]
        boundary = periodic
        do       = u = u[1] + 1
        [loop look]
        do = v = at(u, i == 3 and time == 7 ? 9 : 0)
        [repeat time]
        stages = count, look
        steps  = 1e9
    """
    run = hyapp.attempt([RAMP, stages], output="job.h5", ranks=2)
    run.assert_error("index 9", "after 7 earlier runs", "job.failed.h5", status=1)
    u = hyapp.read("job.failed.h5", "u")
    assert_same_bits(u, np.roll(np.arange(4.0), -int(u.min())) + u.min())


@pytest.mark.slow
def test_a_damaged_stream_leaves_the_fields(hyapp):
    with h5py.File(hyapp.folder / "in.h5", "w") as file:
        chunk = file.create_dataset(
            "s", data=np.ones((4, 99)), chunks=(1, 99), compression=1
        ).id.get_chunk_info(2)
    with (hyapp.folder / "in.h5").open("r+b") as file:
        file.seek(chunk.byte_offset)
        file.write(bytes(chunk.size))
    stages = "[loop twice]\ndo = u *= 2\n[stream s]\nfile = in.h5\n[map m]\ndo = s += 1\n"
    hyapp.attempt([RAMP, stages], output="job.h5", ranks=2).assert_failed("in.h5", "job.failed.h5")
    assert {name: values.tolist() for name, values in kept(hyapp.folder / "job.failed.h5").items()} == {
        "u": [0, 2, 4, 6]
    }
