"""Options, overrides, and the care taken of files that already exist."""

import h5py
import numpy as np
import pytest
from harness import Run

pytestmark = pytest.mark.host

CONFIG = """
    [params]
    n     = 2
    twice = 2 * n

    [field u]
    shape = twice

    [stencil grow]
    do = u += 1

    [reduce tally]
    do = total = sum(u)
"""


@pytest.fixture
def config(hyapp):
    return hyapp.write_config(CONFIG, "configs/job.ini")


def test_output_defaults_to_the_configs_name_in_the_working_folder(hyapp, config):
    run = hyapp.call(config, env={"CUDA_VISIBLE_DEVICES": ""})
    assert (run.status, run.stdout) == (0, "total = 4\n")
    assert "CPU" in run.stderr, "device = auto says why it found no GPU"
    assert Run(0, "", "", hyapp.folder / "job.h5")["total"] == 4


def test_set_replaces_parameters_and_keys_and_quiet_leaves_only_results(hyapp, config):
    options = ["-s", "n=1+2", "--set", "grow.steps=5", "--set=u.init=i", "-s", "run.output=unused.h5", "-q"]
    run = hyapp.run(config, *options, ranks=2)
    assert (run.stdout, run.stderr) == ("total = 45\n", "")
    assert not (hyapp.folder / "unused.h5").exists()


def test_check_prints_the_plan_and_runs_nothing(hyapp, config):
    run = hyapp.call("--check", "--device", "gpu", config, env={"CUDA_VISIBLE_DEVICES": ""})
    assert run.status == 0, run.stderr
    assert all(word in run.stdout for word in ("grow", "tally", "memory"))
    assert not list(hyapp.folder.glob("*.h5*"))


def test_help_names_every_option_once_on_any_ranks(hyapp):
    run = hyapp.call("--help", ranks=2)
    assert run.status == 0
    for option in (
        "output",
        "set",
        "device",
        "check",
        "resume",
        "force",
        "dump",
        "probe",
        "quiet",
        "version",
    ):
        assert f"--{option}" in run.stdout
    assert run.stdout == hyapp.call("-h").stdout


def test_version_names_the_libraries(version):
    assert all(library in version for library in ("MPI", "HDF5", "CUDA"))


@pytest.mark.parametrize(
    ("options", "word"),
    [
        (["--bogus"], "--bogus"),
        (["--device", "tpu"], "tpu"),
        (["-s", "n"], "="),
        (["-s", "twise=3"], "did you mean 'twice'?"),
        (["-s", "grwo.steps=3"], "did you mean 'grow'?"),
        (["-s", "grow.step=3"], "did you mean 'steps'?"),
        (["second.ini"], "second.ini"),
    ],
    ids=str,
)
def test_wrong_command_line(hyapp, config, options, word):
    hyapp.call(config, *options).assert_error(word)


def test_missing_config(hyapp):
    hyapp.call("absent.ini", ranks=2).assert_error("absent.ini")


def test_asking_for_a_gpu_where_there_is_none(hyapp, config):
    run = hyapp.call(config, "--device", "gpu", env={"CUDA_VISIBLE_DEVICES": ""}, ranks=2)
    assert run.status in (1, 2)
    run.assert_error("GPU", status=run.status)


def test_a_foreign_file_is_replaced_only_by_force(hyapp, config):
    hyapp.write_arrays("theirs.h5", precious=[1.0])
    refused = hyapp.attempt(config, output="theirs.h5")
    refused.assert_error("theirs.h5", "--force")
    assert "precious" in refused
    assert hyapp.run(config, "--force", output="theirs.h5")["total"] == 4


def test_an_input_is_never_overwritten_even_by_force_through_a_link(hyapp):
    hyapp.write_arrays(u=[1.0])
    (hyapp.folder / "alias").symlink_to(".")
    run = hyapp.attempt(
        "[field u]\nfile = in.h5\n[loop twice]\ndo = u *= 2\n", "--force", output="alias/in.h5"
    )
    run.assert_error("in.h5")
    with h5py.File(hyapp.folder / "in.h5", "r") as file:
        np.testing.assert_array_equal(file["u"], [1])


def test_mistakes_on_several_ranks_leave_the_earlier_output_untouched(hyapp, config):
    earlier = hyapp.run(config, output="kept.h5").output.read_bytes()
    hyapp.write_arrays(v=[1.0, 2.0, 3.0])
    mistakes = {
        "absent.h5": "[field v]\nfile = absent.h5\n",
        "lost": "[field v]\nfile = in.h5\ndataset = lost\n",
        "shape": "[field v]\nfile = in.h5\nshape = 4\n",
        "ranks": "[field v]\nshape = 1e7, 1e6\n",
    }
    for number, (word, field) in enumerate(mistakes.items()):
        wrong = [CONFIG, field, "[loop double]\ndo = v *= 2\n"]
        io = ("parallel", "root")[number % 2]
        hyapp.attempt(wrong, ranks=3, output="kept.h5", settings={"run.io": io}).assert_error(word)
        assert [path.read_bytes() for path in hyapp.folder.glob("kept.h5*")] == [earlier]
    assert hyapp.run(config, output="kept.h5", settings={"n": 3})["total"] == 6


@pytest.mark.parametrize("io", ["parallel", "root"])
def test_unwritable_output(hyapp, config, io):
    hyapp.attempt(config, ranks=2, output="no/folder.h5", settings={"run.io": io}).assert_error(
        "no/folder.h5"
    )
