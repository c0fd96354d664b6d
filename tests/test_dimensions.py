"""[dimension], shapes made of dimensions, position() and periods, against NumPy, xarray, cftime and CDO."""

import runpy
import shutil
import sys

import numpy as np
import pytest
from archives import dimensions_of, times, write_variable
from harness import ROOT, assert_same_bits, slow_except

random = np.random.default_rng(0)
LEVELS = np.array([1000.0, 925, 850, 700, 500, 300, 250, 100, 10])
LATITUDES, LONGITUDES = np.linspace(80, -80, 9), np.arange(0.0, 360, 30)
AIR = random.normal(size=(4, 9, 9, 12))
TA = "[stream ta]\nfile = in.nc\ndataset = v\n"


def write_air(hyapp):
    axes = {
        "time": times(np.arange(4.0)),
        "lev": (LEVELS, {"units": "hPa"}),
        "lat": (LATITUDES, {"units": "degrees_north"}),
        "lon": (LONGITUDES, {"units": "degrees_east"}),
    }
    write_variable(hyapp.folder / "in.nc", AIR, axes)


def need_xarray():
    pytest.importorskip("netCDF4", reason="xarray needs netCDF4 to open the files")
    pytest.importorskip("cftime", reason="xarray needs cftime for the calendars of models")
    return pytest.importorskip("xarray")


def cdo(hyapp, *arguments):
    if not shutil.which("cdo"):
        pytest.skip("needs cdo")
    told = hyapp.call_other("cdo", "-s", *arguments)
    assert told.returncode == 0, told.stderr
    return told.stdout


REGRID = f"""{TA}
[dimension plev]
values = 1013, 850, 600, 20
units = hPa
attr.long_name = pressure
[dimension y]
values = -75 to 75 by 25
units = degrees_north
[dimension x]
values = -180 to 170 by 17.5
units = degrees_east
[stream out]
shape = ta.time, plev, y, x
[map regrid]
do = out = interp(ta, i, position(ta, lev, coord(out, plev)), position(ta, lat, coord(out, y)),
                  position(ta, lon, coord(out, x)))
"""


@pytest.mark.parametrize("ranks", slow_except([1], [1, 3]))
def test_regridding_agrees_with_scipy(hyapp, ranks):
    interpolate = pytest.importorskip("scipy.interpolate")
    write_air(hyapp)
    run = hyapp.run(REGRID, ranks=ranks)
    axes = dimensions_of(run, "out")
    assert [name for name, _ in axes] == ["time", "plev", "y", "x"]
    assert axes[3][1] == np.arange(-180, 171, 17.5).tolist()
    assert run.attributes("plev")["units"] == "hPa" and run.attributes("plev")["long_name"] == "pressure"
    round_the_globe = np.concatenate([AIR, AIR[..., :1]], -1)
    grid = (np.arange(4), LEVELS, LATITUDES, [*LONGITUDES, 360])
    wanted = np.stack(np.meshgrid(*[values for _, values in axes], indexing="ij"), -1)
    wanted[..., 3] %= 360
    expected = interpolate.interpn(grid, round_the_globe, wanted, bounds_error=False)
    assert np.isnan(expected[:, 0]).all()
    np.testing.assert_allclose(run["out"], expected, atol=1e-14)


@pytest.mark.slow
def test_regridding_agrees_with_cdo(hyapp):
    write_air(hyapp)
    run = hyapp.run(REGRID.replace("1013, ", ""))
    (hyapp.folder / "grid").write_text(cdo(hyapp, "griddes", run.output))
    ours = cdo(hyapp, "outputf,%.17g,1", run.output)
    theirs = cdo(hyapp, "--double", "outputf,%.17g,1", "-remapbil,grid", "-intlevel,850,600,20", "in.nc")
    np.testing.assert_allclose(np.array(ours.split(), float), np.array(theirs.split(), float), atol=1e-6)


