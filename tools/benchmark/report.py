"""The benchmark's results as a Markdown table, as JSON and as a plot."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from .case import Figure

HEADINGS = ("case", "hyapp", "against", "its rate", "ratio", "target", "verdict")


@dataclass
class Result:
    case: str
    figures: list[Figure] = field(default_factory=list)
    skipped: str = ""
    failure: str = ""


def _number(value: float | None) -> str:
    return "" if value is None else f"{value:.0f}" if value >= 100 else f"{value:.3g}"


def _row(result: Result, figure: Figure) -> tuple[str, ...]:
    target = f">= {figure.at_least:g}" if figure.at_least else ""
    target = f"<= {figure.at_most:g} {figure.unit}" if figure.at_most else target
    verdict = "" if figure.margin is None else "met" if figure.margin >= 1 else "SHORT"
    return (
        result.case,
        f"{_number(figure.value)} {figure.unit}",
        figure.against,
        _number(figure.baseline),
        f"{figure.ratio:.2f}" if figure.ratio else "",
        target,
        "; ".join(filter(None, ("FAILED" if result.failure else verdict, figure.note))),
    )


def rows(result: Result) -> list[tuple[str, ...]]:
    nothing = (result.case, *[""] * 5, f"skipped: {result.skipped}" if result.skipped else "FAILED")
    return [_row(result, figure) for figure in result.figures] or [nothing]


def table(results: list[Result]) -> str:
    body = [row for result in results for row in rows(result)]
    widths = [max(map(len, column)) for column in zip(HEADINGS, *body, strict=True)]
    widths[-1] = 0  # the notes are too uneven to pad
    lines = [HEADINGS, tuple("-" * max(width, 3) for width in widths), *body]
    return "\n".join("| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in lines)


def write_json(path: Path, machine: dict[str, str], results: list[Result]) -> None:
    cases = [
        {**asdict(result), "figures": [{**asdict(each), "ratio": each.ratio} for each in result.figures]}
        for result in results
    ]
    path.write_text(json.dumps({"machine": machine, "cases": cases}, indent=1) + "\n")


def write_plot(path: Path, title: str, results: list[Result]) -> None:
    """A bar for each ratio, with a tick at its target."""
    from matplotlib.figure import Figure as Drawing

    bars = [
        (f"{result.case} / {figure.against}" + (f", {figure.note}" if figure.note else ""), figure)
        for result in results
        for figure in result.figures
        if figure.ratio and not result.failure
    ]
    drawing = Drawing(figsize=(9, 1.2 + 0.24 * len(bars)), layout="constrained")
    axes = drawing.subplots()
    for place, (_, figure) in enumerate(bars):
        colour = "silver" if figure.margin is None else "tab:blue" if figure.margin >= 1 else "tab:orange"
        axes.bar_label(axes.barh(place, figure.ratio or 0, color=colour), fmt="%.2f", padding=6, fontsize=8)
        if figure.at_least:
            axes.vlines(figure.at_least, place - 0.45, place + 0.45, color="black")
    axes.set_yticks(range(len(bars)), [label for label, _ in bars], fontsize=8)
    axes.set(ylim=(len(bars), -1), xlabel="hyapp's rate over the other's (tick: target)")
    axes.margins(x=0.08)
    drawing.suptitle(title, fontsize=10)
    drawing.savefig(path, dpi=110)
