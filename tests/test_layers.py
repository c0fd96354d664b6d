"""The build's check of which layer may include what."""

import shutil

import pytest
from harness import ROOT

pytestmark = [pytest.mark.host, pytest.mark.skipif(not shutil.which("cmake"), reason="needs cmake")]


@pytest.mark.parametrize(
    ("layer", "header", "complaint"),
    [
        ("stage", '"cuda/gpu.h"', None),
        ("cuda", "<cuda.h>", None),
        ("stage", '"cuda/state.h"', "for cuda alone"),
        ("stage", "<mpi/mpi.h>", "for mpi alone"),
        ("cuda", "<hdf5.h>", "for io alone"),
        ("cuda", '"mpi/world.h"', "may not include"),
        ("cuda", '"base/../io/file.h"', "may not include"),
    ],
)
def test_an_include_is_allowed_or_named(hyapp, layer, header, complaint):
    source = hyapp.folder / "source.c"
    source.write_text(f"#include {header}\n")
    sees = "base;config;formula;program;plan;kernel;device;cuda"
    settings = [f"-DROOT={ROOT}", f"-DFILES={source}", f"-DLAYER={layer}", f"-DSEES={sees}"]
    run = hyapp.call_other("cmake", *settings, "-P", ROOT / "tools" / "check_includes.cmake")
    assert run.returncode == bool(complaint), run.stderr
    assert not complaint or complaint in " ".join(run.stderr.split())
