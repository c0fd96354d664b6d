"""Options, overrides, and where paths start."""

import numpy as np
import pytest
from harness import RAMP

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
    assert hyapp.read("job.h5", "total") == 4


def test_set_replaces_parameters_and_keys_and_quiet_leaves_only_results(hyapp, config):
    options = ["-s", "n=1+2", "--set", "grow.steps=5", "--set=u.init=i", "-s", "run.output=unused.h5", "-q"]
    run = hyapp.run(config, *options, ranks=2, env={"OMPI_MCA_btl": "^tcp,openib"})  # these may complain
    assert (run.stdout, run.stderr) == ("total = 45\n", "")
    assert not (hyapp.folder / "unused.h5").exists()


def test_set_reaches_only_the_array_that_it_names_and_the_saved_config_says_so(hyapp):
    config = "  [field t, u, v, w]  # four\n  shape = 2\n  init =\n     1 # one\n  save = yes"
    run = hyapp.run(config.encode(), settings={"u.init": 7, "w.shape": 3, "u.type": "float32"})
    for each in (run, hyapp.run(run["hyapp/config"])):
        assert [each[name].tolist() for name in "tuvw"] == [[1, 1], [7, 7], [1, 1], [1, 1, 1]]
        assert [each[name].itemsize for name in "tuvw"] == [8, 4, 8, 8]


def test_check_prints_the_plan_and_runs_nothing(hyapp, config):
    run = hyapp.call("--check", "--device", "gpu", config, env={"CUDA_VISIBLE_DEVICES": ""}, ranks=2)
    assert run.status == 0, run.stderr
    assert [run.stdout.count(word) for word in ("grow", "tally", "memory")] == [1, 1, 1]
    assert "MiB" in hyapp.run(config, "--check", settings={"n": 2**22}).stdout
    assert "total" not in run.results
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
        (["--probe"], "no config"),
    ],
    ids=str,
)
def test_wrong_command_line(hyapp, config, options, word):
    hyapp.call(config, *options).assert_error(word)


def test_missing_config(hyapp):
    hyapp.call("absent.ini", ranks=2).assert_error("absent.ini")
    hyapp.call().assert_error("no config given")


def test_asking_for_a_gpu_where_there_is_none(hyapp, config):
    run = hyapp.call(config, "--device", "gpu", env={"CUDA_VISIBLE_DEVICES": ""}, ranks=2)
    run.assert_failed("GPU")


def test_the_device_key_holds_until_the_option_replaces_it(hyapp):
    config = hyapp.write_config(["[run]\ndevice = GPU\n", RAMP, "save = yes\n"])
    hidden = {"env": {"CUDA_VISIBLE_DEVICES": ""}}
    refused = hyapp.call(config, **hidden)
    assert refused.status in (1, 2) and "GPU" in refused.stderr
    chosen, fallen_back = (hyapp.call(config, "--device", word, **hidden) for word in ("cpu", "auto"))
    assert chosen.status == fallen_back.status == 0
    assert "want of a GPU" in fallen_back.stderr and "want of a GPU" not in chosen.stderr


def test_inputs_lie_beside_the_config_and_all_outputs_in_the_working_folder(hyapp):
    config = """
        [field u]
        file    = in.h5
        save    = yes
        picture = u.png

        [probe who]
        grid  = 1, 1
        block = 1, 1, 1
        text  = who.txt
    """
    path = hyapp.write_config(config, "configs/job.ini")
    hyapp.write_arrays("configs/in.h5", u=[[1.0]])
    hyapp.write_arrays("in.h5", u=[[2.0]])
    run = hyapp.call(path, "--device", "cpu", "--output", "named.h5", "--dump", "dump")
    assert run.status == 0, run.stderr
    assert hyapp.read("named.h5", "u").tolist() == [[1]]
    assert all((hyapp.folder / name).is_file() for name in ("u.png", "who.txt", "dump/rank-0000.log"))
    assert {found.name for found in path.parent.iterdir()} == {"job.ini", "in.h5"}


def test_a_file_given_by_set_starts_in_the_working_folder(hyapp):
    config = hyapp.write_config("[field u]\nfile = none.h5\nsave = yes\n", "configs/job.ini")
    for number, name in enumerate(["both.h5", "configs/both.h5", "configs/beside.h5"]):
        hyapp.write_arrays(name, u=[number])
    for given, expected in (("both.h5", 0), ("configs/both.h5", 1)):
        run = hyapp.run(config, settings={"u.file": given})
        assert run["u"].tolist() == [expected] and not run.warnings
    hyapp.attempt(config, settings={"u.file": "beside.h5"}).assert_error("'beside.h5'")


def test_a_parent_that_ignores_its_children_does_not_hide_the_compilers_status(hyapp, config):
    ignore = ("bash", "-c", 'trap "" CHLD; exec "$@"', "-")
    assert hyapp.run(config, prefix=ignore).results == {"total": 4}


def test_check_opens_the_inputs(hyapp):
    hyapp.write_arrays(other=np.zeros(3))
    hyapp.attempt("[field u]\nfile = in.h5\n[loop a]\ndo = u += 1\n", "--check").assert_error(
        "in.h5", "other"
    )
