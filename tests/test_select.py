"""`select`, against NumPy's masks and cftime."""

import numpy as np
import pytest
from archives import add_bounds, dimensions_of, random_slice, saved, times, write_variable
from harness import assert_same_bits, slow_except

pytestmark = pytest.mark.host

AXES = {
    "time": times(np.arange(40) * 18, "hours since 1999-12-20"),
    "level": np.int32([1000, 850, 500, 200]),
    "member": None,
    "lat": np.float32([60.1, 30.2, 0, -30.2, -60.1]),
    "lon": (np.arange(6) * 60.0, {"units": "degrees_east"}),
}
VALUES = np.random.default_rng(1).random((40, 4, 1, 5, 6), np.float32)
DATES = np.datetime64("1999-12-20T00") + AXES["time"][0]


def between(first, end):
    return (np.datetime64(first) <= DATES) & (np.datetime64(end) > DATES)


def test_ranges_values_and_dates(hyapp):
    write_variable(hyapp.folder / "in.nc", VALUES, AXES)
    at_500 = VALUES[:, 2]
    cases = {
        "select.lat = -30.2 to 30.2": at_500[..., 1:4, :],
        "select.lat = w TO -inf": at_500[..., 1:, :],
        "select.lat = 0 to 0": at_500[..., 2:3, :],
        "select.lat = -90": at_500[..., 4, :],
        "select.lat = w - 20\nselect.lon = 100 to 350\nslice = ::-3, 0, ::-2": at_500[::-3, 0, 2, :1:-2],
        "select.time = 1999 to 1999": at_500[between("1999", "2000")],
        "select.time = year - 1 to 2000-01-04": at_500[between("1991", "2000-01-05")],
        "select.time = '1999-12-20T18' to 1999-12-23 00:00:00": at_500[1:5],
        "select.time = 2000-01 to 19991230": at_500[between("1999-12-30", "2000-02")],
        "select.time = -inf to 1999-12-23": at_500[:6],
        "select.time = 2000 to inf": at_500[16:],
        "select.time = 1999-12-21T02:00": at_500[1],
        "select.time = 1999-12-22": at_500[3],
        "select.time = 1999-12-19T06:00Z": at_500[0],
    }
    config = [saved(f"a{n}", "in.nc", "select.level = 600", keys) for n, keys in enumerate(cases)]
    run = hyapp.run(["[params]\nw = 31\nyear = 2000\n", *config], ranks=2)
    assert not run.warnings
    for n, (keys, expected) in enumerate(cases.items()):
        assert_same_bits(run[f"a{n}"], expected, keys)
    assert dimensions_of(run, "a4")[1][1] == [300, 180]
    assert [run[name] for name in run.attributes("a3")["coordinates"].split()] == [AXES["lat"][4], 500]


RINGS = {
    "east": np.arange(0, 360, 30.0),
    "centred": np.float32(np.arange(-180, 180, 30) + 0.1),
    "falling": np.arange(330, -1, -30, np.int16),
    "closed": np.arange(0, 361, 30.0),
    "rolled": np.roll(np.arange(0, 360, 30.0), 4),
}


@pytest.mark.parametrize("ranks", slow_except([3], [1, 2, 3, 4]))
def test_longitudes_wrap_eastward(hyapp, ranks):
    rng, config, expected = np.random.default_rng(ranks), [], []
    for name, lon in RINGS.items():
        values = rng.random((4, len(lon), 2))
        for n in range(2):
            path, axes = hyapp.folder / f"{name}{n}.nc", {"time": times([2 * n, 2 * n + 1])}
            axes |= {"lon": (lon, {"units": "degrees_east"}), "z": None}
            write_variable(path, values[2 * n : 2 * n + 2], axes, compression="gzip")
            add_bounds(path, "lon", np.c_[lon - 15.0, lon + 15.0])
        for west, east in ((-70, 70), (170, -110), (-180, 180), (-100, -20), (320, 40), (20, 100)):
            turned = west + (np.float64(lon[:12]) - west) % 360
            kept = [n for n in np.argsort(turned) if turned[n] <= (east if east > west else east + 360)]
            kept = kept[:: -1 if name == "falling" else 1]
            file, rows = [(f"{name}0.nc", 2), (f"{name}?.nc", 4)][rng.integers(2)]
            text, index = random_slice(rng, (rows, len(kept), 2)) if rng.integers(2) else ("", ())
            kind, key = rng.choice(["field", "stream"]), f"select.lon = {west} to {east}"
            config.append(saved(f"a{len(config)}", file, key, text, kind=kind))
            expected.append((values[:rows, kept][index], None if index else turned[kept]))
    run = hyapp.run([*config, saved("near", "east0.nc", "select.lon = -10")], ranks=ranks)
    for n, (values, longitudes) in enumerate(expected):
        assert_same_bits(run[f"a{n}"], values, config[n])
        if longitudes is not None:
            name, saved_longitudes = dimensions_of(run, f"a{n}")[1]
            np.testing.assert_allclose(saved_longitudes, longitudes, 1e-6)
            np.testing.assert_allclose(run[run.attributes(name)["bounds"]].mean(1), longitudes, atol=1e-4)
    assert run[run.attributes("near")["coordinates"]] == 0


