"""Cells that a file does not hold, or holds and marks as missing."""

import tarfile

import h5py
import numpy as np
import pytest
from harness import ROOT, assert_same_bits, contents, from_file

netCDF4 = pytest.importorskip("netCDF4")

NAN = np.nan
FILL = netCDF4.default_fillvals
SHAPE = (7, 4, 6)
VALUES = np.arange(1, 169).reshape(SHAPE)
SLICES = {":": np.s_[:], "::-2, 1:, 5:0:-3": np.s_[::-2, 1:, 5:0:-3], "4:, 3": np.s_[4:, 3]}


def declare(kind, name, file, dataset, keys=""):
    return f"[{kind} {name}]\nfile = {file}\ndataset = {dataset}\ntype = float64\nsave = yes\n{keys}\n"


def check_every_way(hyapp, file, expected, ranks, keys=""):
    """Reads each dataset whole and sliced, as a field and as a stream."""
    cases = [(name, text) for name in expected for text in SLICES]
    config = [
        declare("stream" if (n + ranks) % 2 else "field", f"x{n}", file, name, f"slice = {text}\n{keys}")
        for n, (name, text) in enumerate(cases)
    ]
    run = hyapp.run(config, ranks=ranks)
    for n, (name, text) in enumerate(cases):
        assert_same_bits(run[f"x{n}"], np.float64(expected[name][SLICES[text]]), f"{name}[{text}]")
    return run


def never_filled(file, name, dtype, layout, fill=None):
    creation = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    creation.set_layout(layout)
    if layout == h5py.h5d.CHUNKED:
        creation.set_chunk((1, 2, 3))
    if fill is not None:
        creation.set_fill_value(np.array(fill, dtype))
    creation.set_fill_time(h5py.h5d.FILL_TIME_NEVER)
    stored = h5py.h5t.py_create(np.dtype(dtype))
    h5py.h5d.create(file.id, name.encode(), stored, h5py.h5s.create_simple(SHAPE), creation)
    return file[name]


@pytest.mark.parametrize("ranks", [1, 2])
def test_storage_that_was_never_written_is_the_fill_value_or_zero(hyapp, ranks):
    expected = {}
    with h5py.File(hyapp.folder / "in.h5", "w") as file:
        for name, dtype, fill in [("plain", "u2", None), ("filled", ">i4", -7), ("wide", "f8", 2.5)]:
            expected[name] = np.full(SHAPE, fill or 0, float)
            expected[f"{name}_blank"] = expected[name].copy()
            expected[name][1:5:3, 2:] = VALUES[1:5:3, 2:]
            never_filled(file, name, dtype, h5py.h5d.CHUNKED, fill)[1:5:3, 2:] = VALUES[1:5:3, 2:]
            never_filled(file, f"{name}_blank", dtype, h5py.h5d.CONTIGUOUS, fill)
        never_filled(file, "compact", "f4", h5py.h5d.COMPACT)
        expected["compact"] = np.zeros(SHAPE)
        never_filled(file, "marked", "f2", h5py.h5d.CHUNKED).attrs["_FillValue"] = np.float16(-9)
        expected["marked"] = np.full(SHAPE, NAN)
        layout = h5py.VirtualLayout(SHAPE, "f8")
        layout[:5] = h5py.VirtualSource(file["filled"])[:5]
        file.create_virtual_dataset("virtual", layout, fillvalue=3)
        expected["virtual"] = np.concatenate([expected["filled"][:5], np.full((2, 4, 6), 3)])
    assert not check_every_way(hyapp, "in.h5", expected, ranks).warnings


@pytest.mark.host
def test_virtual_sources_that_disagree_on_that_value_are_refused(hyapp):
    with h5py.File(hyapp.folder / "in.h5", "w") as file:
        layout = h5py.VirtualLayout((2, *SHAPE), "f4")
        for n in range(2):
            layout[n] = h5py.VirtualSource(never_filled(file, f"part{n}", "f4", h5py.h5d.CHUNKED, 5 + n))
        file.create_virtual_dataset("a", layout)
    hyapp.attempt(from_file("field", ["a"])).assert_error("different fill values", "lenient")
    with h5py.File(hyapp.folder / "in.h5", "a") as file:
        file["part1"][:] = 1
    assert hyapp.run(declare("field", "a", "in.h5", "a"))["a"][:, 0, 0, 0].tolist() == [5, 1]


@pytest.mark.host
def test_a_virtual_dataset_has_the_default_fill_value_of_its_sources(hyapp):
    with netCDF4.Dataset(hyapp.folder / "part.nc", "w") as file:
        file.createDimension("x", 2)
        file.createVariable("a", "f4", "x")[0] = 1
    layout = h5py.VirtualLayout((2,), "f8")
    layout[:] = h5py.VirtualSource("part.nc", "a", (2,))
    with h5py.File(hyapp.folder / "in.h5", "w") as file:
        file.create_virtual_dataset("a", layout)
    assert_same_bits(hyapp.run(declare("field", "a", "in.h5", "a"))["a"], [1, NAN])


