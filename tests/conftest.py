"""Fixtures for whole runs of hyapp. The environment chooses what is tested:

HYAPP              the binary (default: build/hyapp)
HYAPP_MPIRUN       the launcher, with any options (default: mpirun)
HYAPP_TEST_DEVICE  cpu (default) or gpu
HYAPP_TEST_SEEDS   multiplies the number of seeds of the property tests (default: 1)
HYAPP_DATA         the folder of real files (default: ../shared/data)
HYAPP_CACHE        the kernel cache (default: a new one, shared by all tests)
"""

import os
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness")

import harness  # noqa: E402


def pytest_collection_modifyitems(config, items):
    # Not a default -m in pytest.ini, which any other -m would silently replace.
    if "large" not in config.option.markexpr:
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("large")])
        items[:] = [item for item in items if not item.get_closest_marker("large")]


@pytest.fixture(scope="session")
def environment(tmp_path_factory):
    """The environment variables of every run."""
    shared = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        shared = shared.parent
    # Launchers that start together race to create one session folder, so each worker has its own.
    with tempfile.TemporaryDirectory(prefix="hyapp-mpi-") as session_folder:
        yield {
            **harness.LAUNCH_SETTINGS,
            "OMPI_MCA_orte_tmpdir_base": session_folder,
            "PRTE_MCA_prte_tmpdir_base": session_folder,
            "HYAPP_CACHE": str(shared / "kernel-cache"),
            **os.environ,
        }


@pytest.fixture
def hyapp(request, tmp_path, environment):
    """Runs hyapp in the test's own folder."""
    device = "cpu" if request.node.get_closest_marker("host") else harness.DEVICE
    return harness.Hyapp(tmp_path, environment, device)


@pytest.fixture(scope="module")
def module_hyapp(tmp_path_factory, environment):
    """The same, for a module's fixture that packs the cases of many tests into one run."""
    return harness.Hyapp(tmp_path_factory.mktemp("module"), environment, harness.DEVICE)


@pytest.fixture(scope="session")
def data():
    """The folder of real public files, which are not part of the project."""
    folder = Path(os.environ.get("HYAPP_DATA", harness.ROOT.parent / "shared" / "data")).resolve()
    if not folder.is_dir():
        pytest.skip(f"the real data files are not in {folder}; set HYAPP_DATA")
    return folder
