"""A config that may not mean what it says is refused, at its line. A harmless one is taken in silence."""

import h5py
import numpy as np
import pytest
from harness import RAMP

pytestmark = pytest.mark.host

REPEAT = "[repeat again]\nstages = work\n"
LATE = "[field late]\nlike = u\n{}init = u * u\n"
WORK = "[loop work]\ndo = u += 1\n"

FIXED = "[stencil work]\nboundary = fixed\n"
REDUCER = "[reducer q]\nstart = 0\n"
INPUT = "[field a]\nfile = in.h5\n"

# What follows RAMP, with "@" on the line in doubt, and a word of the error; or no "@", and no error.
CASES = {
    "a key after a header": ("@[stencil work]; steps = 3\ndo = u += 1", "comment"),
    "a key with a colon after a header": ("@[stencil work] ; Steps: 3\ndo = u += 1", "comment"),
    "a remark after a header": ("[stencil work] ; note: once\ndo = u += 1", None),
    "a formula after a header": ("[stencil work] ; dt = 0.1 is stable\ndo = u += 1", None),
    "a parameter after a header": ("@[params] ; a = 1", "comment"),
    "two parameters with colons": ("[params]\n@a: 1 ; b: 2", "comment"),
    "a remark after a parameter": ("[params]\na = 1 ; note: small", None),
    "init below a repeat": (REPEAT + LATE.format("@") + WORK, "initial values"),
    "init above a repeat": (LATE.format("") + REPEAT + WORK, None),
    "a shape with a semicolon": ("[field v]\n@shape = 64; 48", "'; 48'"),
    "parameters with a semicolon": ("[params]\nn = 2\n[field v]\n@shape = n ; 2*n # cells", "2*n"),
    "modes with a semicolon": ("[stencil s]\n@boundary.u = fixed;periodic\ndo = u = u[1]", "periodic"),
    "a slice with a semicolon": ("[field a]\nfile = in.h5\n@slice = 0:2; :", "commas"),
    "stages with a semicolon": (WORK + "[repeat r]\n@stages = work; work", "commas"),
    "a remark after a shape": ("[field v]\nshape = 64 ; 2 cells a metre", None),
    "an old value of a parameter": ("[params]\nn = 2 ; 4", None),
    "a key with a suffix after a value": ("[field v]\n@shape = 4 ; attr.title: x", "own line"),
    "a write after a statement": ("[loop work]\n@do = u += 1; at(u, floor(u)) += 1", "two statements"),
    "a swap after a statement": ("[loop work]\n@do = u += 1; u, _ = 1, 2", "two statements"),
    "fields with a semicolon": (WORK + REPEAT + "snapshot_every = 1\n@snapshot = u; u", "commas"),
    "results with a semicolon": (
        "[reduce r]\ndo = a, b = min(u), max(u)\n[farm f]\nstages = r\ntasks = 2\n@collect = a; b",
        "commas",
    ),
    "dimensions with a semicolon": (INPUT + "[reduce r]\n@axis = time; x\ndo = s = sum(a)", "commas"),
    "a dimension that explains an axis": (INPUT + "[reduce r]\naxis = 0 ; time\ndo = s = sum(a)", None),
    "a range with a semicolon": (INPUT + "@select.x = 0; 2", "'to'"),
    "files with a semicolon": ("[field a]\n@file = in.h5 ; in2.h5", "own line"),
    "a remark after a file": ("[field a]\nfile = in.h5 ; made from raw.h5", None),
    "a parameter named like a dimension": (
        "[params]\ntime = 1\n" + INPUT + "[reduce r]\n@axis = time\ndo = s = sum(a)",
        "+time",
    ),
    "the same with its sign": (
        "[params]\ntime = 1\n" + INPUT + "[reduce r]\naxis = +time\ndo = s = sum(a)",
        None,
    ),
    "the same for the same axis": (
        "[params]\ntime = 0\n" + INPUT + "[reduce r]\naxis = time\ndo = s = sum(a)",
        None,
    ),
    "outside with no constant side": (FIXED + "@outside = 1\ndo = u = u[1]", "'constant'"),
    "outside with no boundary": (WORK + "@outside = 1", "'constant'"),
    "outside of a field that has none": (
        "[stencil s]\nboundary = constant\nboundary.u = odd\n@outside.u = 1\ndo = u = u[1]",
        "boundary.u",
    ),
    "outside for one field's side": (FIXED + "boundary.u = odd:constant\noutside = 1\ndo = u = u[1]", None),
    "fixed sides that meet": (FIXED + "@do = u = u[-2] + u[2]", "every cell"),
    "fixed sides that leave a cell": (FIXED + "do = u = u[-2] + u[1]", None),
    "a region at a fixed side": (FIXED + "do =\n  on 0\n@    u = u[-1]\n  end", "every cell"),
    "a region that steps over the cells left": (
        FIXED + "do =\n  on ::3\n@    u = u[-1] + u[1]\n  end",
        "every cell",
    ),
    "an empty region": (FIXED + "do =\n  on 2:2\n    u = u[4]\n  end", None),
    "a write with no cell left": (FIXED + "@do = at(u, 0) += u[4]", "every cell"),
    "a monitor with no cell left": (FIXED + "do = u += 1\n@monitor = top = max(u[4])", "every cell"),
    "a shifted element with no boundary": ("[stencil s]\n@do = u = at(u, i)[1]", "'boundary'"),
    "a position far outside": ("[loop work]\n@do = u = interp(u, 4.5)", "'boundary'"),
    "positions one cell outside": ("[loop work]\ndo = u = interp(u, -1) + interp(u, 4)", None),
    "a median of groups' anomalies": ("[reduce r]\nby = i % 2\n@do = m = median(u - mean(u))", "at()"),
    "a power of comparisons": ("[loop work]\n@do = u = (u > 1) ^ (u < 3)", "'!='"),
    "a power of truths, twice": (
        "[functions]\n@f(a, b) = a ^ b\n[loop work]\ndo = u = f(u > 1, u < 3) + f(u > 0, not u)",
        "'!='",
    ),
    "a comparison as an exponent": ("[loop work]\ndo = u = u ^ (u < 3)", None),
    "a named result on a square": (
        "[field a]\nshape = 4, 4\n[reduce r]\naxis = 1\ndo =\n  y = sum(a * u)\n@  z = sum(a * y)",
        "keepdims",
    ),
    "the same down its columns": (
        "[field a]\nshape = 4, 4\n[reduce r]\naxis = 0\ndo =\n  y = sum(a * u)\n  z = sum(a * y)",
        None,
    ),
    "an index too large for float32": (
        "[field a]\nshape = 2**25\ntype = float32\n[loop s]\n@do = a = at(a, i + a)",
        "float64()",
    ),
    "a value in Latin-1": ("@units = \udcb0C", "UTF-8"),
    "a value beyond Unicode": ("@units = \udcf4\udc90\udc80\udc80", "UTF-8"),
    "a key in Latin-1": ("@attr.\udce9t\udce9 = 1", "UTF-8"),
    "a forgotten merge": (REDUCER + "@update = acc + x*x", "'merge'"),
    "no merge, where the trial would pass": (REDUCER + "@update = acc + (x > 100 ? 1 : x)", "'merge'"),
    "a wrong merge": (
        "@" + REDUCER + "update = acc + x*x\nmerge = acc + x*x",
        "13 in one part, but 85 in two",
    ),
    "a start that counts": ("@[reducer q]\nstart = 1\nupdate = acc + x", "'start'"),
    "a reducer that keeps the last": ("@" + REDUCER + "update = x\nmerge = x", "another order"),
    "a merge of its own": (REDUCER + "update = acc + log(x)\nmerge = acc + x", None),
    "a plain product": ("[reducer q]\nstart = 1\nupdate = x * acc", None),
    "a plain maximum": (REDUCER + "update = maximum(x, acc)", None),
    "a merge that rounds": (REDUCER + "update = hypot(acc, x)\nmerge = hypot(acc, x)", None),
}


@pytest.mark.parametrize("case", CASES)
def test_doubt(hyapp, case):
    text, word = CASES[case]
    with h5py.File(hyapp.folder / "in.h5", "w") as file:
        file["a"] = np.zeros((3, 4))
        for axis, name in enumerate(["time", "x"]):
            file[name] = np.arange(3.0 + axis)
            file[name].make_scale(name)
            file["a"].dims[axis].attach_scale(file[name])
    before, _, after = (RAMP + text + "\n").partition("@")
    run = hyapp.attempt((before + after).encode(errors="surrogateescape"), "--check")
    if word:
        run.assert_error(word, line=before.count("\n") + 1)
    else:
        assert run.status == 0 and not run.warnings, run.stderr


def test_a_comment_in_another_encoding_is_left_out_of_the_saved_config(hyapp):
    run = hyapp.run(b"# \xe9t\xe9\n[field u] ; \xb0C\nshape = 2 # \xb5m\nsave = yes # kept\n")
    assert not run.warnings
    assert " ".join(run["hyapp/config"].decode().split()) == "[field u] shape = 2 save = yes # kept"
    hyapp.attempt(RAMP, settings={"u.units": "\udcb0C"}).assert_error("UTF-8")
