"""Cases that time fields in blocks."""

import math
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy

from .case import Case, Figure, WrongResult
from .runner import Run, Runner
from .stencils import require_same_results


def split(run: Run, *counts: int) -> Run:
    settings = {**run.settings, "run.split": ",".join(map(str, counts))}
    return replace(run, ranks=math.prod(counts), settings=settings)


@dataclass(frozen=True)
class BlockCost(Case):
    """What an exchange costs besides its time on the links, for tools/scaling-model.

    One rank cuts every axis of a periodic field, so it packs six faces for itself and computes the edges
    apart. What that adds to a step is fitted to the bytes of the faces and the ends of the lines. A tiny
    field's step is all launches.
    """

    shapes: Sequence[tuple[int, ...]]
    tiny: tuple[int, ...]
    reach: int

    def _plain(self, shape: tuple[int, ...]) -> Run:
        steps = min(self.run.steps * math.prod(self.run.shape) // math.prod(shape), 10 * self.run.steps)
        return replace(self.run, shape=shape, steps=steps, settings={"work.boundary": "periodic"})

    def _cut(self, shape: tuple[int, ...]) -> Run:
        return replace(self._plain(shape), environment={"HYAPP_SPLIT": "all"})

    def measure(self, runner: Runner) -> Iterator[Figure]:
        cell_seconds = runner.seconds(self.run) / self.run.cell_steps
        sizes, added = [], []
        for shape in self.shapes:
            run, cells = self._cut(shape), math.prod(shape)
            faces = sum(2 * self.reach * run.item_bytes * cells / length for length in shape)
            sizes.append((faces, 2 * cells / shape[-1]))
            added.append(runner.seconds(run) / run.steps - cells * cell_seconds)
        (byte, line_end), *_ = numpy.linalg.lstsq(sizes, added, rcond=None)
        points = ", ".join(
            f"{1e6 * time:.0f} us at {shape}" for shape, time in zip(self.shapes, added, strict=True)
        )
        yield Figure(1e-9 / byte, "GB/s of faces", note=points)
        yield Figure(1e9 * line_end, "ns for the end of a line")
        yield Figure(1e6 * runner.seconds(self._cut(self.tiny)) / self._cut(self.tiny).steps, "us to launch")

    def check(self, runner: Runner) -> None:
        require_same_results(runner, self._cut(self.shapes[-1]), self._plain(self.shapes[-1]), "no blocks")


@dataclass(frozen=True)
class BlockWrites(Case):
    """write.ini in 2 x 2 x 2 blocks, beside 8 slabs."""

    target: float | None = None

    def _rate(self, runner: Runner, run: Run) -> float:
        with tempfile.TemporaryDirectory(dir=runner.scratch) as folder:
            seconds = runner.start(run, Path(folder)).attribute("seconds")
        return math.prod(run.shape) * run.item_bytes / seconds * 1e-6

    def measure(self, runner: Runner) -> Iterator[Figure]:
        """They take turns, since a page cache changes its speed from one run to the next."""
        runs = split(self.run, 2, 2, 2), split(self.run, 8)
        rates = [[self._rate(runner, run) for run in runs] for _ in range(max(3, runner.repeats))]
        blocks, slabs = numpy.median(rates, axis=0)
        yield Figure(float(blocks), "MB/s", "8 slabs", float(slabs), self.target)

    def check(self, runner: Runner) -> None:
        got, expected = (runner.outcome(run.small()) for run in (split(self.run, 2, 2, 2), self.run))
        if not numpy.array_equal(got.array("work/snapshots/u"), expected.array("work/snapshots/u")):
            raise WrongResult("blocks wrote other values than one rank")