def test_positions_are_the_same_on_the_host_and_in_a_kernel(hyapp):
    rulers = {
        "even": np.arange(5, 40, 0.7),
        "uneven": np.cumsum(random.random(77) ** 4) * 3,
        "falling": np.geomspace(50, 1, 20),
        "single": np.array([7.0]),
        "lon": np.arange(-170.0, 190, 20),
        "longitude": np.array([340.0, 350, 0, 10, 20]),
    }
    sought = np.concatenate([np.arange(-400, 400, 2.5), *rulers.values()])
    config = f"[dimension x]\nvalues = {', '.join(map(str, sought))}\n"
    config += "[field data]\nshape = x\ninit = coord(data, x)\n"
    for name, marks in rulers.items():
        config += (
            f"[dimension {name}]\nvalues = {', '.join(map(str, marks))}\n[field {name}]\nshape = {name}\n"
        )
    config += "[field found]\nshape = x\ncomponents = 6, 2\n[loop find]\ndo = found = {"
    config += (
        ", ".join(f"{{position({n}, {n}, data), position({n}, {n}, coord(data, x))}}" for n in rulers) + "}"
    )
    found = hyapp.run(config)["found"]
    assert_same_bits(found[:, 0], found[:, 1])
    for positions, (name, marks) in zip(found[:, 0], rulers.items(), strict=True):
        x, indices = sought, np.arange(len(marks) + (name == "lon"))
        if name.startswith("lon"):
            marks = np.unwrap([*marks, marks[0]], period=360)[indices]
            x = (x - marks[0]) % 360 + marks[0]
        order = np.argsort(marks)
        expected = np.interp(x, marks[order], indices[order], np.nan, np.nan)
        np.testing.assert_allclose(positions, expected, atol=1e-11, err_msg=name)


def test_times_are_found_in_their_own_units(hyapp):
    write_variable(hyapp.folder / "in.nc", np.array([0.0, 10, 30]), {"time": times([0.0, 1, 2])})
    run = hyapp.run(
        "[field v]\nfile = in.nc\n[dimension t]\nvalues = -12 to 36 by 12\nunits = hours since 2000-01-02\n"
        "[field w, d]\nshape = t\n[loop find]\ndo = w, d = interp(v, position(v, time, coord(w, t))), day(w)"
    )
    assert_same_bits(run["w"], np.array([5, 10, 20, 30, np.nan]))
    assert run["d"].tolist() == [1, 2, 2, 3, 3]


def test_dates_stand_for_times(hyapp):
    clock = "units = hours since 2001-01-01\nattr.calendar = 360_day\n"
    run = hyapp.run(
        f"[dimension time]\nvalues = 2001-02 to 2001-03-01 by 24\n{clock}"
        f"[dimension some]\nvalues = 2001-02-30T06:00, 7, 2002-01\n{clock}"
        "[field a]\nshape = time, some\nsave = yes\ninit = position(a, time, 2001-02-30)"
    )
    assert dimensions_of(run, "a") == [("time", list(range(720, 1441, 24))), ("some", [1422, 7, 8640])]
    assert run["a"][0, 0] == 29


def write_days(hyapp, calendar, units="hours since 1999-11-17 06:00"):
    stamps = np.delete(np.arange(0.0, 900 * 24, 18), range(100, 160))
    values = random.integers(0, 99, (len(stamps), 2, 3)).astype(np.float32)
    axes = {
        "time": times(stamps, units, calendar),
        "lat": ([0.0, 1], {"units": "degrees_north"}),
        "lon": ([0.0, 1, 2], {"units": "degrees_east"}),
    }
    write_variable(hyapp.folder / "in.nc", values, axes)


CALENDARS = ["standard", "proleptic_gregorian", "julian", "noleap", "all_leap", "360_day"]
PERIODS = {"days": "D", "months": "MS", "seasons": "QS-DEC", "years": "YS"}


