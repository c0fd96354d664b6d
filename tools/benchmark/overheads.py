"""Cases that measure what a whole run costs: time to start, and device memory."""

import math
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy

from . import gpu_memory
from .case import Case, Figure, WrongResult, require_close
from .runner import Run, Runner

JACOBI_SECOND_ROW = (0.43156, 0.18599, 0.074371, 0.031315)
POLL_SECONDS = 0.005


@dataclass(frozen=True)
class StartToExit(Case):
    """The Jacobi example, with an empty kernel cache and then with a warm one."""

    cold_target: float | None = None
    warm_target: float | None = None
    needs_idle_gpu = True

    def measure(self, runner: Runner) -> Iterator[Figure]:
        run = replace(self.run, environment={"HYAPP_CACHE": tempfile.mkdtemp(dir=runner.scratch)})
        for cache, target in (("empty", self.cold_target), ("warm", self.warm_target)):
            outcome = runner.start(run)
            yield Figure(outcome.wall_seconds, "s", at_most=target, note=f"{cache} cache")
            known = numpy.array(JACOBI_SECOND_ROW)
            require_close("u[1, 1:5], against the known values", outcome.array("u")[1, 1:5], known, 1e-5)

    def check(self, runner: Runner) -> None:
        """Done in `measure`, for each of the two runs."""


@dataclass(frozen=True)
class DeviceMemory(Case):
    """The peak that the driver reports, less that of a tiny run, which is the context and the kernels."""

    target: float | None = None
    needs_idle_gpu = True

    def measure(self, runner: Runner) -> Iterator[Figure]:
        arrays = self._peak(runner, self.run) - self._peak(runner, replace(self.run.small(), steps=20000))
        times_field = arrays / (math.prod(self.run.shape) * self.run.item_bytes)
        if times_field < 1 and not runner.small:
            raise WrongResult(f"saw only {arrays} bytes in use, less than the field")
        yield Figure(times_field, "x field", at_most=self.target)

    def check(self, runner: Runner) -> None:
        """The values are checked where this run is timed."""

    @staticmethod
    def _peak(runner: Runner, run: Run) -> int:
        peak = gpu_memory.used_bytes()
        with ThreadPoolExecutor(1) as pool:
            running = pool.submit(runner.start, run)
            while not running.done():
                peak = max(peak, gpu_memory.used_bytes())
                time.sleep(POLL_SECONDS)
            running.result()
        return peak
