"""Cases that read or write at computed indices, and scans."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy
from scipy import ndimage

from . import peer_torch, yardstick
from .case import Array, Case, Figure, WrongResult, require_close
from .runner import Outcome, Run, Runner
from .stencils import require_same_results

# Takes a small run of one step, and gives what hyapp made of it and what it should have.
Oracle = Callable[[Outcome], tuple[Array, Array]]


def restriction(run: Outcome) -> tuple[Array, Array]:
    rows, columns = (coarse := run.array("coarse")).shape
    return coarse, run.array("fine")[: 2 * rows, : 2 * columns].reshape(rows, 2, columns, 2).mean((1, 3))


def prolongation(run: Outcome) -> tuple[Array, Array]:
    places = numpy.indices(run.array("fine").shape) / 2 - 0.25
    return run.array("fine"), ndimage.map_coordinates(run.array("coarse"), places, order=1, mode="nearest")


def history(run: Outcome) -> tuple[Array, Array]:
    return run.array("history")[0], run.array("fine")


def running_sum(axis: int, run: Outcome) -> tuple[Array, Array]:
    return run.array("running"), run.array("u").cumsum(axis)


def histogram(run: Outcome) -> tuple[Array, Array]:
    return run.array("counts"), numpy.bincount((100 * run.array("x")).astype(int).clip(0, 99))


def receivers(run: Outcome) -> tuple[Array, Array]:
    _, rows, columns = (u := run.array("u")).shape
    x, y = (rows - 1) * run.array("x"), (columns - 1) * run.array("y")
    return run.array("trace")[0], ndimage.map_coordinates(u, [numpy.full_like(x, 8.5), x, y], order=1)


@dataclass(frozen=True)
class Indexed(Case):
    """Beside a device-to-device copy, or beside another run."""

    oracle: Oracle
    target: float
    values_moved: float = 2
    sibling: tuple[str, Run] | None = None

    def check_runs(self) -> list[Run]:
        sample = replace(self.run.small(), steps=1, save_all=True)
        return [sample, self.run.small(), replace(self.run.small(), ranks=2)]

    def measure(self, runner: Runner) -> Iterator[Figure]:
        rate = runner.cell_rate(self.run)
        if self.sibling:
            name, run = self.sibling
            yield Figure(rate, "Gcell/s").versus(name, partial(runner.cell_rate, run), self.target)
        else:
            yield yardstick.versus_copy(runner, rate, self.values_moved * self.run.item_bytes, self.target)

    def check(self, runner: Runner) -> None:
        sample, one_rank, two_ranks = self.check_runs()
        require_close("a small run, against NumPy", *self.oracle(runner.outcome(sample)))
        require_same_results(runner, one_rank, two_ranks, "two ranks")


@dataclass(frozen=True)
class Histogram(Indexed):
    def measure(self, runner: Runner) -> Iterator[Figure]:
        rate = Figure(runner.cell_rate(self.run), "Gcell/s")
        histc = partial(peer_torch.call_rate, runner, self.run, lambda t: t.histc(100, 0, 1))
        yield rate.versus("torch.histc", histc, self.target) if runner.with_peers else rate


@dataclass(frozen=True)
class VCycle(Case):
    """The time of one cycle, in unfused sweeps of the 5-point stencil over the finest grid."""

    sweeps: Run
    target: float

    def measure(self, runner: Runner) -> Iterator[Figure]:
        cost = runner.cell_rate(self.sweeps.unfused()) / runner.cell_rate(self.run)
        yield Figure(cost, "sweeps", at_most=self.target)

    def check(self, runner: Runner) -> None:
        left = runner.outcome(self.run).results()["left"]
        if not left < 0.2**self.run.steps:
            raise WrongResult(f"{self.run.steps} cycles leave a residual of {left:g}")