@pytest.mark.parametrize("calendar", slow_except(["360_day"], CALENDARS))
def test_periods_agree_with_xarray(hyapp, calendar):
    xarray = need_xarray()
    write_days(hyapp, calendar)
    config = TA + "".join(f"[reduce by_{p}]\nby = {p}(ta)\ndo = {p} = mean(ta)\n" for p in PERIODS)
    config += "[reduce cycle]\nby = month(months)\ndo = climate = mean(months)\n"
    config += "[reduce quarters]\nby = season(ta)\ndo = quarter = mean(ta)\n"
    run = hyapp.run(config)
    with (
        xarray.open_dataset(run.output, use_cftime=True) as ours,
        xarray.open_dataset(hyapp.folder / "in.nc", use_cftime=True) as theirs,
    ):
        v = theirs.v.astype(float)
        for name, frequency in PERIODS.items():
            expected, time = v.resample(time=frequency).mean(), ours[ours[name].dims[0]]
            ends = dict(zip(expected.time.values, expected.time.values[1:], strict=False))
            expected = expected.dropna("time")
            assert_same_bits(ours[name].values, expected.values, name)
            assert time.values.tolist() == expected.time.values.tolist()
            assert ours[time.bounds].values[:-1].tolist() == [
                [start, ends[start]] for start in time.values[:-1]
            ]
        np.testing.assert_allclose(ours.climate, v.resample(time="MS").mean().groupby("time.month").mean())
        assert ours.quarter.season.values.tolist() == [1, 2, 3, 4]
        assert_same_bits(
            ours.quarter.values,
            v.groupby("time.season").mean().sel(season=["DJF", "MAM", "JJA", "SON"]).values,
        )


@pytest.mark.parametrize(
    "way", slow_except([("stream", 1)], [("stream", 1), ("stream", 3), ("field", 1)]), ids=str
)
def test_periods_agree_with_numpy(hyapp, way):
    """The tallies of these months take several windows."""
    kind, ranks = way
    days = np.arange("2003-11-20", "2004-07-10", dtype="M8[D]")
    values = random.integers(0, 99, (len(days), 3, 13001)).astype(np.float32)
    axes = {"time": times(days.astype(float), "days since 1970-01-01"), "y": None, "x": None}
    write_variable(hyapp.folder / "in.nc", values, axes)
    config = TA.replace("stream", kind) + "[reduce r]\nby = months(ta)\ndo = m = mean(ta)\n"
    run = hyapp.run(config + "[reduce s]\nby = years(m)\ndo = y = max(m)", ranks=ranks)
    months, firsts, lengths = np.unique(days.astype("M8[M]"), return_index=True, return_counts=True)
    expected = np.add.reduceat(values, firsts, dtype=float) / lengths[:, None, None]
    assert_same_bits(run["m"], expected)
    assert_same_bits(run["y"], np.maximum.reduceat(expected, [0, 2]))
    assert dimensions_of(run, "m")[0][1] == months.astype("M8[D]").astype(float).tolist()


@pytest.mark.slow
@pytest.mark.parametrize(("calendar", "ranks"), [("standard", 3), ("noleap", 1)])
def test_monthly_means_are_an_input_of_cdo_and_of_the_next_run(hyapp, calendar, ranks):
    write_days(hyapp, calendar)
    monthly = hyapp.run(
        TA + "[reduce r]\nby = months(ta)\ndo = m = mean(ta)", ranks=ranks, output="monthly.nc"
    )
    assert cdo(hyapp, "showdate", monthly.output).split()[:3] == ["1999-11-01", "1999-12-01", "2000-01-01"]
    ours = hyapp.run("[stream m]\nfile = monthly.nc\n[reduce r]\nby = years(m)\ndo = y = mean(m)")
    for source in (["monthly.nc"], ["-monmean", "in.nc"]):
        theirs = cdo(hyapp, "--double", "outputf,%.17g,1", "-yearmean", *source)
        np.testing.assert_allclose(ours["y"].ravel(), np.array(theirs.split(), float), rtol=1e-6)


def test_a_shape_waits_for_the_dimensions_of_a_result(hyapp):
    config = """
[dimension time]
values = 0 to 59
units = days since 2001-01-01
[dimension member]
length = 2
[field a]
shape = time, member
init = i + j
[field b]
shape = m.time, 3, a.member
[reduce r]
by = months(a)
do = m = max(a)
[loop l]
do = b = at(m, i, k) + month(b)
"""
    run = hyapp.run(config)
    assert run["b"][:, 0].tolist() == [[31, 32], [60, 61], [62, 63]]
    assert [name for name, _ in dimensions_of(run, "b")] == ["time", "dim_1", "member"]
    assert run["time_bnds"].tolist() == [[0, 31], [31, 59], [59, 90]]