def test_ordinary_selections_are_not_refused(hyapp):
    starts = np.cumsum([0, *[31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31] * 2])
    stamps = {
        "start": starts[:-1],
        "middle": (starts[:-1] + starts[1:]) / 2,
        "end": starts[1:],
        "point": starts[1:],
    }
    for name, days in stamps.items():
        path, methods = hyapp.folder / f"{name}.nc", "time: point" if name == "point" else "time: mean"
        write_variable(
            path, np.arange(24), {"time": times(days, calendar="noleap")}, "v", {"cell_methods": methods}
        )
        if name in ("end", "point"):
            add_bounds(path, "time", np.c_[starts[:-1], starts[1:]])
    write_variable(
        hyapp.folder / "model.nc", np.arange(720), {"time": times(np.arange(720), calendar="360_day")}
    )
    write_variable(hyapp.folder / "depth.nc", np.arange(4), {"z": [5.0, 15, 40, 100]})
    write_variable(hyapp.folder / "region.nc", np.arange(3), {"lon": [170.0, 180, 190]})
    cases = {
        **{(name, "time = 2000-01-01 to 2001-12-31"): range(24) for name in ("start", "middle", "end")},
        **{(name, "time = 2001-01"): [12] for name in ("start", "middle", "end")},
        ("end", "time = 2000-02-01"): [1],
        ("end", "time = 2000 to 2000-02-29"): [0, 1],
        ("point", "time = 2001-01"): [11],
        ("model", "time = 2000-01-31 to 2000-12-31"): range(30, 360),
        ("model", "time = 2001-12-01 to 2002-01-01"): range(690, 720),
        ("depth", "z = 0"): [0],
        ("depth", "z = 0 to 5000"): range(4),
        ("depth", "z = 0 to 10"): [0],
        ("region", "lon = -180 to 180"): range(3),
        ("region", "lon = 175 to -100"): [1, 2],
    }
    config = [
        saved(f"a{n}", f"{name}.nc", f"select.{key}", "slice = None") for n, (name, key) in enumerate(cases)
    ]
    run = hyapp.run(config)
    assert {case: run[f"a{n}"].ravel().tolist() for n, case in enumerate(cases)} == {
        case: list(kept) for case, kept in cases.items()
    }


def test_dates_in_every_calendar(hyapp):
    cftime = pytest.importorskip("cftime", reason="cftime is the oracle")
    calendars = ("standard", "proleptic_gregorian", "julian", "noleap", "all_leap", "360_day")
    days, units = np.arange(0, 40000, 0.5), "days since 1500-1-1 00:00:0.0"
    for name in calendars:
        write_variable(hyapp.folder / f"{name}.nc", days, {"time": times(days, units, name)})
    run = hyapp.run([saved(f"v_{name}", f"{name}.nc", "select.time = 1581 to 1600-02") for name in calendars])
    for name in calendars:
        bounds = [cftime.datetime(*date, calendar=name) for date in ((1581, 1, 1), (1600, 3, 1))]
        assert_same_bits(run[f"v_{name}"], np.arange(*cftime.date2num(bounds, units, name), 0.5), name)


MISTAKES = {
    "select.lta = 0": ["no dimension 'lta'", "time, level, member, lat, lon", "'lat'"],
    "select.lat = 91": ["nothing near", "60.1 to -60.1"],
    "select.time = 1961 to 1990": ["nothing in that range", "1999-12-20 to 2000-01-18T06:00"],
    "select.time = 2000-01": ["24 times", "DATE to DATE", "2000-01-01T00:00"],
    "select.time = 1961 to 2000": ["only a part", "1999-12-20", "-inf"],
    "select.time = 2000 to 2000-02": ["only a part", "2000-01-18"],
    "select.years = 1999 to 2030": ["only a part"],
    "select.time = 1999-12-19": ["at that date", "1999-12-20"],
    "select.time = 15-06-2001": ["is none"],
    "select.plev = 500": ["nothing near", "1000 Pa"],
    "select.plev = 925": ["nothing near"],
    "select.plev = 300 to 1000": ["only its last value"],
    "select.east = 30 to 10": ["eastward"],
    "select.time = 1999-02-29": ["'1999-02-29' is none", "standard"],
    "select.lat = 1990-06": ["no dates"],
    "select.member = 0": ["no numbers"],
    "select.lat = -30:30": ["'-30 to 30'"],
    "select.lat = 0 to": ["'-30 to 30'"],
    "select = 0": ["name the dimension"],
    "select.x = 0 to 2": ["out of order"],
}


@pytest.mark.parametrize("key", slow_except(list(MISTAKES)[:6], MISTAKES))
def test_mistakes(hyapp, key):
    others = {
        "x": np.arange(40) % 9,
        "years": times(np.arange(40), "years since 2000-01-01"),
        "plev": (np.geomspace(1e5, 1e3, 40), {"units": "Pa"}),
        "east": (np.arange(40), {"units": "degrees_E"}),
    }
    axes = {name: axis for name, axis in others.items() if f".{name} " in key}
    write_variable(hyapp.folder / "in.nc", VALUES, axes or AXES)
    hyapp.attempt(saved("v", "in.nc", key)).assert_error(*MISTAKES[key], line=5)
