#include "api/handle.h"

#include "mpi/library.h"

// The caller's locale may read "0.5" as 0, and its HDF5 may print every error that hyapp expects.
void hy_call_begin(hyapp_runner *handle) {
    handle->callers_locale = uselocale(handle->plain_locale);
    handle->callers_handler = hy_hdf5_silence();
    if (!handle->gpu || hy_mpi_is_inherited()) return;
    handle->callers_gpu = hy_gpu_current();
    hy_gpu_make_current(handle->gpu);
}

int hy_call_end(hyapp_runner *handle, const hy_error *outcome) {
    if (handle->gpu && !hy_mpi_is_inherited()) hy_gpu_make_current(handle->callers_gpu);
    hy_hdf5_restore(handle->callers_handler);
    uselocale(handle->callers_locale);
    if (!hy_ok(outcome)) handle->last = *outcome;
    return (int)outcome->status;
}

// OpenMP would wait for ever for threads that were not copied, and neither CUDA nor MPI survives a fork.
bool hy_call_is_unforked(hy_error *outcome) {
    return !hy_mpi_is_inherited() ||
           hy_fail(outcome, HY_REFUSED,
                   "this process was forked from one that had used hyapp or MPI; start workers afresh, as "
                   "multiprocessing.get_context('spawn') does, or fork them before the first run");
}

bool hy_handle_is_usable(const hyapp_runner *handle, hy_error *outcome) {
    *outcome = handle->error;
    hy_call_is_unforked(outcome);
    if (handle->phase == HY_CREATED) hy_fail(outcome, HY_REFUSED, "no config is open; call hyapp_open first");
    return hy_ok(outcome);
}

bool hy_handle_can_change(const hyapp_runner *handle, hy_error *outcome) {
    if (hy_handle_is_usable(handle, outcome)) *outcome = handle->stopped;
    if (handle->phase == HY_SAVED) hy_fail(outcome, HY_REFUSED, "the output is saved, so the run is over");
    return hy_ok(outcome);
}

bool hy_handle_agree(const hyapp_runner *handle, hy_error *outcome) {
    return handle->phase != HY_CREATED && !hy_mpi_is_inherited() && hy_world_agree(&handle->world, outcome);
}
