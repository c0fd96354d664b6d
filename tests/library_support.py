"""Runs Python scripts against the library that was built beside the binary."""

import sys
import textwrap

import pytest
from harness import BINARY, MPIRUN, ROOT

LIBRARY = BINARY.with_name("libhyapp.so")
needs_library = pytest.mark.skipif(not LIBRARY.exists(), reason="needs libhyapp.so beside the binary")
PACKAGE = {"PYTHONPATH": str(ROOT / "tools" / "python"), "HYAPP_LIBRARY": str(LIBRARY)}

PRELUDE = """\
import os, warnings, numpy as np, pytest, hyapp
warnings.simplefilter("error", hyapp.RunWarning)
"""


def run_python(hyapp, script, ranks=1, env=None, status=0, **constants):
    """The script holds the assertions, and sees the constants. MPI must not start in pytest's own process."""
    names = "".join(f"{name} = {value!r}\n" for name, value in {"DEVICE": hyapp.device, **constants}.items())
    path = hyapp.folder / "script.py"
    path.write_text(PRELUDE + names + textwrap.dedent(script))
    launcher = [*MPIRUN, "-np", ranks] if ranks > 1 else []
    run = hyapp.call_other(*launcher, sys.executable, path, **PACKAGE | (env or {}))
    assert run.returncode == status, run.stdout + run.stderr
    return run