def test_transforms_take_the_names_of_dimensions(hyapp):
    config = """
[dimension y]
length = 4
[dimension x]
values = 0 to 5
[field u]
shape = y, x
init = rand()
save = yes
[field s]
save = yes
like = rfftn(u, axes={x, y})
init = rfftn(u, axes={x, y}) * freq(s, y) + freq(s, freq_x)
[field v]
like = u
save = yes
init = irfftn(s, axes={x, 0}) + idct(dct(u, axis=y) * freq(dct(u, axis=y), axis=y), axis=freq_y)
"""
    fft = pytest.importorskip("scipy.fft")
    run = hyapp.run(config)
    s = fft.rfftn(run["u"], axes=(1, 0)) * np.arange(3)[:, None] + fft.fftfreq(6, 1 / 6)
    np.testing.assert_allclose(run["s"], s, atol=1e-13)
    v = fft.irfftn(s, (6, 4), (1, 0)) + fft.idct(fft.dct(run["u"], axis=0) * np.arange(4)[:, None], axis=0)
    np.testing.assert_allclose(run["v"], v, atol=1e-13)


def test_functions_take_the_names_of_dimensions(hyapp):
    """Also where a field, an index or an argument has the same name."""
    config = """
[functions]
along(w, x)    = dct(w, axis=x) * freq(dct(w, axis=x), x)
twice(w, k, a) = along(w, k) + along(w, a)
both(w, axes)  = dctn(w, axes=axes)
times(w, x)    = w * coord(w, x) + position(w, x, 3)
[dimension k]
values = 1, 2, 4
[dimension y]
values = 0 to 6 by 2
[dimension x]
length = 5
[field x]
shape = x
[field u]
shape = k, y, x
init = rand()
save = yes
[field a, b, c, d]
like = u
[loop l]
do =
    a = twice(u, y, x) + along(u, k) + along(u, 1)
    b = both(u, {y, 0})
    c = times(u, y)
    s = dct(u, axis=x)
    t = 0
    for m = 2 to 2
        for n = 1 to 2
            t += freq(s, m)
        end
    end
    d = t
"""
    fft = pytest.importorskip("scipy.fft")
    run = hyapp.run(config)
    u, indices = run["u"], np.indices((3, 4, 5))
    a = sum(fft.dct(u, axis=axis) * indices[axis] for axis in (1, 2, 0, 1))
    np.testing.assert_allclose(run["a"], a, atol=1e-12)
    np.testing.assert_allclose(run["b"], fft.dctn(u, axes=(1, 0)), atol=1e-12)
    np.testing.assert_allclose(run["c"], u * 2 * indices[1] + 1.5)
    np.testing.assert_array_equal(run["d"], 2 * indices[2])


def test_an_init_knows_the_dimensions_of_a_stream_that_changes(hyapp):
    config = """
[dimension x]
length = 4
[stream a]
shape = 2, x
init = i + j
[stream b]
like = a
init = dct(a, axis=x)
save = yes
[map m]
do = a = 0
"""
    fft = pytest.importorskip("scipy.fft")
    np.testing.assert_allclose(hyapp.run(config)["b"], fft.dct(sum(np.indices((2, 4)))), atol=1e-13)


