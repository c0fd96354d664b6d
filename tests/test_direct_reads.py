"""Large datasets without filters, which several threads read past HDF5."""

import h5py
import numpy as np
import pytest
from harness import assert_same_bits

X = np.random.default_rng(0).normal(size=(7, 90, 2200)).astype("f4")
SLICES = {"...": np.s_[...], "1::2, 3:": np.s_[1::2, 3:], "::-1, ::3, 9:2150": np.s_[::-1, ::3, 9:2150]}
LAYOUTS = {
    "plain": {},
    "frames": {"chunks": (1, 90, 2200)},
    "ragged": {"chunks": (3, 50, 2100)},
    "swapped": {"dtype": ">f4"},
    "checked": {"chunks": (2, 90, 2200), "fletcher32": True},
}


@pytest.mark.parametrize(("ranks", "user_block"), [(1, 0), (2, 1024)])
def test_layouts_and_slices(hyapp, ranks, user_block):
    with h5py.File(hyapp.folder / "in.h5", "w", userblock_size=user_block) as file:
        for name, layout in LAYOUTS.items():
            file.create_dataset(name, data=X, **layout)
        file.create_dataset("holes", X.shape, "f4", chunks=(1, 90, 2200), fillvalue=5)[:4] = X[:4]
    wanted = dict.fromkeys(LAYOUTS, X) | {"holes": np.concatenate([X[:4], np.full_like(X[4:], 5)])}
    fields = {f"{name}{n}": (name, text) for name in wanted for n, text in enumerate(SLICES)}
    config = "".join(
        f"[field {field}]\nfile = in.h5\ndataset = {name}\nslice = {text}\nsave = yes\n"
        for field, (name, text) in fields.items()
    )
    run = hyapp.run(config, ranks=ranks, env={"OMP_NUM_THREADS": 2})
    for field, (name, text) in fields.items():
        assert_same_bits(run[field], wanted[name][SLICES[text]], field)
