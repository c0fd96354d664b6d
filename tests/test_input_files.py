"""Other people's HDF5: every number type and layout, slices, decoding, and what is refused."""

import h5py
import numpy as np
import pytest
from harness import assert_same_bits, from_file
from scipy import io as scipy_io

f32, f64 = np.float32, np.float64
BASE = np.random.default_rng(0).normal(size=(9, 6, 10))
NARROW = ["?", "i1", "u1", "<i2", ">i2", "<u2", ">u2", "<f2", ">f2", "<f4", ">f4"]
WIDE = ["<i4", ">i4", "<u4", "<i8", ">i8", "<u8", ">u8", "<f8", ">f8"]
LAYOUTS = {
    "chunked": {"chunks": (4, 4, 3)},
    "compressed": {"chunks": (5, 6, 7), "compression": "gzip", "shuffle": True, "fletcher32": True},
    "growable": {"maxshape": (None, 6, 10)},
}
ELSEWHERE = ["deep/in/groups", "soft_link", "external_link", "virtual", "raw"]
SLICES = ["2", "-1, :, 1:9:2", "1:8:3, -4:, :-3", ":, 2, 3", "0, 0, :, None", "None, 3:100, 1", "::2"]

PACKED = np.array([-2, -1, 0, 7, 32767], np.int16)
SCALED = {"scale_factor": f32(0.1), "add_offset": f32(273.15)}
UNPACKED = PACKED * f64(f32(0.1)) + f64(f32(273.15))
# Stored values, attributes, keys, expected.
DECODED = {
    "fill": (PACKED, {"_FillValue": np.int16(-1)}, "", f32([-2, np.nan, 0, 7, 32767])),
    "missing": (PACKED, {"missing_value": np.int16([7, -2])}, "", f32([np.nan, -1, 0, np.nan, 32767])),
    "float fill": (f32([1, 1e20, 3]), {"_FillValue": f32(1e20)}, "", f32([1, np.nan, 3])),
    "int64 fill": (np.int64([2**62, 2**62 + 1]), {"_FillValue": 2**62 + 1}, "", f64([2**62, np.nan])),
    "unsigned": (PACKED, {"_Unsigned": "true"}, "", f32([65534, 65535, 0, 7, 32767])),
    "not unsigned": (PACKED, {"_Unsigned": np.bytes_("false")}, "", f32(PACKED)),
    "signed": (
        PACKED.view(np.uint16),
        {"_Unsigned": "false", "_FillValue": np.uint16(65535)},
        "",
        f32([-2, np.nan, 0, 7, 32767]),
    ),
    "marker out of range": (f32([1, np.inf]), {"missing_value": 1e100}, "", f32([1, np.inf])),
    "scaled": (PACKED, SCALED, "", PACKED * f32(0.1) + f32(273.15)),
    "scaled, and kept wide": (PACKED, SCALED, "type = float64", UNPACKED),
    "scaled by a float64": (PACKED, {**SCALED, "add_offset": 0.1}, "", PACKED * f64(f32(0.1)) + 0.1),
    "scaled int32": (np.int32(PACKED), SCALED, "", UNPACKED),
    "scaled, then narrowed": (PACKED, SCALED, "type = float32", f32(UNPACKED)),
    "fill, then unsigned, then scale": (
        PACKED,
        {"_FillValue": np.int16(-1), "_Unsigned": np.bytes_("true"), "scale_factor": 0.5},
        "",
        f64([32767, np.nan, 0, 3.5, 16383.5]),
    ),
    "not decoded": (PACKED, {"_FillValue": np.int16(-1), **SCALED}, "decode = no", f32(PACKED)),
    "any NaN": (np.uint32([0xFFC00001, 0x7FC12345]).view(f32), {}, "", f32([np.nan, np.nan])),
}


def extremes(code):
    dtype = np.dtype(code)
    if dtype.kind == "b":
        return np.array([True, False, True])
    limits = np.finfo(dtype) if dtype.kind == "f" else np.iinfo(dtype)
    return np.array([limits.min, 0, 1, limits.max, getattr(limits, "smallest_subnormal", 2)], dtype)


