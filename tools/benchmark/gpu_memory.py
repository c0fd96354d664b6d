"""Asks the driver's management library how much GPU memory is in use."""

import ctypes
import functools

from .case import Unavailable


@functools.cache
def _devices() -> tuple[ctypes.CDLL, list[ctypes.c_void_p]]:
    try:
        nvml = ctypes.CDLL("libnvidia-ml.so.1")
    except OSError:
        raise Unavailable("no NVIDIA driver") from None
    count = ctypes.c_uint()
    if nvml.nvmlInit_v2() or nvml.nvmlDeviceGetCount_v2(ctypes.byref(count)) or not count.value:
        raise Unavailable("the NVIDIA driver finds no GPU")
    handles = [ctypes.c_void_p() for _ in range(count.value)]
    for index, handle in enumerate(handles):
        nvml.nvmlDeviceGetHandleByIndex_v2(index, ctypes.byref(handle))
    return nvml, handles


def used_bytes() -> int:
    """Device memory in use, over all GPUs and processes."""
    nvml, handles = _devices()
    used = 0
    for handle in handles:
        total_free_used = (ctypes.c_ulonglong * 3)()
        if nvml.nvmlDeviceGetMemoryInfo(handle, total_free_used):
            raise Unavailable("the driver does not report memory use")
        used += total_free_used[2]
    return used
