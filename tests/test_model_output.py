"""Files as WRF, NEMO, CESM and satellites write them, and what CDO, NCO and xarray make of the output."""

import os
import shutil
import time

import numpy as np
import pytest
from archives import dimensions_of, saved, times, write_variable
from harness import assert_same_bits

netCDF4 = pytest.importorskip("netCDF4")

LAT, LON = np.meshgrid([0.0, 60.0], [0.0, 10.0, 20.0], indexing="ij")
MINUTES = {"units": "minutes since 2005-01-01 00:00:00"}


def write(path, variables, form="NETCDF4"):
    """`variables` has each one's dimensions, values and attributes."""
    with netCDF4.Dataset(path, "w", format=form) as file:
        file.Conventions = "CF-1.8"
        for name, (dimensions, values, attributes) in variables.items():
            for dimension, length in zip(dimensions.split(), np.shape(values), strict=True):
                if dimension not in file.dimensions:
                    file.createDimension(dimension, length)
            file.createVariable(name, np.asarray(values).dtype, dimensions.split())[...] = values
            file[name].setncatts(attributes)


def tool(hyapp, *command):
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is the oracle")
    done = hyapp.call_other(*command)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def write_wrf(path, days, moved=0, form="NETCDF4"):
    grid = {
        "XLAT": ("Time y x", np.float32([LAT + moved] * len(days)), {"units": "degree_north"}),
        "XLONG": ("Time y x", np.float32([LON] * len(days)), {"units": "degree_east"}),
        "XTIME": ("Time", np.float32(days) * 1440, MINUTES),
    }
    values = np.float32(days)[:, None, None, None] + np.zeros((2, 2, 3), np.float32)
    write(path, {**grid, "v": ("Time z y x", values, {"coordinates": "XLONG XLAT XTIME"})}, form)