def write_cases(folder):
    """Writes the input files; returns each case's keys and expected array."""
    cases = {}
    with h5py.File(folder / "other.h5", "w") as file:
        file["base"] = BASE
    with h5py.File(folder / "in.h5", "w") as file:
        for number, code in enumerate(NARROW + WIDE):
            file[f"type{number}"] = extremes(code)
            allowed = "\ntype = float64" if code.endswith(("i8", "u8")) else ""
            cases[code] = (
                f"dataset = type{number}{allowed}",
                extremes(code).astype(f32 if code in NARROW else f64),
            )
        for name, layout in LAYOUTS.items():
            file.create_dataset(name, data=BASE, **layout)
        file["deep/in/groups"] = BASE
        file["soft_link"] = h5py.SoftLink("/deep/in/groups")
        file["external_link"] = h5py.ExternalLink("other.h5", "/base")
        halves = h5py.VirtualLayout(BASE.shape, f64)
        halves[:4] = h5py.VirtualSource("other.h5", "base", BASE.shape)[:4]
        halves[4:] = h5py.VirtualSource(".", "chunked", BASE.shape)[4:]
        file.create_virtual_dataset("virtual", halves)
        BASE.tofile(folder / "base.raw")
        file.create_dataset("raw", BASE.shape, f64, external=[(folder / "base.raw", 0, h5py.h5f.UNLIMITED)])
        parts = [(folder / "base.raw", 0, BASE.nbytes), (folder / "gone.raw", 0, BASE.nbytes)]
        file.create_dataset("half_gone", (2, *BASE.shape), f64, external=parts)
        cases["around a raw file"] = "dataset = half_gone\nslice = 0", BASE
        cases |= {name: (f"dataset = /{name}", BASE) for name in [*LAYOUTS, *ELSEWHERE]}
        cases |= {part: (f"dataset = compressed\nslice = {part}", eval(f"BASE[{part}]")) for part in SLICES}
        for number, (name, (stored, attributes, keys, expected)) in enumerate(DECODED.items()):
            file.create_dataset(f"coded{number}", data=stored).attrs.update(attributes)
            cases[name] = f"dataset = coded{number}\n{keys}", expected
    return cases


@pytest.fixture(
    scope="module", params=[("field", 3, "parallel"), ("field", 2, "root"), ("stream", 2, "auto")], ids=str
)
def copies(request, module_hyapp):
    """Each case's array as hyapp read it, and as it should be."""
    kind, ranks, io = request.param
    # Not the working folder: paths in the config and in links are relative to their own files.
    folder = module_hyapp.folder / "their data"
    folder.mkdir(exist_ok=True)
    cases = write_cases(folder)
    config = [
        f"[{kind} x{n}]\nfile = in.h5\n{keys}\nsave = yes\n" for n, (keys, _) in enumerate(cases.values())
    ]
    run = module_hyapp.run(
        module_hyapp.write_config(config, "their data/copy.ini"), ranks=ranks, settings={"run.io": io}
    )
    return {name: (run[f"x{n}"], expected) for n, (name, (_, expected)) in enumerate(cases.items())}


@pytest.mark.parametrize(
    "case", [*NARROW, *WIDE, *LAYOUTS, *ELSEWHERE, *SLICES, *DECODED, "around a raw file"]
)
def test_values_and_default_type(copies, case):
    assert_same_bits(*copies[case])


