"""The 5- and 7-point stencils in Devito, with OpenMP and its own tuning of the block sizes."""

from typing import Any

import numpy

from .case import Array, random_values
from .peer import StencilPeer
from .runner import Run, Runner


def _operator(run: Run, start: Array) -> tuple[Any, Any]:
    import devito

    devito.configuration["log-level"] = "ERROR"
    devito.configuration["language"] = "openmp"
    grid = devito.Grid(shape=run.shape, dtype=start.dtype.type)
    u = devito.TimeFunction(name="u", grid=grid, time_order=1, space_order=1, first_touch=True)
    u.data[0] = u.data[1] = start
    around = sum(u.subs(axis, axis + side * axis.spacing) for axis in grid.dimensions for side in (-1, 1))
    formula = 0.2 * (u + around) if len(run.shape) == 2 else 0.4 * u + 0.1 * around
    return devito.Operator(devito.Eq(u.forward, formula, subdomain=grid.interior), opt="advanced"), u


class Devito(StencilPeer):
    name = "Devito"

    def advance(self, runner: Runner, run: Run, arrays: list[Array]) -> Array:
        operator, u = _operator(run, arrays[0])
        operator.apply(time_M=run.steps - 1, nthreads=runner.threads)
        return numpy.array(u.data[run.steps % 2])

    def cell_rate(self, runner: Runner, run: Run) -> float:
        operator, _ = _operator(run, random_values(run))

        def kernel_seconds() -> float:
            # Devito's own timers leave out compiling and tuning.
            summary = operator.apply(time_M=run.steps - 1, nthreads=runner.threads, autotune=True)
            return float(sum(section.time for section in summary.values()))

        return run.cell_steps / runner.median(kernel_seconds) * 1e-9
