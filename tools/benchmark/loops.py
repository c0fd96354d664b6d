"""Cases that time a loop or a reduction over fields."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy

from . import yardstick
from .case import Array, Case, Figure, random_values, require_close, require_equal
from .runner import Run, Runner


def numexpr_into(runner: Runner, formula: str, out: Array, **arrays: Array) -> None:
    import numexpr

    numexpr.set_num_threads(min(runner.threads, numexpr.MAX_THREADS))
    numexpr.evaluate(formula, local_dict=arrays, out=out)


@dataclass(frozen=True)
class ExactSum(Case):
    """sum.ini, beside the plain sum of CUB (GPU) or NumPy (CPU) on ordinary data."""

    target: float | None = None

    def check_runs(self) -> list[Run]:
        sample = replace(self.run, shape=(1000, 1003), steps=1, save_all=True)
        return [sample, replace(self.run, steps=1, ranks=2)]

    def measure(self, runner: Runner) -> Iterator[Figure]:
        rate = Figure(runner.cell_rate(self.run) * self.run.item_bytes, "GB/s")
        if self.run.device == "gpu":
            cub = partial(yardstick.rate, runner, f"cub_sum_{self.run.dtype}")
            yield rate.versus("CUB's plain sum", cub, self.target)
        else:
            x = random_values(self.run)
            yield rate.versus("numpy.sum", lambda: x.nbytes / runner.time(x.sum) * 1e-9, self.target)

    def check(self, runner: Runner) -> None:
        sample, two_ranks = (runner.outcome(run) for run in self.check_runs())
        exact = math.fsum(sample.array("x").ravel().tolist())
        require_equal("a small sum, against math.fsum", sample.results()["total"], exact)
        require_equal("the sum, against two ranks", runner.outcome(self.run).results(), two_ranks.results())


@dataclass(frozen=True)
class Add(Case):
    """add.ini, beside a device-to-device copy."""

    target: float | None = None

    def measure(self, runner: Runner) -> Iterator[Figure]:
        moved = 3 * self.run.item_bytes
        rate = Figure(runner.cell_rate(self.run) * moved, "GB/s")
        yield rate.versus(f"copy ({moved} B/cell)", partial(yardstick.rate, runner, "copy"), self.target)

    def check(self, runner: Runner) -> None:
        results = runner.outcome(self.run).results()
        real = numpy.dtype(self.run.dtype).type
        for end in ("first", "last"):
            x = real(results[f"x_{end}"])
            for _ in range(self.run.steps):
                x += real(results[f"y_{end}"])
            require_equal(f"the {end} element, against NumPy", results[f"sum_{end}"], float(x))


@dataclass(frozen=True)
class SinExp(Case):
    """sin_exp.ini, beside numexpr and NumPy, which write into arrays that are already there."""

    target: float | None = None

    def check_runs(self) -> list[Run]:
        return [replace(self.run.small(), save_all=True)]

    def measure(self, runner: Runner) -> Iterator[Figure]:
        rate = Figure(runner.cell_rate(self.run), "Gcell/s")
        x = 6 * random_values(self.run)
        y, decay = numpy.empty_like(x), numpy.empty_like(x)

        def with_numpy() -> None:
            numpy.sin(numpy.multiply(x, 3, out=y), out=y)
            numpy.exp(numpy.negative(x, out=decay), out=decay)
            numpy.multiply(y, decay, out=y)

        def cell_rate(work: Callable[[], None]) -> float:
            return x.size / runner.time(work) * 1e-9

        with_numexpr = partial(numexpr_into, runner, "sin(3 * x) * exp(-x)", y, x=x)
        yield rate.versus("NumPy", partial(cell_rate, with_numpy), self.target)
        yield rate.versus("numexpr", partial(cell_rate, with_numexpr), self.target)

    def check(self, runner: Runner) -> None:
        outcome = runner.outcome(self.check_runs()[0])
        x = outcome.array("x")
        require_close("a small run, against NumPy", outcome.array("y"), numpy.sin(3 * x) * numpy.exp(-x))
