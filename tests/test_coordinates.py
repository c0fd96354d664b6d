"""coord() and the calendar functions, against NumPy, datetime and cftime."""

import datetime

import numpy as np
import pytest
from archives import times, write_variable
from harness import assert_same_bits, slow_except

PARTS = ("year", "month", "day", "hour", "dayofyear")
LATITUDES = np.float32([60.1, 30.2, 0, -30.2, -60.1])


@pytest.mark.parametrize("ranks", slow_except([3], [1, 3]))
def test_coordinates_broadcast(hyapp, ranks):
    hours = np.arange(23) * 1013
    values = np.random.default_rng(1).random((23, 5, 4), np.float32)
    axes = {"time": times(hours, "hours since 1999-12-30 18:00"), "lat": LATITUDES, "lon": [0, 90, 180, 270]}
    write_variable(hyapp.folder / "in.nc", values, axes)
    config = """
        [params]
        month = 100
        lat = 0.1
        [functions]
        season(a) = month(a) % 12 // 3
        [stream v]
        file = in.nc
        slice = ::-1
        [stream stamped]
        like = v
        [field held]
        file = in.nc
        dataset = v
        slice = 2:, 1
        [field started]
        like = held
        init = dayofyear(held) * lat + coord(started, lon)
        save = yes
        [map stamp]
        do = stamped = v * coord(v, lat) + season(v) + month * hour(stamped)
        [reduce january]
        where = month(v) == 1
        do = cells = count(v >= 0)
    """
    run = hyapp.run(config, ranks=ranks)
    dates = [datetime.datetime(1999, 12, 30, 18) + datetime.timedelta(hours=int(n)) for n in hours]
    month, hour = (np.float32([getattr(d, part) for d in dates[::-1]])[:, None, None] for part in PARTS[1::2])
    assert_same_bits(run["stamped"], values[::-1] * LATITUDES[:, None] + month % 12 // 3 + 100 * hour)
    days = np.array([d.timetuple().tm_yday for d in dates[2:]])
    assert_same_bits(run["started"], np.float32(days[:, None] * 0.1 + axes["lon"]))
    assert run.results["cells"] == 20 * (month == 1).sum()


def read_dates(hyapp, cases):
    """One run, and one kernel, for all cases of (values, units, calendar), which are equally long."""
    config = ""
    for n, case in enumerate(cases):
        write_variable(
            hyapp.folder / "in.nc", np.zeros(len(case[0])), {f"t{n}": times(*case)}, f"a{n}", mode="a"
        )
        packed = " + ".join(
            f"{part}(a{n}) * 1e{place}" for part, place in zip(PARTS, (9, 7, 5, 3, 0), strict=True)
        )
        config += f"[field a{n}]\nfile = in.nc\n[loop read{n}]\ndo = a{n} = {packed}\n"
    run = hyapp.run(config)
    return [run[f"a{n}"].astype(np.int64).tolist() for n in range(len(cases))]


def packed(year, month, day, hour, day_of_year):
    return year * 10**9 + month * 10**7 + day * 10**5 + hour * 10**3 + day_of_year


@pytest.mark.host
def test_every_calendar_and_spelling(hyapp):
    cftime = pytest.importorskip("cftime", reason="cftime is the oracle")
    rng = np.random.default_rng(2)
    days = np.concatenate(
        [np.arange(-400, 400), rng.integers(-150000, 300000, 700) + rng.integers(0, 8, 700) / 8]
    )
    calendars = "standard gregorian proleptic_gregorian julian noleap 365_day all_leap 366_day 360_day"
    cases = [(days, "days since 1582-10-01", calendar) for calendar in calendars.split()]
    cases += [(days * 24, "hours since 1800-1-1 00:00:0.0", "standard")]
    cases += [(np.int64(days * 86400), "seconds since 1900-01-01T00:00:00Z", "proleptic_gregorian")]
    cases += [(days * 1440, "minutes since 1992-10-8 15:15:42.5 -06:00", "standard")]
    cases += [(days * 864e5, "milliseconds since 2000-01-01 03:00:00 +0530", "noleap")]
    cases += [(np.abs(days) * 24 + 17e6, "hours since 1-1-1 00:00:0.0", "standard")]
    cases += [(days // 30, "months since 2000-02-30", "360_day")]
    cases += [(days, "days since 0001-01-01", calendar) for calendar in ("proleptic_gregorian", "360_day")]
    for case, got in zip(cases, read_dates(hyapp, cases), strict=True):
        dates = cftime.num2date(*case)
        assert got == [packed(d.year, d.month, d.day, d.hour, d.dayofyr) for d in dates], case[1:]


@pytest.mark.host
def test_times_that_cftime_does_not_read(hyapp):
    cases = {
        # 2016 ended with a leap second.
        ((86400, 86401), "seconds since 2016-12-31", "utc"): [(2016, 12, 31, 23, 366), (2017, 1, 1, 0, 1)],
        ((86399, 86400), "seconds since 2016-12-31", "tai"): [(2016, 12, 31, 23, 366), (2017, 1, 1, 0, 1)],
        ((0, 36 * 10**11), "nanoseconds since 1970-01-01", None): [(1970, 1, 1, 0, 1), (1970, 1, 1, 1, 1)],
        ((0, 1), "Days Since 19991231 UTC", "NOLEAP"): [(1999, 12, 31, 0, 365), (2000, 1, 1, 0, 1)],
        ((-1, 0), "days since 1-1-1", "julian"): [(-1, 12, 31, 0, 366), (1, 1, 1, 0, 1)],
        ((0, 1), "hours since 19991231T2330", None): [(1999, 12, 31, 23, 365), (2000, 1, 1, 0, 1)],
        # These five are as CDO reads them.
        ((0.5, 13), "months since 1958-1-1", None): [(1958, 1, 16, 12, 16), (1959, 2, 1, 0, 32)],
        ((-0.5, 1.5), "months since 2000-01-01", "noleap"): [(1999, 12, 16, 12, 350), (2000, 2, 15, 0, 46)],
        ((0.5, 1.25), "years since 2000-01-01", None): [(2000, 7, 1, 0, 183), (2001, 4, 1, 0, 91)],
        ((19850131.5, 19850201.25), "day as %Y%m%d.%f", None): [(1985, 1, 31, 12, 31), (1985, 2, 1, 6, 32)],
        ((198501, 198512), "month as %Y%m.%f", None): [(1985, 1, 1, 0, 1), (1985, 12, 1, 0, 335)],
        ((0.5, 6), "months since 0000-01-01 00:00:00", None): [(0, 1, 16, 12, 16), (0, 7, 1, 0, 183)],
        ((0.041666, 0.999), "days since 2000-01-01", None): [(2000, 1, 1, 1, 1), (2000, 1, 1, 23, 1)],
        # Rounding puts the first of these just before its hour.
        ((730119 + 1 / 24, 730119 + 2 / 24), "days since 0001-01-01", "proleptic_gregorian"): [
            (2000, 1, 1, 1, 1),
            (2000, 1, 1, 2, 1),
        ],
    }
    assert read_dates(hyapp, list(cases)) == [[packed(*date) for date in dates] for dates in cases.values()]


@pytest.mark.host
def test_float32_times_round_to_their_precision(hyapp):
    minutes = 40000 * 1440 + 10 * np.arange(300)
    stored = [(minutes / 1440, "days"), (minutes / 60, "hours"), (minutes * 60, "seconds")]
    cases = [(np.float32(values), f"{unit} since 1900-01-01") for values, unit in stored]
    dates = [datetime.datetime(1900, 1, 1) + datetime.timedelta(minutes=int(n)) for n in minutes]
    expected = [packed(d.year, d.month, d.day, d.hour, d.timetuple().tm_yday) for d in dates]
    assert read_dates(hyapp, cases) == [expected] * 3


def test_coord_has_the_type_of_its_variable(hyapp):
    axes = {"time": times(1.7e9 + np.arange(2), "seconds since 1970-01-01"), "lat": LATITUDES}
    write_variable(hyapp.folder / "in.nc", np.ones((2, 5), np.float32), axes)
    config = """
        [field v]
        file = in.nc
        [reduce r]
        do =
            last  = max(coord(v, time) * v)
            cells = count(coord(v, lat) * v >= 0 and coord(v, lat) <= 30.2)
    """
    assert hyapp.run(config).results == {"last": 1.7e9 + 1, "cells": 4}


@pytest.mark.host
@pytest.mark.parametrize(
    ("formula", "time", "words"),
    [
        ("coord(v, lta)", times([0, 1]), ["no dimension 'lta'", "time, lat", "'lat'"]),
        ("coord(v, lat)", times([0, 1]), ["'lat'", "no numbers"]),
        ("coord(v)", times([0, 1]), ["coord() takes"]),
        ("month(v + 1)", times([0, 1]), ["month() takes the name of an array"]),
        ("month(plain)", times([0, 1]), ["needs a time coordinate", "'like'"]),
        ("month(v)", times([0, 1], "s"), ["needs a time coordinate"]),
        ("month(v)", times([0, 1], "days since 15-06-2001"), ["15-06-2001", "YEAR-MONTH-DAY"]),
        ("month(v)", times([0, 1], "days since 2001-06-15 12 30"), ["no date"]),
        ("month(v)", times([0, 1], "days since 200106"), ["no date"]),
        ("month(v)", times([19850131, 19850229], "day as %Y%m%d.%f"), ["index 1", "no date"]),
        ("month(v)", times(np.float32([19850131, 19850201]), "day as %Y%m%d.%f"), ["index 0", "no date"]),
        ("month(v)", times(np.int64([0, -(2**63)]), "ns since 1970-01-01"), ["index 1", "missing"]),
        ("month(v)", times([0, 1], "days since 2001-02-29"), ["2001-02-29", "no date"]),
        ("month(v)", times([0, 1], calendar="none"), ["'none'", "CF calendars"]),
        ("month(v)", times([0, np.nan]), ["index 1", "no date"]),
    ],
)
def test_mistakes(hyapp, formula, time, words):
    write_variable(hyapp.folder / "in.nc", np.zeros((2, 3)), {"time": time, "lat": None})
    config = f"[field v]\nfile = in.nc\n[field plain]\nshape = 2, 3\n[loop a]\ndo = v = {formula}\n"
    hyapp.attempt(config).assert_error(*words, line=6)
