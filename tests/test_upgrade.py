"""A stopped run of 0.3.0 resumes with what today's errors ask for, and never goes on with other values.

In the input of released/doubts.ini, `heat` has a value outside its valid_range, `packed` has a float32
scale_factor, and `mask` has 0 as its _FillValue.
"""

import re
import tarfile

import pytest
from harness import ROOT, assert_same_output

# A word of the error, and the edit that it asks for.
EDITS = [
    ("'**'", "(i > 0) ^ (i > 1)", "(i > 0) ** (i > 1)"),
    ("'merge'", "x * x)\n", "x * x)\nmerge = sqrt(acc * acc + x * x)\n"),
    ("steps = 1", "[stencil tick]\n", "[stencil tick]\nsteps = 1\n"),
    ("decode = lenient", "[field heat]\n", "[field heat]\ndecode = lenient\n"),
    ("type = float64", "[field packed]\n", "[field packed]\ntype = float64\n"),
    ("'!= 0'", "where = mask", "where = mask != 0"),
    (None, "[stencil tick]\n", "[stencil tick]\nboundary = nearest\nfinite = no\n"),
    (None, "top < 0", "top < 0 or step == most"),
]


def unpack(hyapp, name):
    with tarfile.open(ROOT / "tests" / "released" / f"{name}.tar.xz") as archive:
        archive.extractall(hyapp.folder)
    return (hyapp.folder / "run.ini").read_text()


def edited(config, edits):
    for _, old, new in edits:
        assert old in config
        config = config.replace(old, new, 1)
    return config


def inspect(hyapp, config, stop="stop-02", **settings):
    """What --check says."""
    run = hyapp.attempt(config, "--check", "--resume", output=f"{stop}/run.h5", settings=settings)
    return run.stdout + run.stderr


def fits(told):
    return "error:" not in told and "does not fit" not in told and "checkpoint" in told


def test_with_what_the_errors_ask_for_it_ends_as_the_release_did(hyapp):
    config = edited(unpack(hyapp, "0.3.0-doubts"), EDITS)
    for stop, ranks in (("stop-02", 1), ("stop-06", 2)):
        run = hyapp.run(config, "--resume", output=f"{stop}/run.h5", ranks=ranks)
        assert "resuming" in run.stderr
        assert_same_output(run.output, hyapp.folder / "run.h5", but=("relax:converged",))


@pytest.mark.host
@pytest.mark.parametrize("missing", [edit for edit in EDITS if edit[0]], ids=lambda edit: edit[0])
def test_without_one_of_them_it_is_refused_and_told_which(hyapp, missing):
    config = edited(unpack(hyapp, "0.3.0-doubts"), [edit for edit in EDITS if edit != missing])
    told = inspect(hyapp, config)
    assert not fits(told) and missing[0] in told


@pytest.mark.host
def test_any_other_edit_must_be_vouched_for(hyapp):
    config = edited(unpack(hyapp, "0.3.0-doubts"), EDITS)
    assert fits(inspect(hyapp, config))
    for other in ({"most": 5}, {"tick.boundary": "reflect"}, {"relax.until": "top < 1 or step == most"}):
        told = inspect(hyapp, config, **other)
        assert not fits(told)
    tag = re.search(r"'stopped_run = (\w+)'", told)[1]
    assert fits(inspect(hyapp, config, **other, **{"run.stopped_run": tag}))
    assert not fits(inspect(hyapp, config, **other, **{"run.stopped_run": "0" * 8}))


@pytest.mark.host
@pytest.mark.parametrize(
    ("lines", "word"),
    [
        ("[stencil new]\nboundary = nearest\ndo = u = at(u, i)[1]", "shifted at()"),
        ("[field v]\nlike = u\n[stencil new]\nboundary = fixed\ndo = u, v = v, u[1]", "fixed side"),
        ("[field v]\nshape = 4, 4\n[stencil new]\nboundary = odd\ndo = v = (u + v)[1,0]", "broadcast array"),
        ("[field v]\nshape = 4, 4\n[reduce new]\naxis = 1\ndo = s = sum(v - mean(v))", "nested reduction"),
    ],
)
def test_a_formula_whose_values_have_changed_is_named(hyapp, lines, word):
    told = inspect(hyapp, edited(unpack(hyapp, "0.3.0-doubts"), EDITS) + lines + "\n")
    assert not fits(told) and word in told


@pytest.mark.host
@pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])
def test_earlier_formats_take_the_same_additions(hyapp, release):
    config = unpack(hyapp, release)
    config = re.sub(r"(?m)^\[stencil .*\n", r"\g<0>finite = no\n", config)
    config = re.sub(r"(?m)^file .*\n", r"\g<0>decode = lenient\n", config)
    config = re.sub(r"(?m)^until .*", r"\g<0> or step == 99", config)
    assert fits(inspect(hyapp, config, "stop-05"))
    assert not fits(inspect(hyapp, config, "stop-05", **{"run.seed": 12345}))
