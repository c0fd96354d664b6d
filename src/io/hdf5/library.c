#include "io/hdf5/library.h"

#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <hdf5.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

void hy_hdf5_start(void) {
    H5open();
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
}

hy_hdf5_handler hy_hdf5_silence(void) {
    H5E_auto2_t function = NULL;
    void *context = NULL;
    H5Eget_auto2(H5E_DEFAULT, &function, &context);
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    return (hy_hdf5_handler){(void (*)(void))function, context};
}

void hy_hdf5_restore(hy_hdf5_handler handler) {
    H5Eset_auto2(H5E_DEFAULT, (H5E_auto2_t)handler.function, handler.context);
}

// Only under HDF5's usual driver, whose handle is a descriptor, and whose flush is not collective.
static bool writes_to(hid_t file, const char *path) {
    unsigned intent = 0;
    if (H5Fget_intent(file, &intent) < 0 || !(intent & H5F_ACC_RDWR)) return false;
    hid_t access = H5Fget_access_plist(file);
    bool is_usual = H5Pget_driver(access) == H5FD_SEC2;
    H5Pclose(access);
    int *descriptor;
    struct stat opened, named;
    return is_usual && H5Fget_vfd_handle(file, H5P_DEFAULT, (void **)&descriptor) >= 0 &&
           fstat(*descriptor, &opened) == 0 && stat(path, &named) == 0 && opened.st_dev == named.st_dev &&
           opened.st_ino == named.st_ino;
}

bool hy_hdf5_flush_callers(const char *path) {
    ssize_t count = H5Fget_obj_count(H5F_OBJ_ALL, H5F_OBJ_FILE);
    if (count <= 0) return false;
    hid_t *files = hy_allocate((size_t)count, sizeof *files);
    count = H5Fget_obj_ids(H5F_OBJ_ALL, H5F_OBJ_FILE, (size_t)count, files);
    bool flushed = false;
    for (ssize_t n = 0; n < count && !flushed; n++)
        flushed = writes_to(files[n], path) && H5Fflush(files[n], H5F_SCOPE_LOCAL) >= 0;
    free(files);
    return flushed;
}

// A writer's HDF5 holds this lock. The variable is HDF5's own, for file systems whose locks mislead.
bool hy_hdf5_is_being_written(const char *path) {
    const char *locking = getenv("HDF5_USE_FILE_LOCKING");
    if (hy_hdf5_flush_callers(path) || (locking && (!strcmp(locking, "FALSE") || !strcmp(locking, "0"))))
        return false;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    bool is_locked = descriptor >= 0 && flock(descriptor, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    if (descriptor >= 0) close(descriptor);
    return is_locked;
}

hy_phrase hy_hdf5_version(void) {
#ifdef H5_HAVE_PARALLEL
    const char *build = "parallel";
#else
    const char *build = "serial";
#endif
    hy_phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "HDF5 %d.%d.%d (%s)", H5_VERS_MAJOR, H5_VERS_MINOR,
             H5_VERS_RELEASE, build);
    return phrase;
}
