"""What becomes of the arrays that a script gives."""

import pytest
from library_support import needs_library, run_python

pytestmark = needs_library

REFUSED = """
        def refused(words, call, *arguments, **how):
            with pytest.raises(hyapp.Error) as caught:
                call(*arguments, **how)
            assert all(word in str(caught.value) for word in words), caught.value
"""


def test_no_value_changes_but_by_a_floats_rounding(hyapp):
    script = """
        config = "[field d]\\nshape = 2, 1\\n[field s]\\nlike = d\\ntype = float32\\n"
        with hyapp.Runner(config, device=DEVICE) as runner:
            def back(name, values):
                runner[name] = values
                return runner[name].ravel().tolist()

            for name, number, kind in [("d", 2**53 + 1, "i8"), ("d", 2**63 - 1, "i8"), ("d", 2**64 - 1, "u8"),
                                       ("s", 2**24 + 1, "i4"), ("s", 2**31 - 1, "i4"), ("s", 1e39, "f8")]:
                refused([str(number)], back, name, np.array([[0], [number]], kind))
            assert back("d", [[2**60], [-2**63]]) == [2**60, -2**63]
            assert back("s", [[0.1], [np.inf]]) == [np.float32(0.1), np.inf]
            masked = np.ma.masked_greater([[1], [2**53 + 1]], 1)
            for given in (masked, list(masked), np.ma.masked_greater([[1.0], [2.0]], 1)):
                assert np.array_equal(back("d", given), [1, np.nan], equal_nan=True)
            assert given.data[1] == 2, "the caller's array stays as it is"
            refused(["datetime64"], back, "d", np.zeros((2, 1), "M8[s]"))
    """
    run_python(hyapp, REFUSED + script)


