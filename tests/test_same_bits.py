"""The functions are accurate, and give the same bits on the host, on a GPU and on any CPU."""

import math
import platform
import runpy
import shutil
import sys

import numpy as np
import pytest
from harness import DEVICE, ROOT, Hyapp, assert_same_bits, block, from_file

ACCURACY = ROOT / "tools" / "accuracy"
TOOL = runpy.run_path(str(ACCURACY))
TYPES = ["float32", "float64"]
CELLS = 2**17 + 5 if DEVICE == "gpu" else 4099
ON_THE_HOST = 1500  # the first cells, which hold every pair of special values


def call(name, dtype):
    """Of fields, of which each type has two for pow and two for the rest."""
    x, y = (f"{letter}_{'pow' if name == 'pow' else 'any'}_{dtype}" for letter in "xy")
    return f"{name}({x}, {y})" if name in TOOL["OF_TWO"] else f"{name}({x})"


CALLS = {f"{name}_{dtype}": call(name, dtype) for dtype in TYPES for name in TOOL["BOUNDS"]}
ARGUMENTS = {
    f"{letter}_{kind}_{dtype}": values
    for dtype in TYPES
    for kind, name in (("any", "atan2"), ("pow", "pow"))
    for letter, values in zip("xy", TOOL["samples"](name, dtype, CELLS, 0), strict=True)
}


def in_kernels(hyapp, **how):
    hyapp.write_arrays(**ARGUMENTS)
    config = from_file("field", ARGUMENTS)
    for dtype in TYPES:
        names = [name for name in CALLS if name.endswith(dtype)]
        config += f"[field {', '.join(names)}]\nlike = x_any_{dtype}\n"
        config += f"[loop all_{dtype}]\n" + block("do", [f"{name} = {CALLS[name]}" for name in names])
    # Beside a float64, a CPU's float32 vectors are half as wide.
    config += "[field mixed]\nlike = x_any_float64\n[loop both]\n"
    config += "do = mixed = sin(x_any_float32) + pow(x_pow_float32, y_pow_float32) * atan(x_any_float64)\n"
    run = hyapp.run(config, **how)
    return {name: run[name] for name in (*CALLS, "mixed")}


@pytest.fixture(scope="module")
def found(module_hyapp):
    return in_kernels(module_hyapp)


def assert_all_same(got, expected):
    """Names every function that differs, and not only the first."""
    faults = []
    for name, values in got.items():
        try:
            assert_same_bits(values, expected[name][: len(values)], name)
        except AssertionError as fault:
            faults.append(str(fault))
    assert not faults, "\n".join(faults)


def test_a_kernel_of_both_types_has_the_same_bits(found):
    with np.errstate(all="ignore"):
        assert_same_bits(found["mixed"], found["sin_float32"] + found["pow_float32"] * found["atan_float64"])


def test_the_host_has_the_bits_of_kernels(module_hyapp, found):
    # The arguments roll past cell 0, and the monitor's formulas of results are the host's.
    module_hyapp.write_arrays(
        "host.h5", **{name: np.roll(x[:ON_THE_HOST], 1) for name, x in ARGUMENTS.items()}
    )
    monitors = [f"of_{name} = {formula}" for name, formula in CALLS.items()]
    for name in ARGUMENTS:
        monitors = [line.replace(name, f"{name[-7:]}(at({name}, 0))") for line in monitors]
    run = Hyapp(module_hyapp.folder, module_hyapp.environment, "cpu").run(
        [
            from_file("field", ARGUMENTS).replace("in.h5", "host.h5"),
            f"[stencil roll]\nsteps = {ON_THE_HOST}\nboundary = periodic\n",
            block("do", [f"{name} = {name}[1]" for name in ARGUMENTS]),
            block("monitor", monitors),
        ]
    )
    assert_all_same({name: run[f"roll/monitor/of_{name}"].astype(name[-7:]) for name in CALLS}, found)


@pytest.mark.skipif(DEVICE != "gpu", reason="needs a GPU")
def test_a_cpu_has_the_bits_of_a_gpu(hyapp, found):
    hyapp.device = "cpu"
    assert_all_same(in_kernels(hyapp), found)


