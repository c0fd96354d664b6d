"""Every case, with its size and its target. Steps are chosen to fill about 0.2 s on an H200."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy

from . import everyday, formulas, indexing, labelled, small_jobs, whole_jobs
from .archives import Climatology, Percentile
from .blocks import BlockCost, BlockWrites, split
from .case import Case
from .everyday import Everyday, FromFile, in_torch
from .exchanges import Exchange
from .farms import EqualTasks, SecondCall, UnequalTasks, farm
from .functions import Functions
from .gradients import gradient_cases
from .indexing import Histogram, Indexed, VCycle
from .loops import Add, AxisMean, ExactSum, SinExp, mean_along
from .maps import CLASSIC_ROUNDS, FileMap, IteratedSin
from .output import Compress
from .overheads import CompileSums, DeviceMemory, SlowestStart, StartToExit
from .peer_devito import Devito
from .peer_openmp import PlainOpenMP
from .peer_torch import TorchCompile
from .runner import HERE, ROOT, Run
from .solves import solve_cases
from .stencils import HugeField, Plate, Solver, Stencil
from .stores import ZarrClimatology
from .transforms import transform_cases

TYPES = ("float32", "float64")
PLANE = (16384, 16384)
CUBE = (640, 640, 640)
# These repeat a loop only to time it, and fused rounds would share their traffic, or their gathers.
REPEATED_LOOPS = ("add", "sin_exp", "transpose", "restrict", "prolong")
ONE_THREAD = {"OMP_NUM_THREADS": "1"}


@dataclass(frozen=True)
class Sizer:
    """Makes the runs of one device, at full size or tiny."""

    device: str
    small: bool

    def __call__(
        self, config: str, shape: tuple[int, ...] = (), steps: int = 0, dtype: str = "float32"
    ) -> Run:
        """`steps` is for float32; float64 takes half as many."""
        return self.exactly(config, shape, steps // 2 if dtype == "float64" else steps, dtype)

    def exactly(self, config: str, shape: tuple[int, ...], steps: int, dtype: str) -> Run:
        run = Run(HERE / "configs" / f"{config}.ini", self.device, shape, steps, dtype)
        run = run.unfused() if config in REPEATED_LOOPS else run
        return run.small() if self.small else run


def gpu_solvers(sized: Sizer) -> Iterator[Case]:
    with_torch = [(TorchCompile(), None)]
    extras: dict[str, dict[str, Any]] = {
        "acoustic": {"peers": with_torch, "hand_written": "acoustic"},
        **{config: {"peers": with_torch} for config in ("elastic", "stokes", "maxwell", "d3q19")},
        "jacobi_norm": {"monitored": ("change",)},
    }
    for config, formula, shape, dtype, steps, values_moved, target in (
        ("acoustic", formulas.acoustic, CUBE, "float32", 96, 4, 0.8),
        ("elastic", formulas.elastic, (512, 512, 512), "float32", 48, 21, 0.62),
        ("stokes", formulas.stokes, (384, 384, 384), "float64", 48, 22, 0.75),
        ("maxwell", formulas.maxwell, (512, 512, 512), "float32", 96, 13, 1.2),
        ("d3q19", formulas.d3q19, (384, 384, 384), "float32", 48, 38, 0.92),
        ("cahn_hilliard", formulas.cahn_hilliard, CUBE, "float32", 96, 2, 1.25),
        ("box27", formulas.box27, CUBE, "float64", 48, 2, 1.2),
        ("euler", formulas.euler, (4096, 4096), "float64", 20, 32, 0.12),
        ("cg", formulas.conjugate_gradients, (384, 384, 384), "float64", 100, 8, 0.68),
        ("cg_small", formulas.conjugate_gradients, (1024, 1024), "float64", 2000, 8, 0.4),
        ("jacobi_norm", formulas.jacobi_norm, PLANE, "float64", 200, 2, 1.0),
        ("jacobi_small", formulas.jacobi, (512, 512), "float64", 100000, 2, 0.5),
    ):
        name, run = f"solver-{config.replace('_', '-')}", sized.exactly(config, shape, steps, dtype)
        yield Solver(name, run, values_moved, target, formula=formula, **extras.get(config, {}))
    for name, axes in (("time", (0,)), ("area", (1, 2))):
        yield AxisMean(f"solver-{name}-mean", mean_along(axes, sized("mean", (1460, 721, 1440), 10)), 0.7)


def gpu_stencils(sized: Sizer) -> Iterator[Case]:
    torch = TorchCompile()
    for dtype in TYPES:
        plain = sized("five_point", PLANE, 2880, dtype)
        yield Stencil(f"five-point-{dtype}", plain, yardstick_target=1.1, peers=[(torch, None)])
        sibling = (f"five-point-{dtype}", plain, 0.9)
        yield Stencil(f"odd-{dtype}", sized("five_point", (16381, 16383), 2880, dtype), sibling=sibling)
        for mode in ("periodic", "nearest"):
            yield Stencil(
                f"{mode}-{dtype}", replace(plain, settings={"work.boundary": mode}), sibling=sibling
            )
    for dtype in TYPES:
        yield Stencil(f"box-{dtype}", sized("box", PLANE, 1920, dtype), roofline_target=3)
    line = sized("three_point", (2**28,), 1440)
    yield Solver("three-point", line, roofline_target=3, formula=formulas.three_point)
    yield Solver(
        "mixed-star", sized("star", (16381, 16383), 1200), roofline_target=2.5, formula=formulas.star
    )
    yield Stencil("gray-scott", sized("gray_scott", PLANE, 720), values_moved=4, roofline_target=2)
    yield Stencil("heat", sized("heat", PLANE, 960), values_moved=3, roofline_target=2)
    yield Stencil("fdtd", sized("fdtd", PLANE, 720), values_moved=6, roofline_target=2)
    for dtype in TYPES:
        cube = sized("seven_point", CUBE, 960, dtype)
        yield Stencil(f"seven-point-{dtype}", cube, roofline_target=1.5, peers=[(torch, None)])
    yield Stencil("wave", sized("wave", CUBE, 192), values_moved=5, roofline_target=0.7, peers=[(torch, 1)])
    lattice = sized("lattice_boltzmann", (8192, 8192), 288)
    yield Stencil("lattice-boltzmann", lattice, values_moved=18, roofline_target=0.7, peers=[(torch, 1)])
    alone = sized("five_point", (32768, 32768), 960)
    yield Stencil("four-ranks", replace(alone, ranks=4), sibling=("one rank", alone, 0.8))
    yield Plate("plate", sized("plate"), seconds_target=0.2)
    yield HugeField("huge", sized("huge", (65700, 65700), 192), wrap=2**14 if sized.small else 2**32)


def gpu_indexing(sized: Sizer) -> Iterator[Case]:
    silent = ("no source or receivers", sized("acoustic", CUBE, 96))
    yield Indexed("receivers", sized("shot", CUBE, 96), indexing.receivers, 0.9, sibling=silent)
    yield Indexed("restriction", sized("restrict", PLANE, 400), indexing.restriction, 0.6, 1.25)
    yield Indexed("prolongation", sized("prolong", PLANE, 200), indexing.prolongation, 0.8, 2.25)
    yield Indexed("history", sized("history", PLANE, 200), indexing.history, 0.6)
    for axis in range(3):
        scan = replace(sized("scan", (512, 512, 512), 300), settings={"along": axis})
        yield Indexed(f"scan-axis-{axis}", scan, partial(indexing.running_sum, axis), 0.5)
    yield Histogram("histogram", sized("histogram", (2**28,), 200), indexing.histogram, 1)
    grid = (1024, 1024) if sized.small else (8192, 8192)
    cycles = replace(sized.exactly("v_cycle", grid, 10, "float64"), shape=grid)
    yield VCycle("v-cycle", cycles, sized.exactly("five_point", grid, 400, "float64"), target=12)
    with_fields, with_locals = (
        sized.exactly(config, (4096, 4096), 20, "float64") for config in ("euler", "euler_locals")
    )
    yield Solver(
        "euler-locals", with_locals, sibling=("scratch fields", with_fields, 1), formula=formulas.euler
    )


def gpu_everyday(sized: Sizer) -> Iterator[Case]:
    odd = 15001, 17003
    with_sum = "a 5-point sum", replace(sized("five_point", odd, 480), settings={"work.boundary": "nearest"})
    yield Indexed("everyday-dilate", sized("dilate", odd, 480), everyday.dilation, 0.6, sibling=with_sum)
    peer = "torch.compile", everyday.compiled_transpose
    yield Everyday(
        "everyday-transpose", sized("transpose", PLANE, 10), everyday.transposition, 0.9, peer=peer
    )
    pairs, volume = sized("all_pairs", (32768, 32768), 3), sized("back_projection", (32, 1024, 1024), 1)
    yield Everyday(
        "everyday-all-pairs", pairs, everyday.all_pairs, 0.7, peer=("JAX", everyday.all_pairs_in_jax)
    )
    peer = "JAX", everyday.back_projection_in_jax
    yield Everyday("everyday-back-projection", volume, everyday.back_projection, 1.2, peer=peer)
    line, peer = sized("running_sum", (2**24,), 1), ("NumPy on the host", everyday.cumsum_in_numpy)
    yield Everyday("everyday-running-sum", line, partial(indexing.running_sum, 0), 0.7, peer=peer)
    frames = (16, 64, 64) if sized.small else (256, 2048, 2048)
    yield FromFile("everyday-from-file", sized("from_file"), frames, 2)

    archive = sized("over_time", (1460, 361, 720), 3)
    oracle = partial(everyday.over_time, lambda t: numpy.median(t, 0))
    yield Everyday("everyday-median", archive, oracle, 1, peer=in_torch(lambda t: t.median(0).values))
    spread = replace(archive, settings={"once.do": "m = std(t)"})
    oracle = partial(everyday.over_time, lambda t: t.std(0))
    yield Everyday("everyday-std", spread, oracle, 0.45, peer=in_torch(lambda t: t.std(0)))
    cycle = replace(
        sized("over_time", (58400, 32, 64), 3), settings={"once.do": "m = mean(t)", "once.by": "i % 4"}
    )

    def by_hour(t: Any) -> Any:
        return t.reshape(-1, 4, *t.shape[1:]).mean(0)

    yield Everyday(
        "everyday-daily-cycle", cycle, partial(everyday.over_time, by_hour), 0.7, peer=in_torch(by_hour)
    )
    vectors, peer = sized("vector_lengths", (400**3,), 3), ("PyTorch", everyday.lengths_in_torch)
    yield Everyday("everyday-vector-lengths", vectors, everyday.lengths, 0.7, peer=peer)
    wind, peer = sized("advect", (384, 384, 384), 10), ("JAX", everyday.advection_in_jax)
    yield Everyday("everyday-advect", wind, everyday.advection, 1.5, peer=peer)
    cube, peer = sized("blur", CUBE, 4), ("torch.compile", everyday.compiled_blur)
    yield Everyday("everyday-blur", cube, everyday.blurred, 2, peer=peer)

    plain = sized("five_point", (8192, 8192), 96000)
    saving = replace(plain, settings={"work.snapshot": "u", "work.snapshot_every": 16000})
    yield Stencil("everyday-snapshots", saving, sibling=("no snapshots", plain, 0.93))
    lattice = sized("d3q19", (384, 384, 384), 48)
    yield Stencil(
        "half-lattice", replace(lattice, settings={"f.type": "float16"}), sibling=("float32", lattice, 1.6)
    )


def block_cases(sized: Sizer) -> Iterator[Case]:
    alone = sized("acoustic", (1472, 1472, 1472), 48)  # half of an 80 GB card
    yield Stencil("blocks-eight", split(alone, 2, 2, 2), sibling=("one rank", alone, 0.8))
    shot, silent = (
        split(replace(alone, config=sized(name).config), 2, 2, 2) for name in ("shot", "acoustic")
    )
    yield Stencil("blocks-shot", shot, sibling=("no source or receivers", silent, 0.95))
    shapes = [CUBE, (320, 320, 2560), (320, 640, 1280), (256, 256, 512), (128, 256, 1024), (128, 128, 2048)]
    cube, tiny = sized("acoustic", CUBE, 96), (80, 32, 256)
    yield BlockCost("blocks-cost", cube, [cube.shape, tiny] if sized.small else shapes, tiny, reach=4)
    yield BlockWrites("blocks-write", sized("write", (1024, 1024, 1024)), target=0.7)


def farm_cases(sized: Sizer, shape: tuple[int, int], stride: int) -> Iterator[Case]:
    run, stride = sized("farm", shape), 16 if sized.small else stride
    yield EqualTasks("farm-equal", farm(run, stride), target=1.1)
    yield UnequalTasks("farm-unequal", farm(run, stride // 8, spread=True), target=10)
    yield SecondCall("python-call", sized("call"), target=20)


def gpu_cases(sized: Sizer) -> Iterator[Case]:
    jacobi = Run(ROOT / "input" / "jacobi.ini", "gpu")
    yield StartToExit("start-to-exit", jacobi, cold_target=3, warm_target=1.5)
    yield DeviceMemory("memory", sized("five_point", PLANE, 2880), target=2.2)
    yield DeviceMemory("memory-acoustic", sized("acoustic", CUBE, 192), target=3.1)
    solvers = list(gpu_solvers(sized))
    runs = {case.name.removeprefix("solver-"): case.run for case in solvers}
    yield SlowestStart("start-up", solvers[0].run, runs, cold_target=10, warm_target=1.5)
    yield from solvers
    yield from gpu_stencils(sized)
    yield from gpu_indexing(sized)
    yield from gpu_everyday(sized)
    yield from whole_jobs.on_gpu(sized)
    yield from small_jobs.on_gpu(sized)
    yield Exchange("exchange-1KiB", sized("exchange", (2, 256), 1000))
    yield Exchange("exchange-4MiB", sized("exchange", (2, 2**20), 500), target=2)
    yield from block_cases(sized)
    yield from farm_cases(sized, (2048, 2048), 16000)
    for dtype in TYPES:
        yield ExactSum(f"sum-{dtype}", sized("sum", PLANE, 800, dtype), target=0.8)
        spread = replace(sized("sum", PLANE, 400, dtype), settings={"spread": 200})
        yield ExactSum(f"sum-spread-{dtype}", spread, target=0.2)
    for dtype in TYPES:
        yield Add(f"add-{dtype}", sized("add", PLANE, 320, dtype), target=0.9)
    yield Functions("functions", sized("sin_exp"), each_target=0.6, mean_target=0.9)
    rounds = 100 if sized.small else CLASSIC_ROUNDS
    yield IteratedSin("iterated-sin", sized("iterated_sin", (256, 1024)), rounds, seconds_target=2.3)
    yield FileMap("file-map", sized("file_map"), (16, 64, 64) if sized.small else (512, 1024, 1024), 0.8)


def cpu_cases(sized: Sizer) -> Iterator[Case]:
    devito, plain_loop = Devito(), PlainOpenMP()
    for dtype in TYPES:
        plane = sized("five_point", (8192, 8192), 128, dtype)
        yield Stencil(f"five-point-{dtype}", plane, peers=[(devito, 2), (plain_loop, 2.5)])
    for dtype in TYPES:
        cube = sized("seven_point", (384, 384, 384), 96, dtype)
        yield Stencil(f"seven-point-{dtype}", cube, peers=[(devito, 1.2)])
    acoustic, elastic = sized("acoustic", (384, 384, 384), 24), sized("elastic", (256, 256, 256), 16)
    yield Solver("solver-acoustic", acoustic, peers=[(devito, 1)], formula=formulas.acoustic)
    yield Solver("solver-elastic", elastic, peers=[(devito, 1)], formula=formulas.elastic)
    for dtype in TYPES:
        yield SinExp(f"sin-exp-{dtype}", sized("sin_exp", (4096, 4096), 64, dtype), target=2)
    yield Functions("functions", sized("sin_exp"), each_target=0.6, mean_target=0.9)
    for dtype in TYPES:
        vectors = sized("iterated_sin", (512, 1024), dtype=dtype)
        yield IteratedSin(f"iterated-sin-{dtype}", vectors, 100 if sized.small else 1000, peer_target=2)
    for dtype in TYPES:
        one_thread = replace(sized("sum", (8192, 8192), 16, dtype), environment=ONE_THREAD)
        yield ExactSum(f"sum-{dtype}", one_thread, target=0.7)
    frames = replace(sized("mean", (256, 361, 720), 8), environment=ONE_THREAD)
    for axis in range(3):
        yield AxisMean(f"mean-axis-{axis}", mean_along((axis,), frames), target=0.7)
    points = replace(sized("mean", (64, 100_000, 3), 32), environment=ONE_THREAD)
    yield AxisMean("mean-short-lines", mean_along((0,), points), target=0.7)
    yield from whole_jobs.on_cpu(sized)
    yield from farm_cases(sized, (512, 512), 2400)
    yield CompileSums("compile-sums", sized("twenty_sums", dtype="float64"), target=2)
    grid = (6, 9) if sized.small else (180, 270)
    yield Climatology("climatology", Run(ROOT / "input" / "climatology.ini", "cpu"), grid, target=2)
    for version in (2, 3):
        yield ZarrClimatology(f"zarr-{version}", sized("monthly_means"), grid, target=3, version=version)
    yield Percentile("percentile", sized("percentile"), grid, target=1)
    yield BlockWrites("blocks-write", sized("write", (512, 512, 1024)), target=0.7)
    yield Compress("compress", replace(sized("compress", (256, 721, 1440)), ranks=2), target=1.5)


def all_cases(small: bool) -> list[Case]:
    cases = [*gpu_cases(Sizer("gpu", small)), *cpu_cases(Sizer("cpu", small)), *solve_cases(small)]
    cases += [*labelled.gpu_cases(small), *labelled.cpu_cases(small)]
    cases += gradient_cases(small)
    cases += transform_cases(small)
    return [replace(case, name=f"{case.run.device}/{case.name}") for case in cases]
