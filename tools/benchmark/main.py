"""Runs hyapp beside its peers on this machine, checks the results, and prints a table of ratios.

The exit status is 1 if a run fails or gives a wrong result. A missed target only shows in the table.
"""

import argparse
import fnmatch
import os
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from . import machine, report, yardstick
from .case import Case, Unavailable
from .cases import all_cases
from .report import Result
from .runner import ROOT, Runner

RUNS_AT_ONCE = 4


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tools/bench", description=__doc__)
    add = parser.add_argument
    add("--only", nargs="+", action="extend", metavar="PATTERN", help="cases that contain or match a pattern")
    add("--list", action="store_true", help="name the cases, run nothing")
    add("--json", type=Path, metavar="FILE", help="also write the figures, after every case")
    add("--plot", type=Path, metavar="FILE", help="also draw the ratios")
    add("--repeats", type=int, default=1, metavar="N", help="take the median of N timings (1)")
    add("--threads", type=int, default=machine.usable_cores(), metavar="N", help="for hyapp and the peers")
    add("--timeout", type=float, default=120, metavar="SECONDS", help="for each run of hyapp (120)")
    add("--no-check", action="store_true", help="leave out the runs that check the results")
    add("--no-peers", action="store_true", help="leave out PyTorch, Devito, the OpenMP loop and acoustic.cu")
    add("--small", action="store_true", help="try every case at a tiny size, on the CPU if need be")
    add("--install-peers", action="store_true", help="run in build/bench-venv, with the peers from PyPI")
    for option, variable in (("hyapp", "HYAPP"), ("yardstick", "YARDSTICK")):
        default = os.environ.get(variable, ROOT / "build" / option)
        add(f"--{option}", type=Path, default=default, metavar="FILE", help=f"${variable}, or build/{option}")
    arguments = parser.parse_args()
    if arguments.repeats < 1 or arguments.threads < 1:
        parser.error("--repeats and --threads take a positive number")
    return arguments


def select(cases: list[Case], patterns: list[str] | None) -> list[Case]:
    chosen: set[str] = set()
    for pattern in patterns or ["*"]:
        names = fnmatch.filter([case.name for case in cases], f"*{pattern}*")
        if not names:
            sys.exit(f"tools/bench: no case matches {pattern}; see --list")
        chosen.update(names)
    return [case for case in cases if case.name in chosen]


def prepare_gpu(runner: Runner, cases: list[Case], with_checks: bool) -> None:
    """Does all that is not timed side by side. What fails here fails again in its case, and is told there."""
    runs = {repr(run): run for case in cases for run in case.check_runs() if with_checks}
    with ThreadPoolExecutor(RUNS_AT_ONCE) as pool:
        pool.submit(yardstick.build, runner)
        for run in runs.values():
            pool.submit(runner.outcome, run)
        for case in cases if runner.with_peers else ():
            with suppress(Exception):
                case.warm_up(runner)


def run_case(runner: Runner, case: Case, with_checks: bool) -> Result:
    result = Result(case.name)
    try:
        for figure in case.measure(runner):
            result.figures.append(figure)
        if with_checks:
            case.check(runner)
    except Unavailable as reason:
        result.skipped = str(reason)
    except Exception as failure:  # whatever it is, the other cases go on
        result.failure = f"{type(failure).__name__}: {failure}"
    return result


def run_cases(
    runner: Runner, cases: list[Case], arguments: argparse.Namespace, about: dict[str, str]
) -> list[Result]:
    results: list[Result] = []
    begin = time.perf_counter()

    def run_each(group: list[Case]) -> None:
        for case in group:
            results.append(result := run_case(runner, case, not arguments.no_check))
            for row in report.rows(result):
                print(
                    f"[{time.perf_counter() - begin:4.0f} s]", *filter(None, row), sep="  ", file=sys.stderr
                )
            if result.failure:
                print(result.failure, file=sys.stderr)
            if arguments.json:
                report.write_json(arguments.json, about, results)

    run_each([case for case in cases if case.needs_idle_gpu])
    others = [case for case in cases if not case.needs_idle_gpu]
    if runner.has_gpu and (on_gpu := [case for case in others if case.run.device == "gpu"]):
        prepare_gpu(runner, on_gpu, not arguments.no_check)
    run_each(others)
    return results


def main() -> int:
    arguments = parse_arguments()
    cases = select(all_cases(arguments.small), arguments.only)
    if arguments.list:
        print(*(case.name for case in cases), sep="\n")
        return 0
    if not os.access(arguments.hyapp, os.X_OK):
        sys.exit(f"tools/bench: no program at {arguments.hyapp}; build it with tools/run, or set HYAPP")

    gpu = machine.gpu_name()
    if not gpu and not arguments.small:
        print("tools/bench: no GPU here, so the gpu/ cases are skipped", file=sys.stderr)
        cases = [case for case in cases if case.run.device == "cpu"]
    about = {"gpu": gpu or "no GPU", "cpu": f"{machine.cpu_name()}, {arguments.threads} threads"}
    with tempfile.TemporaryDirectory(prefix="hyapp-bench.") as scratch:
        runner = Runner(
            hyapp=arguments.hyapp.resolve(),
            yardstick=arguments.yardstick.resolve(),
            scratch=Path(scratch),
            threads=arguments.threads,
            repeats=arguments.repeats,
            timeout=arguments.timeout,
            has_gpu=gpu is not None,
            with_peers=not arguments.no_peers,
            small=arguments.small,
        )
        results = run_cases(runner, cases, arguments, about)

    titles = []
    for device, hardware in about.items():
        if section := [result for result in results if result.case.startswith(device)]:
            titles.append(hardware)
            print(f"\n{device.upper()}: {hardware}\n\n{report.table(section)}")
    failed = [result for result in results if result.failure]
    for result in failed:
        print(f"\n{result.case} failed: {result.failure}")
    if arguments.no_check or arguments.small:
        print(
            "\nResults were not checked."
            if arguments.no_check
            else "\nAt these sizes the rates mean nothing."
        )
    if arguments.plot:
        report.write_plot(arguments.plot, "; ".join(titles), results)
    return 1 if failed else 0
