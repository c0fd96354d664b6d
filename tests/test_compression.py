"""`compress`: the same values as a plain output, in chunks that every reader can inflate."""

import shutil
import signal
import time
import zlib

import h5py
import numpy as np
import pytest
from cluster_support import AT_ONCE, STOPPED, Job, wait_for, with_enough_work
from harness import assert_same_bits, assert_same_output, from_file
from test_cluster_failures import private_disk
from test_memory import MIB, measure

random = np.random.default_rng(16)
INPUTS = {
    "cube": random.random(
        (37, 130, 61), "f4"
    ),  # chunks of several rows, which ranks share; the last is short
    "wide": random.random((2, 140001)).round(2),  # rows of several chunks, and fewer rows than ranks
    "tiny": np.array([1, -np.nan, np.inf, -0.0, 5], "f4"),
    "small": random.random((70, 101)).round(2),  # many frames to a chunk
    "large": random.random((301, 501), "f4"),  # two chunks to a frame
    "x": random.random((2101, 150), "f4"),
}
INPUTS["gaps"] = np.where(INPUTS["x"] < 0.1, np.float32(np.nan), INPUTS["x"])

EVERY_KIND = f"""
[run]
compress = yes
{from_file("field", ["small", "large"])}
[field cube, wide, tiny]
file = in.h5
save = yes
[field plain]
file     = in.h5
dataset  = tiny
save     = yes
compress = no
[stream x, gaps]
file = in.h5
[stream y]
like = x
[stream z]
like     = x
type     = float64
compress = 6
[map double]
do =
    y = 2 * x
    z = -gaps
[reduce reread]
axis = 0
do   = top = max(y)
[stencil often]
steps          = 40
snapshot_every = 1
do             = small *= 2
[stencil seldom]
steps          = 2
snapshot_every = 1
do             = large *= 2
"""


def doublings(values, count):
    return np.array([values * values.dtype.type(2.0**n) for n in range(count)])


@pytest.fixture(scope="module")
def outputs(module_hyapp):
    module_hyapp.write_arrays(**INPUTS)
    return [
        module_hyapp.run(EVERY_KIND, ranks=ranks, settings={"run.io": io})
        for ranks, io in [(1, "parallel"), (3, "parallel"), (4, "root")]
    ]


def test_every_kind_of_array_is_compressed_to_its_own_values(outputs):
    x = INPUTS["x"]
    expected = {
        **{name: INPUTS[name] for name in ("cube", "wide", "tiny")},
        "y": 2 * x,
        "z": -INPUTS["gaps"].astype("f8"),
        "top": (2 * x).max(0).astype("f8"),
        "large": 4 * INPUTS["large"],
        "often/snapshots/small": doublings(INPUTS["small"], 41),
        "seldom/snapshots/large": doublings(INPUTS["large"], 3),
    }
    for run in outputs:
        with h5py.File(run.output) as file:
            for name, values in expected.items():
                saved = file[name]
                assert_same_bits(saved[()], values, name)
                filters = (saved.shuffle, saved.compression, saved.compression_opts)
                assert filters == (True, "gzip", 6 if name == "z" else 1), name
            assert file["plain"].chunks is None
            assert file["z"].id.get_storage_size() < 0.5 * file["z"].nbytes
        assert "often/snapshots/small" in run.output.with_suffix(".xdmf").read_text()


def test_chunks_are_plain_zlib_and_do_not_depend_on_the_ranks(outputs):
    def first_chunks(run):
        with h5py.File(run.output) as file:
            return [file[name].id.read_direct_chunk((0,) * file[name].ndim)[1] for name in ("cube", "y")]

    one, *others = map(first_chunks, outputs)
    assert all(other == one for other in others)
    cells = np.frombuffer(zlib.decompress(one[0]), "u1").reshape(4, -1).T.copy().view("f4").ravel()
    assert_same_bits(cells, INPUTS["cube"].ravel()[: cells.size])


@pytest.mark.parametrize("engine", ["netcdf4", "h5netcdf"])
def test_xarray_reads_it(outputs, engine):
    xarray = pytest.importorskip("xarray", reason="needs xarray")
    pytest.importorskip(engine.replace("netcdf4", "netCDF4"), reason="needs that engine")
    with xarray.open_dataset(outputs[1].output, engine=engine) as final:
        assert_same_bits(final["cube"].values, INPUTS["cube"])
    with xarray.open_dataset(outputs[1].output, engine=engine, group="often/snapshots") as movie:
        assert_same_bits(movie["small"].sel(step=40).values, INPUTS["small"] * 2.0**40)


@pytest.mark.parametrize(
    "command",
    ["ncdump -p 9 -v top", "cdo -s outputf,%.17g,1 -fldmax -selname,y", "ncks -H -C -s %.17g\\n -v top"],
    ids=lambda command: command.split()[0],
)
def test_the_netcdf_tools_read_it(module_hyapp, outputs, command):
    if not shutil.which(command.split()[0]):
        pytest.skip(f"needs {command.split()[0]}")
    told = module_hyapp.call_other(*command.split(), outputs[1].output)
    assert told.returncode == 0, told.stderr
    assert str(float(2 * INPUTS["x"].max()))[:12] in told.stdout


