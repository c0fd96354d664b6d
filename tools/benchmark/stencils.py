"""Cases that time a stencil."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy

from . import formulas, yardstick
from .case import Case, Figure, Unavailable, WrongResult, require_close, require_equal
from .peer import StencilPeer
from .runner import Run, Runner


def require_same_results(runner: Runner, run: Run, reference: Run, what: str) -> None:
    results = runner.outcome(run).results()
    if not results or not all(math.isfinite(value) and value != 0 for value in results.values()):
        raise WrongResult(f"the field blew up or died out: {results}")
    require_equal(f"exact sums, against {what}", results, runner.outcome(reference).results())


@dataclass(frozen=True)
class Stencil(Case):
    values_moved: int = 2  # per cell by an unfused step: each array read once, each assigned one written once
    roofline_target: float | None = None
    yardstick_target: float | None = None
    sibling: tuple[str, Run, float] | None = None  # another hyapp run to keep up with: name, run, target
    peers: Sequence[tuple[StencilPeer, float | None]] = ()

    def check_runs(self) -> list[Run]:
        return [self._reference(), *(self._peer_runs() if self.peers else ())]

    def warm_up(self, runner: Runner) -> None:
        for peer, _ in self.peers:
            peer.warm_up(runner, self.run)

    def measure(self, runner: Runner) -> Iterator[Figure]:
        rate = Figure(runner.cell_rate(self.run), "Gcell/s")
        if self.yardstick_target:
            blocked = partial(yardstick.rate, runner, f"five_point_blocked_{self.run.dtype}")
            yield rate.versus("yardstick's blocked kernel", blocked, self.yardstick_target)
        if self.sibling:
            name, run, target = self.sibling
            yield rate.versus(name, partial(runner.cell_rate, run), target)
        elif self.run.device == "gpu":
            moved = self.values_moved * self.run.item_bytes
            yield yardstick.versus_roofline(runner, rate, moved, self.roofline_target)
        elif not runner.with_peers:
            yield rate
        for peer, peer_target in self.peers if runner.with_peers else ():
            yield rate.versus(peer.name, partial(peer.cell_rate, runner, self.run), peer_target)

    def check(self, runner: Runner) -> None:
        require_same_results(runner, self.run, self._reference(), "one rank, unfused")
        for peer, _ in self.peers if runner.with_peers else ():
            with suppress(ModuleNotFoundError, Unavailable):  # its row says so
                self._check_peer(runner, peer)

    def _reference(self) -> Run:
        settings = {key: value for key, value in self.run.settings.items() if key != "run.split"}
        return replace(self.run.unfused(), ranks=1, settings=settings)

    def _peer_runs(self) -> tuple[Run, Run]:
        """A small run, saved after its first step and after its last."""
        last = replace(self.run.small().unfused(), save_all=True)
        return replace(last, steps=1), last

    def _check_peer(self, runner: Runner, peer: StencilPeer) -> None:
        first, last = self._peer_runs()
        names = last.field_names()
        arrays, ours = (runner.outcome(run).components(names, len(run.shape)) for run in (first, last))
        expected = peer.advance(runner, replace(last, steps=last.steps - 1), arrays)
        require_close(f"a small run, against {peer.name}", ours[0], expected)


@dataclass(frozen=True, kw_only=True)
class Solver(Stencil):
    """A stencil or a repeat of stages that is also checked against its formula in NumPy."""

    formula: formulas.Formula
    monitored: tuple[str, ...] = ()  # results that the formula takes and gives after the fields
    hand_written: str = ""  # a CUDA program for this solver alone, which prints rates under its own name

    def check_runs(self) -> list[Run]:
        return [self._reference(), *self._peer_runs()]

    def warm_up(self, runner: Runner) -> None:
        if self.hand_written:
            yardstick.build(runner, self.hand_written)
        super().warm_up(runner)

    def measure(self, runner: Runner) -> Iterator[Figure]:
        yield from super().measure(runner)
        if self.hand_written and runner.with_peers:
            best = partial(yardstick.rate, runner, self.hand_written, self.hand_written)
            yield Figure(runner.cell_rate(self.run), "Gcell/s").versus(f"{self.hand_written}.cu", best, None)

    def check(self, runner: Runner) -> None:
        require_equal("steps taken", runner.outcome(self.run).attribute("steps"), self.run.steps)
        super().check(runner)
        first, last = self._peer_runs()
        fields, ours = (
            runner.outcome(run).components(run.field_names(), len(run.shape))
            + [runner.outcome(run).array(name) for name in self.monitored]
            for run in (first, last)
        )
        for _ in range(last.steps - first.steps):
            fields = self.formula(formulas.numpy_shift, fields)
        for number, (got, expected) in enumerate(zip(ours, fields, strict=False)):
            require_close(f"array {number} of a small run, against NumPy", got, expected)


@dataclass(frozen=True)
class HugeField(Case):
    """huge.ini, checked against NumPy on both sides of the flat index `wrap`."""

    wrap: int

    def measure(self, runner: Runner) -> Iterator[Figure]:
        yield Figure(runner.cell_rate(self._run()), "Gcell/s", note=f"{math.prod(self.run.shape):,} cells")

    def check(self, runner: Runner) -> None:
        results = runner.outcome(self._run()).results()
        rows, columns = self.run.shape
        require_equal("cells that are not zero", results["cells"], rows * columns)
        cells = {
            "near_start": (2, 3),
            "half_wrap": divmod(self.wrap // 2, columns),
            "at_wrap": divmod(self.wrap, columns),
            "near_end": (rows - 3, columns - 4),
        }
        for name, cell in cells.items():
            require_equal(f"u{list(cell)}, against NumPy", results[name], self._expected(*cell))
        # Not among check_runs: beside other runs it might not fit.
        require_same_results(runner, self._run(), self._run().unfused(), "an unfused run")

    def _run(self) -> Run:
        return replace(self.run, settings={"wrap": self.wrap})

    def _expected(self, row: int, column: int) -> float:
        """Steps a window so wide that its own rim cannot reach the cell."""
        reach = self.run.steps + 1
        top, left = max(row - reach, 0), max(column - reach, 0)
        i = numpy.arange(top, min(row + reach + 1, self.run.shape[0]))[:, None]
        j = numpy.arange(left, min(column + reach + 1, self.run.shape[1]))
        u = ((1 + (37 * i + 11 * j + (i * j) % 13) % 1021) / 1024).astype(numpy.float32)
        for _ in range(self.run.steps):
            u[1:-1, 1:-1] = formulas.five_point(u)
        return float(u[row - top, column - left])


@dataclass(frozen=True)
class Plate(Case):
    """plate.ini: a small field with a monitor after every step, so all launch and latency."""

    seconds_target: float | None = None

    def measure(self, runner: Runner) -> Iterator[Figure]:
        yield Figure(runner.seconds(self.run), "s", at_most=self.seconds_target)

    def check(self, runner: Runner) -> None:
        outcome = runner.outcome(self.run)
        found = outcome.attribute("steps"), round(outcome.results()["change"], 6)
        require_equal("steps and last change, against the published ones", found, (3372, 0.009995))
