"""Inputs whose values lie in other files: each of those is an input too, and none may be missing."""

import h5py
import numpy as np
import pytest
from h5py import h5d, h5p, h5s, h5t
from harness import assert_same_bits

pytestmark = pytest.mark.host

VALUES = np.arange(1.0, 5.0)
CONFIG = "[field u]\nfile = in.h5\nsave = yes\n"


def plain(path, values=VALUES):
    path.parent.mkdir(exist_ok=True)
    with h5py.File(path, "w") as file:
        file["u"] = values


def link(path, target):
    with h5py.File(path, "w") as file:
        file["u"] = h5py.ExternalLink(target, "u")


def raw(path, name):
    with h5py.File(path, "w") as file:
        file.create_dataset("u", (4,), float, external=[(name, 0, VALUES.nbytes)])


def virtual(path, *sources):
    """Four values, in equal parts from each source."""
    each = 4 // len(sources)
    layout = h5py.VirtualLayout((4,), float)
    for n, source in enumerate(sources):
        layout[n * each : (n + 1) * each] = h5py.VirtualSource(source, "u", (each,))
    with h5py.File(path, "w") as file:
        file.create_virtual_dataset("u", layout)


def mapped(path, name, cells, count):
    """A virtual dataset whose one source has `count` values. HDF5 gets its name as it is."""
    creation = h5p.create(h5p.DATASET_CREATE)
    creation.set_virtual(cells, name.encode(), b"u", h5s.create_simple((count,)))
    with h5py.File(path, "w") as file:
        h5d.create(file.id, b"u", h5t.NATIVE_DOUBLE, cells, creation)


def write_route(folder, route):
    """Leads from in.h5 to the values. Gives the files on the way, the last holding them, and variables."""
    first, middle = folder / "in.h5", folder / "middle.h5"
    plain(folder / "data.h5")
    match route.split():
        case [step] if step in STEPS:
            STEPS[step](first, "data.h5")
            return ["data.h5"], {}
        case [step, "raw"]:
            VALUES.tofile(folder / "data.raw")
            raw(middle, "data.raw")
            STEPS[step](first, "middle.h5")
            return ["middle.h5", "data.raw"], {}
        case [step, second]:
            STEPS[second](middle, "data.h5")
            STEPS[step](first, "middle.h5")
            return ["middle.h5", "data.h5"], {}
        case ["percent"]:
            plain(folder / "50%.h5")
            mapped(first, "50%%.h5", h5s.create_simple((4,)), 4)
            return ["50%.h5"], {}
        case ["prefixes" | "origin"]:
            plain(folder / "far" / "moved.h5")
            virtual(first, "moved.h5")
            prefix = "nowhere:far" if route == "prefixes" else "${ORIGIN}/far"
            return ["far/moved.h5"], {"HDF5_VDS_PREFIX": prefix}
        case ["raw_prefix"]:
            (folder / "far").mkdir()
            VALUES.tofile(folder / "far" / "data.raw")
            raw(first, "data.raw")
            return ["far/data.raw"], {"HDF5_EXTFILE_PREFIX": "${ORIGIN}/far"}


STEPS = {"link": link, "virtual": virtual}
ROUTES = [
    *STEPS,
    *(f"{step} {second}" for step in STEPS for second in (*STEPS, "raw")),
    *("percent", "prefixes", "origin", "raw_prefix"),
]


def assert_protected(hyapp, names, env=None):
    assert_same_bits(hyapp.run(CONFIG, env=env)["u"], VALUES)
    for name in names:
        before = (hyapp.folder / name).read_bytes()
        hyapp.attempt(CONFIG, "--force", output=name, env=env).assert_error(name, "input")
        assert (hyapp.folder / name).read_bytes() == before


@pytest.mark.parametrize("route", ROUTES)
def test_every_file_on_the_way_is_an_input_and_must_be_there(hyapp, route):
    names, env = write_route(hyapp.folder, route)
    assert_protected(hyapp, names, env)
    (hyapp.folder / names[-1]).unlink()
    hyapp.attempt(CONFIG, env=env).assert_error("in.h5", "put that back" if "raw" not in route else "missing")