@pytest.fixture(scope="module")
def bad_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bad")
    with h5py.File(folder / "in.h5", "w") as file:
        file["pressure"] = file["group/salinity"] = BASE
        file["records"] = np.zeros(3, [("a", "f4"), ("b", "i4")])
        file["words"] = np.array([b"ab", b"cd"])
        file["five_axes"] = np.zeros((1, 2, 1, 2, 1))
        file["dangling"] = h5py.ExternalLink("gone.h5", "/x")
        (folder / "short.raw").write_bytes(bytes(40))
        file.create_dataset("raw", (100,), "f4", external=[(folder / "short.raw", 0, 400)])
        for name, number in (("zstd", 32015), ("blosc", 32001), ("lzf", 32000)):
            plugin = file.create_dataset(
                name, (4,), "f4", chunks=(4,), compression=number, allow_unknown_filter=True
            )
            plugin.id.write_direct_chunk((0,), bytes(16))
    with h5py.File(folder / "plain.h5", "w") as file:
        file["u"] = np.zeros(3, "<f8")
    plain = (folder / "plain.h5").read_bytes()
    # The version numbers of the superblock, and of the float64's description.
    (folder / "new_file.h5").write_bytes(plain[:8] + b"\x09" + plain[9:])
    (folder / "new_type.h5").write_bytes(plain.replace(b"\x11\x20\x3f\x00\x08", b"\x91\x20\x3f\x00\x08"))
    scipy_io.savemat(folder / "old.mat", {"u": BASE})
    (folder / "table.csv").write_text("1,2,3\n")
    return folder


REFUSALS = [
    ("absent.h5", "", ["absent.h5"]),
    ("table.csv", "", ["table.csv", "HDF5"]),
    ("old.mat", "", ["MATLAB", "7.3"]),
    ("in.h5", "dataset = presure", ["presure", "pressure", "salinity"]),
    ("in.h5", "dataset = group", ["is a group"]),
    ("in.h5", "dataset = records", ["records", "compound"]),
    ("in.h5", "dataset = words", ["words", "string"]),
    ("in.h5", "dataset = five_axes", ["5 axes"]),
    ("in.h5", "dataset = dangling", ["dangling", "gone.h5"]),
    ("in.h5", "dataset = raw", ["short.raw", "cut short"]),
    ("in.h5", "dataset = zstd", ["32015", "Zstandard", "hdf5plugin", "HDF5_PLUGIN_PATH"]),
    ("in.h5", "dataset = blosc", ["Blosc", "hdf5-filter-plugin-blosc-serial"]),
    ("in.h5", "dataset = lzf", ["LZF", "hdf5-plugin-lzf"]),
    ("new_file.h5", "", ["is too new for this HDF5"]),
    ("new_type.h5", "", ["is too new for this HDF5"]),
    ("in.h5", "dataset = pressure\ndecode = strikt", ["strict"]),
    ("in.h5", "dataset = pressure\nshape = 9, 6, 11", ["shape"]),
    ("in.h5", "dataset = pressure\nslice = 9", ["index 9"]),
    ("in.h5", "dataset = pressure\nslice = 0, :, :, :", ["slice"]),
    ("in.h5", "dataset = pressure\nslice = ::0", ["step"]),
    ("in.h5", "dataset = pressure\ninit = 1", ["init"]),
]


@pytest.mark.host
@pytest.mark.parametrize(("file", "keys", "words"), REFUSALS)
def test_refused_by_name(hyapp, bad_files, file, keys, words):
    config = f"[field u]\nfile = {bad_files / file}\n{keys}\n[loop twice]\ndo = u *= 2\n"
    hyapp.attempt(config, env={"HDF5_PLUGIN_PATH": bad_files}).assert_error(*words)


def test_with_io_root_no_other_rank_needs_the_config_the_inputs_or_the_output(hyapp):
    hyapp.write_arrays(grid=BASE[0], frames=BASE)
    stage = "[map add]\ndo = frames += grid\n"
    hyapp.write_config([from_file("field", ["grid"]), from_file("stream", ["frames"]), stage], "job.ini")
    (hyapp.folder / "empty").mkdir()
    elsewhere = ("sh", "-c", '[ "$OMPI_COMM_WORLD_RANK" = 0 ] || cd empty; exec "$@"', "-")
    run = hyapp.call("job.ini", "--device", hyapp.device, "-s", "run.io=root", ranks=3, prefix=elsewhere)
    assert run.status == 0, run.stderr
    assert_same_bits(hyapp.read("job.h5", "frames"), BASE + BASE[0])
    assert not list((hyapp.folder / "empty").iterdir())
