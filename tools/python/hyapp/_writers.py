"""Files that the script is still writing. The library cannot see into an HDF5 that a wheel brings along."""

import contextlib
import fcntl
import gc
import os
import sys
from collections.abc import Iterator


def _is_locked(descriptor: int) -> bool:
    try:
        with open(f"/proc/self/fd/{descriptor}", "rb") as second:
            fcntl.flock(second, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def _lock(descriptor: int, kind: int) -> None:
    with contextlib.suppress(OSError):
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)


def _flush_h5py() -> Iterator[int]:
    """Gives the descriptors."""
    h5py = sys.modules.get("h5py")
    for file in h5py.h5f.get_obj_ids(types=h5py.h5f.OBJ_FILE) if h5py else ():
        assert h5py
        if file.get_intent() == h5py.h5f.ACC_RDWR and file.get_access_plist().get_driver() == h5py.h5fd.SEC2:
            h5py.h5f.flush(file)
            yield file.get_vfd_handle()


def _open_for_writing() -> dict[str, int]:
    found = {}
    for entry in os.scandir("/proc/self/fd"):
        with contextlib.suppress(OSError):
            if fcntl.fcntl(int(entry.name), fcntl.F_GETFL) & os.O_RDWR and entry.is_file():
                found[os.readlink(entry)] = int(entry.name)
    return found


def _flush_netcdf() -> Iterator[int]:
    """netCDF4 has no list of its files, and searching all objects is slow, so that needs a suspect."""
    netcdf = sys.modules.get("netCDF4")
    if not netcdf:
        return
    suspects = _open_for_writing()
    for each in gc.get_objects() if suspects else ():
        if type(each) is netcdf.Dataset and each.isopen():
            descriptor = suspects.get(os.path.realpath(each.filepath()))
            if descriptor is not None:
                each.sync()
                yield descriptor


@contextlib.contextmanager
def flushed() -> Iterator[None]:
    """A writer's lock would have the file refused. Once it is flushed, a reader's will do for a while."""
    with contextlib.ExitStack() as stack:
        for descriptor in filter(_is_locked, [*_flush_h5py(), *_flush_netcdf()]):
            _lock(descriptor, fcntl.LOCK_SH)
            stack.callback(_lock, descriptor, fcntl.LOCK_EX)
        yield
