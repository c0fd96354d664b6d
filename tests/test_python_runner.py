"""From Python: parameters of an open runner, views and DLPack, labels and histories."""

import importlib.util

import pytest
from harness import DEVICE
from library_support import needs_library, run_python
from test_going_on import SOLVED

pytestmark = needs_library

TUNED = """
    [params]
    n     = 6
    rate  = 1
    half  = rate / 2
    edge  = 0
    turn  = 1j
    reach = 1
    place = 1
    power = 2
    w     = {1, 2}
    [field u]
    shape = n, 5
    init  = half * i + j
    [field z]
    shape = n, 5
    type  = complex128
    [stencil mix]
    steps    = 4
    boundary = constant
    outside  = edge
    do =
        u = half * u[reach, 0] + w{1} * rate * rand() + (u / 9)**power
        z = z * turn + u
    monitor = size = rate * max(u)
    [loop poke]
    do = u += at(u, (i + place) // 2, j)
"""


@pytest.mark.parametrize("ranks", [1, pytest.param(3, marks=pytest.mark.slow)])
def test_a_parameter_that_is_set_acts_as_it_would_from_the_start(hyapp, ranks):
    script = """
        def assert_same(runner, params):
            for name, values in hyapp.run(TUNED, params, device=DEVICE).items():
                assert np.asarray(runner[name]).tobytes() == np.asarray(values).tobytes(), (name, params)

        with hyapp.Runner(TUNED, device=DEVICE) as runner:
            params = {}
            for name, value in dict(rate=0.3, edge=0.3, turn=0.5 - 2j, half=0.1, place=4).items():
                runner.reset()
                runner[name] = params[name] = value
                runner.run()
                assert_same(runner, params)
                assert runner[name] == value and runner["half"] == params.get("half", 0.15)

            for name, words in [("n", "'shape'"), ("reach", "'mix'"), ("power", "'mix'"), ("w", "table")]:
                with pytest.raises(hyapp.Error, match=f"(?s)(?=.*shapes the code)(?=.*{words})"):
                    runner[name] = 3
            assert runner["n"] == 6 and "rate" in runner and "u" in runner and "v" not in runner

            # A new plan keeps the fields, and the count of runs for random numbers.
            runner.reset()
            runner.run("mix")
            runner["place"] = 0
            runner.run("mix")
            runner.run("poke")
            with hyapp.Runner(TUNED, params | {"place": 0}, device=DEVICE) as other:
                for stage in ("mix", "mix", "poke"):
                    other.run(stage)
                assert np.array_equal(other["u"], runner["u"]) and np.array_equal(other["z"], runner["z"])
    """
    run_python(hyapp, script, ranks, TUNED=TUNED)


@pytest.mark.slow
def test_a_solve_and_a_gradient_follow_a_parameter(hyapp):
    script = """
        with hyapp.Runner(SOLVED, device=DEVICE) as runner:
            runner.run()
            runner.reset()
            runner["c"] = 0.3
            runner.run()
            for name, values in hyapp.run(SOLVED, {"c": 0.3}, device=DEVICE).items():
                assert np.array_equal(runner[name], values), name
    """
    run_python(hyapp, script, SOLVED=SOLVED)


SPONGE = """
    [params]
    rate  = 0.1
    depth = 1
    edge  = 1
    [field u]
    shape = 23, 70
    init  = i + j
    [field k]
    like = u
    init = 1 + i * j
    [stencil damp]
    steps          = 8
    boundary       = constant
    outside        = edge
    do             = u += rate * u[0,1] - u * (depth / (1 + sqrt(k + k[0,1])))
    snapshot_every = 8
"""


def test_a_value_that_fused_steps_compute_once_follows_its_parameters(hyapp):
    """The output is being written, so the runner cannot plan anew."""
    script = """
        with hyapp.Runner(SPONGE, device=DEVICE, output="out.h5") as runner:
            runner.run("damp")
            params = {}
            for name, value in dict(rate=0.2, depth=0.5, edge=7).items():
                before = {"u": np.array(runner["u"])}
                runner[name] = params[name] = value
                runner.run("damp")
                with hyapp.Runner(SPONGE, params, device=DEVICE) as other:
                    other["u"] = before["u"]
                    other.run("damp")
                    assert np.array_equal(runner["u"], other["u"]), name
    """
    run_python(hyapp, script, env={"HYAPP_FUSE": "3"}, SPONGE=SPONGE)


HEAT = """
    [params]
    rate = 0.25
    [field u]
    shape = 3, 70
    type  = float32
    [field v]
    components = ..., 2
    like       = u
    [stencil relax]
    steps          = 4
    boundary       = periodic
    do             = u += rate * (u[-1,0] - 2 * u + u[1,0])
    monitor        = change = max(abs(u - old(u)))
    snapshot_every = 2
"""


