"""What CPack packs."""

import shutil

import pytest
from harness import BINARY


def test_the_package_runs_its_own_example(hyapp):
    config = BINARY.parent / "CPackConfig.cmake"
    if not config.exists() or not shutil.which("cpack"):
        pytest.skip("needs cpack, and the binary in its build folder")
    packed = hyapp.call_other("cpack", "--config", config, "-G", "TGZ", "-B", hyapp.folder / "packed")
    assert packed.returncode == 0, packed.stdout + packed.stderr
    (archive,) = (hyapp.folder / "packed").glob("*.tar.gz")
    assert hyapp.call_other("tar", "--extract", "--strip-components=1", "--file", archive).returncode == 0
    for path in ("bin/hyapp-plot", "share/man/man1/hyapp.1", "share/hyapp/jobs/requeue.sbatch"):
        assert (hyapp.folder / path).is_file()
    run = hyapp.call_other("bin/hyapp", "share/hyapp/input/strided_sum.ini", "--device", hyapp.device)
    assert run.returncode == 0 and " = 78\n" in run.stdout, run.stderr
