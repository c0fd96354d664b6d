"""Cases that time a loop or a reduction over fields."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy

from . import peer_torch, yardstick
from .case import Array, Case, Figure, random_values, require_close, require_equal
from .runner import Run, Runner
from .stencils import require_same_results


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


def mean_along(axes: tuple[int, ...], run: Run) -> Run:
    return replace(run, settings={"once.axis": ",".join(map(str, axes))})


@dataclass(frozen=True)
class AxisMean(Case):
    """mean.ini, beside the roofline and PyTorch (GPU) or NumPy (CPU). The target is for the first."""

    target: float | None = None

    @property
    def axes(self) -> tuple[int, ...]:
        return tuple(map(int, str(self.run.settings["once.axis"]).split(",")))

    def check_runs(self) -> list[Run]:
        once = replace(self.run, steps=1)
        return [replace(once.small(), save_all=True), replace(once.unfused(), ranks=2)]

    def measure(self, runner: Runner) -> Iterator[Figure]:
        rate = Figure(runner.cell_rate(self.run), "Gcell/s")
        if self.run.device == "gpu":
            yield yardstick.versus_roofline(runner, rate, self.run.item_bytes, self.target)
            if runner.with_peers:
                mean = partial(peer_torch.call_rate, runner, self.run, lambda t: t.mean(self.axes))
                yield rate.versus("torch.mean", mean, None)
        else:
            t = random_values(self.run)
            yield rate.versus(
                "numpy.mean", lambda: t.size / runner.time(partial(self._mean, t)) * 1e-9, self.target
            )

    def check(self, runner: Runner) -> None:
        sample, two_ranks = self.check_runs()
        require_same_results(runner, self.run, two_ranks, "two ranks, unfused")
        t, mean = (runner.outcome(sample).array(name) for name in ("t", "m"))
        require_close("a small run, against NumPy", mean, self._mean(t))
        if self.run.device == "gpu" and runner.with_peers:
            with suppress(ModuleNotFoundError):  # its row says so
                require_close(
                    "a small run, against PyTorch", mean.astype(t.dtype), peer_torch.mean(t, self.axes)
                )

    def _mean(self, t: Array) -> Array:
        return numpy.asarray(t.mean(self.axes, dtype=numpy.float64))


@dataclass(frozen=True)
class Add(Case):
    """add.ini, beside a device-to-device copy."""

    target: float | None = None

    def measure(self, runner: Runner) -> Iterator[Figure]:
        yield yardstick.versus_copy(runner, runner.cell_rate(self.run), 3 * self.run.item_bytes, self.target)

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
