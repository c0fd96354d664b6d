"""What the benchmark needs of another program that runs one of its stencils."""

from abc import ABC, abstractmethod

from .case import Array
from .runner import Run, Runner


class StencilPeer(ABC):
    """The arrays are those that the config declares, in its order."""

    name: str

    def warm_up(self, runner: Runner, run: Run) -> None:  # noqa: B027
        """Compiles for the run's shape ahead of time, if that is slow."""

    @abstractmethod
    def advance(self, runner: Runner, run: Run, arrays: list[Array]) -> Array:
        """The first array after the run's steps, to show that the peer does what hyapp does."""

    @abstractmethod
    def cell_rate(self, runner: Runner, run: Run) -> float:
        """In Gcell/s, on random data, compiling left out."""
