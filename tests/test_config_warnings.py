"""A config that is valid but may not mean what it says gets one warning, at its line."""

import numpy as np
import pytest
from harness import RAMP

pytestmark = pytest.mark.host

REPEAT = "[repeat again]\nstages = work\n"
LATE = "[field late]\nlike = u\n{}init = u * u\n"
WORK = "[loop work]\ndo = u += 1\n"

# What follows RAMP, with "@" on the line in doubt, and a word of the warning; or no "@", and no warning.
CASES = {
    "a key after a header": ("@[stencil work]; steps = 3\ndo = u += 1", "comment"),
    "a key with a colon after a header": ("@[stencil work] ; Steps: 3\ndo = u += 1", "comment"),
    "a remark after a header": ("[stencil work] ; note: once\ndo = u += 1", None),
    "a formula after a header": ("[stencil work] ; dt = 0.1 is stable\ndo = u += 1", None),
    "a parameter after a header": ("@[params] ; a = 1", "comment"),
    "two parameters with colons": ("[params]\n@a: 1 ; b: 2", "comment"),
    "a remark after a parameter": ("[params]\na = 1 ; note: small", None),
    "a slice like a list": ("[field a]\nfile = in.h5\n@slice = [0, 2]", "list of rows"),
    "a slice in brackets": ("[field a]\nfile = in.h5\nslice = [0, :]", None),
    "init below a repeat": (REPEAT + LATE.format("@") + WORK, "initial values"),
    "init above a repeat": (LATE.format("") + REPEAT + WORK, None),
    "a forgotten merge": ("@[reducer q]\nstart = 0\nupdate = acc + x*x", "13 in one part, but 85 in two"),
    "a start that counts": ("@[reducer q]\nstart = 1\nupdate = acc + x", "'start'"),
    "a merge of its own": ("[reducer q]\nstart = 0\nupdate = acc + log(x)\nmerge = acc + x", None),
    "an update that merges": ("[reducer q]\nstart = -inf\nupdate = log(exp(acc) + exp(x))", None),
}


@pytest.mark.parametrize("case", CASES)
def test_warning(hyapp, case):
    text, word = CASES[case]
    hyapp.write_arrays(a=np.zeros((3, 4, 2)))
    before, _, after = (RAMP + text + "\n").partition("@")
    run = hyapp.run((before + after).encode(), "--check")
    line = before.count("\n") + 1
    assert len(run.warnings) == bool(word), run.stderr
    assert not word or (word in run.warnings[0] and f".ini:{line}: " in run.warnings[0])