@pytest.mark.parametrize("ranks", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_data_arrays_meet_by_the_rules_for_files(hyapp, ranks):
    xarray = pytest.importorskip("xarray")
    pytest.importorskip("cftime"), pytest.importorskip("netCDF4")
    time = ("time", [0, 31, 59], {"units": "days since 2001-01-01"})
    coordinates = {"time": time, "lat": ("lat", [10.1, 20.1, 30.1])}
    data = xarray.Dataset({"b": (("time", "lat"), [[1.0, 2, 3], [4, 5, 6], [7, 8, 9]])}, coordinates)
    data.to_netcdf(hyapp.folder / "in.nc", encoding={"lat": {"dtype": "f4"}})
    data.time.attrs["calendar"] = "noleap"
    data.to_netcdf(hyapp.folder / "noleap.nc")
    script = """
        import xarray
        gap = "[reduce r]\\ndo = e = normmax(a - b)\\n"
        pair = "[field a, b]\\nshape = 3, 3\\n"
        mixed = "[field a]\\nshape = 3, 3\\n[field b]\\nfile = in.nc\\n"
        def error(fields, params=None, **arrays):
            return hyapp.run(fields + gap, params, arrays, device=DEVICE)["e"]

        z, noleap = xarray.load_dataarray("in.nc"), xarray.load_dataarray("noleap.nc")
        months = np.array(["2001-01", "2001-02", "2001-03"], "M8[ns]")
        by_hand = z.assign_coords(time=months, lat=[10.1, 20.1, 30.1])
        for same in (z, by_hand, z.rename(lat="y"), z.drop_vars("lat"), z.values, xarray.DataArray(z.values)):
            assert error(pair, a=same, b=z) == error(mixed, a=same) == 0
        assert error(mixed, {"b.file": "noleap.nc"}, a=noleap) == 0
        later = z.assign_coords(time=z.time + np.timedelta64(1, "D"))
        for word, other in (("lat", z.T), ("lat", z.T.variable), ("lat", z[:, ::-1]), ("time", later)):
            refused([word, ".values"], error, pair, a=other, b=z)
            refused([word], error, mixed, a=other)
            refused([word], error, mixed, b=other)
        refused(["time"], error, mixed, {"b.file": "noleap.nc"}, a=noleap[::-1])
        assert error(mixed, {"b.align": "position"}, a=later) == 0
        named = z.assign_coords(lat=["Oslo", "Kyiv", "Åre"])
        assert error(pair, a=named, b=named) == 0
        refused(["lat"], error, pair, a=named, b=named[:, ::-1])

        stream = "[stream s]\\nlike = a\\ninit = a - b\\nsave = yes\\n"
        for rest in ("[loop l]\\ndo = a = b\\n", stream + "[loop l]\\ndo = a += 1\\n"):
            refused(["lat"], hyapp.run, pair + rest, {}, {"a": z, "b": z.T}, device=DEVICE)
        apart = pair + "[reduce r]\\ndo = e = max(a) - max(b)\\n"
        assert hyapp.run(apart, {}, {"a": z, "b": z.T}, device=DEVICE)["e"] == 0, "these never meet"
        with hyapp.Runner(pair + gap, device=DEVICE) as runner:
            runner["a"] = runner["b"] = z
            runner.run()
            runner["a"] = later + 1
            refused(["time"], runner.run)
            runner["b"] = later
            runner.run()
            assert runner["e"] == 1, "a refusal changes nothing"
            runner["a"] = z.values
            runner.run()
    """
    run_python(hyapp, REFUSED + script, ranks)


def test_a_result_is_not_used_before_it_has_a_value(hyapp):
    config = """
        [field u]
        shape = 2, 3
        init  = 1
        [reduce columns]
        axis = 0
        do   = m = sum(u)
        [reduce all]
        do = s = sum(u)
        [loop scale]
        do = u *= m * s
    """
    script = """
        import textwrap
        with hyapp.Runner(textwrap.dedent(CONFIG), device=DEVICE) as runner:
            assert np.isnan(runner["m"]).all()
            refused(["reads 'm'", "run 'columns'"], runner.run, "scale")
            runner.run("columns")
            refused(["reads 's'", "run 'all'"], runner.run, "scale")
            assert np.isnan(runner["s"])
            runner["s"] = 5
            runner.run("scale")
            assert (runner["u"] == 10).all() and (runner["m"] == 2).all()
    """
    run_python(hyapp, REFUSED + script, CONFIG=config)


def test_ranks_that_disagree_are_refused(hyapp):
    script = """
        rank = int(os.environ.get("OMPI_COMM_WORLD_RANK") or os.environ["PMI_RANK"])
        config = "[params]\\nn = 1\\n[field u, v]\\nshape = 4\\n"
        config += "[loop a]\\ndo = u = n\\n[reduce b]\\ndo = s = sum(u)\\n"
        refused(["ranks 0 and 1", "parameters"], hyapp.run, config, {"n": rank})
        refused(["configs"], hyapp.run, config + "#" * rank)
        with hyapp.Runner(config, device=DEVICE) as runner:
            refused(["different values"], runner.__setitem__, "u", np.full(4, rank))
            refused(["different values"], runner.__setitem__, "s", rank)
            refused(["different names"], runner.__getitem__, "uv"[rank])
            refused(["different stages"], runner.run, "ab"[rank])
            runner.run()
            assert runner["s"] == 4
    """
    run_python(hyapp, REFUSED + script, 2)


@pytest.mark.slow
def test_a_stopped_run_resumes_only_from_the_values_that_it_was_given(hyapp):
    script = """
        config = "[field u]\\nshape = 7, 5\\n[stencil grow]\\nsteps = 3\\ndo = u += 1\\n"
        start = np.arange(35.0).reshape(7, 5)
        def run(arrays, params=None, **how):
            return hyapp.run(config, params, arrays, output="out.h5", device=DEVICE, **how)["u"]

        stop = {"run.walltime": "0.000001s"}
    """
    stopping = """
        refused(["checkpoint"], run, {"u": start}, stop)
    """
    resuming = """
        refused(["first values"], run, {"u": start[::-1]}, resume=True)
        refused(["checkpoint"], run, {}, stop, resume=True)
        refused(["first values"], run, {"u": start[::-1]}, resume=True)
        assert np.array_equal(run({"u": start}, resume=True), start + 3)
        refused(["checkpoint"], run, {"u": start}, stop)
        assert np.array_equal(run({"u": -start}, force=True), 3 - start)
    """
    run_python(hyapp, REFUSED + script + stopping, 3)
    run_python(hyapp, REFUSED + script + resuming)
