"""Checkpoint format 3: values under the user's names, and a fingerprint of what the config means."""

import struct

import numpy as np
from cluster_support import AT_ONCE, STOPPED, Job
from harness import DEVICE, assert_same_bits

HEADER = struct.Struct("8sq16s3q48sQ16s")

CARRYING = """
[params]
work = 1
rate = 0.25
[field u]
file = in.h5
[field v]
file = other.h5
[reduce first]
do = start = max(u)
[stencil mix]
steps    = 3
boundary = periodic
do =
    before = u[1] - v
    u      = rate * (u[-1] + u^2)
    v      = u[1] + before
"""

RETYPED = """
[field v]   # the same, as another might type it
file: moved.h5
[FIELD u]
save = true
file = in.h5
[reduce first]
do = start = max((u))
[stencil mix]
do =
  before = u[+1] - v
  u = rate*(u[-1] + u**2.0)
  v = u[1] + before
boundary = "Periodic"
steps = 1 + 2
[params]
unused = 7
rate = 1/4
work = 1
"""


def read_checkpoint(path):
    """The records by kind and name, and the bytes of the fields."""
    data = path.read_bytes()
    magic, version, _, *sections, _, _, _ = HEADER.unpack_from(data)
    assert (magic, version) == (b"hyappckp", 3)
    lines = [line.split() for line in data[HEADER.size :][: sections[0]].decode().splitlines()]
    records = {(kind, name): [int(word, 16) for word in words] for kind, name, *words in lines}
    return records, data[HEADER.size + sum(sections) :]


def step(u, v):
    after = 0.25 * (np.roll(u, 1) + u * u)
    return after, np.roll(after, -1) + (np.roll(u, -1) - v)


def test_it_holds_named_values_and_no_temporaries_and_fits_a_retyped_config(hyapp):
    u, v = np.random.default_rng(1).random((2, 11))
    hyapp.write_arrays(u=u)
    hyapp.write_arrays("other.h5", v=v)
    job = Job(hyapp, CARRYING)
    assert [job.attempt(*AT_ONCE, ranks=ranks).status for ranks in (1, 2)] == [STOPPED] * 2

    records, fields = read_checkpoint(job.checkpoint)
    assert [name for kind, name in records if kind == "field"] == ["u", "v"]
    assert ("next", "mix") in records
    assert records["result", "start"] == [u.max().view("u8")]
    assert_same_bits(np.frombuffer(fields), np.concatenate(step(u, v)))

    (hyapp.folder / "other.h5").rename(hyapp.folder / "moved.h5")
    job.config.write_text(RETYPED)
    run = job.attempt("--resume")
    assert run.status == 0 and "resuming" in run.stderr, run.stderr
    assert_same_bits(np.stack([run["u"], run["v"]]), np.stack(step(*step(*step(u, v)))))


def test_a_reduce_goes_on_between_its_passes_with_what_it_has_stored(hyapp):
    columns = 2**17 if DEVICE == "gpu" else 5  # enough for several batches
    x = np.random.default_rng(2).integers(-99, 99, (8, columns)).astype("f8")
    hyapp.write_arrays(x=x)
    stages = "[reduce zero]\naxis = 0\ndo = total = 0 * max(x)\n"
    stages += "[reduce add]\naxis = 0\ndo =\n  total = total + sum(x)\n  spread = sum(abs(x - total))\n"
    job = Job(hyapp, f"[params]\nwork = 1\n[stream x]\nfile = in.h5\n{stages}")
    tasks_done = []
    while (run := job.attempt(*AT_ONCE)).status == STOPPED:
        records, _ = read_checkpoint(job.checkpoint)
        if ("stored", "total") in records:
            tasks_done.append(records["stage", "add"][5])
    assert len(tasks_done) > 1 and tasks_done == sorted(set(tasks_done))
    assert_same_bits(run["total"], x.sum(0))
    assert_same_bits(run["spread"], abs(x - x.sum(0)).sum(0))
