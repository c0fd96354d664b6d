"""Every kind of GPU kernel, under NVIDIA's checkers of memory, shared-memory races and barriers."""

import shutil

import pytest
from harness import DEVICE

pytestmark = pytest.mark.skipif(
    DEVICE != "gpu" or not shutil.which("compute-sanitizer"), reason="needs a GPU and compute-sanitizer"
)

CONFIG = """
    [field plane, other]
    shape = 301, 523
    type  = float32
    init  = rand()
    [field solid]
    shape = 23, 61, 131
    init  = rand()
    [field row]
    shape = 523
    init  = rand()
    [stream frames]
    shape = 5, 33, 21
    init  = (rand() - 0.5) * 2 ** floor(300 * rand())

    [stencil wrap]
    steps    = 7
    boundary = periodic
    do =
        other = plane[-2,1] * row
        plane = 0.5 * (other[1,-2] + plane[0,1])
    monitor       = change = sum(abs(plane - old(plane)))
    monitor_every = 5
    [stencil box]
    steps    = 5
    boundary = mirror:fixed, constant:nearest, fixed:reflect
    do       = solid = (solid[-1,1,-1] + solid[1,-1,1] + solid) / 3
    [map edges]
    boundary = reflect
    do       = frames = frames[0,-3,2] - frames
    [reduce whole]
    do =
        total = sum(frames)
        peak  = argmax(solid)
    [reduce down]
    axis = 0
    do   = columns = var(frames)
    [reduce across]
    axis = -1
    do   = lines = sum(solid)
    [probe who]
    grid  = 3, 2
    block = 5, 3, 2
"""


@pytest.mark.parametrize(("tool", "ranks"), [("memcheck", 2), ("racecheck", 1), ("synccheck", 1)])
def test_no_findings(hyapp, tool, ranks):
    # MPI itself probes the driver with calls that fail.
    checker = ["compute-sanitizer", f"--tool={tool}", "--error-exitcode=9", "--report-api-errors=no"]
    run = hyapp.attempt(CONFIG, prefix=checker, ranks=ranks, env={"HYAPP_FUSE": 3})
    assert run.status == 0, run.stdout[:3000] + run.stderr
    assert run.stdout.count("SUMMARY: 0 ") == ranks