def test_a_view_shares_the_fields_memory_and_outlives_the_runner(hyapp):
    script = """
        import h5py
        start = np.random.default_rng(0).random((3, 70), "f4")
        class Foreign:
            def __dlpack__(self, **how): return start.__dlpack__(**how)
            def __dlpack_device__(self): return start.__dlpack_device__()
        with hyapp.Runner(HEAT, device="cpu", output="heat.h5") as runner:
            runner["u"] = Foreign()
            assert np.array_equal(np.from_dlpack(runner.view("u")), start)
            np.asarray(runner.view("v{1}"))[2] = 7
            assert runner["v"][2].tolist() == [[0, 7]] * 70
            for name, words in [("v", "such as 'v{0}'"), ("change", "no field")]:
                with pytest.raises(hyapp.Error, match=words.replace("{", ".")):
                    runner.view(name)
            runner["rate"] = 0.125
            runner.run()
            block = np.from_dlpack(runner.view("u"))
        with h5py.File("heat.h5") as file:
            assert np.array_equal(block, file["u"]) and b"rate = 0.125" in file["hyapp/config"][()]
    """
    run_python(hyapp, script, HEAT=HEAT)


@pytest.mark.skipif(DEVICE != "gpu", reason="needs a GPU")
@pytest.mark.skipif(not importlib.util.find_spec("cupy"), reason="needs CuPy")
def test_arrays_on_a_gpu_stay_there_and_wait_for_their_stream(hyapp):
    script = """
        import cupy
        with hyapp.Runner(HEAT, device="gpu") as runner, cupy.cuda.Stream(non_blocking=True):
            slow = cupy.ones((4000, 4000), "f4")
            values = (slow @ slow @ slow)[:3, :70] / 1.6e7 * cupy.arange(70, dtype="f4")
            runner["u"] = values
            assert np.array_equal(runner["u"], values.get())
            pairs = cupy.arange(420).reshape(2, 70, 3).T
            runner["v"] = pairs
            assert np.array_equal(runner["v"], pairs.get())
            block = cupy.from_dlpack(runner.view("u"))
            block[:] = (slow @ slow)[:3, :70]
            runner.run()
            assert (runner["u"] == 4000).all()
            with pytest.raises(hyapp.Error, match="cannot hold"):
                runner["u"] = cupy.full((3, 70), 2**24 + 1)
    """
    run_python(hyapp, script, HEAT=HEAT)


LABELLED = """
    [run]
    attr.title = "a \\\\ b"
    [field sst]
    save = yes
    [field anomaly]
    like           = sst
    attr.long_name = anomaly
    [reduce monthly]
    by = month(sst)
    do = normal = mean(sst)
    [stencil relax]
    steps          = 4
    do             = anomaly += sst / 4
    monitor        = change = max(anomaly)
    snapshot_every = 2
"""


WITH_LABELS = """
        import xarray
        time = np.arange("2000-01-01", "2000-03-05", dtype="M8[D]").astype("M8[ns]")
        lat = ("lat", [-5.0, 5.0], {"units": "degrees_north"})
        coordinates = {"time": time, "lat": lat, "site": ["a", "bc", "d"]}
        values = np.random.default_rng(0).random((64, 2, 3), "f4")
        sst = xarray.DataArray(values, coordinates, attrs={"units": "K"}).assign_coords(
            depth=(("lat", "site"), np.arange(6.0).reshape(2, 3), {"units": "m"}),
            owner=("site", ["me", "you", "é"]),
            made=time[3],
        )
        out = hyapp.run(LABELLED, arrays={"sst": sst}, device=DEVICE)
"""


def test_a_run_keeps_labels_and_histories(hyapp):
    pytest.importorskip("xarray")
    script = """
        assert set(out) == {"sst", "anomaly", "normal", "change"}
        assert out["relax/monitor/step"].tolist() == [1, 2, 3, 4]
        assert out["relax/monitor/change"][-1] == out["change"]
        assert np.array_equal(out["relax/snapshots/anomaly"][-1], out["anomaly"])
        found = out.to_xarray()
        xarray.testing.assert_identical(found.sst, sst.rename("sst"))
        xarray.testing.assert_allclose(found.normal, sst.astype("f8").groupby("time.month").mean())

        config = "[field z]\\n[field v]\\ncomponents = 2\\n[loop a]\\ndo = z += v{1}"
        plain = hyapp.run(config, arrays={"z": [1j, 2], "v": [[0, 0], [3, 4]]})
        assert plain["z"].tolist() == [3 + 1j, 6] and plain.to_xarray().z.values.tolist() == [3 + 1j, 6]
    """
    run_python(hyapp, WITH_LABELS + script, LABELLED=LABELLED)


@pytest.mark.slow
@pytest.mark.parametrize("ranks", [1, 2])
def test_to_xarray_is_what_xarray_reads_from_the_file(hyapp, ranks):
    pytest.importorskip("xarray")
    pytest.importorskip("netCDF4", reason="xarray needs netCDF4 to open the output")
    script = """
        named = hyapp.run(LABELLED, arrays={"sst": sst}, device=DEVICE, output="out.h5", force=True)
        for group in ("", "relax/monitor", "relax/snapshots"):
            with xarray.open_dataset("out.h5", group=group or None) as file:
                xarray.testing.assert_identical(out.to_xarray(group), file)
                xarray.testing.assert_identical(named.to_xarray(group), file)
    """
    run_python(hyapp, WITH_LABELS + script, ranks, LABELLED=LABELLED)
