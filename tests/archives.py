"""Writes NetCDF-4 files with h5py alone, so that the tests of kernels need no other reader."""

import h5py
import numpy as np

DAYS = "days since 2000-01-01"


def write_variable(path, values, axes, name="v", attributes=None, mode="w", **storage):
    """`axes` maps each dimension to None, to its coordinates, or to those and their attributes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with h5py.File(path, mode) as file:
        dataset = file.create_dataset(name, data=values, **storage)
        dataset.attrs.update(attributes or {})
        for axis, (dimension, given) in enumerate(axes.items()):
            if given is None:
                dataset.dims[axis].label = dimension
                continue
            coordinates, own = given if isinstance(given, tuple) else (given, {})
            if dimension not in file:
                file[dimension] = np.asarray(coordinates)
                file[dimension].attrs.update(own)
                file[dimension].make_scale(dimension)
            dataset.dims[axis].attach_scale(file[dimension])


def times(values, units=DAYS, calendar=None):
    return values, {"units": units, **({"calendar": calendar} if calendar else {})}


def add_auxiliary(path, name, values, dimensions=(), attributes=None, of="v"):
    with h5py.File(path, "a") as file:
        file[name] = values
        file[name].attrs.update(attributes or {})
        for axis, dimension in enumerate(dimensions):
            file[name].dims[axis].attach_scale(file[dimension])
        file[of].attrs["coordinates"] = f"{file[of].attrs.get('coordinates', '')} {name}".strip()


def add_bounds(path, of, values):
    with h5py.File(path, "a") as file:
        file[f"{of}_bnds"] = values
        file[of].attrs["bounds"] = f"{of}_bnds"


def saved(name, file, *keys, kind="field", dataset="v"):
    """An array that goes from its input to the output, which takes no kernel."""
    return "\n".join([f"[{kind} {name}]", f"file = {file}", f"dataset = {dataset}", "save = yes", *keys, ""])


def dimensions_of(run, name):
    """The name and the values of each dimension of an array in the output."""
    with h5py.File(run.output, "r") as file:
        return [(axis[0].name[1:], axis[0][()].tolist()) for axis in file[name].dims]


def random_slice(rng, shape):
    """A slice that leaves something, as a config's text and as NumPy's index."""
    parts = []
    for length in shape:
        first, last = sorted(rng.integers(0, length, 2).tolist())
        step = int(rng.choice([1, 1, 2, 3, 7]))
        forms = [slice(None), slice(first, last + 1, step), slice(last, first - 1 if first else None, -step)]
        parts.append([*forms, slice(None, None, -1), first][rng.integers(5)])
    if len(shape) < 4 and (rng.random() < 0.2 or all(isinstance(part, int) for part in parts)):
        parts.insert(rng.integers(len(parts) + 1), None)
    words = [f"{p.start}:{p.stop}:{p.step}" if isinstance(p, slice) else str(p) for p in parts]
    return "slice = " + ", ".join(words), tuple(parts)