def write_short_variables(path):
    with netCDF4.Dataset(path, "w") as file:
        for name, length in [("time", None), ("y", 4), ("member", None)]:
            file.createDimension(name, length)
        axes = ("time", "y", "member")
        file.createVariable("time", "f8", "time")[:3] = [10, 20, 30]
        file.createGroup("deep").createVariable("longest", "f4", axes)[:] = VALUES
        file.createVariable("default", "f4", axes)[:5, :, :4] = VALUES[:5, :, :4]
        file.createVariable("marked", ">f8", axes, fill_value=-1, endian="big")[:2, :, :6] = VALUES[:2]
        file.createVariable("whole", "i4", axes)[:7, :, :1] = VALUES[:, :, :1]
        file.createVariable("untouched", "f8", axes)
        packed = file.createVariable("packed", "i2", axes, fill_value=99, zlib=True)
        packed.scale_factor = 0.5
        packed[:3, :, :2] = VALUES[:3, :, :2]
    written = {
        "default": np.s_[:5, :, :4],
        "marked": np.s_[:2],
        "whole": np.s_[:, :, :1],
        "untouched": np.s_[:0],
        "packed": np.s_[:3, :, :2],
    }
    expected = {name: np.full(SHAPE, NAN) for name in written}
    for name, part in written.items():
        expected[name][part] = VALUES[part]
    return expected


def test_a_short_record_variable_has_the_lengths_of_its_dimensions(hyapp):
    expected = write_short_variables(hyapp.folder / "in.nc")
    run = check_every_way(hyapp, "in.nc", expected, 3, "decode = strict")
    assert not run.warnings
    assert run["time"].tolist() == [10, 20, 30, *[FILL["f8"]] * 4]


def test_undecoded_it_is_padded_with_the_stored_fill_value(hyapp):
    expected = write_short_variables(hyapp.folder / "in.nc")
    expected["packed"] *= 2
    fills = {"default": FILL["f4"], "marked": -1, "whole": FILL["i4"], "packed": 99}
    stored = {name: np.nan_to_num(expected[name], nan=fill) for name, fill in fills.items()}
    assert not check_every_way(hyapp, "in.nc", stored, 1, "decode = no").warnings


i2, f4 = np.int16, np.float32
RANGE, DEFAULT = "valid_range", "default fill"
# Stored values, attributes, the values as `lenient` decodes them, those that it alone keeps, and why.
MARKED = {
    "float32": (f4([1, FILL["f4"]]), {}, [1, NAN], [], None),
    "float64": (np.float64([1, FILL["f8"]]), {"missing_value": 1.0}, [NAN, NAN], [], None),
    "own_fill": (f4([1, FILL["f4"]]), {"_FillValue": f4(NAN)}, [1, FILL["f4"]], [], None),
    "bytes": (np.uint8([1, 255]), {}, [1, 255], [], None),
    **{
        f"default_{code}": (np.array([1, FILL[code]], code), {}, [1, FILL[code]], [1], DEFAULT)
        for code in ("i2", "u2", "i4", "u4", "i8", "u8")
    },
    "own_integer_fill": (i2([1, FILL["i2"]]), {"_FillValue": i2(1)}, [NAN, FILL["i2"]], [], None),
    "outside": (i2([-1, 0, 9, 10]), {RANGE: i2([0, 9])}, [-1, 0, 9, 10], [0, 3], RANGE),
    "inside": (i2([0, 9, -5]), {RANGE: i2([0, 9]), "_FillValue": i2(-5)}, [0, 9, NAN], [], None),
    "least": (np.float64([-1, 0, NAN]), {"valid_min": 0.0}, [-1, 0, NAN], [0], "valid_min"),
    "most": (f4([0.1, 0.5]), {"valid_max": 0.1}, f4([0.1, 0.5]), [1], "valid_max"),
    "packed": (i2([4, 9, 10]), {RANGE: i2([0, 9]), "scale_factor": 2.0}, [8, 18, 20], [2], RANGE),
    "unpacked": (
        i2([-1, 0, 30, 31]),
        {RANGE: f4([2, 5]), "scale_factor": f4(0.1), "add_offset": f4(2)},
        np.array([-1, 0, 30, 31]) * float(f4(0.1)) + 2,
        [0, 3],
        RANGE,
    ),
    "negated": (i2([1, 2, 3]), {"valid_min": -4.0, "scale_factor": -2.0}, [-2, -4, -6], [2], "valid_min"),
    "unsigned": (i2([5, -6, -5]), {RANGE: i2([0, -6]), "_Unsigned": "true"}, [5, 65530, 65531], [2], RANGE),
    "in_words": (f4([1, 2]), {"missing_value": "none"}, [1, 2], [], "missing_value"),
    "in_digits": (
        f4([1, -999, 1e20]),
        {"missing_value": "-999.f, 1.D20"},
        f4([1, -999, 1e20]),
        [1, 2],
        "text",
    ),
    "range_in_digits": (i2([1, 11]), {RANGE: "0, 10"}, [1, 11], [1], RANGE),
    "upside_down": (i2([1, 11]), {RANGE: i2([10, 0])}, [1, 11], [], None),
    "fill_outside": (i2([1, FILL["i2"]]), {"valid_min": i2(0)}, [1, FILL["i2"]], [1], RANGE),
}