X = "[dimension x]\nvalues = 1, 2, 4\nunits = m\n[field a]\nshape = x\n"
Y = "[dimension y]\nvalues = 1, 2, 3\nunits = km\n[field b]\nshape = y\n"
T = "[dimension t]\nvalues = 1, 2\nunits = days since 2001-01-01\n[field a]\nshape = t\n"
REFUSED = {
    "[dimension x]\n": "either 'values' or a 'length'",
    "[dimension x]\nvalues = 0 to 5 by -1": "must lead from 0 to 5",
    "[dimension x]\nvalues = 2001-01-01, 2001-02-01": "looks like a date",
    "[dimension x]\nvalues = 2001-02-30\nunits = days since 2001-01-01": "no date of the calendar",
    T + "init = position(a, t, 2001-01-02 + i)": "stands by itself",
    "[dimension x]\nvalues = 1, nan": "finite",
    "[dimension x]\nlength = 3\nunits = m": "only a 'length'",
    "[dimension x]\nvalues = 1\nunits = days since never": "units",
    "[params]\nx = 1\n[dimension x]\nlength = 3": "a parameter already",
    X + "[field b]\nshape = a.y": "has no dimension 'y'",
    X + "[field b]\nshape = c.x": "'c'",
    "[field b]\nshape = b.x": "circle",
    X.replace("4", "0") + "init = position(a, x, 1)": "only rise or only fall",
    X + "init = position(a, 1, 1)": "one of its dimensions",
    X + Y + "init = position(a, x, coord(b, y))": "'km'",
    X + Y + "[loop l]\ndo = b = a": "different coordinates",
    X + "[reduce r]\nby = months(a)\ndo = m = sum(a)": "time coordinate",
    X + "[scan s]\naxis = y\ndo = a = a[-1]": "neither a parameter nor a dimension",
    X + "[loop l]\ndo = a = dct(a, axis=y)": "there are x",
    X + "[functions]\nf(u, d) = dct(u, axis=d)\n[loop l]\ndo = a = f(a, y)": "'y' is not declared",
    X + "[functions]\nf(u, d) = u * d\n[loop l]\ndo = a = f(a, x)": "'x' is not declared",
    X + "[field b]\nshape = x, x\n[scan s]\naxis = x\ndo = b += 1": "both axis 0 and axis 1",
}


@pytest.mark.host
@pytest.mark.parametrize(("config", "words"), REFUSED.items(), ids=REFUSED.values())
def test_refused(hyapp, config, words):
    hyapp.attempt(config, "--check").assert_error(words)


@pytest.mark.slow
def test_plot_shows_dates_and_centres_anomalies(hyapp, monkeypatch):
    figures = pytest.importorskip("matplotlib.figure", reason="tools/plot needs Matplotlib")
    write_air(hyapp)
    config = (
        TA + "save = yes\n[reduce r]\naxis = lev, lat, lon\ndo = series, turned = mean(ta), 2j * max(ta)\n"
    )
    run = hyapp.run(config + "[field whole]\nshape = 3\ntype = int8\ninit = i\nsave = yes")
    drawn = {}
    monkeypatch.setattr(
        figures.Figure, "savefig", lambda figure, path: drawn.update({path.stem: figure.axes[0]})
    )
    monkeypatch.setattr(sys, "argv", ["plot", str(run.output), "-d", str(hyapp.folder)])
    runpy.run_path(str(ROOT / "tools" / "plot"), run_name="__main__")
    assert drawn["ta"].get_title() == "ta at [2000-01-03, lev = 500 hPa, :, :]"
    assert sum(drawn["ta"].images[0].get_clim()) == 0
    assert drawn["series"].get_xticklabels()[1].get_text() == "2000-01-02"
    assert drawn["turned"].lines[0].get_ydata().tolist() == (2 * AIR.max((1, 2, 3))).tolist()
    assert drawn["whole"].lines[0].get_ydata().tolist() == [0, 1, 2]


def test_nino34_agrees_with_xarray(hyapp, data):
    xarray = need_xarray()
    run = hyapp.example("nino34", {"sst.file": data / "ostia_monthly.nc"})
    with xarray.open_dataset(run.output) as ours, xarray.open_dataset(data / "ostia_monthly.nc") as theirs:
        box = theirs.surface_temperature.sel(latitude=slice(-5, 5), longitude=slice(190, 240)).astype(float)
        anomaly = box.groupby("time.month") - box.groupby("time.month").mean()
        expected = anomaly.weighted(np.cos(np.deg2rad(box.latitude))).mean(["latitude", "longitude"])
        xarray.testing.assert_allclose(
            ours.nino34.reset_coords(drop=True), expected.reset_coords(drop=True), atol=1e-7
        )
        assert ours.nino34.sel(time="2009-12") > 1 and ours.nino34.sel(time="2008-01") < -1
