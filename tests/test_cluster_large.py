"""Sizes past 32 bits and past memory. Run them one at a time: they need 10 GiB of memory."""

import ctypes

import h5py
import numpy as np
import pytest
from harness import DEVICE

pytestmark = pytest.mark.large
GIB = 2**30
LONG = 900  # seconds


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
    run.assert_failed("memory")
    assert not run.output.exists()
