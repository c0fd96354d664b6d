"""Arrays that meet on axes that do not mean the same, and slices that are not meant as indices."""

import numpy as np
import pytest

netCDF4 = pytest.importorskip("netCDF4")
pytestmark = pytest.mark.host

LAT, LON = np.array([-30.1, 0.1, 30.1]), np.array([0.0, 120, 240])
TIME = (np.array([0.0, 1, 2]), "days since 2000-01-02")
GRIDS = {
    "a": {"lat": LAT, "lon": LON},
    "narrow": {"lat": np.float32(LAT), "lon": np.int16(LON)},
    "widened": {"latitude": np.float64(np.float32(LAT)), "longitude": LON - 360},
    "flipped": {"lat": LAT[::-1], "lon": LON},
    "shifted": {"lat": LAT, "lon": LON - 180},
    "turned": {"lon": LON, "lat": LAT},
    "bare": {"lat": None, "lon": None},
    "unnamed": {"dim_0": None, "phony_dim_1": None},
    "w": {"lat": LAT},
    "renamed": {"y": LAT, "x": LON},
    "square": {"y": LON, "x": LON},
    "square_turned": {"x": LON, "y": LON},
    "months": {"time": (np.array([15, 45, 75]), "days since 2000-01-01")},
    "spring": {"time": (np.array([15, 45, 75]), "days since 2000-03-01")},
    "days": {"time": TIME},
    "hours": {"time": (np.array([36, 60, 84]), "hours since 1999-12-31 12:00:00")},
    "later": {"time": (TIME[0], "days since 2001-01-02")},
}
OTHERS = {
    "upright": "file = flipped.nc\ndataset = v\nslice = ::-1",
    "column": "file = w.nc\ndataset = v\nslice = :, None",
    "top": "file = a.nc\ndataset = v\nslice = :1",
    "bottom": "file = a.nc\ndataset = v\nslice = -1:",
    "copy": "like = a",
    "lagged": "file = flipped.nc\ndataset = v\nalign = position",
    "loose": "like = a\nalign = position",
    "spare": "shape = 3, 3",
}


@pytest.fixture(scope="module")
def check(module_hyapp):
    arrays = "".join(f"[field {name}]\n{keys}\n" for name, keys in OTHERS.items())
    for name, axes in GRIDS.items():
        arrays += f"[field {name}]\nfile = {name}.nc\ndataset = v\n"
        with netCDF4.Dataset(module_hyapp.folder / f"{name}.nc", "w") as file:
            for axis, given in axes.items():
                values, units = given if isinstance(given, tuple) else (given, "degrees")
                file.createDimension(axis, 3)
                if values is not None:
                    file.createVariable(axis, values.dtype, axis)[:] = values
                    file[axis].units = units
            file.createVariable("v", "f8", tuple(axes))[:] = 1
    for name in ("a", "flipped"):
        arrays += f"[stream {name}_rows]\nfile = {name}.nc\ndataset = v\n"
    return lambda stages: module_hyapp.attempt([arrays, stages], "--check")


def summed(*formulas):
    return "[reduce r]\ndo =\n" + "".join(f"  s{n} = sum({text})\n" for n, text in enumerate(formulas))


