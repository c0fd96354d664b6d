"""Two runs at one output, where locks hold and where they do not."""

import errno
import os
import signal
from contextlib import contextmanager

import pytest
from cluster_support import AT_ONCE, STOPPED, Job
from mock_filesystem import GPFS, LUSTRE, mocked

# It writes into OUTPUT.part and OUTPUT.scratch as it goes.
CONFIG = """
    [params]
    work = 1
    [field u]
    shape = 37, 101
    init  = rand()
    [stream x]
    shape = 4, 64
    init  = rand()
    save  = no
    [map first]
    do = x += 1
    [stencil stir]
    steps          = 6
    snapshot_every = 1
    boundary       = periodic
    do             = u = u[0,1] + u[1,0]
    [map second]
    do = x *= 2
    [reduce tally]
    do = total = sum(x)
"""
FRAME_BYTES = 37 * 101 * 8


@contextmanager
def held_up(job, *options, **mock):
    """Starts a second process on the job's files, and holds it before it writes a snapshot."""
    hyapp = job.hyapp
    prefix = mocked(hyapp, stop_at_bytes=FRAME_BYTES, **mock)
    process = hyapp.start(job.config, "--device", hyapp.device, "-o", job.output, *options, prefix=prefix)
    try:
        assert (
            os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT).si_code == os.CLD_STOPPED
        )
        yield process
    finally:
        process.kill()
        process.wait()


def let_go(hyapp, process):
    process.send_signal(signal.SIGCONT)
    return hyapp.finish(process)


def files_of(job):
    paths = job.output.parent.glob(f"{job.output.name}*")
    return {path.name: (path.stat().st_mtime_ns, path.read_bytes()) for path in paths}


@pytest.fixture
def job(hyapp):
    """Stopped after its first map."""
    job = Job(hyapp, CONFIG)
    assert job.attempt(*AT_ONCE).status == STOPPED
    return job


def test_a_second_run_is_refused_where_flock_is_local_to_a_node(hyapp, job):
    with held_up(job, "--resume", magic=GPFS) as first:
        job.attempt("--resume", prefix=mocked(hyapp, magic=GPFS)).assert_error("another run")
        job.assert_complete(let_go(hyapp, first))


@pytest.mark.parametrize(
    ("cause", "loser", "winner"),
    [
        (0, "ends", "resumes"),
        (errno.ENOLCK, "ends", "starts again"),
        (errno.ENOSYS, "stops", "resumes"),
        (0, "stops", "starts again"),
    ],
)
def test_without_locks_the_loser_leaves_the_winners_files_alone(hyapp, job, cause, loser, winner):
    no_locks = mocked(hyapp, lock_errno=cause)
    with held_up(job, *(AT_ONCE if loser == "stops" else ["--resume"]), lock_errno=cause) as first:
        options = AT_ONCE if winner == "resumes" else ("--force", *AT_ONCE[1:])
        assert job.attempt(*options, prefix=no_locks).status == STOPPED
        before = files_of(job)
        let_go(hyapp, first).assert_error("taken over", job.output.name, status=1)
    assert files_of(job) == before
    job.assert_complete(job.attempt("--resume", prefix=no_locks, ranks=2))


def test_without_locks_a_loser_cannot_write_into_the_finished_output(hyapp, job):
    with held_up(job, "--resume", lock_errno=0) as first:
        run = job.attempt("--resume", prefix=mocked(hyapp, lock_errno=0), ranks=2)
        before = files_of(job)
        let_go(hyapp, first).assert_error("taken over", status=1)
    assert files_of(job) == before
    job.assert_complete(run)


def test_without_locks_a_refused_resume_takes_nothing_over(hyapp, job):
    with held_up(job, "--resume", lock_errno=0) as first:
        rival = job.attempt("--resume", "-s", "run.seed=1", prefix=mocked(hyapp, lock_errno=0))
        rival.assert_error("other formulas")
        job.assert_complete(let_go(hyapp, first))


@pytest.mark.parametrize(
    ("magic", "killed", "copies"), [(GPFS, True, False), (LUSTRE, True, True), (LUSTRE, False, False)]
)
def test_a_resume_copies_only_if_the_last_run_may_be_alive(hyapp, job, magic, killed, copies):
    if killed:
        with held_up(job, "--resume"):
            pass
    with job.part.open("rb") as part:
        run = job.attempt("--resume", prefix=mocked(hyapp, magic=magic))
        assert os.path.samestat(os.fstat(part.fileno()), job.output.stat()) != copies
    assert ("copying" in run.stderr) == copies
    job.assert_complete(run)