def test_the_files_that_fit_a_pattern_are_inputs(hyapp):
    plain(hyapp.folder / "part0.h5", VALUES[:2])
    plain(hyapp.folder / "part1.h5", VALUES[2:])
    pairs = h5s.create_simple((0,), (h5s.UNLIMITED,))
    pairs.select_hyperslab((0,), (h5s.UNLIMITED,), (2,), (2,))
    mapped(hyapp.folder / "in.h5", "part%b.h5", pairs, 2)
    assert_protected(hyapp, ["part0.h5", "part1.h5"])


def test_a_slice_gets_around_a_missing_source_of_a_source(hyapp):
    plain(hyapp.folder / "data.h5", VALUES[2:])
    virtual(hyapp.folder / "middle.h5", "gone.h5", "data.h5")
    shifted = h5py.VirtualLayout((4,), float)
    shifted[:3] = h5py.VirtualSource("middle.h5", "u", (4,))[1:]
    with h5py.File(hyapp.folder / "in.h5", "w") as file:
        file.create_virtual_dataset("u", shifted)
    assert_same_bits(hyapp.run(CONFIG + "slice = 1:3\n")["u"], VALUES[2:])
    hyapp.attempt(CONFIG + "slice = :2\n").assert_error("gone.h5")


def test_virtual_datasets_in_a_circle_are_refused(hyapp):
    virtual(hyapp.folder / "in.h5", "middle.h5")
    virtual(hyapp.folder / "middle.h5", "in.h5")
    hyapp.attempt(CONFIG).assert_error("circle")


def test_a_dump_does_not_work_in_a_file_behind_an_input(hyapp):
    plain(hyapp.folder / "rank-0000.h5.part")
    link(hyapp.folder / "in.h5", "rank-0000.h5.part")
    hyapp.attempt(CONFIG, "--dump", ".").assert_error("rank-0000.h5.part", "input")
    assert_same_bits(hyapp.run(CONFIG)["u"], VALUES)


@pytest.mark.host
def test_a_virtual_dataset_that_lacks_the_attributes_of_its_sources(hyapp):
    packing = {"scale_factor": 0.5, "add_offset": 3.0, "_FillValue": np.int16(-1), "_Unsigned": "true"}
    packing |= {"missing_value": np.int16([8, 7]), "valid_range": np.int16([0, 9])}
    with h5py.File(hyapp.folder / "in.h5", "w") as file:
        file["source"] = np.int16([1, 2])
        file["source"].attrs.update(packing)
        layout = h5py.VirtualLayout((2, 2), "i2")
        layout[0] = layout[1] = h5py.VirtualSource(file["source"])
        for lost in (*packing, "nothing"):
            virtual = file.create_virtual_dataset(f"no{lost}", layout)
            virtual.attrs.update({name: value for name, value in packing.items() if name != lost})
        for name, attributes in (("mixed", {}), ("celsius", {**packing, "units": "degC"})):
            file.create_dataset(f"other_{name}", data=np.int16([1, 2])).attrs.update(attributes)
            layout = h5py.VirtualLayout((2, 2), "i2")
            layout[0], layout[1] = (h5py.VirtualSource(file[each]) for each in ("source", f"other_{name}"))
            file.create_virtual_dataset(name, layout).attrs.update(packing)
        file["source"].attrs["units"] = "K"
    refused = {f"no{lost}": f"the {lost} of its source" for lost in packing}
    for name, words in {**refused, "mixed": "only some", "celsius": "'degC'"}.items():
        hyapp.attempt(f"[field {name}]\nfile = in.h5\n").assert_error("virtual", words)
    allowed = {
        "nonothing": "",
        "noscale_factor": "decode = no",
        "mixed": "decode = lenient",
        "celsius": "units = K",
    }
    run = hyapp.run([f"[field {name}]\nfile = in.h5\nsave = yes\n{key}\n" for name, key in allowed.items()])
    assert [run[name][1].tolist() for name in allowed] == [[3.5, 4], [1, 2], [3.5, 4], [3.5, 4]]
