"""Every feature with every other: each cell of feature_table.py is right, or refused with what to write.

A test takes one feature on all kinds of array. NumPy judges each setting, and each way to run a setting must
give its bits. HYAPP_TEST_KINDS picks some kinds, as in "f32 spinor".
"""

import os
import random
import signal
import time
from itertools import product

import numpy as np
import pytest
from cluster_support import AT_ONCE, STOPPED, Job, stopped_job, with_enough_work
from feature_table import FEATURES, KINDS, TASKS, Cell, Choices, P, Setting, config_of, loss_of, write_inputs
from harness import DEVICE, assert_same_output

SETTINGS = {
    "field": Setting(),
    "stream": Setting(stream=True),
    "farm": Setting(farm=True),
    "gradient": Setting(gradient=True),
    "farmed_stream": Setting(stream=True, farm=True),
    "farmed_gradient": Setting(gradient=True, farm=True),
}
CHOSEN = os.environ.get("HYAPP_TEST_KINDS", "").split() or list(KINDS)
COMPLEX = [name for name, kind in KINDS.items() if kind.is_complex]
WHOLE = [name for name, kind in KINDS.items() if kind.is_whole]
LISTS = [name for name, kind in KINDS.items() if kind.components]
SMOOTH = [name for name in KINDS if name not in WHOLE]  # the others are rounded, which has the derivative 0

# Features, kinds, the part of a setting, and words of the message. The first row that fits counts.
REFUSALS = [
    ("extremes median reducer", COMPLEX, None, "abs()"),
    ("rfftn", COMPLEX, None, "write fftn()"),
    ("steps", KINDS, "stream", "use a [map]"),
    ("flux", KINDS, "stream", "must be 0"),
    ("dctn", KINDS, "stream", "axis 0"),
    ("unknown", ["f16", "halves", *WHOLE], None, "make it float32"),
    ("unknown solve newton", KINDS, "stream", "is a stream"),
    ("median", LISTS, "stream", "median(v{0})"),
    ("while", SMOOTH, "gradient", "while"),
    ("median", SMOOTH, "gradient", "quantile"),
    ("reducer", SMOOTH, "gradient", "reducer"),
    ("labels", SMOOTH, "gradient", "with at()"),
    ("window_first window_last", SMOOTH, "gradient", "derivative"),
]


def refusal(feature, kind, setting):
    for features, kinds, part, words in REFUSALS:
        if feature in features.split() and kind in kinds and (not part or getattr(setting, part)):
            return words
    return None


def kinds_for(feature, setting):
    return [kind for kind in CHOSEN if not refusal(feature, kind, setting)]


def assert_close(cell, got, expected, what):
    assert got.dtype == cell.kind.type and got.shape == expected.shape, f"{what} of {cell.name}"
    if cell.kind.is_whole:  # a value may lie where it rounds either way
        assert abs(got - expected).max() <= 1 and np.mean(got != expected) < 0.02, f"{what} of {cell.name}"
    else:
        bound = cell.kind.tolerance * abs(expected).max()
        np.testing.assert_allclose(got, expected, rtol=0, atol=bound, err_msg=f"{what} of {cell.name}")


def assert_derivatives(cell, first, task, by_u, by_p):
    """Against central differences, along a random direction."""
    draw, h = np.random.default_rng(1), 1e-7
    direction = draw.uniform(0, 1, first.shape) * (
        1 - 2j * draw.random(first.shape) if cell.kind.is_complex else 1
    )

    choices = Choices()
    cell.final(first, task=task, choices=choices)

    def slope(du, dp):
        ends = [
            cell.final(first + by * du, p=P + by * dp, task=task, choices=choices.again()) for by in (h, -h)
        ]
        return (loss_of(ends[0]) - loss_of(ends[1])) / (2 * h)

    terms, tolerance = (by_u.conj() * direction).real, max(cell.kind.tolerance, 1e-6)
    assert abs(terms.sum() - slope(direction, 0)) <= tolerance * abs(terms).sum(), f"by u of {cell.name}"
    assert by_p == pytest.approx(slope(0, 1), rel=5 * tolerance, abs=5 * tolerance * loss_of(first)), (
        cell.name
    )


def assert_right(run, cell, setting):
    losses = []
    for task in range(TASKS) if setting.farm else [None]:

        def got(name, task=task):
            return run[f"{cell.name}_{name}"] if task is None else run[f"tasks/{cell.name}_{name}"][task]

        first = cell.first(task)
        expected = cell.final(first, task=task)
        if not (setting.stream and setting.farm):
            assert_close(cell, cell.kind.unfiled(got("u"), setting.stream), expected, f"u in task {task}")
        losses.append(got("loss"))
        assert losses[-1] == pytest.approx(
            loss_of(expected), rel=1e-3 if cell.kind.is_whole else cell.kind.tolerance
        ), cell.name
        if setting.gradient:
            assert_derivatives(cell, first, task, cell.kind.unfiled(got("by_u")), got("by_p"))
    assert run[f"{cell.name}_loss"] == pytest.approx(sum(losses), rel=1e-15)


def numpy(hyapp, cells, setting):
    run = hyapp.run(config_of(cells, setting))
    for cell in cells:
        assert_right(run, cell, setting)


def assert_bits_of_the_plain_run(hyapp, config, **how):
    assert_same_output(hyapp.run(config, **how).output, hyapp.run(config).output)


