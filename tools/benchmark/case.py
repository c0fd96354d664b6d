"""What a benchmark case is, and the figures it gives."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy
from numpy.typing import NDArray

from .runner import Run, Runner

Array = NDArray[Any]


def random_values(run: Run, shape: tuple[int, ...] | None = None) -> Array:
    return numpy.random.default_rng(1).random(shape or run.shape).astype(run.dtype)


class Unavailable(Exception):
    """This machine lacks a peer or a resource."""


class WrongResult(Exception):
    """A check of hyapp's numbers failed."""


@dataclass(frozen=True)
class Figure:
    """One row of the table: a measurement and, usually, the rate it is held against."""

    value: float
    unit: str
    against: str = ""
    baseline: float | None = None
    at_least: float | None = None  # bounds the ratio
    at_most: float | None = None  # bounds the value
    note: str = ""

    @property
    def ratio(self) -> float | None:
        return self.value / self.baseline if self.baseline else None

    @property
    def margin(self) -> float | None:
        """At least 1 where the target is met; None where there is nothing to judge."""
        if self.at_most is not None:
            return self.at_most / self.value
        return self.ratio / self.at_least if self.ratio and self.at_least else None

    def versus(self, against: str, measure: Callable[[], float], at_least: float | None) -> "Figure":
        """This measurement beside a baseline, or beside the reason that there is none."""
        figure = replace(self, against=against, at_least=at_least)
        try:
            return replace(figure, baseline=measure())
        except Unavailable as reason:
            return replace(figure, note=f"skipped: {reason}")
        except ModuleNotFoundError as missing:
            return replace(figure, note=f"skipped: {missing.name} is not installed")


@dataclass(frozen=True)
class Case(ABC):
    name: str
    run: Run
    # A context that a peer holds open would change the GPU's start-up time and used memory.
    needs_idle_gpu: ClassVar[bool] = False

    def check_runs(self) -> list[Run]:
        """The untimed runs that `check` will ask for; on a GPU these run side by side beforehand."""
        return []

    def warm_up(self, runner: Runner) -> None:  # noqa: B027
        """Compiles the peers while the untimed runs go on."""

    @abstractmethod
    def measure(self, runner: Runner) -> Iterator[Figure]: ...

    @abstractmethod
    def check(self, runner: Runner) -> None:
        """Raises WrongResult unless what was measured is right."""


def require_equal(what: str, got: object, expected: object) -> None:
    if got != expected:
        raise WrongResult(f"{what}: got {got}, expected {expected}")


def require_close(what: str, got: Array, expected: Array, tolerance: float | None = None) -> None:
    """Allows for a peer's other order of operations and other math library."""
    allowed = tolerance or 200 * numpy.finfo(got.dtype).eps * float(numpy.abs(expected).max())
    error = float(numpy.abs(got - expected).max())
    if not error <= allowed:
        raise WrongResult(f"{what}: off by {error:.3g}, more than {allowed:.3g}")