# The compiler, its last flag, and what the CPU must have for that.
OTHER_CPUS = {
    "no FMA": ("cc", "-march=x86-64", "sse2"),
    "AVX2": ("cc", "-march=haswell", "avx2"),
    "Clang": ("clang", "", ""),
}


@pytest.mark.slow
@pytest.mark.host
@pytest.mark.parametrize("kind", OTHER_CPUS)
def test_other_cpus_and_compilers_give_the_same_bits(hyapp, found, kind):
    compiler, flag, needed = OTHER_CPUS[kind]
    with open("/proc/cpuinfo") as about:
        if not shutil.which(compiler) or needed not in about.read():
            pytest.skip(f"needs {compiler} {flag}, which this {platform.machine()} machine cannot run")
    wrapper = hyapp.folder / "compiler"
    wrapper.write_text(f'#!/bin/sh\nexec {compiler} "$@" {flag}\n')
    wrapper.chmod(0o755)
    # With this, glibc takes its fma() in software.
    hidden = {"GLIBC_TUNABLES": "glibc.cpu.hwcaps=-FMA,-FMA4,-AVX2"} if kind == "no FMA" else {}
    assert_all_same(in_kernels(hyapp, env={"HYAPP_CC": wrapper, **hidden}), found)


def test_kernels_keep_the_bounds_against_mpmath(found):
    pytest.importorskip("mpmath", reason="the oracle is mpmath")
    for name in CALLS:
        function, dtype = name.split("_")
        x, y = (ARGUMENTS[f"{letter}_{'pow' if function == 'pow' else 'any'}_{dtype}"] for letter in "xy")
        cells = np.flatnonzero(np.isfinite(found[name]) & (found[name] != 0) & np.isfinite(y))[-40:]
        if function in ("erf", "erfc", "tanh", "expm1"):  # mpmath is slow, or fails, where these are flat
            cells = cells[abs(x[cells]) < 1000]
        worst = max(TOOL["exact_ulps"](function, found[name][n], x[n], y[n]) for n in cells)
        assert worst <= TOOL["BOUNDS"][function], name


@pytest.mark.slow
@pytest.mark.host
def test_a_seeded_part_of_the_accuracy_check(hyapp):
    pytest.importorskip("mpmath", reason="tools/accuracy needs mpmath")
    quick = ("--stride", 16384, "--samples", 1, "--threads", 1)
    checked = hyapp.call_other(sys.executable, ACCURACY, *quick)
    assert checked.returncode == 0, checked.stdout + checked.stderr
    assert checked.stdout.count(" ulp ") == len(CALLS)


@pytest.mark.host
def test_whole_results_are_exact_so_they_serve_as_shapes_and_counts(hyapp):
    exact = {
        **{f"pow(10, {n})": 10**n for n in range(23)},
        **{f"log10(1e{n})": n for n in range(23)},
        **{f"({base})**{n}": base**n for base in (2, 3, -7) for n in range(6, 18)},
        **{f"log2(2**{n}) + exp2({n})": n + 2.0**n for n in range(-30, 31, 3)},
        **{f"cbrt({n**3})": n for n in (*range(-3, 30), 100, 640, 1000, 4096)},
        **{f"hypot({3 * n}, {4 * n})": 5 * n for n in (1, 7, 1000)},
        **{f"pow({n**4}, 0.25)": n for n in (2, 3, 10, 77)},
        **{"4 * atan(1)": math.pi, "acos(-1)": math.pi, "2 * asin(1)": math.pi, "atan2(0, -1)": math.pi},
        **{"cos(pi)": -1, "sin(pi / 2)": 1, "exp(1)": math.e, "log(exp(1))": 1},
    }
    run = hyapp.run("[reduce values]\n" + block("do", [f"r{n} = {text}" for n, text in enumerate(exact)]))
    assert dict(zip(exact, run.results.values(), strict=True)) == {k: float(v) for k, v in exact.items()}
