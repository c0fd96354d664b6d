"""Checkpoints that must not be resumed: damaged, foreign, or parted from their files."""

import os
import shutil
import signal

import h5py
import numpy as np
from cluster_support import AT_ONCE, MAP, OFTEN, STENCIL, STOPPED, Job, stopped_job

FROM_FILE = STENCIL.replace("init  = rand()", "file = in.h5").replace("shape = 203, 301", "")


def flip_bit(path, fraction):
    data = bytearray(path.read_bytes())
    data[int(fraction * (len(data) - 1))] ^= 0x10
    path.write_bytes(data)


def test_a_damaged_checkpoint_is_refused_and_kept(hyapp):
    job = stopped_job(hyapp, STENCIL)
    sound = job.checkpoint.read_bytes()
    damages = [
        *(lambda path, at=at: flip_bit(path, at) for at in (0, 0.0001, 0.5, 1)),
        lambda path: path.write_bytes(sound[: len(sound) // 2]),
        lambda path: path.write_bytes(b""),
    ]
    for number, damage in enumerate(damages):
        job.checkpoint.write_bytes(sound)
        damage(job.checkpoint)
        job.attempt("--resume", ranks=1 + number % 2).assert_error(job.checkpoint.name)
        assert job.checkpoint.exists() and not job.output.exists()
    job.checkpoint.write_bytes(sound)
    job.assert_complete(job.attempt("--resume"))


def test_a_checkpoint_of_other_formulas_is_refused(hyapp):
    job = stopped_job(hyapp, STENCIL)
    for change in ("stir.do=u = u[0,1]", "stir.boundary=nearest", "u.type=float64", "run.seed=1"):
        job.attempt("--resume", "-s", change).assert_error(job.checkpoint.name)
    job.assert_complete(job.attempt("--resume"))


def test_a_checkpoint_of_another_input_is_refused(hyapp):
    values = np.random.default_rng(1).random((203, 301), np.float32)
    hyapp.write_arrays(u=values)
    job = stopped_job(hyapp, FROM_FILE)
    with h5py.File(hyapp.folder / "in.h5", "r+") as file:
        file["u"][100, 100] += 1
    job.attempt("--resume").assert_error(job.checkpoint.name)


def test_a_checkpoint_needs_its_whole_scratch_file(hyapp):
    job = stopped_job(
        hyapp, MAP.replace("[map", "save = no\n    [map") + "[reduce all]\n    do = total = sum(x)"
    )
    scratch = job.output.with_suffix(".h5.scratch")
    os.truncate(scratch, 1000)
    job.attempt("--resume").assert_error(scratch.name, "cut short")
    scratch.unlink()
    job.attempt("--resume").assert_error(scratch.name, "missing")
    assert job.checkpoint.exists() and job.part.exists()


def test_a_checkpoint_needs_its_own_part_file(hyapp):
    job, twin = stopped_job(hyapp, MAP), stopped_job(hyapp, STENCIL)
    shutil.copy(twin.part, job.part)
    job.attempt("--resume").assert_error(job.part.name)
    job.part.unlink()
    job.attempt("--resume").assert_error(job.part.name)
    assert not job.output.exists()


def test_a_checkpoint_needs_the_scratch_file_of_its_own_time(hyapp):
    maps = "".join(f"[map add{n}]\ndo = x += 1\n" for n in range(7))
    job = Job(
        hyapp,
        f"[params]\nwork = 1\n[stream x]\nshape = 1, 4\nsave = no\n{maps}[reduce all]\ndo = top = max(x)\n",
    )
    scratch = job.output.with_suffix(".h5.scratch")
    assert [job.attempt(*AT_ONCE).status for _ in range(3)] == [STOPPED] * 3
    older = {path: path.read_bytes() for path in (job.checkpoint, scratch)}
    assert [job.attempt(*AT_ONCE).status for _ in range(3)] == [STOPPED] * 3
    for path, contents in older.items():
        newer = path.read_bytes()
        path.write_bytes(contents)
        job.attempt("--resume").assert_error(scratch.name, "another checkpoint")
        path.write_bytes(newer)
    assert job.attempt("--resume").results == {"top": 7}


def test_a_checkpoint_knows_the_file_behind_a_link(hyapp):
    hyapp.write_arrays("data.h5", u=np.ones((3, 3)))
    hyapp.write_arrays(u=h5py.ExternalLink("data.h5", "u"))
    job = Job(hyapp, FROM_FILE)
    assert job.attempt(*AT_ONCE).status == STOPPED
    hyapp.write_arrays("data.h5", u=np.zeros((3, 3)))
    job.attempt("--resume").assert_error(job.checkpoint.name, "inputs")


def reading_for_ever(hyapp, kind):
    hyapp.write_arrays(u=np.ones((3, 3)))
    reading = f"[{kind} u]\nfile = in.h5\n[reduce all]\ndo = top = max(u)\n"
    job = Job(hyapp, f"[params]\nwork = 1\n{reading}[repeat again]\nstages = all\nsteps = 1e15\n")
    job.start(*OFTEN, ranks=2)
    assert job.wait_for_new_checkpoint()
    return job


def test_a_streams_input_that_changes_fails_the_run_and_one_only_touched_resumes(hyapp):
    job = reading_for_ever(hyapp, "stream")
    os.utime(hyapp.folder / "in.h5", (0, 0))
    job.finish().assert_error("in.h5' changed", "failed.h5", status=1)
    assert job.attempt(*AT_ONCE).status == STOPPED


def test_a_fields_input_may_change_but_the_checkpoint_is_of_the_old_one(hyapp):
    job = reading_for_ever(hyapp, "field")
    hyapp.write_arrays("new.h5", u=np.zeros((3, 3)))
    old = (hyapp.folder / "in.h5").read_bytes()
    (hyapp.folder / "new.h5").replace(hyapp.folder / "in.h5")
    job.signal(signal.SIGUSR1)
    assert job.finish().status == STOPPED
    job.attempt(*AT_ONCE).assert_error("cannot resume", "inputs")
    (hyapp.folder / "in.h5").write_bytes(old)
    assert job.attempt(*AT_ONCE).status == STOPPED
