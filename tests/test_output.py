"""The output file: its layout, and how other tools see it."""

import re
import shutil
import socket
import subprocess
from xml.etree import ElementTree

import h5py
import numpy as np
import pytest
from harness import assert_same_bits

RANKS = 3
AXES = {"time": [0.0, 6, 12, 18], "lat": [-10.0, 0, 10, 20, 30], "lon": [100.0, 110, 120]}
UNITS = {"time": "h", "lat": "degrees_north", "lon": "degrees_east"}

CONFIG = """
    [params]
    gain = 1

    [field heat]
    file  = in.h5
    units = K

    [field twin]
    like = heat

    [field part]
    file    = in.h5
    dataset = heat
    slice   = 1, 1::2
    save    = yes

    [stream frames]
    file    = in.h5
    dataset = heat

    [field plain]
    shape = 2, 7
    save  = yes

    [stencil warm]
    steps          = 1
    snapshot_every = 1
    do =
        heat += gain * rand()
        twin  = heat
    monitor = hottest = max(heat)

    [map halve]
    do = frames /= 2

    [loop add]
    do = plain += 1

    [reduce tally]
    do = total = sum(plain)

    [repeat again]
    stages = add, tally

    [probe who]
    grid  = 1, 1
    block = 1, 1, 1
"""


@pytest.fixture(scope="module")
def run(module_hyapp):
    with h5py.File(module_hyapp.folder / "in.h5", "w") as file:
        heat = file.create_dataset("heat", data=np.arange(60.0).reshape(4, 5, 3))
        for axis, (name, values) in enumerate(AXES.items()):
            file[name] = values
            file[name].attrs["units"] = UNITS[name]
            file[name].make_scale(name)
            heat.dims[axis].attach_scale(file[name])
    return module_hyapp.run(CONFIG, ranks=RANKS, settings={"gain": 2.5, "warm.steps": 3, "run.seed": 9})


def test_root_attributes(run, version):
    assert run.attributes("/")["format_version"] == 1
    assert version.startswith(f"hyapp {run.attributes('/')['hyapp_version']}\n")


def test_every_stage_has_its_seconds(run):
    assert all(
        run.attributes(stage)["seconds"] > 0 for stage in ("warm", "halve", "who", "add", "tally", "again")
    )


def test_no_work_files_are_left(run):
    assert [path.name for path in run.output.parent.glob(f"{run.output.name}*")] == [run.output.name]


def test_table_of_ranks(run, module_hyapp):
    ranks = run["hyapp/ranks"]
    assert ranks.dtype.names == ("rank", "host", "local_rank", "cpus", "device", "gpu_name", "pci_id", "uuid")
    assert ranks["rank"].tolist() == ranks["local_rank"].tolist() == list(range(RANKS))
    assert all(socket.gethostname().startswith(host.decode()) and host for host in ranks["host"])
    assert all(re.fullmatch(rb"\d+([-,]\d+)*", cpus) for cpus in ranks["cpus"])
    if module_hyapp.device == "gpu":
        assert all(row["device"] >= 0 and row["gpu_name"] and row["pci_id"] and row["uuid"] for row in ranks)
    else:
        assert ranks["device"].tolist() == [-1] * RANKS


def test_the_stored_config_reruns_to_the_same_result(run, module_hyapp):
    again = module_hyapp.run(run["hyapp/config"])
    assert again.attributes("warm")["steps"] == 3
    assert_same_bits(again["heat"], run["heat"])


@pytest.mark.parametrize("name", ["heat", "twin", "frames"])
def test_dimensions_follow_the_file_and_like(run, name):
    with h5py.File(run.output, "r") as file:
        assert {axis[0].name[1:]: axis[0][()].tolist() for axis in file[name].dims} == AXES


def test_coordinates_are_sliced_with_their_array(run):
    with h5py.File(run.output, "r") as file:
        assert [axis[0][()].tolist() for axis in file["part"].dims] == [AXES["lat"][1::2], AXES["lon"]]


