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

INDEXED = """
    [field u, v]
    shape = 67, 141
    init  = rand()
    [field x, y, seen]
    shape = 1003
    init  = 200 * rand() - 30
    [field counts]
    shape = 20
    [field history]
    shape = 3, 67, 141

    [stencil shot]
    steps    = 3
    boundary = odd, periodic
    do =
        on 1:-1:2, ::2
            u = u[1,0] - u[-1,1]
        end
        on 0, :
            v = u[-1,0]
        end
        interp(u, x, y) += 1
        at(seen, i) = interp(v, x, y)
        at(history, step, i, j) = u
        at(counts, clip(floor(20 * v), 0, 19)) += 1
    [scan down]
    axis = 0
    do   = u += u[-1,0]
    [scan back]
    axis    = 1
    reverse = yes
    do      = v += v[0,1] / 2
    [reduce middle]
    axis = 0
    by   = i % 3
    do   = typical = median(u)
"""
OUTSIDE = "[field u, v]\nshape = 99\n[loop stray]\ndo =\n  v = at(u, 1e7 * i)\n  at(u, -1e7 * i) += 1\n"


def checker(tool):
    # MPI itself probes the driver with calls that fail.
    return ["compute-sanitizer", f"--tool={tool}", "--error-exitcode=9", "--report-api-errors=no"]


@pytest.mark.parametrize("config", [CONFIG, INDEXED], ids=["offsets", "indices"])
@pytest.mark.parametrize(("tool", "ranks"), [("memcheck", 2), ("racecheck", 1), ("synccheck", 1)])
def test_no_findings(hyapp, config, tool, ranks):
    run = hyapp.attempt(config, prefix=checker(tool), ranks=ranks, env={"HYAPP_FUSE": 3})
    assert run.status == 0, run.stdout[:3000] + run.stderr
    assert run.stdout.count("SUMMARY: 0 ") == ranks


@pytest.mark.parametrize("config", [CONFIG, INDEXED], ids=["offsets", "indices"])
@pytest.mark.parametrize("fuse", [1, 3])
def test_blocks_touch_no_other_memory(hyapp, config, fuse):
    env = {"HYAPP_FUSE": fuse, "HYAPP_SPLIT": "all"}
    run = hyapp.attempt(config, prefix=checker("memcheck"), ranks=2, env=env)
    assert run.status == 0, run.stdout[:3000] + run.stderr
    assert run.stdout.count("SUMMARY: 0 ") == 2


def test_an_index_outside_touches_no_other_memory(hyapp):
    run = hyapp.attempt(OUTSIDE, prefix=checker("memcheck"))
    run.assert_error("'u'", status=1)
    assert "SUMMARY: 0 " in run.stdout