FLIPPED = ("'a'", "'flipped'", "'lat'")
MEETINGS = {
    "reversed": (summed("a - flipped", "flipped * a"), FLIPPED),
    "shifted": (summed("a * shifted"), ("'a'", "'shifted'", "'lon'", "-180")),
    "transposed": (summed("a + turned"), ("'a'", "'turned'", "'lat'", "'lon'")),
    "broadcast": (summed("bare * w"), ("'bare'", "'w'", "'lat'", "'lon'")),
    "behind one without coordinates": (summed("bare + a + flipped"), FLIPPED),
    "epoch": (summed("days - later"), ("'days'", "'later'", "'time'", "2001")),
    "where": ("[reduce r]\nwhere = flipped > 0\ndo = s = sum(a)\n", FLIPPED),
    "like": ("[loop l]\ndo = copy = flipped\n", ("'copy'", *FLIPPED)),
    "init": ("[field f]\nshape = 3, 3\ninit = flipped\n" + summed("f * a"), FLIPPED),
    "local": ("[loop l]\ndo =\n  t = 2 * flipped\n  spare = t + a\n", FLIPPED),
    "next step": ("[stencil l]\nsteps = 2\ndo =\n  copy += spare\n  spare = flipped\n", FLIPPED),
    "map": ("[map m]\ndo = a_rows += flipped_rows\n", ("'a_rows'", "'flipped_rows'", "'lat'")),
    "axis result": ("[reduce z]\naxis = 1\ndo = m = mean(a)\n" + summed("a - m"), ("'lat'", "'lon'")),
    "other names": (summed("renamed * flipped"), ("'y'", "'lat'", "-30.1")),
    "square": (summed("square * square_turned"), ("'x'", "'y'")),
    "at": (summed("a - at(flipped, i, j)"), FLIPPED),
    "at, transposed": (summed("a - at(narrow, j, i)"), ("'lat'", "'lon'")),
    "interp": (summed("a - interp(flipped, i, j / 2)"), FLIPPED),
    "write": ("[loop l]\ndo = at(copy, i, 0 * j) += flipped\n", FLIPPED),
    "coord": (summed("coord(a, lat) * flipped"), FLIPPED),
    "by": ("[reduce z]\nby = month(spring)\ndo = m = mean(months)\n", ("'months'", "'spring'")),
    "groups": (
        "[reduce z]\nby = month(months)\ndo = m = mean(months)\n" + summed("spring - m"),
        ("'month'",),
    ),
    "results of streams": ("[reduce z]\naxis = 1\ndo = m = max(a_rows) - max(flipped_rows)\n", ("'lat'",)),
}


@pytest.mark.parametrize("case", MEETINGS)
def test_axes_that_disagree_are_refused(check, case):
    stages, words = MEETINGS[case]
    check(stages).assert_error(*words, "align = position")


def test_axes_that_agree_or_never_meet_are_not(check):
    agreeing = (
        "narrow",
        "widened",
        "upright",
        "column",
        "bare",
        "unnamed",
        "top",
        "bottom",
        "renamed",
        "lagged",
    )
    stages = [
        summed(*(f"a * {name}" for name in agreeing), "days - hours", "top - bottom", "a - mean(flipped)"),
        "[reduce indexed]\ndo = t = sum(a + at(turned, j, i) + at(flipped, 2 - i, j))\n",
        "[reduce z]\nby = month(months)\ndo = climate = mean(months)\n",
        "[loop depart]\ndo = months -= climate\n",
        "[loop unaligned]\ndo = loose = flipped\n",
        "[loop apart]\ndo =\n  a *= 2\n  flipped *= 2\n  turned *= 2\n",
        "[loop long]\ndo =\n  x = a\n  y = flipped\n  for n = 1 to 500\n    x += a\n    y += flipped\n  end\n"
        "  a = x\n  flipped = y\n",
        "[loop first]\ndo = spare = a\n[loop second]\ndo = spare = flipped\n",
        "[reduce zonal]\naxis = 1\nkeepdims = yes\ndo = m = std(a)\n",
        "[reduce meridional]\naxis = 0\ndo = n0 = var(flipped)\n",
        "[loop anomaly]\ndo = copy = a - m - n0\n",
    ]
    run = check("".join(stages))
    assert run.status == 0 and not run.warnings, run.stderr


def test_a_date_a_coordinate_or_a_list_in_a_slice(hyapp):
    hyapp.write_arrays(a=np.ones((3000, 3, 3)))
    refused = {
        "1961-10-10:2020-12-31": "date",
        "1961-01:": "date",
        ":19901231": "date",
        "-30.0:": "coordinate",
        "[10 : 30.]": "coordinate",
        "[0, 2]": "list",
        ":, [0, 2]": "list",
    }
    for text, word in refused.items():
        hyapp.attempt(f"[field a]\nfile = in.h5\nslice = {text}\n").assert_error(word, line=3)
    plain = ["1961:1990", ":2048-1", ":1e3", ":0.5 * 100", "1024-10:", "[:, 0]", "[1]", "0, 2"]
    config = [f"[field x{n}]\nfile = in.h5\ndataset = a\nslice = {text}\n" for n, text in enumerate(plain)]
    assert not hyapp.run(config, "--check").warnings
