"""Describes the hardware that the figures come from."""

import os
import platform
import re
import subprocess
from pathlib import Path


def gpu_name() -> str | None:
    """Asks in another process, so that this one keeps no GPU awake."""
    query = ["nvidia-smi", "--query-gpu=name", "--format=csv,noheader"]
    try:
        names = subprocess.run(query, capture_output=True, text=True, check=True).stdout.splitlines()
    except (OSError, subprocess.CalledProcessError):
        return None
    return names[0] if names else None


def cpu_name() -> str:
    model = re.search(r"(?m)^model name\s*: (.*)$", Path("/proc/cpuinfo").read_text())
    return model[1] if model else platform.machine()


def usable_cores() -> int:
    return len(os.sched_getaffinity(0))
