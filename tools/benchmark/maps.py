"""Cases that time a map over streams."""

import math
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import h5py
import numpy

from .case import Array, Case, Figure, Unavailable, WrongResult, random_values, require_close
from .loops import numexpr_into
from .runner import Run, Runner, execute

CLASSIC_ROUNDS = 8_000_000
CLASSIC_VALUES = (1, 2.0006087, 3.0006087, 4.0006089, 4.9993911, 5.9993911, 6.9993911, 8.0006084)
NESTED_SINES = 10  # per call of numexpr
MEMORY_FOLDER = Path("/dev/shm")


@dataclass(frozen=True)
class IteratedSin(Case):
    """iterated_sin.ini: against the clock, or beside NumPy and numexpr."""

    rounds: int
    seconds_target: float | None = None
    peer_target: float | None = None

    def measure(self, runner: Runner) -> Iterator[Figure]:
        seconds = runner.seconds(self._run())
        if self.seconds_target:
            yield Figure(seconds, "s", at_most=self.seconds_target)
            return
        sines = math.prod(self.run.shape) * self.rounds * 1e-9

        def sine_rate(work: Callable[[Array], Array]) -> float:
            return sines / runner.time(partial(work, self._vectors(self.run.shape[0])))

        rate = Figure(sines / seconds, "Gsin/s")
        yield rate.versus("NumPy", partial(sine_rate, self._with_numpy), self.peer_target)
        with_numexpr = partial(self._with_numexpr, runner)
        yield rate.versus("numexpr", partial(sine_rate, with_numexpr), self.peer_target)

    def check(self, runner: Runner) -> None:
        y = runner.outcome(self._run()).array("y")
        if self.rounds == CLASSIC_ROUNDS:
            require_close("y[:, :8], against the known values", y[:, :8], numpy.array(CLASSIC_VALUES), 5e-5)
        else:
            expected = self._with_numpy(self._vectors(1))
            require_close("y, against NumPy", y, expected, 5e-5 + float(numpy.spacing(expected.max())))

    def _run(self) -> Run:
        return replace(self.run, settings={"rounds": self.rounds})

    def _vectors(self, count: int) -> Array:
        return numpy.tile(numpy.arange(self.run.shape[1], dtype=self.run.dtype), (count, 1))

    def _with_numpy(self, x: Array) -> Array:
        s = x.copy()
        for batch in numpy.array_split(s, max(1, s.size // 32768)):  # stays in the cache
            for _ in range(self.rounds):
                numpy.sin(batch, out=batch)
        return numpy.asarray(x + 1 + s)

    def _with_numexpr(self, runner: Runner, x: Array) -> Array:
        s = x.copy()
        for _ in range(self.rounds // NESTED_SINES):
            numexpr_into(runner, "sin(" * NESTED_SINES + "s" + ")" * NESTED_SINES, s, s=s)
        return numpy.asarray(x + 1 + s)


@dataclass(frozen=True)
class FileMap(Case):
    """file_map.ini from file to file in memory, beside cp. Rates count the input's bytes."""

    frames: tuple[int, int, int]
    target: float | None = None

    def measure(self, runner: Runner) -> Iterator[Figure]:
        size = math.prod(self.frames) * self.run.item_bytes
        if not MEMORY_FOLDER.is_dir() or shutil.disk_usage(MEMORY_FOLDER).free < 2.1 * size:
            raise Unavailable(f"needs {2.1 * size / 2**30:.1f} GiB free in {MEMORY_FOLDER}")
        with tempfile.TemporaryDirectory(dir=MEMORY_FOLDER) as folder:
            source = Path(folder, "frames.h5")
            self._write_input(source)
            copy_rate = size / runner.median(partial(self._time_copy, runner, source)) * 1e-9
            outcome = runner.start(replace(self.run, settings={"x.file": source}), Path(folder))
            yield Figure(size / outcome.attribute("seconds") * 1e-9, "GB/s", "cp", copy_rate, self.target)
            yield Figure(size / outcome.wall_seconds * 1e-9, "GB/s", "cp", copy_rate, note="start to exit")
            with h5py.File(source) as before, h5py.File(outcome.output) as after:
                for task in range(self.frames[0]):
                    if not numpy.array_equal(after["y"][task], 2 * before["x"][task] + 1):
                        raise WrongResult(f"task {task} differs from NumPy's")

    def check(self, runner: Runner) -> None:
        """Done in `measure`, while the files are there."""

    def _write_input(self, path: Path) -> None:
        frame = random_values(self.run, self.frames[1:])
        with h5py.File(path, "w") as file:
            x = file.create_dataset("x", self.frames, self.run.dtype)
            for task in range(self.frames[0]):
                x[task] = frame + task

    @staticmethod
    def _time_copy(runner: Runner, source: Path) -> float:
        begin = time.perf_counter()
        execute(["cp", source.name, "copy"], source.parent, {}, runner.timeout)
        seconds = time.perf_counter() - begin
        (source.parent / "copy").unlink()
        return seconds
