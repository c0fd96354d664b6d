"""Builds and runs yardstick.cu: the GPU's ceilings, and the specialised kernel to beat."""

import functools
import shutil
from pathlib import Path

from .case import Unavailable
from .runner import HERE, Runner, execute

BUILD_SECONDS = 600


def build(runner: Runner) -> None:
    if not runner.has_gpu:
        raise Unavailable("the yardstick needs a GPU")
    if runner.yardstick.exists():
        return
    nvcc = shutil.which("nvcc") or shutil.which("/usr/local/cuda/bin/nvcc")
    if not nvcc:
        raise Unavailable(f"no nvcc to build {runner.yardstick} with")
    runner.yardstick.parent.mkdir(parents=True, exist_ok=True)
    flags = ["-O3", "-std=c++17", "-arch=native", "-fmad=false"]
    execute([nvcc, *flags, "yardstick.cu", "-o", str(runner.yardstick)], HERE, {}, BUILD_SECONDS)


@functools.cache
def _lines(program: Path, timeout: float) -> list[list[str]]:
    return [line.split() for line in execute([str(program)], HERE, {}, timeout).splitlines()]


def rate(runner: Runner, name: str) -> float:
    """The best of the yardstick's figures of this name."""
    build(runner)
    return max(float(words[1]) for words in _lines(runner.yardstick, runner.timeout) if words[0] == name)