def blocks(hyapp, cells, setting):
    settings = {"tasks.ranks": 2} if setting.farm else {}
    assert_bits_of_the_plain_run(
        hyapp, config_of(cells, setting), ranks=4, settings=settings, env={"HYAPP_SPLIT": "all"}
    )


def fused(hyapp, cells, setting):
    assert_bits_of_the_plain_run(
        hyapp, config_of(cells, setting), env={"HYAPP_FUSE": 2, "HYAPP_RESIDENT": "no"}
    )


def resident(hyapp, cells, setting):
    if DEVICE != "gpu":
        pytest.skip("only a GPU has resident kernels")
    runs = [hyapp.run(config_of(cells, setting), env={"HYAPP_RESIDENT": word}) for word in ("yes", "no")]
    assert_same_output(runs[0].output, runs[1].output)


def going_on(hyapp, cells, setting):
    config = config_of(cells, setting, again=True)
    run = hyapp.attempt(config, settings={"run.from": hyapp.run(config).output, "work": 2})
    if setting.stream and not setting.farm:
        run.assert_error("make it a field")
    else:
        assert run.status == 0, run.stderr
        assert_same_output(run.output, hyapp.run(config, settings={"work": 2}).output, but=("again/monitor",))


def resumed(hyapp, cells, setting):
    """Each start takes one step and stops, but a farm must finish a task."""
    config = config_of(cells, setting, again=True)
    job = stopped_job(hyapp, config) if setting.farm else Job(hyapp, config, work=3)
    for _ in range(0 if setting.farm else 2):
        assert job.attempt(*AT_ONCE).status == STOPPED
    job.assert_complete(job.attempt("--resume"))


WAYS = [numpy, blocks, fused, resident, going_on, resumed]
TABLE = [
    (setting, feature, way)
    for setting, feature, way in product(SETTINGS, FEATURES, WAYS)
    if kinds_for(feature, SETTINGS[setting])
]


@pytest.fixture(autouse=True)
def inputs(hyapp):
    write_inputs(hyapp.folder)


@pytest.mark.thorough
@pytest.mark.parametrize(("setting", "feature", "way"), TABLE)
def test_cells_that_work(hyapp, setting, feature, way):
    way(hyapp, [Cell(kind, feature) for kind in kinds_for(feature, SETTINGS[setting])], SETTINGS[setting])


@pytest.mark.parametrize(
    ("setting", "feature", "kind", "way"),
    [
        ("gradient", "fft", "f16", numpy),
        ("stream", "window_first", "halves", resumed),
        ("farm", "table", "u8", numpy),
        ("field", "spectrum", "f32", going_on),
    ],
)
def test_a_sample_of_them(hyapp, setting, feature, kind, way):
    way(hyapp, [Cell(kind, feature)], SETTINGS[setting])


def test_a_gradient_takes_the_first_of_extremes_that_rounding_has_tied(hyapp):
    numpy(hyapp, [Cell("halves", "weight", "extremes")], SETTINGS["farmed_gradient"])


@pytest.mark.host
@pytest.mark.parametrize("all_cells", [False, pytest.param(True, marks=pytest.mark.thorough)])
def test_cells_that_are_refused(hyapp, all_cells):
    seen = set()
    for setting, feature, kind in product(SETTINGS.values(), FEATURES, KINDS):
        words = refusal(feature, kind, setting)
        if words and (all_cells or words not in seen):
            hyapp.attempt(config_of([Cell(kind, feature)], setting), "--check").assert_error(words)
            seen.add(words)


def draw_cell(draw, count):
    """Some features that go together, and their setting."""
    kind = draw.choice(CHOSEN)
    setting = SETTINGS[draw.choice(list(SETTINGS))]
    features = [feature for feature in FEATURES if not refusal(feature, kind, setting)]
    return Cell(kind, *draw.choices(features, k=count)), setting


@pytest.mark.thorough
@pytest.mark.parametrize("seed", range(10 * int(os.environ.get("HYAPP_TEST_SEEDS", "1"))))
def test_features_that_follow_each_other(hyapp, seed):
    draw = random.Random(seed)
    cell, setting = draw_cell(draw, draw.randint(2, 4))
    numpy(hyapp, [cell], setting)


@pytest.mark.thorough
@pytest.mark.parametrize("seed", range(int(os.environ.get("HYAPP_TEST_KILLS", "4"))))
def test_a_killed_run_resumes(hyapp, seed):
    """Random numbers keep the values from settling, and the monitor's history shows every round."""
    draw = random.Random(seed)
    cell, setting = draw_cell(draw, 2)
    config = config_of([Cell(cell.name, *cell.features, "formula", "random")], setting, again=True)
    ranks, other_ranks = draw.choices([1, 1, 1, 2], k=2)
    io = ("-s", f"run.io={draw.choice(['parallel', 'root'])}")

    def killed(work):
        job = Job(hyapp, config, 8 * work)
        job.start("-s", "run.checkpoint_every=0.002s", *io, ranks=ranks)
        job.wait_for_new_checkpoint()
        time.sleep(draw.uniform(0, 0.03))
        for rank in range(ranks):
            job.signal(signal.SIGKILL, rank)
        run = job.finish()
        assert "error:" not in run.stderr
        return run.status and not job.output.exists() and job

    job = with_enough_work(killed)
    job.assert_complete(job.attempt("--resume", *io, ranks=other_ranks))