@pytest.fixture(scope="module")
def marked(module_hyapp):
    with netCDF4.Dataset(module_hyapp.folder / "marked.nc", "w") as file:
        for name, (stored, attributes, *_) in MARKED.items():
            file.createDimension(f"n_{name}", len(stored))
            variable = file.createVariable(
                name, stored.dtype, f"n_{name}", fill_value=attributes.get("_FillValue")
            )
            variable[:] = stored
            variable.setncatts({key: value for key, value in attributes.items() if key != "_FillValue"})
    return {
        decode: module_hyapp.run(
            [
                declare("field", name, "marked.nc", name, f"decode = {decode}")
                for name, case in MARKED.items()
                if decode != "yes" or case[-1] != DEFAULT
            ],
            ranks=ranks,
        )
        for decode, ranks in (("yes", 3), ("strict", 2), ("lenient", 1), ("no", 1))
    }


@pytest.mark.parametrize("name", MARKED)
def test_what_each_decode_masks(marked, name):
    stored, _, decoded, doubtful, cause = MARKED[name]
    expected = np.array(decoded, float)
    assert_same_bits(marked["lenient"][name], expected)
    expected[doubtful] = NAN
    assert_same_bits(marked["strict"][name], expected)
    if cause != DEFAULT:
        assert_same_bits(marked["yes"][name], expected)
    assert_same_bits(marked["no"][name], np.float64(stored))
    assert len(marked["yes"].warnings_about(f"'{name}'")) == (name == "in_words")


@pytest.mark.host
def test_doubtful_values_are_refused_only_if_they_are_read(hyapp):
    with netCDF4.Dataset(hyapp.folder / "in.nc", "w") as file:
        file.createDimension("x", 3)
        file.createVariable("filled", "i2", "x")[:2] = [1, 2]
        file.createVariable("stamps", "i8", "x")[:] = [1, 2**60, 2**60 + 1]
        file.createVariable("worded", "f4", "x").setncattr("missing_value", "-9 (land)")
    hyapp.write_arrays(counts=np.uint16([1, 65535]), huge=f4([1, FILL["f4"]]), wide=[1e9 + 1, 2])
    hyapp.attempt("[stream filled]\nfile = in.nc\nsave = yes\n", ranks=2).assert_error(
        "-32767", "strict", "lenient"
    )
    hyapp.attempt("[field stamps]\nfile = in.nc\nsave = yes\n").assert_error("'type = float64'")
    hyapp.attempt("[field worded]\nfile = in.nc\n").assert_error("missing_value")
    run = hyapp.run(
        [
            *(f"[field {name}]\nfile = in.nc\nslice = :2\nsave = yes\n" for name in ("filled", "stamps")),
            *(f"[field {name}]\nfile = in.h5\nsave = yes\n" for name in ("counts", "huge")),
            "[field wide]\nfile = in.h5\nlike = counts\nsave = yes\n",
        ]
    )
    assert (run["filled"].tolist(), run["stamps"].tolist(), run["wide"][0]) == ([1, 2], [1, 2**60], 1e9 + 1)
    # Outside NetCDF, its default fill values are numbers like any other.
    assert (run["counts"][1], run["huge"][1]) == (65535, FILL["f4"])


def test_saved_arrays_declare_nan_missing_and_read_back(hyapp):
    values = f4([[1, NAN, 3], [4, 5, 6]])
    hyapp.write_arrays(u=values, s=np.float64(values))
    run = hyapp.run(
        [
            from_file("field", ["u"]),
            "[stream s]\nfile = in.h5\nsave = yes\n",
            "[stencil keep]\nsteps = 2\nsnapshot_every = 1\ndo = u *= 1\n",
            "[reduce columns]\naxis = 0\ndo = top = sum(u)\n",
        ]
    )
    paths = ["u", "s", "top", "keep/snapshots/u"]
    with netCDF4.Dataset(run.output) as file:
        for path in paths:
            assert np.isnan(file[path]._FillValue) and file[path]._FillValue.dtype == file[path].dtype
            assert np.isnan(run[path]).any() and (file[path][:].mask == np.isnan(run[path])).all()
    back = hyapp.run([declare("field", f"x{n}", run.output, path) for n, path in enumerate(paths)])
    assert not back.warnings
    for n, path in enumerate(paths):
        assert_same_bits(back[f"x{n}"], np.float64(run[path]))


def test_arrays_of_a_released_checkpoint_declare_nan_missing_when_it_resumes(hyapp):
    with tarfile.open(ROOT / "tests" / "released" / "0.2.0.tar.xz") as archive:
        archive.extractall(hyapp.folder)
    last = max(hyapp.folder.glob("stop-*"))
    run = hyapp.run(hyapp.folder / "run.ini", "--resume", output=last / "run.h5")
    assert "resuming" in run.stderr
    arrays = [path for path, values in contents(run.output).items() if values.ndim > 1]
    assert any("/snapshots/" in path for path in arrays)
    assert all(np.isnan(run.attributes(path)["_FillValue"]) for path in arrays)
