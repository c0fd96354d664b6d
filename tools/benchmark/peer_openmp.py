"""Compiles and calls plain_loop.c."""

import ctypes
import os
import shutil
from collections.abc import Callable

from .case import Array, Unavailable, random_values
from .peer import StencilPeer
from .runner import HERE, Run, Runner, execute


def _stepper(runner: Runner, run: Run, start: Array) -> Callable[[], Array]:
    compiler = os.environ.get("CC", "cc")
    if not shutil.which(compiler):
        raise Unavailable(f"no C compiler named {compiler}")
    library = runner.scratch / f"plain_loop_{run.dtype}.so"
    if not library.exists():
        real = "float" if run.dtype == "float32" else "double"
        flags = ["-O3", "-march=native", "-fopenmp", "-shared", "-fPIC", f"-DREAL={real}"]
        execute([compiler, *flags, "plain_loop.c", "-o", str(library)], HERE, {}, runner.timeout)
    five_point = ctypes.CDLL(str(library)).five_point
    five_point.argtypes = [ctypes.c_void_p] * 2 + [ctypes.c_int64] * 3 + [ctypes.c_int]
    five_point.restype = None
    a, b = start.copy(), start.copy()

    def take_steps() -> Array:
        five_point(a.ctypes.data, b.ctypes.data, *run.shape, run.steps, runner.threads)
        return b if run.steps % 2 else a

    return take_steps


class PlainOpenMP(StencilPeer):
    name = "OpenMP loop"

    def advance(self, runner: Runner, run: Run, arrays: list[Array]) -> Array:
        return _stepper(runner, run, arrays[0])()

    def cell_rate(self, runner: Runner, run: Run) -> float:
        start = random_values(run)
        return run.cell_steps / runner.time(_stepper(runner, run, start)) * 1e-9
