"""NVRTC takes every example's kernels, which a machine without a GPU can check."""

import pytest
from harness import EXAMPLES


@pytest.mark.host
@pytest.mark.parametrize("example", sorted(EXAMPLES.glob("*.ini")), ids=lambda path: path.stem)
def test_gpu_kernels_compile_without_a_gpu(hyapp, example, version):
    if "no CUDA" in version:
        pytest.skip("hyapp was built without CUDA")
    run = hyapp.call("--check", example, env={"HYAPP_CHECK_ARCH": "sm_90"})
    assert run.status == 0, run.stderr
    assert not run.warnings
