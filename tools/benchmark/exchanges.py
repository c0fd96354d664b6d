"""The case that times a halo exchange by each transport."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import h5py

from .case import Case, Figure
from .runner import Run, RunFailed, Runner
from .stencils import require_same_results


@dataclass(frozen=True)
class Exchange(Case):
    """exchange.ini on two ranks. The time of an exchange includes the small kernel after it."""

    target: float | None = None  # for the direct path, against the host's

    def _by(self, transport: str) -> Run:
        settings = {"run.transport": transport, "run.split": "rows"}
        return replace(self.run.unfused(), ranks=2, settings=settings)

    def measure(self, runner: Runner) -> Iterator[Figure]:
        by_host = self.run.steps / runner.seconds(self._by("host"))
        for transport, target in (("auto", self.target), ("device", None)):
            try:
                rate = self.run.steps / runner.seconds(self._by(transport))
            except RunFailed as failure:
                if "needs a CUDA-aware MPI" not in str(failure):
                    raise
                continue
            with h5py.File(runner.outcome(self._by(transport)).output) as file:
                chosen = file["hyapp"].attrs["transport"].split()[0]
            note = f"{1e6 / rate:.0f} us by {chosen}, {1e6 / by_host:.0f} us by host"
            yield Figure(rate, "a second", "through the host", by_host, target, note=note)

    def check(self, runner: Runner) -> None:
        for transport in ("auto", "host"):
            require_same_results(runner, self._by(transport), self.run.unfused(), "one rank")