# Each round of `fade` is shorter than the one before, and writes over its snapshots.
ROUNDS = """
    [run]
    compress = yes
    [params]
    work = 1
    [field small]
    shape = 150, 201
    [field large]
    shape = 300, 501
    type  = float32
    [stream x]
    shape = 400 * work, 1001
    type  = float32
    [map draw]
    do = x = floor(100 * rand())
    [stencil fade]
    steps          = 9
    snapshot_every = 1
    monitor        = done = step
    until          = done + rounds % 3 >= 7
    do             = small = floor(rand() * 10**(rounds % 5))
    [stencil shake]
    snapshot_every = 1
    do             = large = floor(rand() * 10**(rounds % 4))
    [repeat rounds]
    stages = fade, shake
    steps  = 3 * work
    snapshot_every = off
"""


def plainly(job):
    return job.hyapp.run(job.config, settings={"work": job.work, "run.compress": "no"})


@pytest.mark.parametrize("stops", [5, pytest.param(40, marks=pytest.mark.slow)])
def test_a_run_goes_back_to_any_checkpoint(hyapp, stops):
    """As after a kill, the output holds what came after the checkpoint. Chunks are half full at both."""
    job = Job(hyapp, ROUNDS)
    for stop in range(stops):
        if job.attempt(*AT_ONCE, ranks=1 if stop % 8 else 3).status != STOPPED:
            break
        if stop % 2:
            earlier = job.checkpoint.read_bytes()
            if job.attempt("--resume", "-s", f"run.walltime={0.02 * stop}s").status != STOPPED:
                break
            job.checkpoint.write_bytes(earlier)
    else:
        job.attempt("--resume", "-s", "run.compress=no").assert_error("cannot resume")
        assert job.attempt("--resume", ranks=2).status == 0
    assert_same_output(job.output, plainly(job).output)


@pytest.mark.slow
def test_a_killed_run_resumes_to_the_same_values(hyapp):
    def attempt(work):
        job = Job(hyapp, ROUNDS, 4 * work)
        for ranks, io in [(2, "parallel"), (3, "root"), (1, "parallel")]:
            job.start("--resume", "-s", "run.checkpoint_every=0.05s", "-s", f"run.io={io}", ranks=ranks)
            job.wait_for_new_checkpoint()
            time.sleep(0.04)
            for rank in range(ranks):
                job.signal(signal.SIGKILL, rank)
            if not job.finish().status or job.output.exists():
                return None
        return job

    job = with_enough_work(attempt)
    job.assert_complete(job.attempt("--resume", ranks=2), plainly(job))


NOISE = """
    [run]
    compress = yes
    [params]
    in_stream = 0
    in_frames = 0
    in_field  = 0
    [stream x]
    shape = 2000, 1000
    [field u]
    shape = 300, 300
    [field v]
    shape = 1000, 1000
    init  = in_field * rand()
    save  = yes
    [map draw]
    do = x = in_stream * rand()
    [stencil shake]
    steps          = 12
    snapshot_every = 1
    do             = u = in_frames * rand()
"""


def test_a_full_disk_leaves_no_wrong_file_and_only_compressed_bytes_need_room(hyapp):
    with private_disk(hyapp, "size=3m") as (prefix, disk):
        how = {"output": "disk/out.h5", "prefix": prefix, "ranks": 2}
        hyapp.run(NOISE, **how)
        earlier = {path.name: path.read_bytes() for path in disk.iterdir()}
        for noise, io in [("in_stream", "parallel"), ("in_frames", "root"), ("in_field", "parallel")]:
            hyapp.attempt(NOISE, settings={noise: 1, "run.io": io}, **how).assert_failed("out.h5", "space")
            assert {path.name: path.read_bytes() for path in disk.iterdir()} == earlier


@pytest.mark.slow
def test_memory_does_not_grow_with_the_output(hyapp):
    _, few = measure(hyapp, NOISE, settings={"in_stream": 1, "x.shape": "8000, 1000"})
    run, many = measure(hyapp, NOISE, settings={"in_stream": 1, "x.shape": "24000, 1000"})
    run.output.unlink()
    assert many < few + 48 * MIB


def test_the_checkpoint_leaves_out_finished_chunks(hyapp):
    job = Job(hyapp, NOISE.replace("in_frames = 0", "in_frames = 1\n    work = 1"))
    job.start("-s", "shake.steps=1e6")
    assert job.wait_for_part() and wait_for(lambda: job.part.stat().st_size > 30 * MIB, job.process)
    job.signal(signal.SIGUSR1)
    assert job.finish().status == STOPPED
    fields = 8 * (300**2 + 1000**2)
    assert job.checkpoint.stat().st_size < fields + 2 * MIB


@pytest.mark.host
@pytest.mark.parametrize("value", ["10", "-1", "2.5", "gzip"])
def test_other_levels_are_refused(hyapp, value):
    hyapp.attempt(f"[field u]\nshape = 4\ncompress = {value}\n").assert_error("1 to 9", value, line=3)