def test_an_auxiliary_time_joins_selects_and_dates(hyapp):
    for name, days, form in (
        ("jan", [0, 20], "NETCDF4"),
        ("feb", [40], "NETCDF3_CLASSIC"),
        ("mar", [60, 80], "NETCDF4"),
    ):
        write_wrf(hyapp.folder / f"wrf_{name}.nc", days, form=form)
        write_wrf(hyapp.folder / f"nest_{name}.nc", days, moved=days[0] // 60)
        centred = ("time_counter", np.float64(days) * 1440, MINUTES)
        counter = ("time_counter", np.zeros(len(days)), MINUTES)
        values = ("time_counter", np.float64(days), {"coordinates": "time_centered"})
        write(
            hyapp.folder / f"nemo_{name}.nc", {"time_counter": counter, "time_centered": centred, "v": values}
        )
    selections = ["Time = 2005-02 to inf", "XTIME = 2005-02 to 2005", "time = 2005-02-10 to 2005-03"]
    config = [
        saved("v", "wrf_*.nc", kind="stream"),
        saved("w", "nest_*.nc"),
        saved("nemo", "nemo_*.nc"),
        *(
            saved(f"x{n}", "wrf_*.nc", f"select.{key}", "slice = :, 0, 0, 0")
            for n, key in enumerate(selections)
        ),
        "[reduce r]\nby = month(nemo)\ndo = monthly = sum(nemo)\n",
    ]
    run = hyapp.run(config, ranks=2)
    assert not run.warnings
    assert run["v"][:, 0, 0, 0].tolist() == run["nemo"].tolist() == [0, 20, 40, 60, 80]
    assert [run[f"x{n}"].tolist() for n in range(3)] == [[40, 60, 80]] * 3
    assert run["monthly"].tolist() == [20, 40, 140]
    assert_same_bits(run["XLAT"], np.float32(LAT))
    assert_same_bits(
        run[run.attributes("w")["coordinates"].split()[1]], np.float32([LAT] * 3 + [LAT + 1] * 2)
    )
    write_wrf(hyapp.folder / "wrf_restart.nc", [80, 100])
    hyapp.attempt(config[0]).assert_error("overlap along 'XTIME'")
    lagged = [saved("a", "wrf_jan.nc"), saved("b", "wrf_mar.nc"), "[loop l]\ndo = a -= b\n"]
    hyapp.attempt(lagged).assert_error("2005-01-01 and at 2005-03-02")


@pytest.mark.host
def test_curved_grids_must_agree(hyapp):
    for name, moved in (("a", 0), ("b", 0), ("c", 5)):
        write_wrf(hyapp.folder / f"{name}.nc", [0, 1], moved)
    config = [saved(name, f"{name}.nc") for name in "abc"] + [saved("column", "a.nc", "slice = ..., :1")]
    hyapp.run([*config, "[loop l]\ndo = a -= b + column\n"], "--check")
    hyapp.attempt([*config, "[loop l]\ndo = a -= c\n"]).assert_error("0 N 10 E and at 5 N 10 E", "align")


def write_year(path, year, form):
    """Monthly means that are stamped at their ends, on a curved grid with its corners."""
    edges = 30.0 * np.arange(13)
    clock = {"units": f"days since {year}-01-01", "calendar": "360_day", "bounds": "time_bnds"}
    values = np.arange(1.0, 13)[:, None, None, None] + np.zeros((2, 1, 1)) + LAT / 20
    variables = {
        "time": ("time", edges[1:], clock),
        "time_bnds": ("time nb", np.c_[edges[:-1], edges[1:]], {}),
        "lev": ("lev", [850.0, 500.0], {"units": "hPa", "bounds": "lev_bnds"}),
        "lev_bnds": ("lev nb", [[1000.0, 700.0], [700.0, 300.0]], {}),
        "lat": ("y x", LAT, {"units": "degrees_north", "bounds": "lat_bnds"}),
        "lat_bnds": ("y x nv", LAT[..., None] + [-1, -1, 1, 1], {}),
        "lon": ("y x", LON, {"units": "degrees_east", "bounds": "lon_bnds"}),
        "lon_bnds": ("y x nv", LON[..., None] + [-1, 1, 1, -1], {}),
        "crs": ("", np.int32(0), {"grid_mapping_name": "latitude_longitude"}),
        "v": ("time lev y x", values, {"coordinates": "lon lat", "grid_mapping": "crs", "units": "K"}),
    }
    write(path, variables, form)


@pytest.fixture(scope="module")
def years(module_hyapp):
    for year, form in ((2000, "NETCDF3_CLASSIC"), (2001, "NETCDF4")):
        write_year(module_hyapp.folder / f"cesm_{year}.nc", year, form)
    return module_hyapp


@pytest.mark.host
def test_bounds_and_conventions_come_along(years):
    run = years.run(saved("v", "cesm_*.nc", "select.time = 2000-12 to 2001-01", "slice = :, ::-1, :, 1:"))
    assert run["v"][:, 0, 0, 0].tolist() == [12, 1]
    assert run["time_bnds"].tolist() == [[330, 360], [360, 390]]
    assert run["lev_bnds"].tolist() == [[300, 700], [700, 1000]]
    assert run["lon_bnds"][0].tolist() == [[9, 11, 11, 9], [19, 21, 21, 19]]
    assert run.attributes("/")["Conventions"] == "CF-1.8"
    tool(years, "ncks", "-O", "-v", "v", run.output, "part.nc")
    with (
        netCDF4.Dataset(years.folder / "part.nc") as part,
        netCDF4.Dataset(years.folder / "cesm_2000.nc") as whole,
    ):
        assert set(part.variables) == set(whole.variables)
    mean = ("cdo", "-s", "-w", "output", "-fldmean", "-sellevel,500")
    assert tool(years, *mean, "-seltimestep,1", run.output) == tool(
        years, *mean, "-seltimestep,12", "cesm_2000.nc"
    )


@pytest.mark.parametrize(
    "keys",
    [
        "by = month(v)",
        pytest.param("by = year(v)", marks=pytest.mark.slow),
        pytest.param("by = i // 6", marks=pytest.mark.slow),
        "axis = time\nkeepdims = yes",
        pytest.param("axis = y, x\nkeepdims = yes", marks=pytest.mark.slow),
    ],
)
def test_cdo_and_xarray_open_results_of_four_axes(years, keys):
    run = years.run(f"[field v]\nfile = cesm_*.nc\n[reduce r]\n{keys}\ndo = m = max(v)\n")
    values = tool(years, "cdo", "-s", "-w", "outputf,%g", "-selname,m", run.output)
    assert [float(value) for value in values] == run["m"].ravel().tolist()
    xarray = pytest.importorskip("xarray")
    for engine in ("netcdf4", "h5netcdf"):
        with xarray.open_dataset(run.output, engine=engine) as output:
            assert_same_bits(output["m"].values, run["m"])
            output.to_netcdf(years.folder / "again.nc")


def test_an_assigned_array_drops_the_units_of_its_file(years):
    config = [saved(name, "cesm_2000.nc", key) for name, key in (("a", ""), ("b", "units = degC"), ("c", ""))]
    run = years.run([*config, "[loop l]\ndo =\n  a -= 273.15\n  b -= 273.15\n"])
    assert [run.attributes(name).get("units") for name in "abc"] == [None, "degC", "K"]


@pytest.mark.parametrize("how", ["moved", pytest.param("rewritten", marks=pytest.mark.slow)])
def test_the_coordinates_are_those_of_the_file_that_was_read(hyapp, how):
    for name, first in (("in.nc", 0), ("new.nc", 7)):
        write_variable(hyapp.folder / name, [first, first], {"time": times([first, first + 1])})
    config = """
        [run]
        checkpoint_every = 0.05s
        [field w]
        shape = 4096
        [stencil busy]
        steps = 100000
        do    = w = sin(w + 1)
    """
    config = hyapp.write_config([saved("v", "in.nc"), config])
    process = hyapp.start(config, "--device", hyapp.device, "-o", "out.h5")
    while process.poll() is None and not (hyapp.folder / "out.h5.ckpt").exists():
        time.sleep(0.01)
    (os.replace if how == "moved" else shutil.copyfile)(hyapp.folder / "new.nc", hyapp.folder / "in.nc")
    run = hyapp.finish(process)
    run.output = hyapp.folder / "out.h5"
    assert run.status == 0 and (run["v"].tolist(), dimensions_of(run, "v")) == ([0, 0], [("time", [0, 1])])