@pytest.mark.parametrize("engine", ["netCDF4", "h5netcdf"])
def test_xarray_opens_it(run, engine):
    xarray = pytest.importorskip("xarray")
    pytest.importorskip(engine)
    with xarray.open_dataset(run.output, engine=engine.lower()) as found:
        assert found.heat.dims == tuple(AXES)
        assert (found.heat.units, found.lat.units) == ("K", "degrees_north")
        assert found.twin.sel(time=6, lat=20, lon=100) == run["twin"][1, 3, 0]
        assert found.hottest == run.results["hottest"]


def test_the_xdmf_file_points_at_the_fields_and_their_snapshots(run):
    items = ElementTree.parse(run.output.with_suffix(".xdmf")).iterfind(".//DataItem[@Format='HDF']")
    described = {item.text.strip(): tuple(map(int, item.get("Dimensions").split())) for item in items}
    paths = ("heat", "twin", "part", "plain", "warm/snapshots/heat", "warm/snapshots/twin")
    # A plane is described as a volume one point thick.
    assert described == {f"./{run.output.name}:/{path}": np.array(run[path], ndmin=3).shape for path in paths}


def test_ncdump_opens_it(run):
    if not shutil.which("ncdump"):
        pytest.skip("ncdump is not installed")
    dump = subprocess.run(["ncdump", run.output], capture_output=True, text=True, timeout=60, check=True)
    assert "double heat(time, lat, lon)" in dump.stdout
    assert 'heat:units = "K"' in dump.stdout
    assert "group: warm" in dump.stdout


@pytest.mark.host
def test_seconds_leave_out_compiling(hyapp):
    compiler = hyapp.folder / "slow-cc"
    compiler.write_text('#!/bin/sh\ncase "$*" in *-shared*) touch compiled; sleep 2;; esac\nexec cc "$@"\n')
    compiler.chmod(0o755)
    env = {"HYAPP_CC": compiler, "HYAPP_CACHE": hyapp.folder / "cache"}
    run = hyapp.run("[field u]\nshape = 4\n[loop fill]\ndo = u = i\n", env=env)
    assert (hyapp.folder / "compiled").exists()
    assert run.attributes("fill")["seconds"] < 2


def test_dimension_attributes_that_do_not_fit_their_dataset_are_passed_over(hyapp, run):
    """As after `part.attrs.update(whole.attrs)`."""
    values = np.ones((5, 3))
    shutil.copy(run.output.with_name("in.h5"), hyapp.folder)
    with h5py.File(hyapp.folder / "in.h5", "r+") as file:
        attributes = {
            "listed": dict(file["heat"].attrs),
            "fixed": {"DIMENSION_LABELS": np.array([b"lat", b"lon"])},
            "many": {"DIMENSION_LABELS": list("abcdefgh")},
            "numbers": {"DIMENSION_LIST": [1, 2], "CLASS": 7},
        }
        for name, theirs in attributes.items():
            file.create_dataset(name, data=values).attrs.update(theirs)
    saved = hyapp.run([f"[field {name}]\nfile = in.h5\nsave = yes\n" for name in attributes])
    for name in attributes:
        assert_same_bits(saved[name], values)
    assert not any(name in saved for name in AXES)


def test_text_from_an_input_that_is_not_utf8_keeps_its_bytes(hyapp):
    with h5py.File(hyapp.folder / "in.h5", "w") as file:
        file["a"], file["x"] = [1.0, 2.0], [0.0, 1.0]
        file["x"].make_scale("x")
        file["a"].dims[0].attach_scale(file["x"])
        file["a"].attrs["units"] = np.bytes_(b"\xb5m")
        file["x"].attrs["long_name"] = np.bytes_(b"Gr\xf6\xdfe")
    with h5py.File(hyapp.run("[field a]\nfile = in.h5\nsave = yes\n").output) as file:
        assert (file["a"].attrs["units"], file["x"].attrs["long_name"]) == (b"\xb5m", b"Gr\xf6\xdfe")
