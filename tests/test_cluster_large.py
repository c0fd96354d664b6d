"""Sizes past 32 bits and past memory. Run them one at a time: they need 10 GiB of memory and 21 of disk."""

import ctypes
import shutil
import sys

import h5py
import numpy as np
import pytest
from harness import DEVICE

pytestmark = pytest.mark.large
GIB = 2**30
LONG = 900  # seconds

RECORD_PEAK = """
import os, resource, subprocess, sys
status = subprocess.call(sys.argv[1:], close_fds=False)
with open(f"peak.{os.getpid()}", "w") as file:
    print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024, file=file)
sys.exit(status)
"""


@pytest.fixture(autouse=True)
def room_on_disk(tmp_path):
    if shutil.disk_usage(tmp_path).free < 22 * GIB:
        pytest.skip(f"needs 22 GiB free in {tmp_path}")
    yield
    for path in tmp_path.glob("*.h5*"):
        path.unlink()


@pytest.mark.parametrize("io", ["parallel", "root"])
def test_slabs_of_more_than_2_gib_are_written_and_read_back(hyapp, io):
    rows, columns = 33000, 16384
    assert rows // 2 * columns * 8 > 2 * GIB
    how = {"settings": {"run.io": io}, "ranks": 2, "timeout": LONG}
    write = f"[field u]\nshape = {rows}, {columns}\n[loop number]\ndo = u = i * nj + j\n"
    written = hyapp.run(write, output="big.h5", **how)
    with h5py.File(written.output) as file:
        for row in (0, 16383, 16384, rows // 2 - 1, rows // 2, rows // 2 + 16384, rows - 1):
            assert np.array_equal(file["u"][row], row * columns + np.arange(columns))
    read = "[field u]\nfile = big.h5\n[reduce compare]\ndo = right = count(u == i * nj + j)\n"
    assert hyapp.run(read, **how).results == {"right": rows * columns}


@pytest.mark.parametrize("io", ["parallel", "root"])
def test_a_stream_of_10_gib_takes_under_1_gib_a_rank(hyapp, io):
    tasks, length = 640, 2**22
    with h5py.File(hyapp.folder / "in.h5", "w") as file:
        x = file.create_dataset("x", (tasks, length), np.float32)
        ramp = np.arange(length, dtype=np.float32)
        for task in range(tasks):
            x[task] = ramp + task
    config = """
        [stream x]
        file = in.h5
        [stream y]
        like = x
        [map double]
        do = y = 2 * x + 1
        [reduce summary]
        do =
            total = sum(x)
            right = count(y == 2 * (i + j) + 1)
    """
    prefix = (sys.executable, "-c", RECORD_PEAK)
    run = hyapp.run(config, settings={"run.io": io}, ranks=2, prefix=prefix, timeout=LONG)
    assert run.results == {"total": tasks * length * (tasks + length - 2) // 2, "right": tasks * length}
    peaks = [int(path.read_text()) for path in hyapp.folder.glob("peak.*")]
    assert len(peaks) == 2 and max(peaks) < GIB, peaks


@pytest.mark.skipif(DEVICE != "gpu", reason="needs a GPU")
def test_a_gpu_that_another_program_has_filled_gives_one_message(hyapp):
    cuda, context = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
    free, total, pointer = ctypes.c_size_t(), ctypes.c_size_t(), ctypes.c_uint64()
    assert cuda.cuInit(0) == 0 and cuda.cuCtxCreate_v2(ctypes.byref(context), 0, 0) == 0
    try:
        assert cuda.cuMemGetInfo_v2(ctypes.byref(free), ctypes.byref(total)) == 0
        assert cuda.cuMemAlloc_v2(ctypes.byref(pointer), ctypes.c_size_t(free.value - 3 * GIB)) == 0
        run = hyapp.attempt("[field u]\nshape = 32768, 16384\n[loop fill]\ndo = u = i\n", ranks=2)
    finally:
        cuda.cuCtxDestroy_v2(context)
    assert run.status in (1, 2), run.stderr
    run.assert_error("memory", status=run.status)
    assert not run.output.exists()
